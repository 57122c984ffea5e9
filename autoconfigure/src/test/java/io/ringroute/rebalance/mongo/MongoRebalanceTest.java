package io.ringroute.rebalance.mongo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.springframework.data.mongodb.core.query.Criteria.where;
import static org.springframework.data.mongodb.core.query.Query.query;

import com.mongodb.ClientSessionOptions;
import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoCursor;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.IndexOptions;
import com.mongodb.client.model.Indexes;
import com.mongodb.client.model.Updates;
import de.bwaldvogel.mongo.MongoServer;
import de.bwaldvogel.mongo.backend.memory.MemoryBackend;
import io.ringroute.HashPartitionResolver;
import io.ringroute.PartitionResolver;
import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.placement.Placement;
import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.placement.TransitionalPlacement;
import io.ringroute.internal.topology.Threads;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.rebalance.mongo.Library.Book;
import io.ringroute.rebalance.mongo.Library.Page;
import io.ringroute.testing.Http;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.TestApp;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.Document;
import org.bson.RawBsonDocument;
import org.junit.jupiter.api.Test;
import org.springframework.boot.WebApplicationType;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.core.ReactiveMongoTemplate;
import org.springframework.data.mongodb.core.query.Update;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

class MongoRebalanceTest {

    private static final String SMALL_UNITS = "ringroute.rebalance.unit-records=30";
    private static final PartitionResolver TWO =
            HashPartitionResolver.builder().shards(List.of("s0", "s1")).build();

    /** The first shard holds all the books, and the others are listed but empty. */
    private static Library pending(List<Mongod.Database> shards, int tenants, String... settings) {
        shards.get(0)
                .direct()
                .getCollection("books")
                .insertMany(IntStream.range(0, 3 * tenants)
                        .mapToObj(i -> new Document("_id", "b" + i)
                                .append("tenant", "t" + i / 3)
                                .append("edition", 1L))
                        .toList());
        try (Library alone = new Library(shards.subList(0, 1))) {
            assertThat(alone.status().get("state").asString()).isEqualTo("balanced");
        }
        return new Library(shards, settings);
    }

    private static String tenantOn(String shard) {
        return IntStream.range(0, 20)
                .mapToObj(i -> "t" + i)
                .filter(key -> TWO.resolveForCreate(key).equals(shard))
                .findFirst()
                .orElseThrow();
    }

    private static long count(Mongod.Database shard, String collection) {
        return shard.direct().getCollection(collection).countDocuments();
    }

    @Test
    void theOneDefaultDatabaseSpreadsOverThreeWithItsValuesIndexesAndOptions() {
        List<Mongod.Database> shards = Library.databases(3);
        MongoDatabase first = shards.get(0).direct();
        MongoCollection<RawBsonDocument> books = first.getCollection("books", RawBsonDocument.class);
        books.insertMany(IntStream.range(0, 60)
                .mapToObj(i -> RawBsonDocument.parse("""
                {_id: {n: %d}, tenant: 't%d', z: {$numberDecimal: '1.10'}, nan: {$numberDouble: 'NaN'}, zero: -0.0,
                 long: {$numberLong: '7'}, bin: {$binary: {base64: 'AAEC', subType: '80'}}, at: {$date: {$numberLong: '-1'}},
                 ts: {$timestamp: {t: 1, i: 2}}, re: /a.b/i, low: {$minKey: 1}, list: [1, [null], {b: 1, a: 2}]}""".formatted(i, i / 2)))
                .toList());
        books.createIndex(
                Indexes.ascending("tenant", "_id.n"),
                new IndexOptions().name("by_hand").unique(true));
        // Stricter than the documents that are already there.
        first.runCommand(Document.parse("{collMod: 'books', validator: {title: {$exists: true}}}"));
        List<java.nio.ByteBuffer> before =
                books.find().map(book -> book.getByteBuffer().asNIO()).into(new ArrayList<>());
        try (Library plain = new Library(TestApp.of(Library.Application.class)
                .with("spring.mongodb.uri=" + shards.get(0).uri()))) {
            assertThat(plain.template.count(query(where("tenant").is("t1")), Book.class))
                    .isEqualTo(2);
        }

        try (Library app = new Library(shards)) {
            JsonNode plan = app.status();
            assertThat(plan.get("state").asString()).isEqualTo("pending");
            assertThat(plan.get("obstacles")).isEmpty();
            assertThat(count(shards.get(0), "books")).isEqualTo(60);

            app.rebalance();

            app.assertPlaced(shards, "books", "tenant");
            assertThat(plan.get("moves"))
                    .hasSize(2)
                    .allSatisfy(move -> assertThat(move.get("records").asLong())
                            .isPositive()
                            .isEqualTo(count(
                                    shards.get(Integer.parseInt(
                                            move.get("to").asString().substring(1))),
                                    "books")));
            List<java.nio.ByteBuffer> after = new ArrayList<>();
            for (Mongod.Database shard : shards) {
                shard.direct()
                        .getCollection("books", RawBsonDocument.class)
                        .find()
                        .map(book -> book.getByteBuffer().asNIO())
                        .into(after);
                assertThat(shard.direct().getCollection("books").listIndexes().map(index -> index.get("name")))
                        .contains("by_hand");
                assertThatThrownBy(() -> shard.direct().getCollection("books").insertOne(new Document()))
                        .hasMessageContaining("validation");
            }
            assertThat(after).containsExactlyInAnyOrderElementsOf(before);
        }
    }

