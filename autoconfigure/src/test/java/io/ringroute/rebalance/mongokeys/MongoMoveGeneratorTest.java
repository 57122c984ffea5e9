package io.ringroute.rebalance.mongokeys;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.springframework.data.mongodb.core.query.Criteria.where;
import static org.springframework.data.mongodb.core.query.Query.query;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Collation;
import com.mongodb.client.model.DeleteOptions;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.UpdateOptions;
import com.mongodb.client.model.Updates;
import io.ringroute.internal.mongodb.bson.Projection;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.mongo.Cluster;
import io.ringroute.rebalance.Moves;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.TestApp;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.Document;
import org.bson.RawBsonDocument;
import org.bson.codecs.BsonDocumentCodec;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;
import org.springframework.data.mongodb.core.query.Query;

/**
 * Makes random collections, indexes and documents on one shard, and spreads them over three while they are written to.
 * Afterwards each key must read as it does in a plain database that got the same writes.
 */
class MongoMoveGeneratorTest {

    private static final long SEED = Long.getLong("moves.seed", 1);
    private static final int SEEDS = Integer.getInteger("moves.seeds", 1);
    private static final Collation BYTES = Collation.builder().locale("simple").build();

    /** Keys of a collection that has no entity, each in some form that a program may store. */
    private static final BsonArray LOOSE_KEYS = BsonArray.parse("""
[7, 7.0, '7', {$numberDecimal: '7.00'}, -0.0, 1e19, 1e22, 1e300, -1.5e200, {$numberDecimal: '1E+40'}, {$numberDecimal: '-3E+900'},
 {$symbol: 'a'}, 'A', {$oid: '0102030405060708090a0b0c'}, {$uuid: '01020304-0506-0708-090a-0b0c0d0e0f10'},
 {$date: '2020-02-03T00:00:00Z'}, {$date: {$numberLong: '-86400000000000'}}, {$date: {$numberLong: '864000000000000'}}]""");

    private static final BsonArray VALUES = BsonArray.parse("""
[null, -0.0, {$numberDouble: 'NaN'}, 4.9e-324, {$numberDecimal: '1.10'}, {$numberDecimal: '-Infinity'}, {$numberLong: '-9223372036854775808'},
 {$date: {$numberLong: '9223372036854775807'}}, {$timestamp: {t: 4294967295, i: 1}}, {$binary: {base64: '', subType: '00'}},
 {$binary: {base64: 'AAECAwQFBgcICQoLDA0ODw==', subType: '03'}}, {$binary: {base64: 'AAEC', subType: '02'}}, /a.b/imx, {$minKey: 1}, {$maxKey: 1},
 {$undefined: true}, {$symbol: 's'}, {$code: 'f()'}, {$code: 'x', $scope: {x: 1}}, '\\ud800', 'a\\u0000b', [], [[], [null]], {}, {'a.b': 1, '': 2},
 {$ref: 'c', $id: 1}]""");

    /** Each takes a number. The two that differ only in their fields' order are different ids. */
    private static final List<String> IDS = List.of(
            "%d",
            "%d.5",
            "{$numberLong: '9007199254741%d'}",
            "{$numberDecimal: '%d.250'}",
            "'i%d'",
            "'%d\\ud800'",
            "{a: %d, b: 1}",
            "{b: 1, a: %d}",
            "{$date: {$numberLong: '%d'}}",
            "{$oid: '%024d'}");

    private static final List<String> OPTIONS = List.of(
            "{}",
            "{}",
            "{collation: {locale: 'en', strength: 1}}",
            "{collation: {locale: 'de', strength: 2, numericOrdering: true, alternate: 'shifted'}}",
            "{validator: {n: {$gte: 0}}, validationLevel: 'moderate'}",
            "{validator: {n: {$lt: 0}}, validationAction: 'warn'}",
            "{clusteredIndex: {key: {_id: 1}, unique: true}}",
            "{changeStreamPreAndPostImages: {enabled: true}}");

