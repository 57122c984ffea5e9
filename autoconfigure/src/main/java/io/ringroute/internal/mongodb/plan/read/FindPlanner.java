package io.ringroute.internal.mongodb.plan.read;

import com.mongodb.CursorType;
import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.plan.merge.ScatterFind;
import io.ringroute.internal.mongodb.plan.merge.ServerMerge;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.request.Query;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.request.Results;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import java.util.List;
import java.util.Objects;
import org.bson.BsonDocument;
import org.jspecify.annotations.Nullable;

/** Plans {@code find}. */
public final class FindPlanner {

    private final Planning planning;
    private final Request request;

    public FindPlanner(Planning planning) {
        this.planning = planning;
        this.request = planning.request;
    }

    public Plan plan() {
        Read read = Read.of(planning, request.filter(), request.valueOf("collation"));
        BsonDocument filter = read.filter();
        Call call = read.call();
        Route route = read.route();
        if (route.isSingle()) {
            return planning.direct(call, route, withFilter(filter), true);
        }
        Query query = Query.of(filter, request);
        if (request.isPinnedToOneShard()) {
            return planning.onTheShardThatMatches(call, route, query, this::withFilter, true);
        }
        ScatterFind find = scatterFind(read.collation());
        return new Plan.Merged(() -> ServerMerge.decode(planning, run(find, call, route, query), route, true));
    }

    private Request withFilter(BsonDocument filter) {
        return request.without("filter").with(Invocation.of("find", filter, planning.resultClass()));
    }

    private ScatterFind scatterFind(@Nullable BsonDocument collation) {
        BsonDocument sort = planning.document(request.valueOf("sort"));
        if (request.endsWith("explain")) {
            throw planning.needsOneShard("explain()");
        } else if (request.valueOf("cursorType") instanceof CursorType type && type.isTailable()) {
            throw planning.needsOneShard("A tailable cursor");
        } else if (!sort.isEmpty() && Objects.equals(request.valueOf("returnKey"), true)) {
            throw planning.needsOneShard("A sort with returnKey");
        }
        long skip = number("skip");
        if (skip < 0) {
            throw new IllegalArgumentException("skip must not be negative, but is " + skip);
        }
        Object projection = request.valueOf("projection");
        return new ScatterFind(
                projection == null ? null : planning.document(projection),
                sort,
                skip,
                request.endsWith("first") ? 1 : Math.abs(number("limit")),
                collation);
    }

    private Results<BsonDocument> run(ScatterFind find, Call call, Route route, Query query) {
        Request options = request.without("filter");
        if (!query.isById()) {
            return find.run(
                    planning, call, route, query, shard -> options.modify(query.on(planning.collection(shard))));
        }
        List<BsonDocument> found = new ScatterFind(find.projection(), new BsonDocument(), 0, 2, null)
                .run(planning, call, route, query, shard -> options.modify(query.on(planning.collection(shard))))
                .toList();
        if (found.size() > 1) {
            throw planning.ambiguousId();
        }
        return Results.of(found).skip(find.skip());
    }

    private long number(String modifier) {
        return request.valueOf(modifier) instanceof Integer value ? value : 0;
    }
}
