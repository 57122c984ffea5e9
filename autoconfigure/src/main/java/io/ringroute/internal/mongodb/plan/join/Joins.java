package io.ringroute.internal.mongodb.plan.join;

import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.mongodb.bson.Stage;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.key.FilterKeys;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.placement.Route;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.bson.BsonDocument;
import org.bson.BsonNull;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * Follows the stages that reach into other collections: adds the tenant filter to each, and finds the shards that it needs.
 *
 * @param collated whether a collation may make different strings equal
 */
public record Joins(Planning planning, boolean collated) {

    /**
     * A stage as it must be sent.
     *
     * @param needs the shards that hold the data which the stage reads or writes in other collections
     */
    public record Placed(Stage stage, Set<String> needs) {}

    /** Adds the tenant filter, if there is one, to a filter on the request's collection. That may be a view, which is checked. */
    public BsonDocument limitToTenant(BsonDocument filter) {
        checkView(planning.request.target().collection());
        Key tenant = planning.tenantKey(planning.key);
        return tenant == null ? filter : planning.key.limitToTenant(filter, tenant, collated);
    }

    /** Limits a collection's own documents to the scope's key. */
    public List<Stage> limitSourceToTenant(List<Stage> stages, CollectionKey source) {
        Key tenantKey = planning.tenantKey(source);
        if (tenantKey == null) {
            return stages;
        }
        if (!stages.isEmpty() && !stages.get(0).readsStoredDocuments()) {
            throw new ScopeViolationException("The stage " + stages.get(0).name() + " on "
                    + source.label()
                    + " cannot be limited to one tenant. Run it in Partitions.acrossTenants(...).");
        }
        return Stage.withLeadingFilter(stages, source.limitToTenant(Stage.leadingFilter(stages), tenantKey, collated));
    }

    /** What the filters say about the key, up to the first stage that combines documents or may change the key. */
    public KeyFilter keysOf(List<Stage> stages, CollectionKey source) {
        KeyFilter keys = FilterKeys.of(Stage.leadingFilter(stages), source, collated);
        for (int i = 1; i < stages.size(); i++) {
            Stage before = stages.get(i - 1);
            if (!(before.isPerDocument() || before.is("$sort")) || !keepsKey(before, source)) {
                break;
            }
            if (stages.get(i).is("$match")) {
                keys = keys.and(FilterKeys.of(stages.get(i).body().asDocument(), source, collated));
            }
        }
        return keys;
    }

    private static boolean keepsKey(Stage stage, CollectionKey source) {
        return source.fields().stream().allMatch(field -> stage.keeps(field.path()));
    }

    /**
     * Adds the tenant filter to each stage that joins, and finds the shards that the stage needs.
     *
     * @param source the collection whose documents enter, if each is on its key's shard with its key unchanged
     */
    public List<Placed> place(List<Stage> stages, @Nullable CollectionKey source) {
        List<Placed> placed = new ArrayList<>();
        CollectionKey intact = source;
        for (Stage stage : stages) {
            placed.add(place(stage, intact));
            intact = intact != null && keepsKey(stage, intact) ? intact : null;
        }
        return placed;
    }

    /** A view runs whole on its shard and cannot be filtered, so it is refused unless that gives the right answer. */
    public void checkView(@Nullable String collection) {
        Stage source = collection == null || planning.request.target().database() != null
                ? null
                : planning.mongo.store().options().viewSource(collection);
        if (source != null) {
            checkUnchanged(source, "The view " + KeyText.quote(String.valueOf(collection)));
        }
    }

    /** Refuses unless the stage can run as it is on the shard that unpartitioned data is read from. */
    public void checkUnchanged(Stage stage, String what) {
        Placed placed = place(stage, null);
        if (!placed.stage().equals(stage)) {
            throw new ScopeViolationException(
                    what
                            + " reads partitioned data and cannot be limited to one tenant. Run its pipeline on the collection itself.");
        } else if (!Set.of(planning.routeUnkeyed().shard()).containsAll(placed.needs())) {
            throw new RoutingException(
                    what + " reads data that is spread over shards. Run its pipeline on the collection itself.");
        }
    }

