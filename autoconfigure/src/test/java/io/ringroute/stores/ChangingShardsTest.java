package io.ringroute.stores;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.search.Search;
import io.ringroute.Partitions;
import io.ringroute.internal.jdbc.routing.RoutingDataSource;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.scatter.FanOut;
import io.ringroute.internal.topology.Availability;
import io.ringroute.internal.topology.ShardAddress;
import io.ringroute.internal.topology.ShardRegistry;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.rebalance.Moves;
import io.ringroute.stores.Retail.LineDocument;
import io.ringroute.stores.Retail.LineRow;
import io.ringroute.testing.Http;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.RetailData;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.bson.Document;
import org.junit.jupiter.api.Test;
import org.springframework.boot.WebApplicationType;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.mongodb.core.ReactiveMongoTemplate;
import org.springframework.data.mongodb.core.query.Query;

/** Shards that are added to and removed from the registry of a running application, in both stores. */
class ChangingShardsTest {

    private static final int CUSTOMERS = 12;

    private final List<Mongod.Database> mongo =
            Stream.generate(Mongod.shared(0)::newDatabase).limit(4).toList();
    private final List<SqlDatabase> sql =
            Stream.generate(Postgres.shared()::newDatabase).limit(4).toList();

    @Test
    void everyPartFollowsTheRegistry() {
        try (var app = application(2).web(WebApplicationType.SERVLET).start()) {
            ShardRegistry shards = app.getBean(ShardRegistry.class);
            for (int customer = 0; customer < CUSTOMERS; customer++) {
                var line =
                        new RetailData.Line(customer, "invoice", "stock", 1, null, BigDecimal.ONE, customer, "country");
                app.getBean(Retail.Documents.class).save(LineDocument.of(line));
                app.getBean(Retail.Rows.class).save(LineRow.of(line));
            }
            refusesMistakesAndKeepsNothingOfThem(app);

            add(app, 2);
            assertThat(counts(app)).containsOnlyKeys("s0", "s1", "s2").containsEntry("s2", List.of(0L, 0L, 0L));
            assertThat(health(app, "db/s2")).isEqualTo(200);
            assertThat(health(app, "mongo/s2")).isEqualTo(200);
            assertThat(meters(app)).contains("ringroute.shard.up", "ringroute.calls");
            assertThat(poolMeters(app)).isPositive();
            FanOut fanOut = app.getBean(FanOut.class);
            Thread worker = fanOut.all(List.of("s2"), shard -> Thread.currentThread(), unused -> {})
                    .get(0);
            var pool = (HikariDataSource) app.getBean(RoutingDataSource.class)
                    .getResolvedDataSources()
                    .get("s2");
            var database = app.getBean(MongoShards.class).database("s2");

            shards.remove("s2");
            assertThat(counts(app)).containsOnlyKeys("s0", "s1");
            assertThat(health(app, "db/s2")).isEqualTo(404);
            assertThat(health(app, "mongo/s2")).isEqualTo(404);
            assertThat(meters(app)).isEmpty();
            assertThat(poolMeters(app)).isZero();
            assertThat(pool.isClosed()).isTrue();
            assertThatThrownBy(() -> database.listCollectionNames().first()).isInstanceOf(IllegalStateException.class);
            await().until(() -> !worker.isAlive());
            assertThat(sql.get(2).direct().queryForObject("select count(*) from ringroute_instances", Long.class))
                    .isZero();

            // The name now leads to other databases, to which another instance moves data.
            add(app, 3);
            try (var mover = application(2)
                    .with(
                            "ringroute.shards.s2.mongodb.uri=" + mongo.get(3).uri(),
                            "ringroute.shards.s2.jdbc.url=" + sql.get(3).url(),
                            "ringroute.shards.s2.jdbc.username=" + sql.get(3).username(),
                            "ringroute.shards.s2.jdbc.password=" + sql.get(3).password())
                    .start()) {
                Moves.rebalance(mover);
            }
            long moved = mongo.get(3).direct().getCollection("lines").countDocuments(new Document());
            assertThat(moved)
                    .isPositive()
                    .isEqualTo(sql.get(3).direct().queryForObject("select count(*) from line", Long.class));
            assertThat(counts(app)).containsEntry("s2", List.of(moved, moved, moved));
            for (int customer = 0; customer < CUSTOMERS; customer++) {
                assertThat(app.getBean(Retail.Documents.class).findByCustomer(customer))
                        .hasSize(1);
                assertThat(app.getBean(Retail.Rows.class).findByCustomer(customer))
                        .hasSize(1);
            }
            assertThat(app.getBean(Retail.Documents.class).findAll()).hasSize(CUSTOMERS);
            assertThat(app.getBean(Retail.Rows.class).findAll()).hasSize(CUSTOMERS);
            assertThatThrownBy(() -> shards.remove("s2")).hasMessageContaining("holds part of the data");
        }
    }

