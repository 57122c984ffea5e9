package io.ringroute.internal.mongodb.plan.aggregate;

import com.mongodb.client.model.Collation;
import io.ringroute.RoutingException;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.mongodb.bson.Paths;
import io.ringroute.internal.mongodb.bson.Stage;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.plan.RoutedCursor;
import io.ringroute.internal.mongodb.plan.join.Joins;
import io.ringroute.internal.mongodb.plan.join.Joins.Placed;
import io.ringroute.internal.mongodb.plan.join.KeyJoin;
import io.ringroute.internal.mongodb.plan.merge.ServerMerge;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.request.Results;
import io.ringroute.internal.placement.Route;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.bson.BsonDocument;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * Runs the joins whose data is on several shards, over the merged stream of a pipeline.
 *
 * @param planner plans the inner pipeline of a {@code $unionWith}
 */
record SpreadJoins(Planning planning, @Nullable Collation collation, Function<Planning, Plan> planner) {

    /** True for a {@code $unionWith}, and for a {@code $lookup} on the joined collection's key. */
    boolean canRun(Placed placed) {
        Stage stage = placed.stage();
        if (stage.is("$unionWith")) {
            return stage.options().isString("coll");
        }
        return stage.is("$lookup")
                && placed.needs().size() > 1
                && stage.options().isString("from")
                && keyJoin(stage).fixesKey()
                && new Joins(planning, false)
                        .place(subPipeline(stage), null).stream()
                                .allMatch(inner -> inner.needs().isEmpty());
    }

    Results<BsonDocument> run(Results<BsonDocument> input, Stage stage) {
        if (stage.is("$lookup")) {
            return ServerMerge.chunks(input, planning).flatMap(chunk -> lookUp(chunk, stage));
        }
        Results<BsonDocument> both = Results.<Supplier<Results<BsonDocument>>>of(
                        List.of(() -> input, () -> united(stage)))
                .flatMap(Supplier::get);
        return new Results<>(both, () -> {
            both.close();
            input.close();
        });
    }

    /** Sends each document to the shard of the key that it names. A {@code $lookup} returns one document for each, so the order is kept. */
    private Results<BsonDocument> lookUp(List<RawBsonDocument> chunk, Stage stage) {
        KeyJoin join = keyJoin(stage);
        List<String> paths = IntStream.range(0, join.joined().parts())
                .mapToObj(slot -> join.localPaths(slot).iterator().next())
                .toList();
        List<String> order = new ArrayList<>();
        Map<String, List<RawBsonDocument>> byShard = new LinkedHashMap<>();
        for (RawBsonDocument document : chunk) {
            String shard = shardOfMatches(document, paths, join.joined());
            order.add(shard);
            byShard.computeIfAbsent(shard, name -> new ArrayList<>()).add(document);
        }
        Map<String, Results<BsonDocument>> joined = new HashMap<>();
        return new Results<>(order.iterator(), () -> joined.values().forEach(Results::close))
                .map(shard -> joined.computeIfAbsent(
                                shard,
                                first -> new ServerMerge(planning, shard, null)
                                        .run(Objects.requireNonNull(byShard.get(shard)), List.of(stage)))
                        .next());
    }

    private String shardOfMatches(BsonDocument document, List<String> paths, CollectionKey joined) {
        KeyFilter keys = KeyFilter.ANY;
        for (int slot = 0; slot < paths.size(); slot++) {
            // A value that is no key matches no stored document.
            keys = keys.and(KeyFilter.in(
                    slot,
                    Paths.leaves(document, Paths.segments(paths.get(slot)))
                            .map(joined.fields().get(slot)::text)
                            .filter(Objects::nonNull)
                            .collect(Collectors.toSet())));
        }
        Route route = planning.route(joined, keys);
        if (!route.isSingle()) {
            throw new RoutingException("The stage $lookup joins one document with data of "
                    + joined.label()
                    + " on shards " + route.shards() + ". If " + paths
                    + " holds several keys, $unwind it first. If the key is split, query twice.");
        }
        return route.shard();
    }

    /** The other collection's pipeline is an aggregation in its own right, under the outer one's options. */
    private Results<BsonDocument> united(Stage stage) {
        Request outer = planning.request;
        String collection = stage.options().getString("coll").getValue();
        List<Invocation> modifiers =
                new ArrayList<>(outer.without("hint").without("hintString").modifiers());
        modifiers.add(Invocation.of(
                "collation",
                collation == null ? Collation.builder().locale("simple").build() : collation));
        Request inner = new Request(
                planning.gathered().sibling(collection),
                Invocation.of("aggregate", Stage.documents(subPipeline(stage)), RawBsonDocument.class),
                modifiers,
                null,
                outer.scope(),
                null);
        RoutedCursor cursor = (RoutedCursor) Objects.requireNonNull(
                planning.execute(planner.apply(new Planning(planning.mongo, inner, planning.lock))));
        return new Results<>(cursor, cursor::close).map(BsonDocument.class::cast);
    }

    private KeyJoin keyJoin(Stage stage) {
        return new KeyJoin(
                planning.keyOf(stage.options().getString("from").getValue()), stage.options(), collation != null);
    }

    private static List<Stage> subPipeline(Stage stage) {
        return Stage.listOf(stage.options().get("pipeline"));
    }
}