    private static final List<String> INDEXES = List.of(
            "{key: {code: 1}, unique: true, collation: {locale: 'simple'}}",
            "{key: {code: -1, n: 1}, collation: {locale: 'fr', backwards: true}}",
            "{key: {n: -1, code: 1}, partialFilterExpression: {n: {$gt: 1}}}",
            "{key: {code: 'hashed'}}",
            "{key: {absent: 1}, sparse: true, unique: true}",
            "{key: {until: 1}, expireAfterSeconds: 60}",
            "{key: {n: 1}, hidden: true}",
            "{key: {'$**': 1}, wildcardProjection: {code: 1}}",
            "{key: {code: 'text'}, weights: {code: 3}, default_language: 'none', collation: {locale: 'simple'}}",
            "{key: {place: '2dsphere'}}");

    /** @param key the stored fields of one key */
    private record Partition(String collection, BsonDocument key, Record entity) {}

    private Random random;
    private int serial;

    static LongStream seeds() {
        return LongStream.range(SEED, SEED + SEEDS);
    }

    @ParameterizedTest(name = "seed {0}")
    @MethodSource("seeds")
    void whatCouldBeReadBeforeAMoveReadsTheSameAfterIt(long seed) {
        random = new Random(seed);
        List<Mongod.Database> shards = Cluster.newShards(3);
        Mongod.Database plain = Mongod.shared(1).newDatabase();
        // The record says that all belongs on s0, and the application that follows wants three shards.
        start(shards.subList(0, 1)).close();
        try (ConfigurableApplicationContext app = start(shards)) {
            MongoTemplate template = app.getBean(MongoTemplate.class);
            List<Partition> partitions = partitions(template);
            Set<String> collections =
                    new TreeSet<>(partitions.stream().map(Partition::collection).toList());
            collections.forEach(name -> create(name, List.of(shards.get(0).direct(), plain.direct())));
            List<MongoDatabase> both = List.of(template.getDb(), plain.direct());
            for (String name : collections) {
                List<RawBsonDocument> documents = partitions.stream()
                        .filter(partition -> partition.collection().equals(name))
                        .flatMap(partition -> Stream.of(document(partition), document(partition)))
                        .toList();
                both.forEach(database ->
                        database.getCollection(name, RawBsonDocument.class).insertMany(documents));
            }

            Rebalancer rebalancer = app.getBean(Rebalancer.class);
            assertThat(await().until(rebalancer::plan, Objects::nonNull).obstacles())
                    .isEmpty();
            rebalancer.start(null);
            int writes = 0;
            for (; Moves.isRunning(app); writes++) {
                write(pick(partitions), both);
            }

            assertThat(writes).isPositive();
            Moves.awaitBalanced(app);
            MongoTemplate oracle = new MongoTemplate(
                    new SimpleMongoClientDatabaseFactory(
                            Mongod.shared(1).client(), plain.direct().getName()),
                    template.getConverter());
            partitions.forEach(partition -> assertReadsAlike(partition, template, oracle));
            for (String name : collections) {
                assertThat(shards.stream().flatMap(shard -> read(shard.direct(), name, new BsonDocument()).stream()))
                        .as(name)
                        .containsExactlyInAnyOrderElementsOf(read(plain.direct(), name, new BsonDocument()));
                shards.forEach(shard ->
                        assertThat(schema(shard.direct(), name)).as(name).isEqualTo(schema(plain.direct(), name)));
            }
        }
    }

    private static ConfigurableApplicationContext start(List<Mongod.Database> shards) {
        return TestApp.of(Mappings.class)
                .mongoShards(shards)
                .with(
                        "ringroute.mongodb.collections[0].name=loose_*",
                        "ringroute.mongodb.collections[0].key=/of/key",
                        "ringroute.rebalance.unit-records=80",
                        "logging.level.io.ringroute.internal.mongodb.key.UniqueIndexes=error")
                .start();
    }

    private List<Partition> partitions(MongoTemplate template) {
        List<Partition> all = new ArrayList<>();
        for (Record entity : Mappings.entities(random)) {
            Document stored = new Document();
            template.getConverter().write(entity, stored);
            stored.remove("_class");
            all.add(new Partition(
                    template.getCollectionName(entity.getClass()),
                    stored.toBsonDocument(BsonDocument.class, template.getDb().getCodecRegistry()),
                    entity));
        }
        for (String name : List.of("loose_1", "loose_2")) {
            Stream.concat(LOOSE_KEYS.stream(), Mappings.TEXTS.stream().map(BsonString::new))
                    .forEach(key ->
                            all.add(new Partition(name, new BsonDocument("of", new BsonDocument("key", key)), null)));
        }
        return all;
    }

