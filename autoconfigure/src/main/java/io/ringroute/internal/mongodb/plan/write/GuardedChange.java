package io.ringroute.internal.mongodb.plan.write;

import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.key.FilterKeys;
import io.ringroute.internal.mongodb.key.KeyField;
import io.ringroute.internal.mongodb.key.UpdateKeys;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.plan.join.Joins;
import io.ringroute.internal.mongodb.request.Change;
import io.ringroute.internal.mongodb.request.Query;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.routing.LoadedKeys;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * An update, replacement or delete that cannot change a document's key. Its filter has the tenant filter and a guard: a
 * condition that the document already has the key that the change sets. The guard would hide a document with another key,
 * so the conflict query looks for such documents, and the caller gets an error in place of a silent miss.
 *
 * @param key the key of every document after the change, if the change gives the whole key
 * @param conflict null if the guard hides nothing
 */
record GuardedChange(
        Change change,
        Query query,
        Route route,
        @Nullable RecordKey key,
        @Nullable Conflict conflict) {

    /**
     * Documents whose key the change would alter.
     *
     * @param suspected whether a conflict is likely, so that the query runs before the write and not only after a miss
     * @param silent whether the write's result would not show a conflict, so that the query must run before the write
     */
    record Conflict(Query query, Route route, boolean suspected, boolean silent) {

        Conflict on(Route other) {
            return new Conflict(query, other, suspected, silent);
        }
    }

    static GuardedChange of(Planning planning, Change change) {
        CollectionKey key = planning.key;
        boolean collated = planning.collation(change.collation()) != null;
        Query query = new Query(
                new Joins(planning, collated).limitToTenant(planning.document(change.filter())),
                change.collation(),
                change.let());
        if (!key.isPartitioned() || change.isDelete()) {
            return new GuardedChange(change, query, planning.route(query.filter(), collated), null, null);
        }
        return new Guard(planning, change, query, collated).apply();
    }

    /** Works out one update's guard. */
    private static final class Guard {

        private final Planning planning;
        private final Change change;
        private final Query query;
        private final boolean collated;
        private final CollectionKey key;
        private final UpdateKeys assigned;

        /** Each slot's value, where the filter or the update fixes it. */
        private final Map<Integer, BsonValue> values = new HashMap<>();

        /** The slots that the update sets although the filter does not fix them. */
        private final List<Integer> open = new ArrayList<>();

        Guard(Planning planning, Change change, Query query, boolean collated) {
            this.planning = planning;
            this.change = change;
            this.query = query;
            this.collated = collated;
            this.key = planning.key;
            this.assigned = change.isReplacement()
                    ? UpdateKeys.ofReplacement(change.payload(), key, planning.codecs())
                    : change.payload() instanceof List<?> pipeline
                            ? UpdateKeys.ofPipeline(planning.stages(pipeline), key)
                            : UpdateKeys.ofOperators(planning.document(change.payload()), key);
        }

        GuardedChange apply() {
            KeyFilter keys = FilterKeys.of(query.filter(), key, collated);
            KeyFilter before = keys;
            for (int slot = 0; slot < key.fields().size(); slot++) {
                settle(slot);
                if (values.containsKey(slot)) {
                    keys = keys.and(KeyFilter.equalTo(slot, key.requireText(slot, values.get(slot))));
                }
            }
            Query guarded = open.isEmpty() ? query : query.with(Filters.and(query.filter(), sameKey(open)));

            boolean whole = values.size() == key.fields().size();
            Route route = whole && (change.upsert() || change.isReplacement())
                    ? planning.routeRecord(key.requireKey(values::get))
                    : planning.route(key, keys);
            if (change.upsert() && !whole) {
                route = routeInsertedKey(route);
            }
            return new GuardedChange(
                    change, guarded, route, whole ? key.requireKey(values::get) : null, conflict(whole, before));
        }

        /** Finds the value of one key field, and refuses a write that contradicts the filter or the scope. */
        private void settle(int slot) {
            KeyField field = key.fields().get(slot);
            Key scopeKey = slot < key.parts() ? planning.tenantKey(key) : null;
            BsonValue fixed = Filters.equality(query.filter(), field.path());
            String fixedText = scopeKey != null
                    ? scopeKey.parts().get(slot)
                    : fixed == null || (collated && fixed.isString()) ? null : field.text(fixed);
            BsonValue set = assigned.always().get(slot);
            BsonValue onInsert = change.upsert() ? assigned.onInsert().get(slot) : null;
            for (BsonValue written : Arrays.asList(set, onInsert, change.upsert() && scopeKey != null ? fixed : null)) {
                String text = written == null ? null : key.requireText(slot, written);
                if (text != null && fixedText != null && !text.equals(fixedText)) {
                    throw scopeKey == null
                            ? LoadedKeys.keyChanged(key.label())
                            : new ScopeViolationException("Cannot write this "
                                    + key.label() + " with the key " + KeyText.quote(text)
                                    + " in the scope of " + scopeKey + ". Write it in its own scope.");
                }
            }
            if (set != null) {
                values.put(slot, set);
                if (fixedText == null) {
                    open.add(slot);
                }
            } else if (fixed != null && fixedText != null && fixedText.equals(field.text(fixed))) {
                values.put(slot, fixed);
            }
        }

        /** An upsert may leave its key to {@code $setOnInsert} if a match could only be where the new document would go. */
        private Route routeInsertedKey(Route matches) {
            Map<Integer, BsonValue> inserted = new HashMap<>(assigned.onInsert());
            inserted.putAll(values);
            if (inserted.size() == key.fields().size() && matches.isSingle()) {
                Route owner = planning.routeRecord(key.requireKey(inserted::get));
                // The filter may match other keys than the one inserted, and a cut-over must wait for those too.
                if (owner.shards().equals(matches.shards())) {
                    return matches.targeting() == Route.Targeting.EMPTY || Objects.equals(matches.key(), owner.key())
                            ? owner
                            : matches;
                }
            }
            throw new RoutingException("This upsert of " + key.label()
                    + " does not say which shard owns the document. Give its filter an equality on "
                    + key.paths() + ", with no collation.");
        }

        private @Nullable Conflict conflict(boolean whole, KeyFilter before) {
            BsonValue id = Filters.equality(query.filter(), Filters.ID);
            if (id != null && whole && !assigned.always().isEmpty() && (change.upsert() || !open.isEmpty())) {
                return conflictOfSave(id);
            }
            if (open.isEmpty()) {
                return null;
            }
            Route everywhere = planning.route(key, before);
            return new Conflict(
                    query.with(Filters.and(query.filter(), Filters.not(sameKey(open)))), everywhere, true, false);
        }

        /** A save asks other shards only if a conflict is suspected. Its conflict query goes by id alone, with no tenant filter. */
        private Conflict conflictOfSave(BsonValue id) {
            LoadedKeys loadedKeys = planning.mongo.loadedKeys();
            RecordKey written = key.requireKey(values::get);
            RecordKey earlier = loadedKeys.otherKey(key.dataset().name(), MongoRouter.comparable(id), written);
            Topology topology = planning.topology();
            // An upsert with operators is no save: if only its update gives the key, its match may be on any shard.
            boolean silent = change.upsert()
                    && !change.isReplacement()
                    && !open.isEmpty()
                    && topology.placement().owners().size() > 1;
            if (silent && earlier == null) {
                loadedKeys.remember(key.dataset().name(), MongoRouter.comparable(id), written);
            }
            // A remembered key may be stale. Only an upsert relies on it to pick a shard; any other write would miss
            // silently.
            List<String> shards = earlier != null && change.upsert() && !loadedKeys.isStrict() && !silent
                    ? List.of(topology.placement().ownerOf(earlier.key(), earlier.split()))
                    : topology.placement().owners();
            BsonDocument otherKey = Filters.not(
                    sameKey(IntStream.range(0, key.fields().size()).boxed().toList()));
            return new Conflict(
                    query.with(Filters.and(Filters.equal(Filters.ID, id), otherKey)),
                    new Route(topology, shards, Route.Targeting.KEYED, null),
                    earlier != null || loadedKeys.isStrict(),
                    silent);
        }

        private BsonDocument sameKey(List<Integer> slots) {
            BsonDocument same = new BsonDocument();
            slots.forEach(slot -> same.putAll(
                    key.fields().get(slot).condition(List.of(Objects.requireNonNull(values.get(slot))), collated)));
            return same;
        }
    }
}
