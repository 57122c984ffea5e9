package io.ringroute.unique.mongodb;

import static com.mongodb.client.model.Filters.eq;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.mongodb.MongoBulkWriteException;
import com.mongodb.MongoException;
import com.mongodb.MongoServerException;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.BulkWriteOptions;
import com.mongodb.client.model.DeleteOneModel;
import com.mongodb.client.model.InsertManyOptions;
import com.mongodb.client.model.InsertOneModel;
import com.mongodb.client.model.ReplaceOptions;
import com.mongodb.client.model.UpdateOneModel;
import com.mongodb.client.model.UpdateOptions;
import io.ringroute.PartitionKey;
import io.ringroute.RoutingException;
import io.ringroute.internal.mongodb.unique.MongoClaims;
import io.ringroute.internal.unique.Claims;
import io.ringroute.rebalance.Moves;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.TestApp;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.Document;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.data.annotation.Id;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.MongoTransactionManager;
import org.springframework.data.mongodb.ReactiveMongoDatabaseFactory;
import org.springframework.data.mongodb.ReactiveMongoTransactionManager;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.ReactiveMongoTemplate;
import org.springframework.data.mongodb.core.index.Indexed;
import org.springframework.data.mongodb.core.query.Criteria;
import org.springframework.data.mongodb.core.query.Query;
import org.springframework.data.mongodb.core.query.Update;
import org.springframework.data.mongodb.repository.MongoRepository;
import org.springframework.data.mongodb.repository.config.EnableMongoRepositories;
import org.springframework.transaction.reactive.TransactionalOperator;
import org.springframework.transaction.support.TransactionTemplate;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** An application that has grown from one database to three, beside one database that gets the same writes. */
class MongoUniqueTest {

    private static final String A = TestApp.keyOn(0, 0);
    private static final String B = TestApp.keyOn(1, 0);
    private static final String C = TestApp.keyOn(2, 0);

    private static final String INDEXES = """
            {createIndexes: 'items', indexes: [
              {name: 'sku', key: {sku: 1}, unique: true, sparse: true, collation: {locale: 'de', strength: 1}},
              {name: 'pair', key: {maker: 1, 'spec.size': 1}, unique: true, partialFilterExpression: {live: true}},
              {name: 'tags', key: {tags: 1}, unique: true, sparse: true}]}""";

    @org.springframework.data.mongodb.core.mapping.Document("users")
    record User(
            @Id String id,
            @PartitionKey String tenant,
            @Indexed(unique = true) String email,
            String name) {
        static User of(String tenant, String email) {
            return new User(null, tenant, email, "");
        }
    }

    @org.springframework.data.mongodb.core.mapping.Document("items")
    record Item(@Id Integer id, @PartitionKey String tenant) {}

    interface Users extends MongoRepository<User, String> {
        Optional<User> findByEmail(String email);
    }

    interface Items extends MongoRepository<Item, Integer> {}

    @EnableAutoConfiguration
    @EnableMongoRepositories(considerNestedRepositories = true)
    static class App {}

    private static List<Mongod.Database> shards;
    private static MongoDatabase one;
    private static ConfigurableApplicationContext app;
    private static Users users;
    private static MongoTemplate template;
    private static Claims<?> claims;

    private static TestApp settings(List<Mongod.Database> databases) {
        return TestApp.of(App.class)
                .mongoShards(databases)
                .reactiveMongo()
                .with(
                        "spring.data.mongodb.auto-index-creation=true",
                        "ringroute.limits.check-interval=100ms",
                        "ringroute.rebalance.lease=2s");
    }

