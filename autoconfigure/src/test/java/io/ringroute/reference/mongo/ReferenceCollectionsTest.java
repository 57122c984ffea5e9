package io.ringroute.reference.mongo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.springframework.data.mongodb.core.query.Criteria.where;
import static org.springframework.data.mongodb.core.query.Query.query;

import com.mongodb.WriteConcern;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.IndexOptions;
import com.mongodb.client.model.Updates;
import io.ringroute.CrossShardException;
import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.ReferenceData;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.rebalance.Moves;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.TestApp;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.Document;
import org.bson.types.ObjectId;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.MongoTransactionManager;
import org.springframework.data.mongodb.ReactiveMongoDatabaseFactory;
import org.springframework.data.mongodb.ReactiveMongoTransactionManager;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.ReactiveMongoTemplate;
import org.springframework.data.mongodb.core.aggregation.Aggregation;
import org.springframework.data.mongodb.core.query.Query;
import org.springframework.data.mongodb.core.query.Update;
import org.springframework.transaction.reactive.TransactionalOperator;
import org.springframework.transaction.support.TransactionTemplate;
import reactor.core.publisher.Mono;

/** An application that grows from one database to three under writes. After each test all copies must be equal. */
class ReferenceCollectionsTest {

    private static final String A = TestApp.keyOn(0, 0);
    private static final String B = TestApp.keyOn(1, 0);
    private static final String C = TestApp.keyOn(2, 0);

    @ReferenceData
    @org.springframework.data.mongodb.core.mapping.Document("plan")
    record Plan(String id, String name, int price) {}

    @org.springframework.data.mongodb.core.mapping.Document("project")
    record Project(String id, @PartitionKey String tenant, String plan) {}

    @org.springframework.data.mongodb.core.mapping.Document("account")
    record Account(String id, int logins) {}

    @EnableAutoConfiguration
    static class App {}

    private static List<Mongod.Database> shards;
    private static ConfigurableApplicationContext app;
    private static MongoTemplate mongo;
    private static Partitions partitions;
    private static TransactionTemplate transaction;

    private static ConfigurableApplicationContext start(List<Mongod.Database> databases) {
        return TestApp.of(App.class).mongoShards(databases).reactiveMongo().start();
    }

    @BeforeAll
    static void growFromOneDatabase() throws Exception {
        shards = IntStream.range(0, 3)
                .mapToObj(i -> Mongod.shared(i).newDatabase())
                .toList();
        try (ConfigurableApplicationContext first = start(shards.subList(0, 1))) {
            MongoTemplate one = first.getBean(MongoTemplate.class);
            one.getCollection("plan").createIndex(new Document("name", 1), new IndexOptions().unique(true));
            one.insert(new Plan(null, "free", 0));
            one.insert(new Account("ann", 0));
            Stream.of(A, B, C).forEach(tenant -> one.insert(new Project(null, tenant, "free")));
        }
        app = start(shards);
        mongo = app.getBean(MongoTemplate.class);
        partitions = app.getBean(Partitions.class);
        transaction = new TransactionTemplate(new MongoTransactionManager(app.getBean(MongoDatabaseFactory.class)));
        CompletableFuture<Void> move = CompletableFuture.runAsync(() -> Moves.rebalance(app));
        for (int i = 0; !move.isDone(); i++) {
            mongo.insert(new Plan(null, "early" + i, i));
            Thread.sleep(20);
        }
        move.get();
        assertThat(shards)
                .allMatch(shard -> shard.direct().getCollection("project").countDocuments() == 1);
        assertThat(copyOn(2).listIndexes()).hasSize(2);
    }

    @AfterAll
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    private static MongoCollection<Document> copyOn(int shard) {
        return shards.get(shard).direct().getCollection("plan");
    }

    @AfterEach
    void allShardsHaveTheSameDocuments() {
        List<List<Document>> copies = IntStream.range(0, 3)
                .<List<Document>>mapToObj(
                        i -> copyOn(i).find().sort(new Document("_id", 1)).into(new ArrayList<>()))
                .toList();
        assertThat(copies).containsOnly(copies.get(0));
    }

    private static Query named(String name) {
        return query(where("name").is(name));
    }

