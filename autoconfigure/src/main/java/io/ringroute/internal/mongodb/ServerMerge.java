package io.ringroute.internal.mongodb;

import com.mongodb.MongoCommandException;
import com.mongodb.ReadPreference;
import com.mongodb.WriteConcern;
import com.mongodb.client.AggregateIterable;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Collation;
import com.mongodb.client.model.CollationAlternate;
import com.mongodb.client.model.CollationCaseFirst;
import com.mongodb.client.model.CollationMaxVariable;
import com.mongodb.client.model.CollationStrength;
import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Stage;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.Route;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * Runs stages over gathered documents on one shard, so that expressions, types and collations mean exactly what they
 * mean on one database. The documents travel inside the command, or through a scratch collection if they do not fit.
 */
final class ServerMerge {

    private static final int INLINE_BYTES = 12 << 20;
    private static final int CHUNK_BYTES = 2 << 20;
    private static final int UNKNOWN_STAGE = 40324;

    private final Planning planning;
    private final String shard;
    private final @Nullable Collation collation;

    ServerMerge(Planning planning, String shard, @Nullable BsonDocument collation) {
        this.planning = planning;
        this.shard = shard;
        this.collation = collation == null ? null : toCollation(collation);
    }

    /** Gathers the whole input, up to the merge limit. */
    Results<BsonDocument> overAll(Results<BsonDocument> input, List<Stage> stages) {
        try (input) {
            long limit = planning.routing.mergeMemory();
            List<RawBsonDocument> documents = take(input, limit);
            if (bytes(documents) > limit) {
                throw new RoutingException(
                        "The stage " + stages.get(0).name() + " on "
                                + planning.key.dataset().label() + " needs more than " + limit
                                + " bytes from the shards (ringroute.limits.merge-memory). Match, project or limit before it, or add the partition key.");
            }
            return run(documents, stages);
        }
    }

    /** Streams the input through stages that look at one document at a time. */
    Results<BsonDocument> inChunks(Results<BsonDocument> input, List<Stage> stages) {
        return chunks(input, planning).flatMap(chunk -> run(chunk, stages));
    }

    static Results<List<RawBsonDocument>> chunks(Results<BsonDocument> input, Planning planning) {
        long size = Math.min(CHUNK_BYTES, planning.routing.mergeMemory());
        return input.derive(input::hasNext, () -> take(input, size));
    }

    /** Stops with the first document that passes the size. */
    private static List<RawBsonDocument> take(Results<BsonDocument> input, long size) {
        List<RawBsonDocument> documents = new ArrayList<>();
        for (long taken = 0; taken <= size && input.hasNext(); ) {
            RawBsonDocument document = BsonValues.raw(input.next());
            documents.add(document);
            taken += document.getByteBuffer().remaining();
        }
        return documents;
    }

    Results<BsonDocument> run(List<RawBsonDocument> documents, List<Stage> stages) {
        planning.routing.keeper().availability().require(Store.MONGODB, shard);
        MongoDatabase database =
                planning.mongo.store().direct().database(shard).withReadPreference(ReadPreference.primary());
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
        MongoCollection<BsonDocument> scratch = database.getCollection(
                        MongoShards.OWN_PREFIX + "merge_" + UUID.randomUUID(), BsonDocument.class)
                .withWriteConcern(WriteConcern.W1);
        try {
            // The marker makes the collection exist even with no documents, as stages such as $facet expect.
            List<BsonDocument> rows = new ArrayList<>(List.of(new BsonDocument(Filters.ID, new BsonInt32(0))));
            documents.forEach(document ->
                    rows.add(new BsonDocument(Filters.ID, new BsonInt32(rows.size())).append("d", document)));
            MongoFailures.naming(shard, () -> scratch.insertMany(rows));
            List<Stage> source = Stage.listOf(
                    BsonArray.parse("[{$match: {_id: {$gt: 0}}}, {$sort: {_id: 1}}, {$replaceRoot: {newRoot: '$d'}}]"));
            return open(scratch.aggregate(pipeline(source, stages), RawBsonDocument.class), stages, scratch::drop);
        } catch (RuntimeException failure) {
            if (!(failure instanceof ShardUnavailableException)) {
                scratch.drop();
            }
            throw failure;
        }
    }

    /** Servers before 5.1 and embedded ones lack it, and say so in different ways. */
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
        Route route = new Route(planning.routing.router().topology(), List.of(shard), Route.Targeting.SCATTER, null);
        Results<BsonDocument> results = Results.of(List.of());
        if (planning.request.endsWith("toCollection")
                && stages.get(stages.size() - 1).isOutput()) {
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

    static Collation toCollation(BsonDocument stored) {
        Collation.Builder builder = Collation.builder();
        stored.forEach((name, value) -> {
            switch (name) {
                case "locale" -> builder.locale(value.asString().getValue());
                case "caseLevel" -> builder.caseLevel(value.asBoolean().getValue());
                case "caseFirst" ->
                    builder.collationCaseFirst(
                            CollationCaseFirst.fromString(value.asString().getValue()));
                case "strength" ->
                    builder.collationStrength(
                            CollationStrength.fromInt(value.asNumber().intValue()));
                case "numericOrdering" ->
                    builder.numericOrdering(value.asBoolean().getValue());
                case "alternate" ->
                    builder.collationAlternate(
                            CollationAlternate.fromString(value.asString().getValue()));
                case "maxVariable" ->
                    builder.collationMaxVariable(
                            CollationMaxVariable.fromString(value.asString().getValue()));
                case "normalization" -> builder.normalization(value.asBoolean().getValue());
                case "backwards" -> builder.backwards(value.asBoolean().getValue());
                default -> {} // The ICU version, which the server fills in.
            }
        });
        return builder.build();
    }
}
