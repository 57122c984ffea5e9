package io.ringroute.outage;

import static io.ringroute.mongo.Cluster.A;
import static io.ringroute.mongo.Cluster.B;
import static io.ringroute.mongo.Cluster.C;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoCollection;
import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.testing.Http;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.Document;
import org.junit.jupiter.api.Test;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.ReactiveMongoTemplate;
import org.springframework.data.mongodb.core.query.BasicQuery;
import org.springframework.jdbc.core.JdbcTemplate;

/** Shard s2 is on MongoDB servers of its own, which are suspended, killed and restarted. */
class MongoOutageTest {

    private static final Duration PATIENCE = Duration.ofSeconds(90);

    @EnableAutoConfiguration
    static class App {}

    @org.springframework.data.mongodb.core.mapping.Document("notes")
    record Note(String id, @PartitionKey String tenant) {

        static Note of(String tenant) {
            return new Note(UUID.randomUUID().toString(), tenant);
        }
    }

    private final List<Mongod.Database> healthy =
            List.of(Mongod.shared(0).newDatabase(), Mongod.shared(1).newDatabase());

    private TestApp settings(String third) {
        return TestApp.of(App.class)
                .mongoShards(healthy)
                .with(
                        "ringroute.shards.s2.mongodb.uri=" + third,
                        "ringroute.limits.shard-timeout=3s",
                        "ringroute.limits.check-interval=500ms");
    }

    private static void assertNamesTheShard(Throwable failure) {
        assertThat(failure)
                .isInstanceOfSatisfying(
                        ShardUnavailableException.class,
                        down -> assertThat(down.getShard()).isEqualTo("s2"));
    }

    private void assertNothingWasRerouted() {
        assertThat(healthy)
                .allSatisfy(shard -> assertThat(
                                shard.direct().getCollection("notes").countDocuments(new Document("tenant", C)))
                        .isZero());
    }

    @Test
    void aFrozenShardHoldsNoThreadsAndIsCheckedBeforeItReturns() throws Exception {
        ExecutorService workers = Executors.newFixedThreadPool(4);
        try (Mongod server = Mongod.dedicated()) {
            Mongod.Database third = server.newDatabase();
            try (var app = settings(third.uri())
                    .reactiveMongo()
                    .web(WebApplicationType.SERVLET)
                    .with(
                            "management.endpoint.health.show-details=always",
                            "management.endpoint.health.group.strict.include=readinessState,mongo")
                    .start()) {
                MongoTemplate mongo = app.getBean(MongoTemplate.class);
                ReactiveMongoTemplate reactive = app.getBean(ReactiveMongoTemplate.class);
                Http http = new Http(app);
                mongo.insert(Note.of(C));
                reactive.insert(Note.of(C)).block();

                // Were each of these to wait for its timeout, the four workers would be busy for minutes.
                server.suspend();
                CompletableFuture<Note> underWay = reactive.insert(Note.of(C)).toFuture();
                List<Future<Throwable>> doomed = Stream.generate(
                                () -> workers.submit(() -> catchThrowable(() -> mongo.insert(Note.of(C)))))
                        .limit(400)
                        .toList();
                workers.submit(() -> mongo.insertAll(List.of(Note.of(A), Note.of(B))))
                        .get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
                for (Future<Throwable> call : doomed) {
                    assertNamesTheShard(call.get(PATIENCE.toSeconds(), TimeUnit.SECONDS));
                }
                assertNamesTheShard(catchThrowable(() -> underWay.get(PATIENCE.toSeconds(), TimeUnit.SECONDS))
                        .getCause());
                assertNamesTheShard(catchThrowable(() -> mongo.findAll(Note.class)));
                assertThat(http.get("/actuator/health/mongo/s2").status()).isEqualTo(503);
                assertThat(http.get("/actuator/health/mongo/s0").status()).isEqualTo(200);
                assertThat(http.get("/actuator/health/readiness").status()).isEqualTo(200);
                assertThat(http.get("/actuator/health/strict").status()).isEqualTo(503);

                server.resume();
                await().atMost(PATIENCE)
                        .until(() -> http.get("/actuator/health").status() == 200);

                // It comes back empty, as a server with a lost disk would.
                MongoCollection<Document> record = third.direct().getCollection("ringroute_topology");
                Document saved = record.findOneAndDelete(new Document("_id", "topology"));
                server.kill();
                server.start();
                await().atMost(PATIENCE)
                        .until(() ->
                                http.get("/actuator/health/mongo/s2").body().contains("has no topology record"));
                assertNamesTheShard(catchThrowable(() -> mongo.insert(Note.of(C))));

                record.insertOne(saved);
                await().atMost(PATIENCE)
                        .ignoreExceptionsInstanceOf(ShardUnavailableException.class)
                        .until(() -> mongo.insert(Note.of(C)) != null);
                assertNothingWasRerouted();
            }
        } finally {
            workers.shutdownNow();
        }
    }