    @Test
    void everyKindOfCallSeesEachRecordOnceWhileTwoInstancesFollow() throws Exception {
        List<Mongod.Database> shards = Library.databases(3);
        try (Library mover = pending(shards, 50, SMALL_UNITS);
                Library other = new Library(TestApp.of(Library.Application.class)
                        .mongoShards(shards)
                        .reactiveMongo()
                        .with(SMALL_UNITS))) {
            ReactiveMongoTemplate reactive = other.context.getBean(ReactiveMongoTemplate.class);
            Partitions partitions = other.context.getBean(Partitions.class);
            MongoCollection<Document> books = other.template.getCollection("books");
            Document old = Document.parse("{_id: /^b/}");
            AtomicLong editions = new AtomicLong(1);
            AtomicInteger added = new AtomicInteger();
            List<Runnable> checks = List.of(
                    () -> {
                        assertThat(books.countDocuments(old)).isEqualTo(150);
                        assertThat(books.find(old)
                                        .sort(new Document("_id", 1))
                                        .map(book -> book.get("_id"))
                                        .into(new ArrayList<>()))
                                .hasSize(150)
                                .doesNotHaveDuplicates();
                        assertThat(books.aggregate(List.of(new Document("$match", old), new Document("$count", "n")))
                                        .first())
                                .containsEntry("n", 150);
                        assertThat(reactive.count(query(where("_id").regex("^b")), Book.class)
                                        .block())
                                .isEqualTo(150);
                        assertThat(partitions.onEachShard(() -> books.countDocuments(old)).values().stream()
                                        .mapToLong(n -> n)
                                        .sum())
                                .isEqualTo(150);
                        assertThat(other.template.findById("b77", Book.class)).isNotNull();
                    },
                    () -> {
                        assertThat(books.updateMany(old, Updates.inc("edition", 1L))
                                        .getModifiedCount())
                                .isEqualTo(150);
                        editions.incrementAndGet();
                    },
                    () -> {
                        int n = added.getAndIncrement();
                        Book book = new Book("n" + n, n % 2 == 0 ? "new" + n : "t" + n % 50, 0);
                        reactive.insert(book).block();
                        assertThat(mover.template
                                        .updateFirst(
                                                query(where("tenant")
                                                        .is(book.tenant())
                                                        .and("id")
                                                        .is(book.id())),
                                                new Update().inc("edition", 1),
                                                Book.class)
                                        .getModifiedCount())
                                .isOne();
                    });
            AtomicBoolean done = new AtomicBoolean();
            ExecutorService threads = Executors.newCachedThreadPool();
            List<Future<?>> running = checks.stream()
                    .<Future<?>>map(check -> threads.submit(() -> {
                        while (!done.get()) {
                            check.run();
                            Threads.sleep(10);
                        }
                    }))
                    .toList();
            try {
                mover.rebalance();
                other.awaitState("balanced");
            } finally {
                done.set(true);
                threads.shutdown();
            }
            for (Future<?> each : running) {
                each.get();
            }

            assertThat(other.assertPlaced(shards, "books", "tenant"))
                    .hasSize(150 + added.get())
                    .allSatisfy(book -> assertThat(book.getInt64("edition").getValue())
                            .isEqualTo(book.getString("_id").getValue().startsWith("b") ? editions.get() : 1));
        }
    }

