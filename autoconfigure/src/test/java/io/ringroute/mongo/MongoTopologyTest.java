package io.ringroute.mongo;

import static io.ringroute.mongo.Cluster.A;
import static io.ringroute.mongo.Cluster.B;
import static io.ringroute.mongo.Cluster.C;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.mongodb.client.MongoDatabase;
import de.bwaldvogel.mongo.MongoServer;
import de.bwaldvogel.mongo.backend.memory.MemoryBackend;
import io.ringroute.PartitionResolver;
import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.mongo.Shop.Order;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.TestApp;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.util.Throwables;
import org.bson.Document;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.data.domain.Sort;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.ReactiveMongoDatabaseFactory;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.ReactiveMongoTemplate;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;
import org.springframework.data.mongodb.core.SimpleReactiveMongoDatabaseFactory;
import org.springframework.data.mongodb.core.query.Criteria;
import org.springframework.data.mongodb.core.query.Query;
import reactor.core.publisher.Mono;

/** Whole applications starting on MongoDB in different states. */
class MongoTopologyTest {

    private static final List<Order> THREE =
            List.of(new Order("a", A, 1, "x"), new Order("b", B, 2, "y"), new Order("c", C, 6, "z"));

    private static Shop.Orders orders(ConfigurableApplicationContext app) {
        return app.getBean(Shop.Orders.class);
    }

    @Test
    void anExistingDatabaseIsTheOneShardAndKeepsItsDataWhenMoreAreListed() {
        List<Mongod.Database> shards = Cluster.newShards(3);
        TestApp alone = TestApp.of(Shop.class)
                .reactiveMongo()
                .with("spring.mongodb.uri=" + shards.get(1).uri());
        try (var app = alone.with("ringroute.enabled=false").start()) {
            orders(app).saveAll(THREE);
            assertThat(app.getBeanNamesForType(Partitions.class)).isEmpty();
            assertThat(shards.get(1).direct().listCollectionNames()).containsExactly("orders");
        }
        try (var app = alone.with("ringroute.enabled=true").start()) {
            assertThat(app.getBean(PartitionResolver.class).resolveForRead(null))
                    .containsExactly("default");
            assertThat(app.getBean(Partitions.class).call(A, () -> orders(app).findAll()))
                    .containsExactly(THREE.get(0));
            assertThat(app.getBean(Partitions.class)
                            .call(
                                    B,
                                    () -> app.getBean(ReactiveMongoTemplate.class)
                                            .findAll(Order.class)
                                            .collectList()
                                            .block()))
                    .containsExactly(THREE.get(1));
        }
        try (var app = TestApp.of(Shop.class).mongoShards(shards).start()) {
            assertThat(app.getBean(TopologyKeeper.class).isPending()).isTrue();
            assertThat(app.getBean(PartitionResolver.class).resolveForRead(null))
                    .containsExactly("s1");
            assertThat(orders(app).findByTenant(C)).containsExactly(THREE.get(2));
        }
    }

    @Test
    void dataThatIsAlreadySpreadIsAdoptedOnlyWhereTheRingWouldPutIt() {
        List<Mongod.Database> shards = Cluster.newShards(3);
        shards.get(0).direct().getCollection("orders").insertOne(new Document("tenant", A));
        shards.get(1)
                .direct()
                .getCollection("orders")
                .insertMany(List.of(new Document("tenant", B), new Document("tenant", C)));
        TestApp app = TestApp.of(Shop.class).mongoShards(shards).with("logging.level.org.springframework.boot=off");
        assertThatThrownBy(app::start).rootCause().hasMessageContaining("ringroute.adopt");
        assertThatThrownBy(app.with("ringroute.adopt=true")::start).hasStackTraceContaining("belongs on 's2'");
        assertThat(shards.get(0).direct().listCollectionNames()).containsExactly("orders");
        shards.get(1).direct().getCollection("orders").deleteOne(new Document("tenant", C));
        try (var running = app.start()) {
            assertThat(orders(running).findByTenant(B)).hasSize(1);
            assertThat(running.getBean(TopologyKeeper.class).isPending()).isFalse();
        }
    }

    @Test
    void twoInstancesThatStartAtOnceAgree() {
        List<Mongod.Database> shards = Cluster.newShards(3);
        List<ConfigurableApplicationContext> apps = Stream.of(16, 1024)
                .map(nodes -> CompletableFuture.supplyAsync(
                        TestApp.of(Shop.class).mongoShards(shards).with("ringroute.ring.virtual-nodes=" + nodes)::start,
                        work -> new Thread(work).start()))
                .toList()
                .stream()
                .map(CompletableFuture::join)
                .toList();
        try (var one = apps.get(0);
                var other = apps.get(1)) {
            IntStream.range(0, 200)
                    .forEach(key -> assertThat(
                                    one.getBean(PartitionResolver.class).resolveForCreate(key))
                            .isEqualTo(other.getBean(PartitionResolver.class).resolveForCreate(key)));
            assertThat(apps)
                    .filteredOn(app -> app.getBean(TopologyKeeper.class).isPending())
                    .hasSize(1);
        }
    }