    @Test
    void theApplicationsOwnClientIsFreedTooButASlowQueryIsLeftAlone() {
        try (Mongod server = Mongod.dedicated();
                var app = TestApp.of(App.class)
                        .with("spring.mongodb.uri=" + server.newDatabase().uri()
                                + "&connectTimeoutMS=2000&heartbeatFrequencyMS=500&serverSelectionTimeoutMS=2000")
                        .start()) {
            MongoTemplate mongo = app.getBean(MongoTemplate.class);
            mongo.insert(Note.of(C));
            assertThat(mongo.find(new BasicQuery("{$where: 'sleep(3500) || true'}"), Note.class))
                    .hasSize(1);

            server.suspend();
            assertThat(CompletableFuture.runAsync(() -> mongo.insert(Note.of(C))))
                    .failsWithin(PATIENCE)
                    .withThrowableThat()
                    .havingCause()
                    .isInstanceOf(ShardUnavailableException.class)
                    .withMessageContaining("'default'");
        }
    }

    @Test
    void aFailoverLosesNoAcknowledgedWrite() {
        List<Mongod> members = Mongod.replicaSet(3);
        String uri = Mongod.uriOf(members);
        Set<String> acknowledged = ConcurrentHashMap.newKeySet();
        AtomicBoolean writing = new AtomicBoolean(true);
        try (var app = settings(uri).start();
                MongoClient direct = MongoClients.create(uri)) {
            MongoTemplate mongo = app.getBean(MongoTemplate.class);
            CompletableFuture<Void> writer = CompletableFuture.runAsync(
                    () -> {
                        while (writing.get()) {
                            try {
                                acknowledged.add(mongo.insert(Note.of(C)).id());
                            } catch (ShardUnavailableException electing) {
                                assertNamesTheShard(electing);
                                LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
                            }
                        }
                    },
                    work -> new Thread(work).start());
            await().atMost(PATIENCE).until(() -> writer.isDone() || acknowledged.size() > 50);

            members.stream().filter(Mongod::isPrimary).findFirst().orElseThrow().kill();
            int before = acknowledged.size();
            mongo.insert(Note.of(A));
            await().atMost(PATIENCE).until(() -> writer.isDone() || acknowledged.size() > before + 50);
            writing.set(false);
            writer.join();

            assertThat(direct.getDatabase("shop").getCollection("notes").distinct("_id", String.class))
                    .containsAll(acknowledged);
            assertNothingWasRerouted();
        } finally {
            writing.set(false);
            members.forEach(Mongod::close);
        }
    }

    @Test
    void shutdownEndsEveryThread() {
        TestApp settings = settings(Mongod.shared(2).newDatabase().uri())
                .reactiveMongo()
                .sqlShards(Stream.generate(SqlDatabase::h2).limit(3).toList());
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        List<Thread> started = new ArrayList<>();
        try (var app = settings.start()) {
            app.getBean(MongoTemplate.class).findAll(Note.class);
            app.getBean(ReactiveMongoTemplate.class).findAll(Note.class).blockLast();
            app.getBean(Partitions.class)
                    .onEachShard(() -> app.getBean(JdbcTemplate.class).queryForList("select 1"));
            started.addAll(Thread.getAllStackTraces().keySet());
        }
        started.removeAll(before);

        assertThat(started)
                .extracting(Thread::getName)
                .anyMatch(name -> name.startsWith("ringroute-scatter"))
                .anyMatch(name -> name.startsWith("cluster-"))
                .anyMatch(name -> name.contains("housekeeper"));
        assertAllEnd(started);
    }

    @Test
    void shutdownEndsARebalancesThreadsToo() {
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        try (var app = TestApp.of(App.class).mongoShards(healthy.subList(0, 1)).start()) {
            app.getBean(MongoTemplate.class)
                    .insertAll(IntStream.range(0, 500)
                            .mapToObj(number -> Note.of("t" + number))
                            .toList());
        }
        List<Thread> started = new ArrayList<>();
        try (var app = TestApp.of(App.class).mongoShards(healthy).start()) {
            app.getBean(Rebalancer.class).start(1L);
            await().atMost(PATIENCE)
                    .until(() -> Thread.getAllStackTraces().keySet().stream()
                            .anyMatch(thread -> thread.getName().startsWith("ringroute-move")));
            started.addAll(Thread.getAllStackTraces().keySet());
        }
        started.removeAll(before);

        assertAllEnd(started);
    }

    private static void assertAllEnd(List<Thread> started) {
        // Reactor's schedulers and the driver's buffer pool belong to the JVM, not to an application.
        started.removeIf(thread -> thread.getName()
                .matches("(parallel|boundedElastic|BufferPoolPruner|ForkJoinPool|CompletableFuture).*"));
        await().atMost(Duration.ofSeconds(30))
                .untilAsserted(
                        () -> assertThat(started).filteredOn(Thread::isAlive).isEmpty());
    }
}
