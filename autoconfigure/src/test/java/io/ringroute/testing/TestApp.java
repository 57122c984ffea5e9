package io.ringroute.testing;

import io.ringroute.HashPartitionResolver;
import io.ringroute.PartitionResolver;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.WebApplicationType;
import org.springframework.context.ConfigurableApplicationContext;

/**
 * Starts a real Spring Boot application from an {@code @EnableAutoConfiguration} class, whose package holds its entities
 * and repositories. The tests' class path has every store, so those that a test does not ask for are turned off.
 */
public final class TestApp {

    private static final String BOOT = "org.springframework.boot.";

    private final Class<?>[] sources;
    private final Map<String, String> properties = new LinkedHashMap<>();
    private WebApplicationType web = WebApplicationType.NONE;
    private boolean sql;
    private boolean reactiveMongo;

    private TestApp(Class<?>... sources) {
        this.sources = sources;
        with(
                "spring.main.banner-mode=off",
                "logging.level.root=warn",
                "logging.level.io.ringroute=info",
                "spring.flyway.enabled=false",
                "spring.liquibase.enabled=false",
                "spring.mongodb.representation.uuid=standard");
    }

    public static TestApp of(Class<?>... sources) {
        return new TestApp(sources);
    }

    /** Sets properties, each as {@code name=value}. */
    public TestApp with(String... settings) {
        for (String setting : settings) {
            int equals = setting.indexOf('=');
            properties.put(setting.substring(0, equals), setting.substring(equals + 1));
        }
        return this;
    }

    /** Lists the databases as shards s0, s1 and so on. */
    public TestApp mongoShards(List<Mongod.Database> databases) {
        for (int i = 0; i < databases.size(); i++) {
            with("ringroute.shards.s" + i + ".mongodb.uri=" + databases.get(i).uri());
        }
        return this;
    }

    /** Lists the databases as shards s0, s1 and so on. */
    public TestApp sqlShards(List<SqlDatabase> databases) {
        for (int i = 0; i < databases.size(); i++) {
            sqlAt("ringroute.shards.s" + i + ".jdbc.", databases.get(i));
        }
        return this;
    }

    /** Gives the application one database in Boot's own way. */
    public TestApp dataSource(SqlDatabase database) {
        return sqlAt("spring.datasource.", database);
    }

    private TestApp sqlAt(String prefix, SqlDatabase database) {
        sql = true;
        return with(
                prefix + "url=" + database.url(),
                prefix + "username=" + database.username(),
                prefix + "password=" + database.password());
    }

    /** For SQL shards that are given as plain settings. */
    public TestApp withSql() {
        sql = true;
        return this;
    }

    public TestApp reactiveMongo() {
        reactiveMongo = true;
        return this;
    }

    /** Serves HTTP on a free loopback port, with the endpoint exposed. */
    public TestApp web(WebApplicationType type) {
        web = type;
        return with(
                "server.port=0",
                // Or closing a reactive application idles for two seconds.
                "spring.reactor.netty.shutdown-quiet-period=0s",
                "server.address=127.0.0.1",
                "management.endpoints.web.exposure.include=partitions,health");
    }

    public ConfigurableApplicationContext start() {
        List<String> off = new ArrayList<>();
        if (!sql) {
            off.add(BOOT + "jdbc.autoconfigure.DataSourceAutoConfiguration");
        }
        if (!reactiveMongo) {
            off.add(BOOT + "mongodb.autoconfigure.MongoReactiveAutoConfiguration");
            off.add(BOOT + "data.mongodb.autoconfigure.DataMongoReactiveAutoConfiguration");
            off.add(BOOT + "data.mongodb.autoconfigure.DataMongoReactiveRepositoriesAutoConfiguration");
        }
        Map<String, String> all = new LinkedHashMap<>(properties);
        all.merge("spring.autoconfigure.exclude", String.join(",", off), (given, ours) -> given + "," + ours);
        SpringApplication application = new SpringApplication(sources);
        application.setWebApplicationType(web);
        application.setRegisterShutdownHook(false);
        return application.run(all.entrySet().stream()
                .map(each -> "--" + each.getKey() + "=" + each.getValue())
                .toArray(String[]::new));
    }

    /** A key that the default ring of s0, s1 and s2 puts on the shard with this index. Each number gives another. */
    public static String keyOn(int shard, int number) {
        PartitionResolver ring = HashPartitionResolver.builder()
                .shards(List.of("s0", "s1", "s2"))
                .build();
        return IntStream.iterate(0, i -> i + 1)
                .mapToObj(i -> "tenant-" + i)
                .filter(key -> ring.resolveForCreate(key).equals("s" + shard))
                .skip(number)
                .findFirst()
                .orElseThrow();
    }
}
