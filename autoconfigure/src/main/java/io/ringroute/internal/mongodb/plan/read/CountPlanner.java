package io.ringroute.internal.mongodb.plan.read;

import com.mongodb.client.model.CountOptions;
import com.mongodb.client.model.EstimatedDocumentCountOptions;
import io.ringroute.internal.mongodb.bson.BsonOrder;
import io.ringroute.internal.mongodb.bson.BsonValues;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Stage;
import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.plan.merge.ServerMerge;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.request.Results;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonValue;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/** Plans counts and {@code distinct}. */
public record CountPlanner(Planning planning, Request request) {

    public Plan count() {
        boolean estimate = request.call().name().equals("estimatedDocumentCount");
        CountOptions options = estimate
                ? exactOptions()
                : Objects.requireNonNullElseGet(request.call().argument(CountOptions.class), CountOptions::new);
        Read read = Read.of(planning, request.call().argument(Bson.class), options.getCollation());
        BsonDocument filter = read.query().filter();
        // A collection's statistics know nothing of tenants, so a scope's estimate is an exact count.
        boolean fromStatistics = estimate && filter.isEmpty();
        // An estimate is outside any transaction, so it may ask every shard.
        if (estimate ? read.route().isSingle() : !read.needsMerge()) {
            return read.onOneShard(
                    changed ->
                            fromStatistics ? request : request.with(Invocation.of("countDocuments", changed, options)),
                    false);
        }
        Invocation onShard =
                fromStatistics ? request.call() : Invocation.of("countDocuments", filter, withoutSkip(options));
        return Plan.compute(() -> {
            long total = planning
                    .scatter(read.call(), read.route(), shard -> (Long) onShard.applyTo(planning.collection(shard)))
                    .stream()
                    .mapToLong(Long::longValue)
                    .sum();
            long counted = Math.max(0, total - Math.max(0, options.getSkip()));
            return options.getLimit() > 0 ? Math.min(counted, options.getLimit()) : counted;
        });
    }

    public Plan distinct() {
        String field = Objects.requireNonNull(request.call().argument(String.class), "fieldName");
        Read read = Read.of(planning, request.filter(), request.valueOf("collation"));
        Request options = request.without("filter");
        if (!read.needsMerge()) {
            return read.onOneShard(
                    filter -> options.with(Invocation.of("distinct", field, filter, planning.resultClass())), false);
        }
        return new Plan.Merged(() -> {
            List<List<BsonValue>> parts = planning.scatter(
                    read.call(),
                    read.route(),
                    shard -> options.modify(planning.collection(shard)
                                    .distinct(field, read.query().filter(), BsonValue.class))
                            .into(new ArrayList<>()));
            SortedSet<BsonValue> values = new TreeSet<>(BsonOrder::compare);
            parts.forEach(part -> part.forEach(value -> values.add(Objects.requireNonNullElse(value, BsonNull.VALUE))));
            Results<BsonDocument> wrapped = Results.of(values).map(value -> new BsonDocument("v", value));
            String host = read.route().shard();
            return new ServerMerge(planning, host, null)
                    .decrypt(
                            read.collation() == null
                                    ? wrapped
                                    : collate(wrapped, new ServerMerge(planning, host, read.collation())))
                    .<@Nullable Object>map(value -> BsonValues.decodeValue(
                            value.get("v", BsonNull.VALUE), planning.resultClass(), planning.codecs()));
        });
    }

    /** Only a server can tell which values a collation takes for equal. */
    private static Results<BsonDocument> collate(Results<BsonDocument> values, ServerMerge server) {
        List<Stage> once = Stage.listOf(BsonArray.parse("[{$group: {_id: {v: '$v'}}}, {$sort: {_id: 1}}]"));
        return server.overAll(values, once).map(group -> group.getDocument(Filters.ID));
    }

    private CountOptions exactOptions() {
        EstimatedDocumentCountOptions given = request.call().argument(EstimatedDocumentCountOptions.class);
        return given == null
                ? new CountOptions()
                : new CountOptions()
                        .maxTime(given.getMaxTime(TimeUnit.MILLISECONDS), TimeUnit.MILLISECONDS)
                        .comment(given.getComment());
    }

    /** The options for each shard. The skip applies to the sum, so a shard counts up to skip plus limit. */
    private static CountOptions withoutSkip(CountOptions options) {
        long needed = (long) Math.max(0, options.getSkip()) + options.getLimit();
        return new CountOptions()
                .limit(options.getLimit() <= 0 || needed > Integer.MAX_VALUE ? 0 : (int) needed)
                .hint(options.getHint())
                .hintString(options.getHintString())
                .maxTime(options.getMaxTime(TimeUnit.MILLISECONDS), TimeUnit.MILLISECONDS)
                .collation(options.getCollation())
                .comment(options.getComment());
    }
}