    @Test
    void pinsSplitsAndADrainMoveOnlyWhatChangesOwner() {
        List<Mongod.Database> shards = Library.databases(3);
        String pinned = TestApp.keyOn(0, 0);
        try (Library app = new Library(shards)) {
            app.fill(20);
            app.template.insert(new Book("pinned", pinned, 1));
            app.template.insertAll(IntStream.range(0, 90)
                    .mapToObj(i -> new Page("p" + i, i < 60 ? "big.org" : "small" + i, "/" + i))
                    .toList());
        }
        try (Library app = new Library(
                shards,
                "ringroute.pins[0].key=" + pinned,
                "ringroute.pins[0].shard=s1",
                "ringroute.splits[0].key=big.org",
                "ringroute.splits[0].shards=3")) {
            long planned = app.status().get("records").asLong();
            Set<Object> before = locations(shards);
            app.rebalance();
            Set<Object> moved = locations(shards);
            moved.removeAll(before);

            assertThat(moved).hasSize((int) planned).contains(List.of(1, "pinned"));
            assertThat(shards)
                    .allSatisfy(shard -> assertThat(shard.direct()
                                    .getCollection("pages")
                                    .countDocuments(new Document("domain", "big.org")))
                            .isBetween(5L, 40L));
            assertThat(app.template.count(query(where("domain").is("big.org")), Page.class))
                    .isEqualTo(60);
            assertThat(app.http
                            .get("/actuator/partitions/verify")
                            .json()
                            .get("misplaced")
                            .asLong())
                    .isZero();
        }
        try (Library app = new Library(shards, "ringroute.shards.s2.weight=0")) {
            app.rebalance();
            assertThat(count(shards.get(2), "books") + count(shards.get(2), "pages"))
                    .isZero();
        }
        try (Library app = new Library(shards.subList(0, 2))) {
            assertThat(app.status().get("state").asString()).isEqualTo("balanced");
            assertThat(app.assertPlaced(shards, "pages", "domain")).hasSize(90);
            assertThat(app.assertPlaced(shards, "books", "tenant")).hasSize(61);
        }
    }

    private static Set<Object> locations(List<Mongod.Database> shards) {
        Set<Object> found = new HashSet<>();
        for (Mongod.Database shard : shards) {
            Stream.of("books", "pages")
                    .forEach(name -> shard.direct()
                            .getCollection(name)
                            .find()
                            .forEach(each -> found.add(List.of(shards.indexOf(shard), each.get("_id")))));
        }
        return found;
    }

    @Test
    void itIsThrottledPausedResumedAndCancelled() {
        List<Mongod.Database> shards = Library.databases(2);
        try (Library app = pending(shards, 60, "ringroute.rebalance.unit-records=9")) {
            assertThat(app.http
                            .post(Library.REBALANCE, "{\"action\":\"pause\"}")
                            .status())
                    .isEqualTo(409);
            Stream.of(
                            "{\"action\":\"<b>\"}",
                            "{\"recordsPerSecond\":-1}",
                            "{\"recordsPerSecond\":1.5}",
                            "{\"action\":\"throttle\"}")
                    .forEach(bad -> assertThat(
                                    app.http.post(Library.REBALANCE, bad).status())
                            .as(bad)
                            .isEqualTo(400));
            for (String field : List.of("dryRun", "acton", "recordPerSecond")) {
                for (var reply : List.of(
                        app.http.post(Library.REBALANCE, "{\"" + field + "\":true}"),
                        app.http.post(Library.REBALANCE + "?" + field + "=5", "{}"))) {
                    assertThat(reply.status()).isEqualTo(400);
                    assertThat(reply.json().get("error").asString()).contains("'" + field + "'", "recordsPerSecond");
                }
            }
            assertThat(app.status().get("state").asString()).isEqualTo("pending");

            assertThat(app.command("{\"recordsPerSecond\":6}").get("state").asString())
                    .isEqualTo("running");
            JsonNode running = app.awaitStatus(now -> now.get("moved").asLong() >= 18);
            assertThat(running.get("rate").asLong()).isPositive();
            assertThat(running.get("secondsLeft").asLong()).isPositive();

            app.command("{\"action\":\"pause\"}");
            app.awaitState("paused");
            assertThat(count(shards.get(1), "books"))
                    .isPositive()
                    .isLessThan(running.get("records").asLong());
            assertThat(app.assertPlaced(shards, "books", "tenant")).hasSize(180);
            app.template.insertAll(IntStream.range(0, 40)
                    .mapToObj(i -> new Book("n" + i, "new" + i, 1))
                    .toList());

            assertThat(app.command("{\"action\":\"resume\"}")
                            .get("recordsPerSecond")
                            .asLong())
                    .isEqualTo(6);
            assertThat(app.command("{\"action\":\"cancel\"}").get("cancelling").asBoolean())
                    .isTrue();
            app.http.post(Library.REBALANCE, "{\"action\":\"throttle\",\"recordsPerSecond\":0}");
            app.awaitState("pending");
            assertThat(count(shards.get(0), "books")).isEqualTo(220);
            assertThat(count(shards.get(1), "books")).isZero();
        }
    }

