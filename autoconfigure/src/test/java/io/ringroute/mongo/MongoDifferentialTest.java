package io.ringroute.mongo;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.MongoException;
import com.mongodb.WriteConcern;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.BulkWriteOptions;
import com.mongodb.client.model.Collation;
import com.mongodb.client.model.CollationStrength;
import com.mongodb.client.model.CountOptions;
import com.mongodb.client.model.DeleteManyModel;
import com.mongodb.client.model.FindOneAndDeleteOptions;
import com.mongodb.client.model.FindOneAndUpdateOptions;
import com.mongodb.client.model.InsertOneModel;
import com.mongodb.client.model.ReplaceOptions;
import com.mongodb.client.model.ReturnDocument;
import com.mongodb.client.model.UpdateManyModel;
import com.mongodb.client.model.UpdateOptions;
import com.mongodb.client.model.WriteModel;
import io.ringroute.PartitionResolver;
import io.ringroute.RoutingException;
import io.ringroute.internal.mongodb.bson.BsonOrder;
import io.ringroute.testing.Mongod;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.Document;
import org.bson.types.MinKey;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Random calls must give the same answer on three shards as on one database, or be refused. In a scope, that database holds one tenant alone. */
class MongoDifferentialTest {

    private static final int CASES = Integer.getInteger("differential.cases", 600);
    private static final long SEED = Long.getLong("differential.seed", 1);

    /**
     * One call. A sorted read has a twin that the server cannot optimise, because one database can give two answers: it
     * may project before it sorts, and so drop the scalars in an array that would have sorted as null.
     */
    private record Case(
            String description,
            Function<MongoCollection<BsonDocument>, Object> call,
            boolean writes,
            Case unoptimised) {

        Case(String description, Function<MongoCollection<BsonDocument>, Object> call, boolean writes) {
            this(description, call, writes, null);
        }
    }

    private static Cluster cluster;

    private Cases cases;

    @BeforeAll
    static void start() {
        cluster = new Cluster();
    }

    @AfterAll
    static void stop() {
        if (cluster != null) {
            cluster.close();
        }
    }

    /** Empties the shards and the plain database, and gives the routed one. */
    private MongoDatabase begin(boolean reactive, long seed) {
        cluster.empty();
        cases = new Cases(seed + (reactive ? 1000 : 0), keepsMinKey(cluster.plain));
        MongoDatabase database = reactive ? BlockingView.of(cluster.app) : cluster.template.getDb();
        List<BsonDocument> notes = documents(20);
        for (MongoDatabase each : List.of(database, cluster.plain)) {
            each.getCollection("countries").insertMany(List.of(new Document("_id", "a"), new Document("_id", "b")));
            each.getCollection("notes", BsonDocument.class).insertMany(notes);
        }
        return database;
    }

    private List<BsonDocument> documents(int count) {
        return Stream.generate(cases::document)
                .limit(count)
                .map(BsonDocument::parse)
                .toList();
    }

    private void refill(MongoCollection<BsonDocument> routed, MongoCollection<BsonDocument> plain, int least) {
        cases.ownedBy(null);
        while (plain.countDocuments() < least) {
            List<BsonDocument> more = documents(20);
            plain.insertMany(more);
            routed.insertMany(more);
        }
    }

    @ParameterizedTest(name = "reactive: {0}")
    @ValueSource(booleans = {false, true})
    void givesTheAnswersOfOneDatabase(boolean reactive) {
        MongoCollection<BsonDocument> routed = begin(reactive, SEED).getCollection("orders", BsonDocument.class);
        MongoCollection<BsonDocument> plain = cluster.plain.getCollection("orders", BsonDocument.class);
        Tally tally = new Tally();
        for (int i = 0; i < CASES; i++) {
            if (i % 10 == 0) {
                refill(routed, plain, 60);
            }
            Case next = next();
            tally.compare(next, attempt(next, routed), plain);
            if (next.writes()) {
                assertStored(next, plain);
            }
        }
        tally.assertRefusedAtMost(0.01);
    }