    @Test
    @Timeout(value = 5, unit = TimeUnit.MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void aShardThatIsDownFailsItsOwnCallsAndComesBack() {
        try (Mongod third = Mongod.dedicated()) {
            List<Mongod.Database> shards =
                    List.of(Mongod.shared(0).newDatabase(), Mongod.shared(1).newDatabase(), third.newDatabase());
            TestApp settings = TestApp.of(Shop.class)
                    .mongoShards(shards)
                    .with("ringroute.limits.shard-timeout=2s", "ringroute.limits.check-interval=500ms");
            try (var app = settings.start()) {
                orders(app).saveAll(THREE);
                third.suspend();
                assertOnlyS2IsDown(orders(app));
                third.resume();
                await().atMost(Duration.ofMinutes(1))
                        .ignoreExceptions()
                        .until(() -> orders(app).findByTenant(C).size() == 1);
            }
            third.kill();
            try (var app = settings.with("spring.data.mongodb.auto-index-creation=true")
                    .start()) {
                assertOnlyS2IsDown(orders(app));
                third.start();
                await().atMost(Duration.ofMinutes(1))
                        .ignoreExceptions()
                        .until(() -> orders(app).findByTenant(C).size() == 1);
                assertThat(shards.get(2).direct().getCollection("orders").listIndexes())
                        .extracting(index -> index.get("name"))
                        .contains("amount");
                assertThat(orders(app).findAll()).containsExactlyInAnyOrderElementsOf(THREE);
            }
            assertThat(Thread.getAllStackTraces().keySet())
                    .noneMatch(thread -> thread.getName().startsWith("ringroute-scatter"));
        }
    }

    private static void assertOnlyS2IsDown(Shop.Orders orders) {
        for (Runnable call :
                List.<Runnable>of(() -> orders.findByTenant(C), orders::findAll, () -> orders.save(THREE.get(2)))) {
            assertThatThrownBy(call::run)
                    .isInstanceOf(ShardUnavailableException.class)
                    .hasMessageContaining("'s2'");
        }
        assertThat(orders.findByTenantIn(List.of(A, B))).hasSize(2);
    }

    @Test
    void worksOnEmbeddedServersWithStrictKeysAndNoScatters() {
        MongoServer server = new MongoServer(new MemoryBackend());
        server.bind("127.0.0.1", 0);
        TestApp settings = TestApp.of(Shop.class)
                .with(
                        "ringroute.scatter=deny",
                        "ringroute.strict-key-check=true",
                        "ringroute.mongodb.options.maxPoolSize=3");
        IntStream.range(0, 3)
                .forEach(i -> settings.with("ringroute.shards.s" + i + ".mongodb.uri=" + server.getConnectionString()
                        + "/shop" + i + (i == 1 ? "?maxPoolSize=7" : "")));
        try (var app = settings.start()) {
            Shop.Orders orders = orders(app);
            orders.saveAll(THREE);
            assertThatThrownBy(orders::findAll)
                    .isInstanceOf(RoutingException.class)
                    .hasMessageContaining("deny");
            app.getBean(Partitions.class)
                    .acrossTenants(() -> assertThat(orders.meanAmount()).isEqualTo(3));
            app.getBean(Partitions.class)
                    .acrossTenants(
                            () -> assertThat(orders.findAll(Sort.by("amount"))).isEqualTo(THREE));
            app.getBean(MongoShards.class)
                    .database("s0")
                    .getCollection("orders")
                    .insertOne(new Document("_id", "never loaded").append("tenant", A));
            assertThatThrownBy(() -> orders.save(new Order("never loaded", B, 1, "x")))
                    .hasMessageContaining("cannot change");
            assertThat(app.getBean(Shop.Pools.class).sizes).containsExactlyInAnyOrder(3, 7, 3);
        } finally {
            server.shutdownNow();
        }
    }

    @Test
    void aShardThatIsAddedLaterGetsTheDeclaredIndexes() {
        List<Mongod.Database> shards = Cluster.newShards(4);
        for (int count : List.of(3, 4)) {
            TestApp.of(Shop.class)
                    .mongoShards(shards.subList(0, count))
                    .with("spring.data.mongodb.auto-index-creation=true")
                    .start()
                    .close();
        }
        assertThat(shards)
                .allSatisfy(shard -> assertThat(
                                shard.direct().getCollection("orders").listIndexes())
                        .extracting(index -> index.get("name"))
                        .contains("amount"));
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void aPasswordInAUriReachesNoMessageOrLog(CapturedOutput output) {
        String address = "127.0.0.1:" + Mongod.shared(0).port();
        Map.of(
                        "shop:hunter2@" + address + "/shop",
                        "cannot be reached",
                        "shop:hunter2@x@" + address + "/shop",
                        "not a valid connection string")
                .forEach(
                        (uri, complaint) -> assertThatThrownBy(TestApp.of(Shop.class)
                                        .with(
                                                "ringroute.shards.s0.mongodb.uri=mongodb://" + uri,
                                                "logging.level.root=info")::start)
                                .satisfies(failure -> assertThat(Throwables.getStackTrace(failure))
                                        .contains(complaint)
                                        .doesNotContain("hunter2")));
        assertThat(output).contains("s0").doesNotContain("hunter2");
    }

    static class OwnFactory {

        @Bean
        MongoDatabaseFactory factory() {
            return new SimpleMongoClientDatabaseFactory(Mongod.shared(0).client(), "own");
        }
    }

    static class DatabaseForEachTenant {
        final String first = Mongod.shared(0).newDatabase().direct().getName();
        volatile String name = first;
        volatile Mongod server = Mongod.shared(0);

        @Bean
        MongoDatabaseFactory factory() {
            return new SimpleMongoClientDatabaseFactory(server.client(), first) {
                @Override
                public MongoDatabase getMongoDatabase() {
                    return server.client().getDatabase(name);
                }
            };
        }

        @Bean
        com.mongodb.reactivestreams.client.MongoClient reactiveClient() {
            return com.mongodb.reactivestreams.client.MongoClients.create(
                    server.newDatabase().uri());
        }

        @Bean
        ReactiveMongoDatabaseFactory reactiveFactory(com.mongodb.reactivestreams.client.MongoClient client) {
            return new SimpleReactiveMongoDatabaseFactory(client, first) {
                @Override
                public Mono<com.mongodb.reactivestreams.client.MongoDatabase> getMongoDatabase() {
                    return Mono.defer(() -> getMongoDatabase(name));
                }
            };
        }
    }

    @Test
    void aFactoryThatPicksADatabaseForEachTenantIsRefused() {
        try (var app = TestApp.of(Shop.class, DatabaseForEachTenant.class)
                .with("spring.mongodb.uri=" + Mongod.shared(0).newDatabase().uri())
                .start()) {
            DatabaseForEachTenant picker = app.getBean(DatabaseForEachTenant.class);
            Runnable blocking = () -> app.getBean(MongoTemplate.class).insert(new Document(), "plain");
            Runnable reactive = () -> new ReactiveMongoTemplate(app.getBean(ReactiveMongoDatabaseFactory.class))
                    .insert(new Document(), "plain")
                    .block();
            blocking.run();
            reactive.run();

            picker.name = "another";
            assertThatThrownBy(blocking::run).hasMessageContainingAll("'another'", "ringroute.enabled=false");
            assertThatThrownBy(reactive::run).hasMessageContaining("'another'");
            picker.name = picker.first;
            picker.server = Mongod.shared(1);
            assertThatThrownBy(blocking::run).hasMessageContaining("another client");
            assertThat(Mongod.shared(0)
                            .client()
                            .getDatabase(picker.first)
                            .getCollection("plain")
                            .countDocuments())
                    .isEqualTo(2);
        }
    }

    @Test
    void aFactoryThatWouldBypassTheShardsStopsTheStart() {
        assertThatThrownBy(TestApp.of(Shop.class, OwnFactory.class)
                        .mongoShards(Cluster.newShards(2))
                        .with("logging.level.org.springframework.boot=off")::start)
                .rootCause()
                .hasMessageContaining("its own MongoDatabaseFactory");
    }

    @Test
    void rangesNarrowRangeQueries() {
        try (Cluster cluster = new Cluster(
                "ringroute.ranges.type=integer",
                "ringroute.ranges.list[0].to=9",
                "ringroute.ranges.list[0].shard=s0",
                "ringroute.ranges.list[1].from=9",
                "ringroute.ranges.list[1].to=100",
                "ringroute.ranges.list[1].shard=s1",
                "ringroute.ranges.list[2].from=100",
                "ringroute.ranges.list[2].shard=s2")) {
            MongoTemplate template = cluster.template;
            Stream.of(-5, 9, 10, 100)
                    .forEach(number -> template.save(new Shop.Invoice(null, new Shop.Customer(number, "x"), null)));
            assertThat(cluster.counts("invoices")).containsExactly(1L, 2L, 1L);
            assertThat(cluster.touchedBy(() -> assertThat(template.count(
                                    Query.query(Criteria.where("customer.number")
                                            .gte(9)
                                            .lt(100)),
                                    Shop.Invoice.class))
                            .isEqualTo(2)))
                    .containsExactly(1);
            assertThat(cluster.touchedBy(() -> assertThat(template.count(
                                    Query.query(
                                            Criteria.where("customer.number").gt(9)),
                                    Shop.Invoice.class))
                            .isEqualTo(2)))
                    .containsExactly(1, 2);
        }
    }

    @EnableAutoConfiguration(
            excludeName = "org.springframework.boot.data.mongodb.autoconfigure.DataMongoRepositoriesAutoConfiguration")
    @org.springframework.boot.persistence.autoconfigure.EntityScan("io.ringroute.none")
    static class NoMongo {}

    @Test
    void anApplicationWithoutMongoOpensNoClient() {
        try (var app = TestApp.of(NoMongo.class).start()) {
            assertThat(app.getBeanFactory().getSingletonNames())
                    .doesNotContain("mongo", "mongoDatabaseFactory", "ringrouteMongoShards");
            assertThat(app.getBean(TopologyKeeper.class).stores()).isEmpty();
        }
    }
}