    @BeforeAll
    static void growFromOneDatabase() throws Exception {
        shards = IntStream.range(0, 3)
                .mapToObj(i -> Mongod.shared(0).newDatabase())
                .toList();
        one = Mongod.shared(0).newDatabase().direct();
        Stream.of(one, shards.get(0).direct()).forEach(database -> database.runCommand(Document.parse(INDEXES)));
        try (var first = settings(shards.subList(0, 1)).start()) {
            Stream.of(A, B, C).forEach(tenant -> first.getBean(Users.class).save(User.of(tenant, "old" + tenant)));
        }
        app = settings(shards)
                .with("ringroute.unique=global", "ringroute.scatter=deny")
                .start();
        users = app.getBean(Users.class);
        template = app.getBean(MongoTemplate.class);
        claims = app.getBean(MongoClaims.class).claims;
        CompletableFuture<Void> move = CompletableFuture.runAsync(() -> Moves.rebalance(app));
        do {
            assertDuplicate(() -> users.save(User.of(A, "old" + B)));
            assertDuplicate(() -> users.save(User.of(B, "old" + C)));
            assertThat(users.findByEmail("old" + C)).isPresent();
            Thread.sleep(20);
        } while (!move.isDone());
        move.get();
        assertThat(holders("old" + C)).containsExactly(2);
        assertThat(claims.count()).isEmpty();
    }

    @AfterAll
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    private static List<Integer> holders(String email) {
        return IntStream.range(0, 3)
                .filter(i -> shards.get(i).direct().getCollection("users").countDocuments(eq("email", email)) > 0)
                .boxed()
                .toList();
    }

    private static void assertDuplicate(Runnable write) {
        assertThatThrownBy(write::run).isInstanceOf(DuplicateKeyException.class).hasMessageContaining("E11000");
    }

    private static MongoCollection<Document> claimed() {
        return shards.get(0).direct().getCollection("ringroute_unique");
    }

    @Test
    void repositoriesFailAsOnOneDatabaseAndFindWithoutAScatter() {
        User ann = users.save(User.of(B, "ann@x"));
        User bob = users.save(User.of(C, "bob@x"));
        assertDuplicate(() -> users.save(User.of(C, "ann@x")));
        assertDuplicate(() -> users.save(new User(bob.id(), C, "ann@x", "")));
        assertDuplicate(() -> users.saveAll(List.of(User.of(A, "cy@x"), User.of(B, "cy@x"), User.of(C, "dee@x"))));
        assertThat(List.of(holders("cy@x"), holders("dee@x"))).containsExactly(List.of(0), List.of());
        assertThat(users.findByEmail("ann@x")).contains(ann);
        assertThat(users.findByEmail("nobody@x")).isEmpty();

        List<Document> before = claimed().find().into(new ArrayList<>());
        users.save(new User(bob.id(), C, "bob@x", "Renamed"));
        assertThat(before).containsAll(claimed().find().into(new ArrayList<>()));

        users.save(new User(ann.id(), B, "anne@x", ""));
        assertThat(users.findByEmail("ann@x")).isEmpty();
        users.save(new User(bob.id(), C, "ann@x", ""));
        assertThat(users.findByEmail("ann@x")).map(User::tenant).contains(C);
    }

    @Test
    void aTransactionHoldsItsValuesUntilItEnds() {
        var transaction = new TransactionTemplate(new MongoTransactionManager(app.getBean(MongoDatabaseFactory.class)));
        List<CompletableFuture<User>> waiting = new ArrayList<>();
        transaction.executeWithoutResult(status -> {
            User saved = users.save(User.of(B, "draft@x"));
            users.save(new User(saved.id(), B, "held@x", ""));
            assertThatThrownBy(() -> CompletableFuture.runAsync(
                                    () -> transaction.executeWithoutResult(other -> users.save(User.of(A, "held@x"))))
                            .join())
                    .rootCause()
                    .isInstanceOfSatisfying(
                            MongoException.class,
                            conflict -> assertThat(conflict.getErrorLabels()).contains("TransientTransactionError"));
            waiting.add(CompletableFuture.supplyAsync(() -> users.save(User.of(C, "held@x"))));
            status.setRollbackOnly();
        });
        waiting.get(0).join();
        assertThat(holders("held@x")).containsExactly(2);
        assertDuplicate(() -> transaction.executeWithoutResult(status -> {
            users.save(User.of(B, "undone@x"));
            users.save(User.of(B, "held@x"));
        }));
        transaction.executeWithoutResult(status -> users.save(User.of(A, "undone@x")));
        assertThat(holders("undone@x")).containsExactly(0);
    }

