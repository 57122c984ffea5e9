package io.ringroute.benchmarks.harness;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import io.ringroute.HashPartitionResolver;
import io.ringroute.PartitionResolver;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Spring Boot applications with default settings and only the stores that a benchmark uses. */
public final class Apps {

    private static final String BOOT = "org.springframework.boot.";
    private static final String MONGODB = BOOT + "mongodb.autoconfigure.MongoAutoConfiguration," + BOOT
            + "data.mongodb.autoconfigure.DataMongoAutoConfiguration";
    private static final String JPA = BOOT + "hibernate.autoconfigure.HibernateJpaAutoConfiguration";

    private Apps() {}

    public static TestApp plainSql(Class<?>... sources) {
        return anyStore(sources).with("spring.autoconfigure.exclude=" + MONGODB + "," + JPA);
    }

    public static TestApp jpa(Class<?>... sources) {
        return anyStore(sources).with("spring.autoconfigure.exclude=" + MONGODB);
    }

    public static TestApp anyStore(Class<?>... sources) {
        return TestApp.of(sources)
                .with(
                        "logging.level.io.ringroute=warn",
                        "spring.data.jpa.repositories.enabled=false",
                        "spring.data.mongodb.repositories.type=none",
                        "spring.jpa.properties.hibernate.jdbc.batch_size=1000");
    }

    /** The names that {@link TestApp} gives to shards. */
    public static List<String> shardNames(int count) {
        return IntStream.range(0, count).mapToObj(i -> "s" + i).toList();
    }

    /** Gives the index of the shard that the default ring puts a key on. */
    public static ToIntFunction<Object> ring(int shards) {
        List<String> names = shardNames(shards);
        PartitionResolver ring = HashPartitionResolver.builder().shards(names).build();
        return key -> names.indexOf(ring.resolveForCreate(key));
    }

    public static <T> List<T> several(int count, Supplier<T> maker) {
        return Stream.generate(maker).limit(count).toList();
    }

    /** A pool with Hikari's default settings, which are also those of Ringroute's pools. */
    public static HikariDataSource pool(SqlDatabase database) {
        HikariConfig settings = new HikariConfig();
        settings.setJdbcUrl(database.url());
        settings.setUsername(database.username());
        settings.setPassword(database.password());
        return new HikariDataSource(settings);
    }
}
