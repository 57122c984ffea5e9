package io.ringroute.benchmarks.outage;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.zaxxer.hikari.HikariDataSource;
import io.ringroute.Partitions;
import io.ringroute.benchmarks.harness.Apps;
import io.ringroute.benchmarks.shop.Items;
import io.ringroute.benchmarks.shop.MongoShards;
import io.ringroute.benchmarks.shop.MongoShop;
import io.ringroute.benchmarks.shop.SqlShards;
import io.ringroute.benchmarks.shop.Tenants;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.Postgres;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.function.LongUnaryOperator;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.bson.Document;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.mongodb.MongoDatabaseFactory;

/** Four shards with default settings, of which the last has a server of its own to be suspended. */
public final class Outages {

    private Outages() {}

    public static void run() {
        onPostgres();
        onMongo();
    }

    private static void onPostgres() {
        try (Postgres healthy = Postgres.dedicated();
                Postgres doomed = Postgres.dedicated()) {
            Iterator<Postgres> servers =
                    List.of(healthy, healthy, healthy, doomed).iterator();
            SqlShards shards = new SqlShards(Outage.SHARDS, () -> servers.next().newDatabase());
            try (ConfigurableApplicationContext app = Apps.plainSql(Bare.class)
                            .sqlShards(shards.databases)
                            .with("logging.level.com.zaxxer=error")
                            .start();
                    HikariDataSource pool = Apps.pool(shards.databases.get(0))) {
                shards.fill();
                Partitions partitions = app.getBean(Partitions.class);
                Items routed = new Items.Sql(app.getBean(DataSource.class));
                Items direct = new Items.Sql(pool);
                Tenants tenants = shards.tenants;
                new Outage(
                                id -> partitions.call(tenants.owner(id), () -> routed.select(tenants.owner(id), id)),
                                id -> direct.select(tenants.owner(id), id))
                        .measure("PostgreSQL", doomed);
            }
        }
    }

    private static void onMongo() {
        try (Mongod healthy = Mongod.dedicated();
                Mongod doomed = Mongod.dedicated()) {
            List<Mongod.Database> databases = Stream.of(healthy, healthy, healthy, doomed)
                    .map(Mongod::newDatabase)
                    .toList();
            MongoShards shards = new MongoShards(databases);
            try (ConfigurableApplicationContext app =
                    Apps.anyStore(MongoShop.class).mongoShards(shards.databases).start()) {
                shards.fill();
                new Outage(
                                reader(app.getBean(MongoDatabaseFactory.class).getMongoDatabase(), shards.tenants),
                                reader(databases.get(0).direct(), shards.tenants))
                        .measure("MongoDB", doomed);
            }
        }
    }

    private static LongUnaryOperator reader(MongoDatabase database, Tenants tenants) {
        MongoCollection<Document> items = database.getCollection("item");
        return id -> Objects.requireNonNull(items.find(new Document("tenant", tenants.owner(id)).append("_id", id))
                        .first())
                .getLong("amount");
    }

    @EnableAutoConfiguration
    static class Bare {}
}