    private static Aggregation joining(String collection, String tenant, String plan) {
        return Aggregation.newAggregation(
                Aggregation.match(where("tenant").is(tenant).and("plan").is(plan)),
                Aggregation.lookup(collection, "plan", "name", "found"),
                Aggregation.unwind("found"),
                Aggregation.replaceRoot("found"));
    }

    private static List<Integer> prices(String tenant, String plan) {
        return mongo.aggregate(joining("plan", tenant, plan), "project", Plan.class).getMappedResults().stream()
                .map(Plan::price)
                .toList();
    }

    @Test
    void everyKindOfWriteReachesEachCopy() {
        Plan gold = partitions.call(B, () -> mongo.save(new Plan(null, "gold", 1)));
        mongo.save(new Plan(gold.id(), "gold", 2));
        mongo.insertAll(List.of(new Plan(null, "x", 5), new Plan(null, "y", 5), new Plan(null, "z", 5)));
        allShardsHaveTheSameDocuments();
        mongo.updateMulti(new Query(), new Update().currentDate("seen"), Plan.class);
        mongo.remove(named("z"), Plan.class);
        assertThatThrownBy(() -> mongo.insertAll(List.of(new Plan(null, "partly", 1), new Plan(null, "gold", 1))))
                .isInstanceOf(DuplicateKeyException.class);
        transaction.executeWithoutResult(status -> List.of("x swap", "y x", "swap y")
                .forEach(names -> mongo.updateFirst(
                        named(names.split(" ", -1)[0]), Update.update("name", names.split(" ", -1)[1]), Plan.class)));
        transaction.executeWithoutResult(status -> {
            mongo.insert(new Plan(null, "undone", 1));
            status.setRollbackOnly();
        });

        assertThat(copyOn(2).distinct("name", String.class))
                .contains("gold", "x", "y", "partly")
                .doesNotContain("z", "swap", "undone");
        assertThat(shards)
                .allMatch(shard -> shard.direct()
                        .getCollection("ringroute_references")
                        .find()
                        .first()
                        .getList("marks", Object.class)
                        .isEmpty());
    }

    @Test
    void concurrentWritersLeaveTheLastValueEverywhere() {
        String id = mongo.insert(new Plan(null, "busy", 0)).id();
        IntStream.range(0, 4)
                .mapToObj(thread -> CompletableFuture.runAsync(
                        () -> IntStream.range(0, 5)
                                .forEach(i -> mongo.updateFirst(
                                        query(where("id").is(id)), new Update().inc("price", 1), Plan.class)),
                        work -> new Thread(work).start()))
                .toList()
                .forEach(CompletableFuture::join);
        assertThat(copyOn(1).find(new Document("name", "busy")).first()).containsEntry("price", 20);
    }

    @Test
    void aTenantsTransactionReadsHomeCollectionsAndJoinsItsOwnCopy() {
        mongo.insert(new Plan(null, "team", 7));
        transaction.executeWithoutResult(status -> {
            assertThat(mongo.findById("ann", Account.class).logins()).isZero();
            shards.get(0).direct().getCollection("account").updateMany(new Document(), Updates.inc("logins", 1));
            mongo.insert(new Project(null, B, "team"));
            assertThat(prices(B, "team")).containsExactly(7);
            assertThat(mongo.findById("ann", Account.class).logins())
                    .as("the first read's snapshot")
                    .isZero();
        });
        assertThat(prices(B, "team")).containsExactly(7);

        assertThatThrownBy(() -> transaction.execute(
                        status -> mongo.aggregate(joining("account", B, "team"), "project", Document.class)))
                .isInstanceOf(CrossShardException.class)
                .hasMessageContaining("Account, which every shard would have if it were marked @ReferenceData");
        assertThatThrownBy(() -> transaction.execute(
                        status -> mongo.insertAll(List.of(new Project(null, C, "both"), new Plan(null, "both", 1)))))
                .isInstanceOf(CrossShardException.class);
        assertThat(mongo.exists(named("both"), Plan.class)).isFalse();
    }