    @Test
    void theCutOverWaitsForATransactionAndCutsAForgottenCursor() {
        List<Mongod.Database> shards = Library.databases(2);
        String moving = tenantOn("s1");
        try (Library app = pending(shards, 20, "ringroute.rebalance.lease=500ms");
                ClientSession session = app.context
                        .getBean(MongoDatabaseFactory.class)
                        .getSession(ClientSessionOptions.builder().build());
                MongoCursor<Document> cursor =
                        app.template.getCollection("books").find().batchSize(2).cursor()) {
            assertThat(cursor.next()).isNotNull();
            session.startTransaction();
            app.template.withSession(session).insert(new Book("late", moving, 1));

            app.command("{}");
            app.awaitStatus(now -> now.path("note").asString("").contains("Waiting for a transaction"));
            app.template.insert(new Book("meanwhile", moving, 1));
            assertThat(count(shards.get(1), "books")).isZero();
            session.commitTransaction();
            app.awaitState("balanced");

            assertThat(shards.get(1).direct().getCollection("books").countDocuments(new Document("tenant", moving)))
                    .isEqualTo(5);
            assertThat(app.assertPlaced(shards, "books", "tenant")).hasSize(62);
            assertThatThrownBy(cursor::tryNext)
                    .isInstanceOf(RoutingException.class)
                    .hasMessageContaining("cursor stayed open");
        }
    }

    @Test
    void aTransactionFromBeforeTheCutOverIsRefusedAMovedKey() {
        List<Mongod.Database> shards = Library.databases(2);
        try (Library app = new Library(shards)) {
            app.fill(20);
            app.template.insert(new Document(), "settings");
        }
        try (Library app = new Library(shards, "ringroute.shards.s1.weight=0");
                ClientSession session = app.context
                        .getBean(MongoDatabaseFactory.class)
                        .getSession(ClientSessionOptions.builder().build())) {
            AtomicInteger tries = new AtomicInteger();
            Map<String, Mono<Long>> early =
                    app.context.getBean(Partitions.class).onEachShard(() -> Mono.just(1L));
            List<Book> found = session.withTransaction(() -> {
                assertThat(app.template.withSession(session).findAll(Document.class, "settings"))
                        .hasSize(1);
                if (tries.incrementAndGet() == 1) {
                    app.rebalance();
                }
                return app.template
                        .withSession(session)
                        .find(query(where("tenant").is(tenantOn("s1"))), Book.class);
            });

            assertThat(found).hasSize(3);
            assertThat(tries).hasValue(2);
            assertThatThrownBy(early.get("s0")::block).hasMessageContaining("onEachShard");
        }
    }

    @Test
    void aRebalanceToAShardThatHasDiedCanBeCancelled() {
        try (Mongod doomed = Mongod.dedicated()) {
            List<Mongod.Database> shards = List.of(Mongod.shared(0).newDatabase(), doomed.newDatabase());
            try (Library app = pending(shards, 20, "ringroute.limits.shard-timeout=3s")) {
                TopologyKeeper keeper = app.context.getBean(TopologyKeeper.class);
                // The start and the death must come in this order before any key is copied, which the endpoint cannot
                // arrange.
                doomed.kill();
                Placement wanted = keeper.placements().build(keeper.wanted().rules());
                keeper.changeAtHome(record -> record.withTransition(new Transition(
                        wanted.rules(),
                        TransitionalPlacement.pairsBetween(keeper.current().placement(), wanted),
                        null,
                        new Transition.Control(Transition.State.RUNNING, false, 0, 0, ""),
                        new Transition.Progress(0, 30, 0, 0))));
                app.awaitStatus(now -> now.path("note").asString("").contains("'s1' is unavailable"));

                app.command("{\"action\":\"cancel\"}");
                app.awaitState("pending");
                assertThat(app.template.findAll(Book.class)).hasSize(60);
                assertThat(app.http.post(Library.REBALANCE, "{}").status()).isEqualTo(503);
            }
        }
    }

