package io.ringroute.internal.mongodb.plan.read;

import com.mongodb.CursorType;
import com.mongodb.client.model.Collation;
import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.plan.merge.ScatterFind;
import io.ringroute.internal.mongodb.plan.merge.ServerMerge;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.request.Results;
import java.util.List;
import java.util.Objects;
import org.bson.BsonDocument;
import org.jspecify.annotations.Nullable;

/** Plans {@code find}. */
public record FindPlanner(Planning planning, Request request) {

    public Plan plan() {
        Read read = Read.of(planning, request.filter(), request.valueOf("collation"));
        if (!read.needsMerge()) {
            return read.onOneShard(this::withFilter, true);
        }
        ScatterFind find = scatterFind(read.collation());
        return new Plan.Merged(() -> ServerMerge.decode(planning, run(find, read), read.route(), true));
    }

    private Request withFilter(BsonDocument filter) {
        return request.without("filter").with(Invocation.of("find", filter, planning.resultClass()));
    }

    private ScatterFind scatterFind(@Nullable Collation collation) {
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

    /** Ids are unique only within a shard, so a find by id looks for a second match and refuses to choose. */
    private Results<BsonDocument> run(ScatterFind find, Read read) {
        boolean byId = read.query().isById();
        Request options = request.without("filter");
        Results<BsonDocument> results = (byId
                        ? new ScatterFind(find.projection(), new BsonDocument(), 0, 2, null)
                        : find)
                .run(
                        planning,
                        read.call(),
                        read.route(),
                        read.query(),
                        shard -> options.modify(read.query().on(planning.collection(shard))));
        if (!byId) {
            return results;
        }
        List<BsonDocument> found = results.toList();
        if (found.size() > 1) {
            throw planning.ambiguousId();
        }
        return Results.of(found).skip(find.skip());
    }

    private long number(String modifier) {
        return request.valueOf(modifier) instanceof Integer value ? value : 0;
    }
}