    @Test
    void aReadAndAWriteOfAHomeDocumentStillConflictWithAnother() {
        mongo.insert(new Account("bob", 0));
        assertThatThrownBy(() -> transaction.executeWithoutResult(status -> {
                    Account read = mongo.findById("bob", Account.class);
                    shards.get(0)
                            .direct()
                            .getCollection("account")
                            .updateOne(new Document("_id", "bob"), Updates.inc("logins", 5));
                    mongo.save(new Account("bob", read.logins() + 1));
                }))
                .hasMessageContaining("WriteConflict");
    }

    @Test
    void aScatterJoinsOnEachShardAndUnitesOnce() {
        List<Document> found = mongo.getCollection("project")
                .aggregate(Stream.of(
                                "{$match: {plan: 'free'}}",
                                "{$lookup: {from: 'plan', localField: 'plan', foreignField: 'name', as: 'p'}}",
                                "{$unwind: '$p'}",
                                "{$unionWith: {coll: 'plan', pipeline: [{$match: {name: 'free'}}]}}")
                        .map(Document::parse)
                        .toList())
                .into(new ArrayList<>());
        assertThat(found).hasSize(4);
    }

    @Test
    void theReactiveDriverDoesTheSame() {
        ReactiveMongoTemplate reactive = app.getBean(ReactiveMongoTemplate.class);
        TransactionalOperator operator = TransactionalOperator.create(
                new ReactiveMongoTransactionManager(app.getBean(ReactiveMongoDatabaseFactory.class)));
        reactive.insert(new Plan(null, "flux", 1)).block();
        allShardsHaveTheSameDocuments();
        operator.transactional(reactive.updateFirst(named("flux"), Update.update("price", 2), Plan.class))
                .block();
        allShardsHaveTheSameDocuments();
        Mono<Plan> signUp = reactive.findById("ann", Account.class)
                .flatMap(account -> reactive.insert(new Project(null, C, "flux")))
                .then(reactive.aggregate(joining("plan", C, "flux"), "project", Plan.class)
                        .single());
        assertThat(operator.transactional(signUp).block().price()).isEqualTo(2);
        assertThat(prices(C, "flux")).containsExactly(2);
    }

    @Test
    void aJoinFinishesWhatADeadWriterBegan() {
        mongo.insert(new Project(null, B, "half"));
        shards.forEach(shard -> shard.direct()
                .getCollection("ringroute_references")
                .updateMany(new Document(), Updates.push("marks", new ObjectId(0, 0))));
        copyOn(0).insertOne(new Document("name", "half").append("price", 9));

        assertThat(prices(B, "half")).containsExactly(9);
        assertThat(app.getBean(Rebalancer.class).verify().references())
                .singleElement()
                .satisfies(difference -> assertThat(difference.shard()).isEqualTo("s2"));
        assertThat(prices(C, "half")).isEmpty();
        shards.get(0).direct().getCollection("ringroute_references").deleteMany(new Document());
        mongo.remove(named("half"), Plan.class);
    }

    @Test
    void aShardsOwnDocumentsAreNeitherJoinedNorOverwritten() {
        partitions.onShard("s1", () -> mongo.insert(new Plan(null, "own", 1)));
        assertThatThrownBy(() -> prices(B, "free")).hasMessageContaining("'plan' has 1 documents on shard 's1'");
        assertThatThrownBy(() -> mongo.insert(new Plan(null, "next", 1)))
                .hasMessageContaining("'plan' has 1 documents on shard 's1'");
        assertThat(mongo.exists(named("next"), Plan.class)).isFalse();

        partitions.onShard("s1", () -> mongo.remove(new Query(), Plan.class));
        assertThat(prices(B, "free")).containsExactly(0);
    }

    @Test
    void whatWouldMissTheCopiesIsRefused() {
        assertThatThrownBy(() -> mongo.executeCommand("{insert: 'plan', documents: [{}]}"))
                .hasMessageContaining("one shard's copy of Plan");
        assertThatThrownBy(() -> mongo.getCollection("account")
                        .aggregate(List.of(new Document("$out", "plan")))
                        .toCollection())
                .hasMessageContaining("one shard's copy of Plan");
        assertThatThrownBy(() -> mongo.getCollection("plan")
                        .withWriteConcern(WriteConcern.UNACKNOWLEDGED)
                        .insertOne(new Document()))
                .hasMessageContaining("must be acknowledged");
    }
}