    @Test
    void oneOfManyReactiveWritersOnTwoInstancesGetsEachValue() {
        // The second instance does not have the setting.
        try (var second = settings(shards).start()) {
            for (int round = 0; round < Integer.getInteger("unique.rounds", 8); round++) {
                String email = "race" + round % 3;
                shards.forEach(shard -> shard.direct().getCollection("users").deleteMany(eq("email", email)));
                List<User> won = Flux.just(A, B, C)
                        .flatMap(tenant -> (tenant.equals(B) ? app : second)
                                .getBean(ReactiveMongoTemplate.class)
                                .insert(User.of(tenant, email))
                                .onErrorResume(DuplicateKeyException.class, lost -> Mono.empty()))
                        .collectList()
                        .block();
                assertThat(won).hasSize(1);
                assertThat(holders(email)).hasSize(1);
            }
        }
        ReactiveMongoTemplate reactive = app.getBean(ReactiveMongoTemplate.class);
        var transaction = TransactionalOperator.create(
                new ReactiveMongoTransactionManager(app.getBean(ReactiveMongoDatabaseFactory.class)));
        Function<String, Mono<?>> renaming = to -> reactive.insert(User.of(B, "new@x"))
                .then(reactive.updateMulti(
                        Query.query(Criteria.where("tenant").is(B).and("email").is("new@x")),
                        Update.update("email", to),
                        User.class))
                .as(transaction::transactional);
        assertDuplicate(() -> renaming.apply("old" + C).block());
        renaming.apply("renamed@x").block();
        assertDuplicate(() -> reactive.insert(User.of(A, "renamed@x")).block());
        assertThat(reactive.findOne(Query.query(Criteria.where("email").is("renamed@x")), User.class)
                        .block())
                .isNotNull();
    }

    @Test
    void theClaimOfAnInstanceThatDiedIsTakenOver() {
        List<Object> before = claimed().distinct("_id", String.class).into(new ArrayList<Object>());
        users.save(User.of(B, "dead@x"));
        Document dead = new Document("holder", 1L).append("member", 7L).append("until", 0L);
        claimed().updateMany(new Document("_id", new Document("$nin", before)), new Document("$set", dead));
        MongoCollection<Document> members = shards.get(1).direct().getCollection("ringroute_instances");
        members.insertOne(members.find()
                .first()
                .append("_id", 7L)
                .append("sessions", List.of())
                .append("lease", 1L));
        assertDuplicate(() -> users.save(User.of(C, "dead@x")));
        assertThat(members.countDocuments(eq("_id", 7L))).isZero();
    }

    @Test
    void documentsOfOtherProgramsAreTakenInAndTheirClashesListed() {
        shards.get(1).direct().getCollection("users").insertOne(new Document("tenant", B).append("email", "twice@x"));
        assertThat(users.findByEmail("twice@x")).as("before any census").isPresent();
        MongoCollection<Document> third = shards.get(2).direct().getCollection("users");
        third.insertOne(new Document("tenant", C).append("email", "twice@x"));
        assertThat(claims.count()).singleElement().asString().contains("User", "twice@x", "[s1, s2]");
        assertThat(template.count(Query.query(Criteria.where("email").is("twice@x")), User.class))
                .isEqualTo(2);
        assertDuplicate(() -> users.save(User.of(A, "twice@x")));
        third.deleteOne(eq("email", "twice@x"));
        assertThat(claims.count()).isEmpty();
    }

