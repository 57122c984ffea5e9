package io.ringroute.internal.mongodb.plan.merge;

import com.mongodb.client.FindIterable;
import com.mongodb.client.MongoCursor;
import com.mongodb.client.model.Collation;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Stage;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.request.Query;
import io.ringroute.internal.mongodb.request.Results;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.bson.BsonDocument;
import org.bson.BsonNumber;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * A find over several shards.
 *
 * @param limit 0 for none
 * @param collation the one in force, if any
 */
public record ScatterFind(
        @Nullable BsonDocument projection,
        BsonDocument sort,
        long skip,
        long limit,
        @Nullable Collation collation) {

    private static final String NATURAL = "$natural";
    private static final Set<String> BY_DISTANCE = Set.of("$near", "$nearSphere");

    /** Runs and merges the find. The function gives the query on one shard, with every other option set. */
    public Results<BsonDocument> run(
            Planning planning,
            Call call,
            Route route,
            Query query,
            Function<String, FindIterable<RawBsonDocument>> find) {
        if (sort.containsKey(NATURAL) || isReverseScan(planning)) {
            throw planning.needsOneShard("The order of $natural, unlike that of a sort by _id or by a time,");
        }
        SortedProjection wide = sort.isEmpty() && Filters.mentions(query.filter(), BY_DISTANCE)
                ? SortedProjection.byDistance(projection)
                : SortedProjection.of(projection, sort);
        SortOrder order = new SortOrder(wide.sort());
        BsonDocument asked = wide.hidden().isEmpty() ? projection : wide.projection();
        int needed = limit == 0 || skip + limit > Integer.MAX_VALUE ? 0 : (int) (skip + limit);
        int batchSize = planning.request.valueOf("batchSize") instanceof Integer given && given > 0
                ? given
                : ShardStreams.BATCH_SIZE;
        Function<String, MongoCursor<RawBsonDocument>> open = shard -> find.apply(shard)
                .projection(asked)
                .sort(sort.isEmpty() ? null : sort)
                .skip(0)
                .limit(needed)
                .batchSize(batchSize)
                .cursor();
        ShardStreams streams = new ShardStreams(planning, call, route);
        Results<BsonDocument> all;
        if (wide.sort().isEmpty()) {
            all = streams.concatenate(open);
        } else if (collation == null || sort.isEmpty()) {
            all = streams.merge(order, open);
        } else {
            all = new ServerMerge(planning, route.shard(), collation)
                    .overAll(streams.concatenate(open), List.of(new Stage("$sort", wide.sort())));
        }
        Results<BsonDocument> page = all.skip(skip);
        return (limit == 0 ? page : page.limit(limit)).map(wide::strip);
    }

    private boolean isReverseScan(Planning planning) {
        return sort.isEmpty()
                && planning.document(planning.request.valueOf("hint")).get(NATURAL) instanceof BsonNumber direction
                && direction.intValue() < 0;
    }
}