    /** Across tenants a join may need several shards at once, which is refused. Any answer must be right. */
    @Test
    void joinsAcrossTenantsAsOneDatabaseDoes() {
        MongoCollection<BsonDocument> routed = begin(false, SEED + 2000).getCollection("orders", BsonDocument.class);
        MongoCollection<BsonDocument> plain = cluster.plain.getCollection("orders", BsonDocument.class);
        refill(routed, plain, 20);
        Tally tally = new Tally();
        for (int i = 0; i < CASES / 3; i++) {
            Case next = joins();
            tally.compare(next, attempt(next, routed), plain);
        }
        tally.assertRefusedAtMost(0.7);
        assertThat(tally.refusals.keySet())
                .allMatch(refusal -> refusal.matches(".* joins (data from shards|one document with data) .*"));
    }

    @ParameterizedTest(name = "reactive: {0}")
    @ValueSource(booleans = {false, true})
    void givesInAScopeTheAnswersOfADatabaseThatHoldsThatTenantAlone(boolean reactive) {
        MongoCollection<BsonDocument> routed = begin(reactive, SEED + 3000).getCollection("orders", BsonDocument.class);
        MongoCollection<BsonDocument> plain = cluster.plain.getCollection("orders", BsonDocument.class);
        MongoDatabase own = Mongod.shared(0).newDatabase().direct();
        MongoCollection<BsonDocument> alone = own.getCollection("orders", BsonDocument.class);
        Tally tally = new Tally();
        for (int i = 0; i < CASES / 3; ) {
            refill(routed, plain, 60);
            String tenant = Cases.TENANTS.get(cases.below(Cases.TENANTS.size()));
            Document owned = new Document("tenant", tenant);
            cases.ownedBy(tenant);
            copy(cluster.plain, own, "countries", new Document(), new Document());
            Stream.of("orders", "notes").forEach(name -> copy(cluster.plain, own, name, owned, new Document()));
            for (int end = i + 15; i < end; i++) {
                Case next = cases.below(2) == 0 ? joins() : next();
                tally.compare(next, cluster.partitions.call(tenant, () -> attempt(next, routed)), alone);
                if (next.writes()) {
                    copy(own, cluster.plain, "orders", new Document(), owned);
                    assertStored(next, plain);
                }
            }
        }
        tally.assertRefusedAtMost(0.15);
        // One stage may need both the tenant's shard and the home shard, which has the countries.
        assertThat(tally.refusals.keySet()).allMatch(refusal -> refusal.contains("joins data from shards"));
    }

    private static void copy(
            MongoDatabase from, MongoDatabase to, String collection, Document copied, Document replaced) {
        List<BsonDocument> documents =
                from.getCollection(collection, BsonDocument.class).find(copied).into(new ArrayList<>());
        MongoCollection<BsonDocument> target =
                to.getCollection(collection, BsonDocument.class).withWriteConcern(WriteConcern.W1);
        target.deleteMany(replaced);
        if (!documents.isEmpty()) {
            target.insertMany(documents);
        }
    }

    private static void assertStored(Case last, MongoCollection<BsonDocument> plain) {
        assertThat(stored(cluster))
                .as("after %s", last.description())
                .isEqualTo(plain.find().sort(new Document("_id", 1)).into(new ArrayList<>()));
    }

    /** Fails at a wrong answer, and counts the cases that gave none to compare. */
    private static final class Tally {

        final Map<String, Integer> refusals = new TreeMap<>();
        int all;
        int bothFailed;
        int optimiserDiffered;

        void compare(Case next, Object answer, MongoCollection<BsonDocument> oracle) {
            all++;
            if (answer instanceof RoutingException refusal) {
                refusals.merge(
                        refusal.getMessage().replaceAll("'.*?'|\\[.*?]", "_").split("[.,] ", 2)[0], 1, Integer::sum);
                return;
            }
            Object expected = attempt(next, oracle);
            bothFailed += expected instanceof MongoException ? 1 : 0;
            String difference = difference(comparable(expected), comparable(answer));
            if (difference != null
                    && next.unoptimised() != null
                    && difference(comparable(attempt(next.unoptimised(), oracle)), comparable(answer)) == null) {
                optimiserDiffered++;
            } else {
                assertThat(difference)
                        .as("case %d: %s", all, next.description())
                        .isNull();
            }
        }

        void assertRefusedAtMost(double share) {
            int refused = refusals.values().stream().mapToInt(Integer::intValue).sum();
            System.out.printf(
                    "%d cases, %d rejected by both, %d where the server's optimiser changes its answer, %d refused: %s%n",
                    all, bothFailed, optimiserDiffered, refused, refusals);
            assertThat(optimiserDiffered).isLessThanOrEqualTo(1 + all / 500);
            assertThat(refused + bothFailed).isLessThanOrEqualTo((int) (all * share));
        }
    }