    private void create(String name, List<MongoDatabase> databases) {
        BsonDocument create = new BsonDocument("create", new BsonString(name));
        create.putAll(BsonDocument.parse(name.equals("loose_1") ? OPTIONS.get(2) : pick(OPTIONS)));
        List<BsonDocument> indexes = IntStream.range(0, INDEXES.size())
                .filter(i -> random.nextInt(8) == 0 || (i == 0 && name.equals("loose_1")))
                .mapToObj(i -> BsonDocument.parse(INDEXES.get(i)).append("name", new BsonString("i" + i)))
                .toList();
        for (MongoDatabase database : databases) {
            database.runCommand(create);
            if (!indexes.isEmpty()) {
                database.runCommand(new BsonDocument("createIndexes", new BsonString(name))
                        .append("indexes", new BsonArray(indexes)));
            }
        }
    }

    /** Neighbours get codes that differ only in case, and ids that differ only in form. */
    private RawBsonDocument document(Partition partition) {
        int number = serial++;
        BsonDocument document = BsonDocument.parse(
                "{_id: " + IDS.get(number % IDS.size()).formatted(1000 + number / IDS.size()) + ", n: 0}");
        document.putAll(partition.key());
        document.append("code", new BsonString((number % 2 == 0 ? "c" : "C") + number / 2))
                .append("v", pick(VALUES))
                .append("w", new BsonArray(List.of(pick(VALUES), pick(VALUES))));
        return new RawBsonDocument(document, new BsonDocumentCodec());
    }

    private void write(Partition partition, List<MongoDatabase> databases) {
        RawBsonDocument fresh = document(partition);
        BsonValue value = pick(VALUES);
        int kind = random.nextInt(6);
        BsonDocument filter = Projection.flatten(partition.key());
        for (MongoDatabase database : databases) {
            MongoCollection<RawBsonDocument> collection =
                    database.getCollection(partition.collection(), RawBsonDocument.class);
            switch (kind) {
                case 0 ->
                    collection.deleteMany(
                            Filters.and(filter, Filters.gt("n", 1)), new DeleteOptions().collation(BYTES));
                case 1, 2 -> collection.insertOne(fresh);
                default ->
                    collection.updateMany(
                            filter,
                            Updates.combine(Updates.inc("n", 1), Updates.set("v", value)),
                            new UpdateOptions().collation(BYTES));
            }
        }
    }

    private static void assertReadsAlike(Partition partition, MongoTemplate routed, MongoTemplate oracle) {
        BsonDocument filter = Projection.flatten(partition.key());
        assertThat(read(routed.getDb(), partition.collection(), filter))
                .as("%s", partition)
                .containsExactlyInAnyOrderElementsOf(read(oracle.getDb(), partition.collection(), filter));
        if (partition.entity() != null) {
            Class<?> type = partition.entity().getClass();
            Query byKey = query(where("key").is(new DirectFieldAccessor(partition.entity()).getPropertyValue("key")));
            assertThat(routed.count(byKey, type)).as("%s", partition).isEqualTo(oracle.count(byKey, type));
        }
    }

    /** As text of the stored bytes, so that a failure can be read. */
    private static List<String> read(MongoDatabase database, String collection, BsonDocument filter) {
        return database.getCollection(collection, RawBsonDocument.class)
                .find(filter)
                .collation(BYTES)
                .map(document -> StandardCharsets.ISO_8859_1
                        .decode(document.getByteBuffer().asNIO())
                        .toString())
                .into(new ArrayList<>());
    }

    private static List<Object> schema(MongoDatabase database, String name) {
        return List.of(
                database.listCollections()
                        .filter(Filters.eq("name", name))
                        .first()
                        .get("options"),
                database.getCollection(name).listIndexes().into(new HashSet<>()));
    }

    private <T> T pick(List<T> options) {
        return options.get(random.nextInt(options.size()));
    }
}
