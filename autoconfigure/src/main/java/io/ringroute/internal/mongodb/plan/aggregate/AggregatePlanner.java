package io.ringroute.internal.mongodb.plan.aggregate;

import com.mongodb.client.MongoCursor;
import com.mongodb.client.model.Collation;
import io.ringroute.DataMovedException;
import io.ringroute.RoutingException;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Stage;
import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.plan.command.CommandPlanner;
import io.ringroute.internal.mongodb.plan.join.Joins;
import io.ringroute.internal.mongodb.plan.join.Joins.Placed;
import io.ringroute.internal.mongodb.plan.merge.ServerMerge;
import io.ringroute.internal.mongodb.plan.merge.ShardStreams;
import io.ringroute.internal.mongodb.plan.merge.SortOrder;
import io.ringroute.internal.mongodb.reference.ReferenceCollection;
import io.ringroute.internal.mongodb.request.Query;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.request.Results;
import io.ringroute.internal.mongodb.request.RoutedSession;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import org.bson.BsonDocument;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** Plans {@code aggregate}. */
public final class AggregatePlanner {

    private final Planning planning;
    private final Request request;
    private final @Nullable Collation collation;
    private final SpreadJoins spread;

    public AggregatePlanner(Planning planning) {
        this.planning = planning;
        this.request = planning.request;
        this.collation = planning.collation(request.valueOf("collation"));
        this.spread = new SpreadJoins(planning, collation, inner -> new AggregatePlanner(inner).plan());
    }

    public Plan plan() {
        List<Stage> given = planning.stages(request.call().argument(0));
        if (request.target().collection() == null
                && !given.isEmpty()
                && given.get(0).is("$changeStream")) {
            return new CommandPlanner(planning, request).whole();
        }
        Joins joins = new Joins(planning, collation != null);
        joins.checkView(request.target().collection());
        List<Placed> placed = joins.place(joins.limitSourceToTenant(given, planning.key), planning.key);
        List<Stage> stages = placed.stream().map(Placed::stage).toList();
        if (stages.stream().anyMatch(Stage::isOutput)) {
            planning.lock.noteOutput();
        }
        BsonDocument filter = Stage.leadingFilter(stages);
        Call call = planning.call(false, filter);
        Route route = planning.admit(call, planning.route(planning.key, joins.keysOf(stages, planning.key)));
        Plan plan = plan(placed, call, route);
        Set<String> hosts = new TreeSet<>(route.shards());
        placed.forEach(each -> hosts.addAll(each.needs()));
        return planning.joinedCopies.isEmpty()
                ? plan
                : new Plan.Blocking(() -> {
                    planning.joinedCopies.forEach(name -> hosts.forEach(shard -> requireCurrentCopy(name, shard)));
                    return plan;
                });
    }

    private void requireCurrentCopy(String name, String shard) {
        RoutedSession session = request.session();
        if (!new ReferenceCollection(planning.mongo, name).requireCurrent(shard)
                && session != null
                && shard.equals(session.boundShard())) {
            throw new DataMovedException(
                    "Shard '" + shard + "' got its copy of '" + name + "' after this transaction began.");
        }
    }

    private Plan plan(List<Placed> placed, Call call, Route route) {
        List<Stage> stages = placed.stream().map(Placed::stage).toList();
        BsonDocument filter = Stage.leadingFilter(stages);
        // How many leading stages find all their joined data on the shard that runs them.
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
        for (Stage stage : stages) {
            if (!stage.readsStoredDocuments()) {
                throw planning.needsOneShard("The stage " + stage.name());
            }
        }
        if (request.isPinnedToOneShard()) {
            if (!joinsNothing) {
                Set<String> shards = new LinkedHashSet<>(route.shards());
                placed.forEach(each -> shards.addAll(each.needs()));
                throw Objects.requireNonNull(request.session())
                        .doom(
                                route.shard(),
                                shards,
                                planning.joinedAtHome == null
                                        ? planning.key.label()
                                        : planning.joinedAtHome
                                                + ", which every shard would have if it were marked @ReferenceData");
            }
            return planning.onTheShardThatMatches(
                    call,
                    route,
                    Query.of(filter, request),
                    changed -> with(Stage.withLeadingFilter(stages, changed)),
                    false);
        } else if (request.endsWith("explain") || request.target().collection() == null) {
            throw planning.needsOneShard(request.endsWith("explain") ? "explain()" : "This pipeline");
        }
        PipelineSplit split = route.isSingle()
                ? new PipelineSplit(stages.subList(0, local), null, stages.subList(local, stages.size()))
                : PipelineSplit.of(stages, local, wholeKey(route), collation != null);
        if (request.endsWith("toCollection") && !Stage.endsInOutput(stages)) {
            throw new IllegalStateException("The last stage of the aggregation pipeline must be $out or $merge");
        }
        List<Placed> late = placeLate(split.afterwards());
        late.stream().filter(each -> !spread.canRun(each)).forEach(this::requireOneShard);
        planning.lock.seal();
        return new Plan.Merged(
                () -> ServerMerge.decode(planning, finish(gather(split, call, route), late, route), route, false));
    }