    private Case joins() {
        String text = new JoinCases(cases).pipeline();
        return new Case(
                text,
                aggregate(
                        BsonArray.parse(text).stream()
                                .map(BsonValue::asDocument)
                                .toList(),
                        false),
                false);
    }

    /** Some builds of MongoDB 8.0 turn MinKey and MaxKey into documents part of the way through a pipeline. */
    private static boolean keepsMinKey(MongoDatabase plain) {
        MongoCollection<Document> probe = plain.getCollection("probe");
        probe.insertOne(new Document("v", new MinKey()).append("tags", List.of(1)));
        return probe.aggregate(
                                MongoDriverContract.pipeline(
                                        "[{$lookup: {from: 'probe', localField: 's', foreignField: '_id', as: 'j'}}, {$unwind: '$tags'}]"))
                        .first()
                        .get("v")
                instanceof MinKey;
    }

    /** Also checks that each document is on its key's shard. */
    private static List<BsonDocument> stored(Cluster cluster) {
        PartitionResolver ring = cluster.app.getBean(PartitionResolver.class);
        List<BsonDocument> all = new ArrayList<>();
        for (int shard = 0; shard < 3; shard++) {
            for (BsonDocument document : cluster.on(shard, "orders").find(BsonDocument.class)) {
                assertThat(ring.resolveForCreate(document.getString("tenant").getValue()))
                        .isEqualTo("s" + shard);
                all.add(document);
            }
        }
        all.sort(Comparator.comparing(document -> document.getInt32("_id")));
        return all;
    }

    private Case next() {
        BsonDocument filter = BsonDocument.parse(cases.filter());
        BsonDocument sort = BsonDocument.parse(cases.sort());
        BsonDocument projection = BsonDocument.parse(cases.projection());
        BsonDocument update = BsonDocument.parse(cases.update());
        BsonDocument fresh = BsonDocument.parse(cases.document());
        int skip = cases.below(2) * cases.below(15);
        int limit = cases.below(2) * cases.below(25);
        Collation collation = cases.below(8) > 0
                ? null
                : Collation.builder()
                        .locale("en")
                        .collationStrength(CollationStrength.PRIMARY)
                        .numericOrdering(true)
                        .build();
        String field = cases.pick("v", "n", "tenant", "tags", "o.p", "o");
        int kind = cases.below(24);
        String text = "kind " + kind + " " + List.of(filter, sort, projection, update, fresh, skip, limit, field) + " "
                + collation;
        return switch (kind) {
            case 0, 1, 2, 3, 4, 5 ->
                new Case(
                        text,
                        orders -> orders.find(filter)
                                .sort(sort)
                                .projection(projection)
                                .skip(skip)
                                .limit(limit)
                                .collation(collation)
                                .batchSize(7)
                                .into(new ArrayList<>()),
                        false,
                        new Case(
                                text,
                                orders -> orders.find(filter)
                                        .sort(sort)
                                        .skip(skip)
                                        .limit(limit)
                                        .collation(collation)
                                        .map(whole -> orders.find(new BsonDocument("_id", whole.get("_id")))
                                                .projection(projection)
                                                .first())
                                        .into(new ArrayList<>()),
                                false));
            case 6 ->
                new Case(
                        text,
                        orders -> bag(orders.find()
                                .filter(filter)
                                .projection(projection)
                                .collation(collation)
                                .into(new ArrayList<>())),
                        false);
            case 7 ->
                new Case(
                        text,
                        orders -> orders.countDocuments(
                                filter,
                                new CountOptions().skip(skip).limit(limit).collation(collation)),
                        false);
            // Through a set, because a publisher cannot carry a null.
            case 8 ->
                new Case(
                        text,
                        orders -> bag(orders.distinct(field, filter, BsonValue.class).into(new ArrayList<>()).stream()
                                .filter(value -> value != null && !value.isNull())
                                .toList()),
                        false);
            case 9 ->
                new Case(
                        text,
                        orders -> orders.updateMany(filter, update, new UpdateOptions().collation(collation)),
                        true);
            case 10 ->
                new Case(
                        text,
                        orders -> orders.findOneAndUpdate(
                                filter,
                                update,
                                new FindOneAndUpdateOptions()
                                        .sort(sort)
                                        .projection(projection)
                                        .collation(collation)
                                        .returnDocument(skip > 0 ? ReturnDocument.AFTER : ReturnDocument.BEFORE)),
                        true);
            case 11 ->
                new Case(
                        text,
                        orders -> orders.findOneAndDelete(filter, new FindOneAndDeleteOptions().sort(sort)),
                        true);
            case 12 ->
                new Case(
                        text,
                        orders -> orders.replaceOne(
                                new BsonDocument("_id", fresh.get("_id")),
                                fresh,
                                new ReplaceOptions().upsert(skip > 0)),
                        true);
            case 13 -> bulk(filter, update, fresh);
            default -> pipeline();
        };
    }