    private void refusesMistakesAndKeepsNothingOfThem(ConfigurableApplicationContext app) {
        ShardRegistry shards = app.getBean(ShardRegistry.class);
        assertThatThrownBy(() -> shards.remove("s1")).hasMessageContaining("listed under ringroute.shards");
        assertThatThrownBy(() -> shards.add("s1", address(2))).hasMessageContaining("already");
        assertThatThrownBy(() -> shards.add("S 2", address(2))).hasMessageContaining("not allowed");
        assertThatThrownBy(() -> shards.add("s2", new ShardAddress(address(2).mongodb(), null)))
                .hasMessageContaining("has no jdbc.url");
        assertThatThrownBy(
                        () -> shards.add("s2", new ShardAddress(null, address(2).jdbc())))
                .hasMessageContaining("has no mongodb.uri");
        assertThat(shards.names()).containsExactly("s0", "s1");
        assertThat(poolMeters(app)).isZero();

        shards.add("s2", address(1));
        Availability availability = app.getBean(TopologyKeeper.class).availability();
        for (Store store : Store.values()) {
            await().untilAsserted(() ->
                    assertThat(availability.problem(store, "s2")).contains("leads to the database of shard 's1'"));
        }
        shards.remove("s2");
    }

    private void add(ConfigurableApplicationContext app, int database) {
        app.getBean(ShardRegistry.class).add("s2", address(database));
        await().until(() -> app.getBean(TopologyKeeper.class).availability().isUp("s2"));
    }

    private ShardAddress address(int index) {
        SqlDatabase database = sql.get(index);
        return new ShardAddress(
                new ShardAddress.Mongo(mongo.get(index).uri(), null),
                new ShardAddress.Jdbc(database.url(), database.username(), database.password(), Map.of()));
    }

    /** Each shard's lines, through JPA and both MongoDB drivers. */
    private static Map<String, List<Long>> counts(ConfigurableApplicationContext app) {
        return app.getBean(Partitions.class)
                .onEachShard(() -> List.of(
                        app.getBean(Retail.Rows.class).count(),
                        app.getBean(Retail.Documents.class).count(),
                        app.getBean(ReactiveMongoTemplate.class)
                                .count(new Query(), LineDocument.class)
                                .block()));
    }

    private static int health(ConfigurableApplicationContext app, String component) {
        return new Http(app).get("/actuator/health/" + component).status();
    }

    private static List<String> meters(ConfigurableApplicationContext app) {
        return Search.in(app.getBean(MeterRegistry.class))
                .name(name -> name.startsWith("ringroute."))
                .tag("shard", "s2")
                .meters()
                .stream()
                .map(meter -> meter.getId().getName())
                .toList();
    }

    private static int poolMeters(ConfigurableApplicationContext app) {
        return Search.in(app.getBean(MeterRegistry.class))
                .tag("pool", "ringroute-s2")
                .meters()
                .size();
    }

    private TestApp application(int shards) {
        return TestApp.of(Retail.class, Retail.InMongo.class, Retail.InSql.class)
                .mongoShards(mongo.subList(0, shards))
                .sqlShards(sql.subList(0, shards))
                .reactiveMongo()
                .with(
                        "spring.jpa.hibernate.ddl-auto=update",
                        "spring.data.mongodb.representation.big-decimal=decimal128",
                        "management.endpoint.health.show-components=always",
                        "ringroute.limits.check-interval=100ms");
    }
}