    @Test
    void whatCannotMoveIsRefusedByNameAndNothingIsLost() {
        List<Mongod.Database> shards = Library.databases(2);
        try (Library app = pending(shards, 20)) {
            MongoCollection<Document> source = shards.get(0).direct().getCollection("books");
            MongoCollection<Document> target = shards.get(1).direct().getCollection("books");
            Document moving =
                    source.find(new Document("tenant", tenantOn("s1"))).first();

            source.insertOne(new Document("_id", "keyless"));
            assertThat(app.status().get("obstacles").toString())
                    .contains("'books' has records without a valid key on shard 's0'");
            assertThat(app.http.post(Library.REBALANCE, "{}").status()).isEqualTo(409);
            target.insertMany(List.of(moving, new Document("_id", "stray").append("tenant", moving.get("tenant"))));
            JsonNode found = app.http.get("/actuator/partitions/verify").json();
            assertThat(Stream.of("checked", "misplaced", "duplicates", "keyless")
                            .map(name -> found.get(name).asInt()))
                    .containsExactly(63, 2, 1, 1);
            source.deleteOne(new Document("_id", "keyless"));
            assertThat(target.deleteMany(new Document()).getDeletedCount()).isEqualTo(2);

            Document neighbour = new Document("_id", moving.get("_id")).append("tenant", tenantOn("s0"));
            target.insertOne(neighbour);
            app.command("{}");
            assertThat(app.awaitState("failed").get("note").asString())
                    .contains("Documents of 'books' cannot move to shard 's0'", "the same id");
            assertThat(target.find()).containsExactly(neighbour);
            assertThat(source.countDocuments()).isEqualTo(60);

            target.deleteOne(neighbour);
            app.rebalance();
            assertThat(app.assertPlaced(shards, "books", "tenant")).hasSize(60);
        }
    }

    @Test
    void anInstanceThatDoesNotKnowTheNewShardFailsItsKeysAndServesTheRest() {
        List<Mongod.Database> shards = Library.databases(2);
        try (Library stale = new Library(shards.subList(0, 1))) {
            stale.fill(20);
            try (Library app = new Library(shards)) {
                app.rebalance();
                assertThatThrownBy(() -> stale.template.insert(new Book("x", tenantOn("s1"), 1)))
                        .isInstanceOf(ShardUnavailableException.class)
                        .hasMessageContaining("'s1'")
                        .hasMessageContaining("ringroute.shards");
                assertThatThrownBy(() -> stale.template.findAll(Book.class))
                        .isInstanceOf(ShardUnavailableException.class);
                stale.template.insert(new Book("y", tenantOn("s0"), 1));
                stale.awaitState("pending");
                assertThat(stale.http.post(Library.REBALANCE, "{}").body()).contains("does not list every shard");
                assertThat(app.assertPlaced(shards, "books", "tenant")).hasSize(61);
            }
        }
    }

    @Test
    void aServerThatCannotFenceNeedsTheSingleInstanceToBeDeclared() {
        MongoServer server = new MongoServer(new MemoryBackend());
        server.bind("127.0.0.1", 0);
        String uri = "mongodb://127.0.0.1:" + server.getLocalAddress().getPort() + "/";
        try (com.mongodb.client.MongoClient client = MongoClients.create(uri)) {
            List<Mongod.Database> shards = Stream.of("a", "b")
                    .map(name -> new Mongod.Database(uri + name, client.getDatabase(name)))
                    .toList();
            try (Library app = pending(shards, 20)) {
                assertThat(app.http.post(Library.REBALANCE, "{}").body())
                        .contains("ringroute.rebalance.single-instance=true");
            }
            try (Library app = new Library(shards, SMALL_UNITS, "ringroute.rebalance.single-instance=true")) {
                app.command("{\"recordsPerSecond\":40}");
                AtomicInteger added = new AtomicInteger();
                app.awaitStatus(now -> {
                    app.template.insert(new Book("n" + added.get(), "t" + added.getAndIncrement() % 40, 1));
                    return !now.get("state").asString().equals("running");
                });
                app.awaitState("balanced");
                assertThat(app.assertPlaced(shards, "books", "tenant")).hasSize(60 + added.get());
            }
        } finally {
            server.shutdownNow();
        }
    }

    @Test
    void writeOperationsAreOffByDefault() {
        try (ConfigurableApplicationContext app = TestApp.of(Library.Application.class)
                .mongoShards(Library.databases(1))
                .web(WebApplicationType.SERVLET)
                .start()) {
            assertThat(new Http(app).get(Library.REBALANCE).json().get("state").asString())
                    .isEqualTo("balanced");
            assertThat(new Http(app).post(Library.REBALANCE, "{}").status()).isEqualTo(405);
        }
    }
}
