package io.ringroute.internal.mongodb;

import com.mongodb.client.MongoCursor;
import io.ringroute.RoutingException;
import io.ringroute.internal.mongodb.Joins.Placed;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.SortOrder;
import io.ringroute.internal.mongodb.bson.Stage;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.Route;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;
import org.bson.BsonDocument;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** Plans {@code aggregate}. */
final class AggregatePlanner {

    private final Planning planning;
    private final Request request;
    private final @Nullable BsonDocument collation;

    AggregatePlanner(Planning planning) {
        this.planning = planning;
        this.request = planning.request;
        this.collation = planning.collation(request.valueOf("collation"));
    }

    Plan plan() {
        Joins joins = new Joins(planning, collation != null);
        joins.checkView(request.target().collection());
        List<Stage> confined =
                joins.confineSource(planning.stages(request.call().argument(0)), planning.key);
        List<Placed> placed = joins.place(confined, planning.key);
        List<Stage> stages = placed.stream().map(Placed::stage).toList();
        BsonDocument filter = Joins.leadingFilter(stages);
        Call call = planning.call(false, filter);
        Route route = planning.admit(
                call,
                planning.routing
                        .router()
                        .route(planning.key.dataset(), joins.keysOf(stages, planning.key), request.scope()));
        int local = (int) placed.stream()
                .takeWhile(each -> each.needs().isEmpty()
                        || (route.isSingle() && each.needs().equals(Set.of(route.shard()))))
                .count();
        boolean joinsNothing = placed.stream().allMatch(each -> each.needs().isEmpty());
        if (route.isSingle() && local == stages.size()) {
            return joinsNothing
                    ? planning.direct(call, route, with(stages), false)
                    : new Plan.Direct(call, route, with(stages), null);
        }
        stages.stream()
                .filter(stage -> !PipelineSplit.readsStoredDocuments(stage))
                .findFirst()
                .ifPresent(stage -> {
                    throw planning.needsOneShard("The stage " + stage.name());
                });
        if (request.isPinnedToOneShard()) {
            if (!joinsNothing) {
                String host = host(placed, route);
                throw Objects.requireNonNull(request.session())
                        .doom(
                                route.shard(),
                                Stream.concat(route.shards().stream(), Stream.of(host))
                                        .distinct()
                                        .toList());
            }
            return planning.onTheShardThatMatches(
                    call,
                    route,
                    Query.of(filter, request),
                    changed -> with(Joins.withLeadingFilter(stages, changed)),
                    false);
        } else if (request.endsWith("explain") || request.target().collection() == null) {
            throw planning.needsOneShard(request.endsWith("explain") ? "explain()" : "This pipeline");
        }
        PipelineSplit split = route.isSingle()
                ? new PipelineSplit(stages.subList(0, local), null, stages.subList(local, stages.size()))
                : PipelineSplit.of(stages, local, wholeKey(route), collation != null);
        String host = checkMergeable(split, route);
        return new Plan.Merged(() -> planning.decode(merge(split, call, route, host), false));
    }

    private Request with(List<Stage> stages) {
        return request.with(request.call().replacing(0, Stage.documents(stages)));
    }

    /** The shard that runs the stages after the cut: the one that holds all the data that they join or write. */
    private String host(List<Placed> late, Route route) {
        SortedSet<String> needs = new TreeSet<>();
        for (Placed placed : late) {
            needs.addAll(placed.needs());
            if (needs.size() > 1) {
                throw new RoutingException(
                        "The stage " + placed.stage().name() + " on "
                                + planning.key.dataset().label() + " joins data from shards " + needs
                                + ". Join on the partition key, start the joined pipeline with a $match on one key, or query twice.");
            }
        }
        return needs.isEmpty() ? route.shard() : needs.first();
    }

    /** Gathered documents have lost their metadata, and have left the shard that a join on the key would read. */
    private String checkMergeable(PipelineSplit split, Route route) {
        List<Placed> moved = new Joins(planning, collation != null).place(split.afterwards(), null);
        for (Placed placed : moved) {
            if (Filters.mentions(placed.stage().body(), Set.of("$meta"))) {
                throw planning.needsOneShard("$meta in the stage "
                        + placed.stage().name() + ", unlike a field that $addFields has set from it,");
            }
        }
        return host(moved, route);
    }

    private List<String> wholeKey(Route route) {
        boolean splits = route.topology().placement().hasSplits();
        List<KeyField> fields = planning.key.fields();
        return collation != null
                ? List.of()
                : fields.subList(0, splits ? fields.size() : planning.key.parts()).stream()
                        .map(KeyField::path)
                        .toList();
    }

    private Results<BsonDocument> merge(PipelineSplit split, Call call, Route route, String host) {
        List<BsonDocument> pipeline = Stage.documents(split.onShards());
        Function<String, MongoCursor<RawBsonDocument>> open = shard -> request.modify(planning.collection(shard)
                        .aggregate(pipeline, RawBsonDocument.class)
                        .batchSize(ShardStreams.BATCH_SIZE))
                .cursor();
        ShardStreams streams = new ShardStreams(planning, call, route);
        Results<BsonDocument> stream =
                split.order() == null ? streams.concatenate(open) : streams.merge(new SortOrder(split.order()), open);
        ServerMerge server = new ServerMerge(planning, host, collation);
        List<Stage> rest = split.afterwards();
        while (!rest.isEmpty()) {
            long window = PipelineSplit.window(rest.get(0));
            int oneByOne = (int) rest.stream().takeWhile(Stage::isPerDocument).count();
            if (window >= 0) {
                stream = rest.get(0).is("$skip") ? stream.skip(window) : stream.limit(window);
            } else if (oneByOne > 0) {
                stream = server.inChunks(stream, rest.subList(0, oneByOne));
            } else {
                return server.overAll(stream, rest);
            }
            rest = rest.subList(Math.max(1, oneByOne), rest.size());
        }
        return stream;
    }
}