    private Case bulk(BsonDocument filter, BsonDocument update, BsonDocument fresh) {
        BsonDocument upserted = BsonDocument.parse(cases.document());
        upserted.keySet().retainAll(Set.of("_id", "tenant"));
        List<WriteModel<BsonDocument>> models = new ArrayList<>(List.of(
                new InsertOneModel<>(fresh),
                new InsertOneModel<>(BsonDocument.parse(cases.document())),
                new UpdateManyModel<>(filter, update),
                new UpdateManyModel<>(upserted, update, new UpdateOptions().upsert(true)),
                new DeleteManyModel<>(BsonDocument.parse("{$and: [{n: 7}, " + cases.filter() + "]}"))));
        Collections.rotate(models, cases.below(5));
        return new Case(models.toString(), orders -> orders.bulkWrite(models, new BulkWriteOptions()), true);
    }

    private Case pipeline() {
        String text = cases.pipeline();
        List<BsonDocument> stages =
                BsonArray.parse(text).stream().map(BsonValue::asDocument).toList();
        boolean ordered = stages.stream()
                .map(BsonDocument::getFirstKey)
                .filter(name -> name.matches("\\$(sort|group|unwind|bucket|unionWith)"))
                .reduce("", (earlier, later) -> later)
                .equals("$sort");
        List<BsonDocument> literal = stages.stream()
                .flatMap(stage -> Stream.of(stage, BsonDocument.parse("{$_internalInhibitOptimization: {}}")))
                .toList();
        return new Case(text, aggregate(stages, ordered), false, new Case(text, aggregate(literal, ordered), false));
    }

    private static Function<MongoCollection<BsonDocument>, Object> aggregate(
            List<BsonDocument> stages, boolean ordered) {
        return orders -> {
            List<BsonDocument> results = orders.aggregate(stages).into(new ArrayList<>());
            results.stream()
                    .filter(result -> result.isArray("bag"))
                    .forEach(result -> result.put("bag", new BsonArray(bag(result.getArray("bag")))));
            return ordered ? results : bag(results);
        };
    }

    private static Object attempt(Case next, MongoCollection<BsonDocument> orders) {
        try {
            return next.call().apply(orders);
        } catch (MongoException | RoutingException failure) {
            return failure;
        }
    }

    private static <T extends BsonValue> List<T> bag(List<T> values) {
        return values.stream().sorted(BsonOrder::compare).toList();
    }

    /** The first place where the answers differ, or null. */
    private static String difference(BsonValue expected, BsonValue actual) {
        if (BsonOrder.compare(expected, actual) == 0) {
            return null;
        }
        if (expected instanceof BsonArray left && actual instanceof BsonArray right) {
            for (int i = 0; i < Math.min(left.size(), right.size()); i++) {
                if (BsonOrder.compare(left.get(i), right.get(i)) != 0) {
                    return "result " + i + ": " + difference(left.get(i), right.get(i));
                }
            }
        }
        return "expected " + expected + " but was " + actual;
    }

    /** Which of 7 and 7.0 stands for a group is the server's free choice, so values compare as the server's do. */
    private static BsonValue comparable(Object answer) {
        if (answer instanceof List<?> list) {
            return new BsonArray(list.stream().map(BsonValue.class::cast).toList());
        }
        return answer instanceof BsonValue value
                ? value
                : new BsonString(
                        answer instanceof MongoException failure
                                ? "error " + failure.getCode()
                                : String.valueOf(answer));
    }
}