    private Placed place(Stage stage, @Nullable CollectionKey source) {
        return switch (stage.name()) {
            case "$lookup" -> subPipeline(stage, "from", source);
            case "$unionWith" -> subPipeline(stage, "coll", null);
            case "$graphLookup" -> graphLookup(stage);
            case "$facet" -> facet(stage);
            case "$out" -> output(stage, stage.body());
            case "$merge" ->
                output(
                        stage,
                        stage.body().isDocument() ? stage.body().asDocument().get("into", stage.body()) : stage.body());
            default -> {
                if (!stage.isPerDocument() && stage.joins()) {
                    throw new RoutingException("The stage " + stage.name()
                            + " holds a join that Ringroute cannot follow. Move the join to a stage of its own.");
                }
                yield new Placed(stage, Set.of());
            }
        };
    }

    private Placed subPipeline(Stage stage, String collectionField, @Nullable CollectionKey source) {
        BsonDocument body = stage.options();
        List<Stage> given = Stage.listOf(body.get("pipeline"));
        CollectionKey joined = body.containsKey(collectionField) ? joined(body.get(collectionField)) : null;
        List<Stage> limited = joined == null ? given : limitSourceToTenant(given, joined);
        Set<String> needs = new TreeSet<>();
        if (joined != null && !(source != null && new KeyJoin(joined, body, collated).isColocated(source, planning))) {
            needs.addAll(shardsOf(joined, keysOf(limited, joined)));
        }
        List<Stage> rewritten = collect(place(limited, null), needs);
        return new Placed(rewritten.equals(given) ? stage : stage.with("pipeline", Stage.array(rewritten)), needs);
    }

    private Placed graphLookup(Stage stage) {
        BsonDocument body = stage.body().asDocument();
        CollectionKey joined = joined(body.get("from", BsonNull.VALUE));
        BsonDocument filter = body.getDocument("restrictSearchWithMatch", new BsonDocument());
        Key tenantKey = planning.tenantKey(joined);
        return new Placed(
                tenantKey == null
                        ? stage
                        : stage.with("restrictSearchWithMatch", joined.limitToTenant(filter, tenantKey, collated)),
                shardsOf(joined, FilterKeys.of(filter, joined, collated)));
    }

    private Placed facet(Stage stage) {
        Set<String> needs = new TreeSet<>();
        BsonDocument body = new BsonDocument();
        stage.options()
                .forEach((name, pipeline) ->
                        body.put(name, Stage.array(collect(place(Stage.listOf(pipeline), null), needs))));
        return new Placed(new Stage(stage.name(), body), needs);
    }

    private Placed output(Stage stage, BsonValue into) {
        CollectionKey written = joined(into);
        if (written.isPartitioned() && (planning.tenantKey(written) != null || !planning.hasOneShard())) {
            throw new RoutingException(
                    "The stage " + stage.name() + " cannot place documents in the partitioned collection '"
                            + written.dataset().name() + "'. Read the results and insert them.");
        }
        planning.refuseIfCopied(written, "The stage " + stage.name());
        return new Placed(stage, shardsOf(written, KeyFilter.ANY));
    }

    /** A name with a database may mean the shards' own database, so it is treated as if it did. That errs towards refusing. */
    private CollectionKey joined(BsonValue name) {
        BsonValue collection = name.isDocument() ? name.asDocument().get("coll", BsonNull.VALUE) : name;
        String text = collection.isString() ? collection.asString().getValue() : null;
        checkView(text);
        return text != null && name.isDocument() ? planning.mongo.catalog().lookup(text) : planning.keyOf(text);
    }

    private Set<String> shardsOf(CollectionKey collection, KeyFilter keys) {
        if (planning.isCopied(collection) && !planning.isOnNamedShard()) {
            planning.joinedCopies.add(collection.dataset().name());
            return Set.of();
        } else if (!collection.isPartitioned()) {
            planning.joinedAtHome = collection.label();
        }
        Route route = planning.route(collection, keys);
        planning.lock.acquire(route);
        return route.targeting() == Route.Targeting.EMPTY ? Set.of() : Set.copyOf(route.shards());
    }

    private static List<Stage> collect(List<Placed> placed, Set<String> needs) {
        placed.forEach(each -> needs.addAll(each.needs()));
        return placed.stream().map(Placed::stage).toList();
    }
}
