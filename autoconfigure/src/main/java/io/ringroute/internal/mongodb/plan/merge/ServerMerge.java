package io.ringroute.internal.mongodb.plan.merge;

import com.mongodb.MongoCommandException;
import com.mongodb.ReadConcern;
import com.mongodb.ReadPreference;
import com.mongodb.WriteConcern;
import com.mongodb.client.AggregateIterable;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Collation;
import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.mongodb.bson.BsonValues;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Stage;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.request.Results;
import io.ringroute.internal.mongodb.request.Target;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.mongodb.shard.MongoShards.Encryption;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Call;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonBinarySubType;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * Runs stages over gathered documents on one shard, so that expressions, types and collations mean exactly what they
 * mean on one database. The documents travel inside the command, or through a scratch collection if they do not fit.
 */
public record ServerMerge(
        Planning planning, String shard, @Nullable Collation collation) {

    private static final int INLINE_BYTES = 12 << 20;
    private static final int CHUNK_BYTES = 2 << 20;
    private static final int UNKNOWN_STAGE = 40324;

    /** Gathers the whole input, up to the merge limit. */
    public Results<BsonDocument> overAll(Results<BsonDocument> input, List<Stage> stages) {
        try (input) {
            long limit = planning.mongo.dispatcher().mergeMemory();
            List<RawBsonDocument> documents = take(input, limit);
            if (bytes(documents) > limit) {
                throw new RoutingException(
                        "The stage " + stages.get(0).name() + " on "
                                + planning.key.label() + " needs more than " + limit
                                + " bytes from the shards (ringroute.limits.merge-memory). Match, project or limit before it, or add the partition key.");
            }
            return run(documents, stages);
        }
    }

    /** Streams the input through stages that look at one document at a time. */
    public Results<BsonDocument> inChunks(Results<BsonDocument> input, List<Stage> stages) {
        return chunks(input, planning).flatMap(chunk -> run(chunk, stages));
    }

    public static Results<List<RawBsonDocument>> chunks(Results<BsonDocument> input, Planning planning) {
        long size = Math.min(CHUNK_BYTES, planning.mongo.dispatcher().mergeMemory());
        return new Results<>(input::hasNext, () -> take(input, size), input::close);
    }

    /** Reads documents until their bytes exceed the size, or the input ends. */
    private static List<RawBsonDocument> take(Results<BsonDocument> input, long size) {
        List<RawBsonDocument> documents = new ArrayList<>();
        for (long taken = 0; taken <= size && input.hasNext(); ) {
            RawBsonDocument document = BsonValues.raw(input.next());
            documents.add(document);
            taken += document.getByteBuffer().remaining();
        }
        return documents;
    }

    /** Hands merged documents to the caller, decrypted and in the class that the caller asked for. */
    public static Results<@Nullable Object> decode(
            Planning planning, Results<BsonDocument> documents, Route route, boolean loadsDocuments) {
        Class<?> type = planning.resultClass();
        return new ServerMerge(planning, route.shard(), null).decrypt(documents).<@Nullable Object>map(document -> {
            Object decoded = BsonValues.decode(document, type, planning.codecs());
            if (loadsDocuments) {
                planning.mongo.loaded(planning.key, decoded, planning.codecs());
            }
            return decoded;
        });
    }

    /** The client decrypts only what a server sends, so the chunks that hold an encrypted value make one more trip. */
    public Results<BsonDocument> decrypt(Results<BsonDocument> input) {
        if (planning.gathered().equals(planning.request.target())) {
            return input;
        }
        return chunks(input, planning)
                .flatMap(chunk ->
                        chunk.stream().anyMatch(document -> BsonValues.contains(document, ServerMerge::isEncrypted))
                                ? run(planning.request.target(), chunk, List.of())
                                : Results.of(List.<BsonDocument>copyOf(chunk)));
    }

    private static boolean isEncrypted(BsonValue value) {
        return value.isBinary() && value.asBinary().getType() == BsonBinarySubType.ENCRYPTED.getValue();
    }

    public Results<BsonDocument> run(List<RawBsonDocument> documents, List<Stage> stages) {
        if (planning.mongo.store().direct().encryption() == Encryption.REWRITES) {
            // Only the application's client can encrypt the stages' values, and that client decrypts all that it
            // gathers.
            throw planning.needsOneShard(
                    "With automatic encryption, the stage " + stages.get(0).name());
        }
        return run(planning.gathered(), documents, stages);
    }

    private Results<BsonDocument> run(Target target, List<RawBsonDocument> documents, List<Stage> stages) {
        planning.mongo.admission().availability().require(Store.MONGODB, shard);
        // The caller's concerns hold for what the stages join and write.
        MongoCollection<?> asked = (MongoCollection<?>) planning.mongo.targets().open(shard, target);
        boolean joins = stages.stream().anyMatch(Stage::joins);
        MongoDatabase database = planning.mongo
                .targets()
                .shardDatabase(shard, target)
                .withReadPreference(ReadPreference.primary())
                .withReadConcern(joins ? asked.getReadConcern() : ReadConcern.LOCAL)
                .withWriteConcern(asked.getWriteConcern());
        // Each element of an array also stores its position.
        if (bytes(documents) + 10L * documents.size() <= INLINE_BYTES) {
            Stage source = new Stage("$documents", new BsonDocument("$literal", new BsonArray(documents)));
            try {
                return open(
                        database.aggregate(pipeline(List.of(source), stages), RawBsonDocument.class), stages, () -> {});
            } catch (MongoCommandException failure) {
                if (!lacksDocumentsStage(failure)) {
                    throw failure;
                }
            }
        }
        return throughScratch(
                database.getCollection(MongoShards.OWN_PREFIX + "merge_" + UUID.randomUUID(), BsonDocument.class),
                documents,
                stages);
    }

    private Results<BsonDocument> throughScratch(
            MongoCollection<BsonDocument> scratch, List<RawBsonDocument> documents, List<Stage> stages) {
        // A read at any other level, the server's default included, may see only what a majority has.
        boolean readsLocally = scratch.getReadConcern().equals(ReadConcern.LOCAL);
        MongoCollection<BsonDocument> written =
                scratch.withWriteConcern(readsLocally ? WriteConcern.W1 : WriteConcern.MAJORITY);
        Runnable drop = scratch.withWriteConcern(WriteConcern.W1)::drop;
        try {
            List<BsonDocument> rows = new ArrayList<>();
            documents.forEach(document ->
                    rows.add(new BsonDocument(Filters.ID, new BsonInt32(rows.size() + 1)).append("d", document)));
            // The last row makes the collection exist even with no documents, as stages such as $facet expect.
            BsonDocument last = new BsonDocument(Filters.ID, new BsonInt32(0));
            rows.add(last);
            MongoFailures.naming(shard, () -> written.insertMany(rows));
            List<Stage> source = Stage.listOf(
                    BsonArray.parse("[{$match: {_id: {$gt: 0}}}, {$sort: {_id: 1}}, {$replaceRoot: {newRoot: '$d'}}]"));
            Results<BsonDocument> results =
                    open(scratch.aggregate(pipeline(source, stages), RawBsonDocument.class), stages, drop);
            if (MongoFailures.naming(shard, () -> scratch.countDocuments(last)) == 0) {
                results.close();
                throw new ShardUnavailableException(
                        shard, "it lost part of a merge's input, as a change of primary can. Try again.", null);
            }
            return results;
        } catch (RuntimeException failure) {
            if (!(failure instanceof ShardUnavailableException)) {
                drop.run();
            }
            throw failure;
        }
    }

    /** Servers before 5.1 and embedded servers lack {@code $documents}, and say so in different ways. */
    private static boolean lacksDocumentsStage(MongoCommandException failure) {
        return failure.getCode() == UNKNOWN_STAGE
                || failure.getErrorMessage().contains("$documents")
                || failure.getErrorMessage().contains("aggregate: 1");
    }

    private Results<BsonDocument> open(
            AggregateIterable<RawBsonDocument> aggregate, List<Stage> stages, Runnable cleanUp) {
        if (planning.request.call().name().equals("aggregate")) {
            planning.request.without("hint").without("hintString").modify(aggregate);
        }
        aggregate.collation(collation).batchSize(ShardStreams.BATCH_SIZE);
        Call call = planning.call(false, null);
        Route route = new Route(planning.topology(), List.of(shard), Route.Targeting.SCATTER, null);
        Results<BsonDocument> results = Results.of(List.of());
        if (planning.request.endsWith("toCollection") && Stage.endsInOutput(stages)) {
            MongoFailures.naming(shard, () -> Invocation.of("toCollection").invokeOn(aggregate));
        } else {
            results = new ShardStreams(planning, call, route).concatenate(same -> aggregate.cursor());
        }
        Runnable closeCursor = results::close;
        AtomicBoolean closed = new AtomicBoolean();
        return new Results<>(results, () -> {
            if (!closed.getAndSet(true)) {
                closeCursor.run();
                cleanUp.run();
            }
        });
    }

    private static List<BsonDocument> pipeline(List<Stage> source, List<Stage> stages) {
        return Stage.documents(Stream.concat(source.stream(), stages.stream()).toList());
    }

    private static long bytes(List<RawBsonDocument> documents) {
        return documents.stream()
                .mapToLong(document -> document.getByteBuffer().remaining())
                .sum();
    }
}