    private Request with(List<Stage> stages) {
        return request.with(request.call().replacing(0, Stage.documents(stages)));
    }

    private void requireOneShard(Placed placed) {
        if (placed.needs().size() > 1) {
            throw new RoutingException(
                    "The stage " + placed.stage().name() + " on "
                            + planning.key.label() + " joins data from shards "
                            + new TreeSet<>(placed.needs())
                            + ". Join on the partition key, start the joined pipeline with a $match on one key, or query twice.");
        }
    }

    /** Places the stages that run after the merge. Their input has lost its metadata, and has left its key's shard. */
    private List<Placed> placeLate(List<Stage> afterwards) {
        List<Placed> moved = new Joins(planning, collation != null).place(afterwards, null);
        for (Placed placed : moved) {
            if (Filters.mentions(placed.stage().body(), Set.of("$meta"))) {
                throw planning.needsOneShard("$meta in the stage "
                        + placed.stage().name() + ", unlike a field that $addFields has set from it,");
            }
        }
        return moved;
    }

    /** The paths in which two documents must agree to be on one shard. A collation makes that unknowable. */
    private List<String> wholeKey(Route route) {
        List<String> paths = collation == null ? planning.key.paths() : List.of();
        return paths.isEmpty() || route.topology().placement().hasSplits()
                ? paths
                : paths.subList(0, planning.key.parts());
    }

    private Results<BsonDocument> gather(PipelineSplit split, Call call, Route route) {
        List<BsonDocument> pipeline = Stage.documents(split.onShards());
        Function<String, MongoCursor<RawBsonDocument>> open = shard -> request.modify(planning.collection(shard)
                        .aggregate(pipeline, RawBsonDocument.class)
                        .batchSize(ShardStreams.BATCH_SIZE))
                .cursor();
        ShardStreams streams = new ShardStreams(planning, call, route);
        return split.order() == null ? streams.concatenate(open) : streams.merge(new SortOrder(split.order()), open);
    }

    /** Runs the stages after the merge, each on the shard that holds the data which the stage joins or writes. */
    private Results<BsonDocument> finish(Results<BsonDocument> gathered, List<Placed> late, Route route) {
        Results<BsonDocument> stream = gathered;
        for (int from = 0; from < late.size(); ) {
            if (spread.canRun(late.get(from))) {
                stream = spread.run(stream, late.get(from++).stage());
                continue;
            }
            List<Stage> stages = new ArrayList<>();
            Set<String> host = Set.of();
            for (; from < late.size() && !spread.canRun(late.get(from)); from++) {
                Set<String> needs = late.get(from).needs();
                if (!host.isEmpty() && !host.containsAll(needs)) {
                    break;
                }
                host = host.isEmpty() ? needs : host;
                stages.add(late.get(from).stage());
            }
            stream = streamThrough(
                    new ServerMerge(planning, host.stream().findAny().orElse(route.shard()), collation),
                    stream,
                    stages);
        }
        return stream;
    }

    /** Streams for as long as the stages allow, and gathers the rest. */
    private static Results<BsonDocument> streamThrough(
            ServerMerge server, Results<BsonDocument> input, List<Stage> stages) {
        Results<BsonDocument> stream = input;
        List<Stage> rest = stages;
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