    @Test
    void theDriverAgreesWithOneDatabase() {
        Random random = new Random(Long.getLong("unique.seed", 1));
        Function<String, String> any = choices -> {
            String[] all = choices.split("\\|", -1);
            return all[random.nextInt(all.length)];
        };
        String skus = "'strasse'|'STRAßE'|'é'|'E'|'z'|1|1.0|null";
        for (int step = 0; step < Integer.getInteger("unique.steps", 150); step++) {
            // An id keeps its tenant, since a key cannot change.
            int id = random.nextInt(12);
            String tenant = List.of(A, B, C).get(id % 3);
            String fields = any.apply("|sku: " + any.apply(skus) + ",")
                    + any.apply("|tags: ['a', 'b'],|tags: 'c',|tags: [],|tags: ['d'],")
                    + any.apply("|maker: 1,|maker: 2,") + any.apply("|spec: {size: 1},") + "live: "
                    + any.apply("true|false");
            String document = "{_id: %d, tenant: '%s', %s}".formatted(id, tenant, fields);
            String other = "{_id: %d, tenant: '%s', sku: %s}"
                    .formatted(id + 1, List.of(A, B, C).get((id + 1) % 3), any.apply(skus));
            Document filter = new Document("_id", id).append("tenant", tenant);
            Document update = Document.parse(
                    any.apply(
                            "{$set: {sku: " + any.apply(skus) + "}}|{$set: {live: true}}|{$inc: {maker: 1}}"
                                    + "|{$unset: {maker: 1}}|{$set: {'spec.size': 1}}|{$setOnInsert: {sku: 'z'}}|{$set: {tags: ['b', 'e']}}"));
            boolean flag = random.nextBoolean();
            int kind = random.nextInt(9);
            assertAsOne(kind + " " + flag + document + other + update.toJson(), items -> switch (kind) {
                case 0 -> items.insertOne(Document.parse(document));
                case 1 -> items.replaceOne(filter, Document.parse(document), new ReplaceOptions().upsert(flag));
                case 2, 3 -> items.updateOne(filter, update, new UpdateOptions().upsert(flag));
                case 4 -> String.valueOf(items.findOneAndUpdate(filter, update));
                case 5 -> items.updateMany(new Document(filter), update);
                case 6 ->
                    items.insertMany(
                            List.of(Document.parse(document), Document.parse(other)),
                            new InsertManyOptions().ordered(false));
                case 7 ->
                    items.bulkWrite(
                            List.of(
                                    new DeleteOneModel<>(filter),
                                    new InsertOneModel<>(Document.parse(document)),
                                    new UpdateOneModel<>(filter, update)),
                            new BulkWriteOptions().ordered(true));
                default -> items.deleteOne(filter);
            });
        }
        assertAsOne(
                "an assigned id",
                items -> List.of(
                        items.insertOne(
                                new Document("_id", 99).append("tenant", B).append("tags", List.of("x"))),
                        items.insertOne(
                                new Document("_id", 98).append("tenant", C).append("tags", List.of("y"))),
                        items.insertOne(new Document("_id", 99.0).append("tenant", C))));
        Document picked = new Document("_id", 98).append("tenant", C).append("tags", "y");
        for (String update : List.of("{$push: {tags: 'x'}}", "{$set: {'tags.$': 'x'}}", "{$set: {'tags.$': 'w'}}")) {
            assertAsOne(update, items -> items.updateOne(picked, Document.parse(update)));
        }
        assertThatThrownBy(() -> template.getCollection("items")
                        .updateOne(eq("tenant", C), Document.parse("{$rename: {name: 'sku'}}")))
                .isInstanceOf(RoutingException.class)
                .hasMessageContainingAll("Item", "sku", "$set");
    }

    private static void assertAsOne(String what, Function<MongoCollection<Document>, Object> work) {
        Function<MongoCollection<Document>, Object> outcome = items -> {
            try {
                return work.apply(items);
            } catch (MongoBulkWriteException failure) {
                return List.of(
                        // The driver's list of inserts sometimes has the one that failed.
                        failure.getWriteResult().toString().replaceAll("inserts=.*", ""),
                        failure.getWriteErrors().stream()
                                .map(error -> List.of(error.getIndex(), error.getCode()))
                                .toList());
            } catch (MongoServerException failure) {
                return List.of(failure.getClass(), failure.getCode());
            }
        };
        assertThat(outcome.apply(template.getCollection("items")))
                .as(what)
                .isEqualTo(outcome.apply(one.getCollection("items")));
        List<Document> spread = new ArrayList<>();
        shards.forEach(shard -> shard.direct().getCollection("items").find().into(spread));
        assertThat(spread)
                .as(what)
                .containsExactlyInAnyOrderElementsOf(
                        one.getCollection("items").find().into(new ArrayList<>()));
    }
}
