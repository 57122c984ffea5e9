package io.ringroute.mongo;

import static io.ringroute.mongo.Cluster.A;
import static io.ringroute.mongo.Cluster.B;
import static io.ringroute.mongo.Cluster.C;
import static io.ringroute.mongo.Cluster.NEIGHBOUR;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.mongodb.MongoBulkWriteException;
import com.mongodb.MongoNamespace;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Collation;
import com.mongodb.client.model.CollationStrength;
import com.mongodb.client.model.CreateCollectionOptions;
import com.mongodb.client.model.DeleteManyModel;
import com.mongodb.client.model.InsertManyOptions;
import com.mongodb.client.model.InsertOneModel;
import com.mongodb.client.model.ReplaceOneModel;
import com.mongodb.client.model.ReplaceOptions;
import com.mongodb.client.model.UpdateOneModel;
import com.mongodb.client.model.UpdateOptions;
import com.mongodb.client.model.WriteModel;
import com.mongodb.event.CommandStartedEvent;
import io.ringroute.PartialWriteException;
import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.TestApp;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.bson.BsonDocument;
import org.bson.Document;
import org.bson.Transformer;
import org.bson.codecs.DocumentCodecProvider;
import org.bson.codecs.configuration.CodecProvider;
import org.bson.codecs.configuration.CodecRegistries;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** What the raw collection must do, on the blocking and the reactive driver alike. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class MongoDriverContract {

    private static final Collation ANY_CASE = Collation.builder()
            .locale("en")
            .collationStrength(CollationStrength.SECONDARY)
            .build();

    Cluster cluster;
    MongoDatabase database;
    MongoCollection<Document> orders;

    abstract MongoDatabase open();

    @BeforeAll
    void start() {
        cluster = new Cluster(
                "ringroute.limits.merge-memory=20MB",
                "ringroute.limits.scatter-timeout=8s",
                "ringroute.mongodb.collections[0].name=raw_*",
                "ringroute.mongodb.collections[0].key=/customer/id",
                "ringroute.mongodb.collections[1].name=pairs",
                "ringroute.mongodb.collections[1].key=/region,/category",
                "ringroute.pins[0].key=ACME",
                "ringroute.pins[0].shard=s2");
        database = open();
        orders = database.getCollection("orders");
    }

    @AfterAll
    void stop() {
        if (cluster != null) {
            cluster.close();
        }
    }

    @BeforeEach
    void seed() {
        cluster.empty();
        orders.insertMany(List.of(order(1, A, 10), order(2, B, 20), order(3, C, 30), order(4, NEIGHBOUR, 40)));
    }

    static Document order(int id, String tenant, int amount) {
        return new Document("_id", id).append("tenant", tenant).append("amount", amount);
    }

    /** Reads JSON in which @A, @B and @N stand for tenants. */
    static Document json(String text) {
        return Document.parse(
                text.replace("@A", "'" + A + "'").replace("@B", "'" + B + "'").replace("@N", "'" + NEIGHBOUR + "'"));
    }

    static List<Document> pipeline(String text) {
        return json("{p: " + text + "}").getList("p", Document.class);
    }

    List<Object> ids(String filter) {
        return orders.find(json(filter)).sort(json("{_id: 1}")).into(new ArrayList<>()).stream()
                .map(found -> found.get("_id"))
                .toList();
    }

    List<Document> aggregate(String stages) {
        return orders.aggregate(pipeline(stages)).into(new ArrayList<>());
    }

    static void refused(ThrowingCallable call, String... words) {
        assertThatThrownBy(call).isInstanceOf(RoutingException.class).hasMessageContainingAll(words);
    }

    @Test
    void asksOnlyTheShardsThatCanMatch() {
        Map.of(
                        "{tenant: @B}",
                        List.of(1),
                        "{tenant: {$in: [@A, @B]}}",
                        List.of(0, 1),
                        "{$or: [{tenant: @A}, {tenant: @B, amount: 1}]}",
                        List.of(0, 1),
                        "{$and: [{tenant: {$in: [@A, @B]}}, {tenant: {$eq: @B}}]}",
                        List.of(1),
                        "{$or: [{tenant: @A}, {amount: 1}]}",
                        List.of(0, 1, 2),
                        "{tenant: {$ne: @A}}",
                        List.of(0, 1, 2),
                        "{tenant: {$in: [@A, /x/]}}",
                        List.of(0, 1, 2),
                        "{tenant: {$gt: @A}}",
                        List.of(0, 1, 2))
                .forEach((filter, shards) -> assertThat(cluster.touchedBy(() -> ids(filter)))
                        .as(filter)
                        .isEqualTo(shards));
        assertThat(cluster.touchedBy(() ->
                        orders.find(json("{tenant: @B}")).collation(ANY_CASE).first()))
                .containsExactly(0, 1, 2);
        assertThat(cluster.touchedBy(() -> {
                    orders.updateOne(json("{tenant: @B}"), json("{$inc: {amount: 1}}"));
                    orders.replaceOne(json("{_id: 2}"), order(2, B, 5), new ReplaceOptions().upsert(true));
                    orders.find().filter(json("{tenant: @B}")).first();
                    orders.distinct("amount", json("{tenant: @B}"), Integer.class)
                            .first();
                    aggregate(
                            "[{$match: {tenant: @B}}, {$lookup: {from: 'notes', localField: 'tenant', foreignField: 'tenant', as: 'n'}}, {$count: 'c'}]");
                    orders.bulkWrite(List.of(new DeleteManyModel<>(json("{tenant: @B}"))));
                }))
                .containsExactly(1);
    }

    @Test
    void routesCollectionsThatOnlyTheConfigurationDescribes() {
        MongoCollection<Document> raw = database.getCollection("raw_2026");
        raw.insertOne(json("{customer: {id: 17841}}"));
        assertThat(cluster.counts("raw_2026")).containsExactly(1L, 0L, 0L);
        assertThat(cluster.touchedBy(() -> assertThat(raw.countDocuments(json("{'customer.id': 17841.0}")))
                        .isEqualTo(1)))
                .containsExactly(0);
        assertThat(cluster.partitions.call("17841", () -> raw.countDocuments())).isEqualTo(1);
        refused(() -> raw.insertOne(json("{customer: [{id: 1}]}")), "customer.id");
        refused(() -> raw.insertOne(json("{customer: {id: 1.5}}")), "DOUBLE");
        MongoCollection<Document> pairs = database.getCollection("pairs");
        pairs.insertOne(json("{region: 'eu', category: 'toys'}"));
        assertThat(cluster.touchedBy(() ->
                        pairs.find(json("{region: 'eu', category: 'toys'}")).first()))
                .hasSize(1);
        assertThat(cluster.touchedBy(() -> pairs.find(json("{region: 'eu'}")).first()))
                .hasSize(3);
    }

    @Test
    void refusesWritesThatWouldLoseOrMoveAKey() {
        refused(() -> orders.insertMany(List.of(order(8, A, 1), order(9, null, 1))), "Order", "'tenant'");
        refused(() -> orders.insertOne(order(9, "x".repeat(2049), 1)), "2048");
        refused(
                () -> orders.updateOne(
                        json("{amount: 99}"), json("{$set: {name: 'x'}}"), new UpdateOptions().upsert(true)),
                "upsert",
                "tenant");
        for (String update : List.of(
                "{$set: {tenant: @B}}",
                "{$unset: {tenant: 1}}",
                "{$rename: {name: 'tenant'}}",
                "{$set: {'tenant.x': 1}}")) {
            refused(() -> orders.updateOne(json("{_id: 1}"), json(update)), "key");
            refused(() -> orders.updateMany(json("{tenant: @A}"), json(update)), "key");
        }
        refused(() -> orders.updateOne(json("{_id: 1}"), pipeline("[{$set: {tenant: '$name'}}]")), "key");
        refused(() -> orders.updateOne(json("{_id: 1}"), pipeline("[{$replaceWith: {a: 1}}]")), "$replaceWith");
        for (String other : List.of(B, NEIGHBOUR)) {
            refused(
                    () -> orders.replaceOne(json("{_id: 1}"), order(1, other, 1), new ReplaceOptions().upsert(true)),
                    "cannot change");
            refused(() -> orders.findOneAndReplace(json("{amount: 10}"), order(1, other, 1)), "cannot change");
        }
        cluster.on(0, "orders").insertOne(order(77, A, 1));
        refused(
                () -> orders.replaceOne(json("{_id: 77}"), order(77, NEIGHBOUR, 1), new ReplaceOptions().upsert(true)),
                "cannot change");
        refused(
                () -> orders.bulkWrite(List.of(new ReplaceOneModel<>(json("{_id: 77}"), order(77, B, 1)))),
                "cannot change");
        assertThat(cluster.counts("orders")).containsExactly(3L, 1L, 1L);
        assertThat(ids("{tenant: @A, amount: 10}")).containsExactly(1);
        assertThat(orders.updateOne(json("{amount: 10}"), json("{$set: {tenant: @A, name: 'same key'}}"))
                        .getModifiedCount())
                .isEqualTo(1);
    }

    @Test
    void aBatchCannotChangeTheKeyOfADocumentThatItInserts() {
        // The application remembers this id with a key on a third shard.
        orders.insertOne(order(61, C, 1));
        orders.deleteOne(json("{_id: 61}"));
        MongoCollection<BsonDocument> raw = orders.withDocumentClass(BsonDocument.class);
        Function<String, List<WriteModel<BsonDocument>>> batch = tenant -> List.of(
                new InsertOneModel<>(order(61, A, 1).toBsonDocument()),
                new UpdateOneModel<>(json("{_id: 61}"), json("{$set: {amount: 2, tenant: " + tenant + "}}")));
        assertThatThrownBy(() -> raw.bulkWrite(batch.apply("@N")))
                .isInstanceOf(RoutingException.class)
                .hasStackTraceContaining("cannot change");
        orders.deleteOne(json("{_id: 61}"));
        assertThat(raw.bulkWrite(batch.apply("@A")).getModifiedCount()).isEqualTo(1);
        assertThat(ids("{tenant: @A, amount: 2}")).containsExactly(61);
    }

    @Test
    void aBatchCannotChangeTheKeyOfADocumentThatItUpserts() {
        UpdateOptions upsert = new UpdateOptions().upsert(true);
        Map.of(
                        71,
                        new UpdateOneModel<Document>(
                                json("{tenant: @A, n: 71}"), json("{$setOnInsert: {_id: 71}}"), upsert),
                        72,
                        new UpdateOneModel<Document>(
                                json("{tenant: @A, n: 72}"), pipeline("[{$set: {_id: 72}}]"), upsert),
                        73,
                        new UpdateOneModel<Document>(
                                json("{tenant: @A, _id: {$in: [73]}}"), json("{$set: {n: 73}}"), upsert))
                .forEach((id, first) -> assertThatThrownBy(() -> orders.bulkWrite(List.of(
                                first,
                                new UpdateOneModel<>(new Document("_id", id), json("{$set: {tenant: @B}}"), upsert))))
                        .isInstanceOf(RoutingException.class)
                        .hasStackTraceContaining("cannot change"));
        assertThat(ids("{tenant: @B}")).containsExactly(2);
    }

    @Test
    void codecRegistriesThatTheDriverTakesForEqualStayApart() {
        // These two have one hash code.
        for (String text : List.of("Aa", "BB")) {
            CodecProvider provider = new DocumentCodecProvider(new Marking(text));
            Document found = orders.withCodecRegistry(
                            CodecRegistries.fromProviders(provider, orders.getCodecRegistry()))
                    .find(json("{tenant: @A}"))
                    .first();
            assertThat(found).containsEntry("amount", text + 10);
        }
    }

    private record Marking(String mark) implements Transformer {
        @Override
        public Object transform(Object value) {
            return value instanceof Integer ? mark + value : value;
        }
    }

    @Test
    void anUpsertByIdLeavesNoTwinOfADocumentThatWasNeverLoaded() {
        // The application remembers the ids that other tests have loaded.
        int first = this instanceof BlockingMongoDriverTest ? 7_000_000 : 8_000_000;
        cluster.on(0, "orders").insertOne(order(first + 78, A, 1));
        UpdateOptions upsert = new UpdateOptions().upsert(true);
        refused(
                () -> orders.updateOne(new Document("_id", first + 78), json("{$set: {tenant: @B}}"), upsert),
                "cannot change");
        orders.updateOne(new Document("_id", first + 78), json("{$set: {tenant: @A, amount: 2}}"), upsert);
        orders.updateOne(new Document("_id", first + 79), json("{$set: {tenant: @B, amount: 2}}"), upsert);
        assertThat(ids("{amount: 2}")).containsExactly(first + 78, first + 79);
        assertThat(cluster.counts("orders")).containsExactly(3L, 2L, 1L);

        BiFunction<Integer, String, UpdateOneModel<Document>> item = (id, tenant) -> new UpdateOneModel<>(
                new Document("_id", id), new Document("$set", new Document("tenant", tenant)), upsert);
        cluster.on(0, "orders").insertOne(order(first + 80, A, 1));
        refused(() -> orders.bulkWrite(List.of(item.apply(first + 81, B), item.apply(first + 80, B))), "cannot change");
        refused(() -> orders.bulkWrite(List.of(item.apply(first + 82, B), item.apply(first + 82, C))), "cannot change");
        assertThat(ids("{_id: {$gte: " + (first + 80) + "}}")).containsExactly(first + 80, first + 82);
        assertThat(cluster.app
                        .getBean(Shop.Wire.class)
                        .during(() -> orders.bulkWrite(IntStream.range(first + 100, first + 200)
                                .mapToObj(id -> item.apply(id, B))
                                .toList())))
                .extracting(CommandStartedEvent::getCommandName)
                .filteredOn(name -> name.equals("find") || name.equals("update"))
                .hasSizeLessThan(20);
    }

    @Test
    void aWriteOfOneWithoutAKeyChangesExactlyOne() {
        assertThat(orders.updateOne(json("{}"), json("{$set: {name: 'hit'}}")).getModifiedCount())
                .isEqualTo(1);
        assertThat(ids("{name: 'hit'}")).hasSize(1);
        assertThat(orders.deleteOne(json("{}")).getDeletedCount()).isEqualTo(1);
        assertThat(ids("{}")).hasSize(3);
    }

    @Test
    void competingWorkersEachTakeADifferentDocument() {
        orders.insertMany(IntStream.range(10, 70)
                .mapToObj(i -> order(i, List.of(A, B, C).get(i % 3), i))
                .toList());
        var options = new com.mongodb.client.model.FindOneAndDeleteOptions().sort(json("{amount: 1, _id: 1}"));
        List<CompletableFuture<List<Object>>> workers = Stream.generate(() -> CompletableFuture.supplyAsync(
                        () -> Stream.generate(() -> orders.findOneAndDelete(json("{}"), options))
                                .takeWhile(Objects::nonNull)
                                .map(taken -> taken.get("_id"))
                                .toList(),
                        work -> new Thread(work).start()))
                .limit(4)
                .toList();
        assertThat(workers.stream().flatMap(worker -> worker.join().stream()))
                .hasSize(64)
                .doesNotHaveDuplicates();
    }

    @Test
    void anIdOnTwoShardsIsAnErrorAndNotAGuess() {
        orders.insertOne(order(1, B, 11));
        refused(() -> orders.find(json("{_id: 1}")).first(), "Several shards");
        refused(() -> orders.deleteMany(json("{_id: 1}")), "Several shards");
        assertThat(orders.replaceOne(json("{_id: 1}"), order(1, A, 12), new ReplaceOptions().upsert(true))
                        .getModifiedCount())
                .isEqualTo(1);
    }

    @Test
    void aBatchThatFailsOnOneShardSaysWhatWasWritten() {
        List<Document> batch =
                List.of(order(11, A, 1), order(12, B, 1), order(2, B, 1), order(13, B, 1), order(14, A, 1));
        PartialWriteException partial = (PartialWriteException) catchThrowable(() -> orders.insertMany(batch));
        assertThat(partial.getWritten()).containsExactly(0, 1, 4);
        assertThat(partial.getNotWritten()).containsExactly(2, 3);
        assertThat(partial).hasMessageContaining("[s1]");
        assertThat(ids("{amount: 1}")).containsExactly(11, 12, 14);
        MongoBulkWriteException unordered = (MongoBulkWriteException)
                catchThrowable(() -> orders.insertMany(batch, new InsertManyOptions().ordered(false)));
        assertThat(unordered.getWriteErrors())
                .extracting(error -> error.getIndex())
                .containsExactly(0, 1, 2, 4);
        assertThat(unordered.getWriteResult().getInserts())
                .extracting(insert -> insert.getIndex())
                .containsExactly(3);
    }

    @Test
    void joinsRunOnlyWhereTheJoinedDataIs() {
        database.getCollection("countries").insertOne(json("{_id: 20}"));
        assertThat(aggregate(
                                "[{$match: {tenant: @B}}, {$lookup: {from: 'countries', localField: 'amount', foreignField: '_id', as: 'c'}}]")
                        .get(0)
                        .getList("c", Document.class))
                .hasSize(1);
        refused(
                () -> aggregate(
                        "[{$match: {tenant: @B}}, {$lookup: {from: 'notes', localField: 'amount', foreignField: 'x', as: 'n'}}]"),
                "$lookup");
        refused(
                () -> aggregate(
                        "[{$graphLookup: {from: 'notes', startWith: 1, connectFromField: 'x', connectToField: 'x', as: 'n'}}]"),
                "$graphLookup");
        refused(() -> aggregate("[{$out: 'notes'}]"), "$out");
        refused(() -> aggregate("[{$indexStats: {}}]"), "$indexStats");
        orders.aggregate(pipeline("[{$group: {_id: null, total: {$sum: '$amount'}}}, {$out: 'totals'}]"))
                .toCollection();
        assertThat(cluster.on(0, "totals").find().first()).containsEntry("total", 100);
        orders.aggregate(pipeline("[{$sort: {amount: 1}}, {$project: {amount: 1}}, {$out: 'totals'}]"))
                .toCollection();
        assertThat(cluster.counts("totals")).containsExactly(4L, 0L, 0L);
        assertThat(aggregate("[{$match: {amount: {$gt: 10}}}, {$out: 'totals'}]"))
                .hasSize(3);
    }

    @Test
    void aJoinOnTheKeyFollowsEachDocumentToItsShard() {
        List<Document> notes = pipeline("[{_id: 1, tenant: @A}, {_id: 2, tenant: @B}, {_id: 3, tenant: @B}]");
        List<Document> countries = pipeline("[{_id: 1, of: @B}, {_id: 2, of: [{one: @A}, {one: @N}]}, {_id: 3}]");
        for (MongoDatabase each : List.of(database, cluster.plain)) {
            each.getCollection("notes").insertMany(notes);
            each.getCollection("countries").insertMany(countries);
        }
        cluster.plain.getCollection("orders").insertMany(orders.find().into(new ArrayList<>()));
        String join = "{$lookup: {from: 'notes', localField: '%s', foreignField: 'tenant', as: 'notes'}}";
        Map.of(
                        "[{$sort: {amount: -1}}, {$skip: 1}, {$limit: 3}, " + join.formatted("tenant") + "]",
                        "orders",
                        "[{$group: {_id: '$tenant', c: {$sum: '$amount'}}}, " + join.formatted("_id")
                                + ", {$sort: {c: 1}}]",
                        "orders",
                        "[{$unionWith: 'notes'}, {$sort: {_id: 1, amount: 1}}]",
                        "orders",
                        "[{$match: {tenant: @B}}, {$unionWith: {coll: 'notes', pipeline: [{$count: 'c'}]}}]",
                        "orders",
                        "[{$sort: {_id: 1}}, " + join.formatted("of") + ", " + join.formatted("of.one") + "]",
                        "countries")
                .forEach((stages, collection) -> assertThat(database.getCollection(collection)
                                .aggregate(pipeline(stages))
                                .into(new ArrayList<>()))
                        .as(stages)
                        .isEqualTo(cluster.plain
                                .getCollection(collection)
                                .aggregate(pipeline(stages))
                                .into(new ArrayList<>())));
        refused(() -> aggregate("[{$set: {both: [@A, @B]}}, " + join.formatted("both") + "]"), "$lookup", "$unwind");
    }

    @Test
    void mergesLargeGroupsUpToTheLimitAndLeavesNothingBehind() {
        String filler = "x".repeat(1 << 20);
        orders.insertMany(IntStream.range(10, 34)
                .mapToObj(i -> order(i, List.of(A, B, C).get(i % 3), i).append("filler", filler))
                .toList());
        assertThat(aggregate("[{$match: {_id: {$lt: 26}}}, {$facet: {all: [{$count: 'c'}]}}]"))
                .containsExactly(json("{all: [{c: 20}]}"));
        refused(() -> aggregate("[{$facet: {all: [{$count: 'c'}]}}]"), "$facet", "ringroute.limits.merge-memory");
        assertThat(
                        aggregate(
                                "[{$sort: {amount: -1, _id: 1}}, {$project: {size: {$strLenBytes: {$ifNull: ['$filler', '']}}}}]"))
                .hasSize(28);
        assertThat(aggregate("[{$sort: {amount: -1}}, {$group: {_id: '$tenant', top: {$first: '$amount'}}}]"))
                .extracting(group -> group.get("top"))
                .containsExactlyInAnyOrder(33, 31, 32, 40);
        org.awaitility.Awaitility.await()
                .untilAsserted(() -> assertThat(cluster.shards.get(0).direct().listCollectionNames())
                        .noneMatch(name -> name.contains("merge")));
    }

    @Test
    void mergesByTextScoreAndByDistance() {
        MongoCollection<Document> places = database.getCollection("raw_places");
        places.createIndex(json("{text: 'text'}"));
        places.createIndex(json("{at: '2dsphere'}"));
        IntStream.range(1, 9)
                .forEach(i -> places.insertOne(json("{_id: " + i + ", customer: {id: " + i + "}, at: [" + i
                        + ", 0], text: 'tea" + " cup".repeat(i) + "'}")));
        assertThat(places.find(json("{$text: {$search: 'tea'}}"))
                        .sort(json("{s: {$meta: 'textScore'}}"))
                        .projection(json("{_id: 1}"))
                        .limit(3)
                        .into(new ArrayList<>()))
                .containsExactly(json("{_id: 1}"), json("{_id: 2}"), json("{_id: 3}"));
        assertThat(places.aggregate(
                                pipeline(
                                        "[{$geoNear: {near: {type: 'Point', coordinates: [9, 0]}, distanceField: 'd'}}, {$limit: 3}]"))
                        .into(new ArrayList<>()))
                .extracting(place -> place.get("_id"))
                .containsExactly(8, 7, 6);
        Document near = json("{at: {$near: {$geometry: {type: 'Point', coordinates: [4.8, 0]}}}}");
        List<Integer> byDistance = List.of(5, 4, 6, 3, 7, 2, 8, 1);
        for (Document filter : List.of(near, json("{at: {$nearSphere: [4.8, 0]}}"))) {
            assertThat(places.find(filter).skip(1).limit(6).into(new ArrayList<>()))
                    .allSatisfy(place -> assertThat(place).containsOnlyKeys("_id", "customer", "at", "text"))
                    .extracting(place -> place.get("_id"))
                    .isEqualTo(byDistance.subList(1, 7));
        }
        byDistance.forEach(id -> assertThat(places.findOneAndDelete(near)).containsEntry("_id", id));
    }

    @Test
    void aFailingShardFailsTheCallByNameAndTheOtherCursorsClose() {
        orders.insertMany(IntStream.range(10, 40)
                .mapToObj(i -> order(i, List.of(A, B, C).get(i % 3), i))
                .toList());
        for (String fault : List.of(
                "failCommands: ['find'], errorCode: 8",
                "failCommands: ['getMore'], errorCode: 8",
                "failCommands: ['getMore'], blockConnection: true, blockTimeMS: 9000")) {
            failOnS2("{times: 1}", fault);
            assertThatThrownBy(() ->
                            orders.find().sort(json("{amount: 1}")).batchSize(2).into(new ArrayList<>()))
                    .as(fault)
                    .hasMessageContaining("'s2'");
            org.awaitility.Awaitility.await()
                    .untilAsserted(
                            () -> assertThat(openCursors(0) + openCursors(1)).isZero());
        }
        failOnS2("{times: 1}", "failCommands: ['update'], errorCode: 8");
        assertThatThrownBy(() -> orders.updateMany(json("{}"), json("{$inc: {amount: 1}}")))
                .isInstanceOf(PartialWriteException.class)
                .hasMessageContaining("failed on shards [s2] and completed on [s0, s1]");
    }

    private void failOnS2(String mode, String fault) {
        Mongod.shared(2)
                .client()
                .getDatabase("admin")
                .runCommand(json("{configureFailPoint: 'failCommand', mode: " + mode + ", data: {namespace: '"
                        + cluster.on(2, "orders").getNamespace() + "', " + fault + "}}"));
    }

    private int openCursors(int shard) {
        return Mongod.shared(shard)
                .client()
                .getDatabase("admin")
                .aggregate(pipeline("[{$currentOp: {idleCursors: true}}, {$match: {type: 'idleCursor', ns: '"
                        + cluster.on(shard, "orders").getNamespace() + "'}}]"))
                .into(new ArrayList<>())
                .size();
    }

    @Test
    void schemaReachesEveryShard() {
        database.createCollection("raw_names", new CreateCollectionOptions().collation(ANY_CASE));
        MongoCollection<Document> names = database.getCollection("raw_names");
        names.createIndex(json("{n: 1}"));
        database.runCommand(json("{collMod: 'raw_names', validator: {n: {$gt: 0}}}"));
        for (int shard = 0; shard < 3; shard++) {
            assertThat(cluster.on(shard, "raw_names").listIndexes())
                    .extracting(index -> index.get("name"))
                    .contains("n_1");
            assertThat(cluster.shards
                            .get(shard)
                            .direct()
                            .listCollections()
                            .filter(json("{name: 'raw_names'}"))
                            .first()
                            .get("options", Document.class))
                    .containsKeys("collation", "validator");
        }
        names.insertMany(List.of(
                json("{customer: {id: @A}, n: 1}"),
                json("{customer: {id: '" + A.toUpperCase(Locale.ROOT) + "'}, n: 1}"),
                json("{customer: {id: 'acme'}, n: 1}"),
                json("{customer: {id: 'Acme'}, n: 1}")));
        assertThat(names.countDocuments(json("{'customer.id': 'acme'}"))).isEqualTo(2);
        assertThat(cluster.partitions.call("acme", () -> names.countDocuments()))
                .isEqualTo(1);
        assertThat(database.listCollectionNames().into(new ArrayList<>()))
                .contains("raw_names")
                .doesNotHaveDuplicates()
                .noneMatch(name -> name.startsWith("ringroute"));
        names.drop();
        assertThat(database.listCollectionNames().into(new ArrayList<>())).doesNotContain("raw_names");
    }

    @Test
    void aCollectionThatOneShardHasIsNotCreatedDifferentlyOnTheOthers() {
        cluster.on(1, "raw_late").insertOne(json("{customer: {id: @B}}"));
        assertThatThrownBy(
                        () -> database.createCollection("raw_late", new CreateCollectionOptions().collation(ANY_CASE)))
                .hasMessageContaining("already exists");
        assertThatThrownBy(() -> database.runCommand(json("{create: 'raw_late', validator: {n: 1}}")))
                .hasMessageContaining("already exists");
        assertThat(cluster.shards.get(0).direct().listCollectionNames()).doesNotContain("raw_late");
        database.createCollection("raw_late");
        assertThat(cluster.shards.get(0).direct().listCollectionNames()).contains("raw_late");
    }

    @Test
    void refusesWhatCannotBeSpreadOverShards() {
        refused(() -> orders.renameCollection(new MongoNamespace(database.getName(), "old")), "partitioned");
        refused(() -> database.createView("big", "orders", pipeline("[{$match: {}}]")), "view");
        refused(
                () -> database.createCollection(
                        "raw_capped", new CreateCollectionOptions().capped(true).sizeInBytes(1000)),
                "capped");
        refused(() -> database.runCommand(json("{count: 'orders'}")), "onEachShard");
        refused(() -> database.runCommand(json("{dbStats: 1}")), "onEachShard");
        refused(() -> orders.watch().first(), "onShard");
        refused(() -> database.aggregate(pipeline("[{$changeStream: {}}]")).first(), "onShard");
        refused(() -> orders.find().sort(json("{$natural: -1}")).first(), "$natural");
        refused(() -> orders.find().hint(json("{$natural: -1}")).first(), "$natural");
        refused(
                () -> cluster.partitions.onShard("s0", () -> orders.insertOne(order(9, B, 1))),
                "belongs on shard 's1'");
        assertThat(cluster.partitions.onEachShard(
                        () -> database.runCommand(json("{count: 'orders'}")).get("n")))
                .isEqualTo(Map.of("s0", 2, "s1", 1, "s2", 1));
        assertThat(database.runCommand(json("{ping: 1}"))).containsEntry("ok", 1.0);
    }

    @Test
    void aScopeSeesAndChangesOnlyItsTenant() {
        database.getCollection("notes")
                .insertMany(List.of(json("{_id: 1, tenant: @A, x: 1}"), json("{_id: 2, tenant: @N, x: 1}")));
        database.getCollection("countries").insertOne(json("{_id: 1, x: 1}"));
        cluster.partitions.run(A, () -> {
            assertThat(ids("{}")).containsExactly(1);
            assertThat(ids("{$or: [{tenant: @N}, {_id: 4}]}")).isEmpty();
            assertThat(List.of(orders.countDocuments(), orders.estimatedDocumentCount()))
                    .containsOnly(1L);
            assertThat(orders.distinct("tenant", String.class).into(new ArrayList<>()))
                    .containsExactly(A);
            for (String join : List.of(
                    "{$lookup: {from: 'notes', localField: 'x', foreignField: 'x', as: 'j'}}",
                    "{$graphLookup: {from: 'notes', startWith: 1, connectFromField: 'x', connectToField: 'x', as: 'j'}}",
                    "{$facet: {f: [{$lookup: {from: 'countries', as: 'c', pipeline: [{$unionWith: 'notes'}]}}]}}",
                    "{$unionWith: {coll: 'notes', pipeline: [{$set: {j: 1}}]}}")) {
                assertThat(aggregate("[{$set: {x: 1, tenant: 0}}, " + join + "]")
                                .toString())
                        .as(join)
                        .contains(A)
                        .doesNotContain(NEIGHBOUR);
            }
            assertThat(database.getCollection("countries")
                            .aggregate(pipeline("[{$lookup: {from: 'notes', pipeline: [], as: 'j'}}]"))
                            .first()
                            .getList("j", Document.class))
                    .hasSize(1);
            orders.updateOne(json("{_id: 9}"), json("{$set: {amount: 9}}"), new UpdateOptions().upsert(true));
            assertThat(orders.updateMany(json("{}"), json("{$set: {name: 'mine'}}"))
                            .getMatchedCount())
                    .isEqualTo(2);
            for (ThrowingCallable escape : List.<ThrowingCallable>of(
                    () -> orders.insertOne(order(8, NEIGHBOUR, 1)),
                    () -> orders.replaceOne(json("{_id: 4}"), order(4, A, 1), new ReplaceOptions().upsert(true)),
                    () -> orders.updateOne(
                            json("{tenant: @N}"), json("{$set: {amount: 1}}"), new UpdateOptions().upsert(true)),
                    () -> orders.drop(),
                    () -> database.drop(),
                    () -> orders.watch().first(),
                    () -> database.aggregate(pipeline("[{$changeStream: {}}]")).first(),
                    () -> aggregate("[{$collStats: {count: {}}}]"),
                    () -> database.runCommand(json("{find: 'orders'}")),
                    () -> database.runCommand(json("{explain: {find: 'orders'}}")),
                    () -> database.getCollection("pairs").find().first())) {
                assertThatThrownBy(escape).isInstanceOf(ScopeViolationException.class);
            }
            assertThat(orders.bulkWrite(List.of(new DeleteManyModel<>(json("{}"))))
                            .getDeletedCount())
                    .isEqualTo(2);
        });
        assertThat(cluster.on(0, "orders").find()).containsExactly(order(4, NEIGHBOUR, 40));
    }

    @Test
    void aCollationDoesNotWidenAScope() {
        orders.insertMany(List.of(order(8, "acme", 1), order(9, "ACME", 1)));
        cluster.partitions.run("acme", () -> {
            assertThat(orders.find().collation(ANY_CASE).into(new ArrayList<>()))
                    .containsExactly(order(8, "acme", 1));
            assertThat(orders.updateMany(
                                    json("{tenant: 'acme'}"),
                                    json("{$inc: {amount: 1}}"),
                                    new UpdateOptions().collation(ANY_CASE).upsert(true))
                            .getMatchedCount())
                    .isEqualTo(1);
        });
    }

    /** Each tenant's thread also works on a plain collection of its own, and must get the same answers from both. */
    @Test
    void tenantsThatShareShardsNeverMeet() {
        cluster.empty();
        List<CompletableFuture<Void>> tenants = IntStream.range(0, 6)
                .mapToObj(i -> CompletableFuture.runAsync(
                        () -> workAsTenant(TestApp.keyOn(i % 2, i / 2), i), work -> new Thread(work).start()))
                .toList();
        tenants.forEach(CompletableFuture::join);
    }

    private void workAsTenant(String tenant, int index) {
        Cases cases = new Cases(index, true);
        MongoCollection<Document> alone = cluster.plain.getCollection("alone" + index);
        for (int step = 0; step < 60; step++) {
            Document filter = Document.parse(
                    cases.filter().replace("'b'", "'" + NEIGHBOUR + "'").replace("'c'", "'" + A + "'"));
            Document update = Document.parse(cases.update());
            Document fresh = Document.parse(cases.document())
                    .append("_id", step * 6 + index)
                    .append("tenant", tenant)
                    .append("v", 1);
            Document anyId = new Document("_id", cases.below(step * 6 + 1));
            Function<MongoCollection<Document>, Object> call = switch (cases.below(8)) {
                case 0 -> each -> each.find(filter).sort(json("{_id: 1}")).into(new ArrayList<>());
                case 1 -> each -> each.updateMany(filter, update).toString();
                case 2 -> each -> each.findOneAndUpdate(anyId, update);
                case 3 -> each -> each.deleteOne(anyId).getDeletedCount();
                case 4 ->
                    each -> each.aggregate(List.of(
                                    new Document("$match", filter), json("{$group: {_id: '$tenant', c: {$sum: 1}}}")))
                            .into(new ArrayList<>());
                default -> each -> each.insertOne(fresh).getInsertedId();
            };
            assertThat(cluster.partitions.call(tenant, () -> call.apply(orders)))
                    .isEqualTo(call.apply(alone));
        }
        assertThat(cluster.on(index % 2, "orders").find(new Document("tenant", tenant)))
                .containsExactlyInAnyOrderElementsOf(alone.find());
    }
}
