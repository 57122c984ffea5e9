package io.ringroute.internal.mongodb.plan.merge;

import com.mongodb.client.MongoCursor;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.request.Results;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.scatter.OrderedMerge;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** Opens a cursor on each shard of a route and reads them as one stream, keeping one batch of each in memory. */
public record ShardStreams(Planning planning, Call call, Route route) {

    /** Bounds memory: the server would otherwise send 16 MB at a time from every shard. */
    public static final int BATCH_SIZE = 1000;

    private record Sorted(List<BsonValue> key, BsonDocument document) {}

    /** One shard after another. */
    public Results<BsonDocument> concatenate(Function<String, MongoCursor<RawBsonDocument>> open) {
        List<Results<BsonDocument>> streams = openAll(open);
        return new Results<>(Results.of(streams).flatMap(stream -> stream), () -> streams.forEach(Results::close));
    }

    /** Each shard must give its documents in this order. */
    public Results<BsonDocument> merge(SortOrder order, Function<String, MongoCursor<RawBsonDocument>> open) {
        List<Results<BsonDocument>> streams = openAll(open);
        OrderedMerge<Sorted> merged = new OrderedMerge<>(
                streams.stream().map(stream -> keyed(stream, order)).toList(),
                Comparator.comparing(Sorted::key, order));
        return new Results<>(merged, () -> streams.forEach(Results::close)).map(Sorted::document);
    }

    /** Checks as it goes that the server's order is that of {@link SortOrder}, so that a difference is an error and not a wrong page. */
    private Results<Sorted> keyed(Results<BsonDocument> stream, SortOrder order) {
        AtomicReference<@Nullable List<BsonValue>> previous = new AtomicReference<>();
        return stream.map(document -> {
            List<BsonValue> key = order.keyOf(document);
            List<BsonValue> before = previous.getAndSet(key);
            if (before != null && order.compare(before, key) > 0) {
                throw planning.needsOneShard("This sort, in which a shard's order differs from plain BSON order,");
            }
            return new Sorted(key, document);
        });
    }

    private List<Results<BsonDocument>> openAll(Function<String, MongoCursor<RawBsonDocument>> open) {
        return planning.mongo
                .dispatcher()
                .scatter(
                        call,
                        route,
                        shard -> stream(shard, MongoFailures.naming(shard, () -> open.apply(shard))),
                        Results::close);
    }

    private Results<BsonDocument> stream(String shard, MongoCursor<RawBsonDocument> cursor) {
        Route alone = Planning.narrow(route, shard);
        // A further batch comes through the shard's own threads, so that the timeout covers it too.
        BooleanSupplier hasNext = () -> cursor.available() > 0
                || (cursor.getServerCursor() != null
                        && planning.scatter(call, alone, same -> cursor.hasNext())
                                .get(0));
        return new Results<>(hasNext, cursor::next, cursor::close);
    }
}
