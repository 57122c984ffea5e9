package io.ringroute.internal.mongodb.plan.write;

import com.mongodb.bulk.BulkWriteInsert;
import com.mongodb.bulk.BulkWriteResult;
import com.mongodb.client.model.BulkWriteOptions;
import com.mongodb.client.model.InsertManyOptions;
import com.mongodb.client.model.InsertOneModel;
import com.mongodb.client.model.WriteModel;
import com.mongodb.client.result.InsertManyResult;
import io.ringroute.RoutingException;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.mongodb.bson.BsonOrder;
import io.ringroute.internal.mongodb.bson.BsonValues;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Paths;
import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.plan.write.GuardedChange.Conflict;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.request.Change;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.request.RoutedSession;
import io.ringroute.internal.mongodb.routing.RequestLock;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.scatter.Outcome;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * Plans {@code insertMany} and {@code bulkWrite}. Every item is routed before any is sent. Runs of items that each
 * have one shard go out in parallel, and an item that needs more runs alone between them.
 */
public final class BatchPlanner {

    private static final int CONFLICTS_IN_ONE_QUERY = 500;

    /**
     * @param guarded null for an insert
     * @param dependent whether this item may change the key of a document that earlier items make, which no check before the batch can see
     */
    private record Item(
            int position,
            WriteModel<Object> model,
            Route route,
            @Nullable GuardedChange guarded,
            boolean dependent) {

        boolean runsAlone() {
            return dependent
                    || !route.isSingle()
                    || (conflict() != null && conflict().suspected());
        }

        @Nullable
        Conflict conflict() {
            return guarded == null ? null : guarded.conflict();
        }

        /** Whether the guard may make this item miss unnoticed, since a batch's result has no count for each item. */
        boolean hidesMiss() {
            return guarded != null
                    && conflict() != null
                    && !runsAlone()
                    && (!guarded.change().upsert() || conflict().silent());
        }
    }

    private final Planning planning;
    private final Request request;
    private final WritePlanner single;
    private final Call call;
    private final boolean insertMany;
    final BulkWriteOptions options;

    public BatchPlanner(Planning planning) {
        this.planning = planning;
        this.request = planning.request;
        this.single = new WritePlanner(planning);
        this.call = planning.call(true, null);
        this.insertMany = request.call().name().equals("insertMany");
        InsertManyOptions given = request.call().argument(InsertManyOptions.class);
        this.options = given == null
                ? Objects.requireNonNullElseGet(request.call().argument(BulkWriteOptions.class), BulkWriteOptions::new)
                : new BulkWriteOptions()
                        .ordered(given.isOrdered())
                        .bypassDocumentValidation(given.getBypassDocumentValidation())
                        .comment(given.getComment());
    }

    public Plan plan() {
        List<?> given = (List<?>) Objects.requireNonNull(request.call().argument(0), "requests");
        if (!planning.key.isPartitioned() || given.isEmpty()) {
            return planning.unkeyed(true);
        }
        List<Item> items = new ArrayList<>(given.size());
        given.forEach(
                each -> items.add(locked(items.size(), Objects.requireNonNull(each, "A batch may not hold null."))));
        planning.lock.seal();
        if (!insertMany) {
            noteDependences(items);
        }
        items.stream().filter(item -> !item.runsAlone()).forEach(item -> planning.admit(call, item.route()));
        List<String> shards = shardsOf(items.stream());
        Plan plan;
        if (shards.size() == 1 && items.stream().noneMatch(item -> item.runsAlone() || item.hidesMiss())) {
            plan = new Plan.Direct(call, Planning.narrow(items.get(0).route(), shards.get(0)), bulkOf(items), null);
        } else {
            plan = new Plan.Blocking(() -> {
                refuseHiddenMisses(items);
                return request.isPinnedToOneShard() ? inTransaction(items) : new Plan.Done(inParts(items));
            });
        }
        return insertMany
                ? plan.then(result -> new Plan.Done(asAsked((BulkWriteResult) Objects.requireNonNull(result))))
                : plan;
    }

    /** The result that the caller's method has. */
    Object asAsked(BulkWriteResult result) {
        return insertMany ? asInserts(result) : result;
    }

    /** The items as a bulk write's, with ids for the new documents. */
    List<WriteModel<?>> models() {
        return ((List<?>) Objects.requireNonNull(request.call().argument(0), "requests"))
                .stream()
                        .<Object>map(each -> Objects.requireNonNull(each, "A batch may not hold null."))
                        .<WriteModel<?>>map(each -> insertMany || each instanceof InsertOneModel<?>
                                ? new InsertOneModel<>(
                                        single.withId(insertMany ? each : ((InsertOneModel<?>) each).getDocument()))
                                : (WriteModel<?>) each)
                        .toList();
    }

    /** For a caller that sends the items in parts, of which none may have to be planned again. */
    void lockAll(List<WriteModel<?>> models) {
        models.forEach(model -> locked(0, insertMany ? ((InsertOneModel<?>) model).getDocument() : model));
        planning.lock.seal();
    }

    /** A rebalance changes the topology more often than a large batch can be routed, so each item's route is locked at once. */
    private Item locked(int position, Object given) {
        while (true) {
            Item item = item(position, given);
            try {
                planning.lock.acquire(item.route());
                return item;
            } catch (RequestLock.Wait wait) {
                CutOverGate gate = planning.mongo.admission().gate();
                if (wait.lapsed != null || !gate.changeAfter(wait.route).isDone()) {
                    throw wait;
                }
            }
        }
    }

    private Item item(int position, Object given) {
        if (insertMany || given instanceof InsertOneModel<?>) {
            Object document = single.withId(insertMany ? given : ((InsertOneModel<?>) given).getDocument());
            return new Item(position, new InsertOneModel<>(document), single.routeNew(document), null, false);
        }
        GuardedChange guarded = GuardedChange.of(planning, Change.of((WriteModel<?>) given, options.getLet()));
        if (guarded.change().isReplacement()
                && (guarded.conflict() == null || !guarded.conflict().suspected())) {
            planning.mongo.remember(planning.key, guarded.change().payload(), planning.codecs());
        }
        return new Item(position, guarded.change().toModel(guarded.query().filter()), guarded.route(), guarded, false);
    }

    /** Marks the items that must run alone, after the items before them: see {@link Item#dependent}. */
    private void noteDependences(List<Item> items) {
        if (items.stream().allMatch(item -> item.conflict() == null)) {
            return;
        }
        Map<BsonValue, RecordKey> stored = new TreeMap<>(BsonOrder::compare);
        // The keys of upserts that choose an id in some other way than by an equality, so that it may be any.
        Set<@Nullable RecordKey> underAnyId = new HashSet<>();
        items.replaceAll(item -> {
            if (item.model() instanceof InsertOneModel<Object> insert) {
                BsonValue id = BsonValues.at(insert.getDocument(), List.of(Filters.ID), planning.codecs());
                if (id != null) {
                    stored.put(id, planning.key.findKey(insert.getDocument(), planning.codecs()));
                }
            }
            GuardedChange guarded = item.guarded();
            if (guarded == null) {
                return item;
            }
            BsonValue id = Filters.equality(guarded.query().filter(), Filters.ID);
            RecordKey earlier = id == null ? null : stored.get(id);
            boolean otherKey = (earlier != null && !earlier.equals(guarded.key()))
                    || underAnyId.size() > (underAnyId.contains(guarded.key()) ? 1 : 0);
            if (guarded.change().upsert()) {
                BsonValue inserted = id == null && guarded.change().isReplacement()
                        ? BsonValues.at(guarded.change().payload(), List.of(Filters.ID), planning.codecs())
                        : id;
                if (inserted != null && guarded.key() != null) {
                    stored.put(inserted, guarded.key());
                } else if (mayChooseId(guarded)) {
                    underAnyId.add(guarded.key());
                }
            }
            boolean dependent = item.conflict() != null && (id == null ? item.position() > 0 : otherKey);
            return new Item(item.position(), item.model(), item.route(), guarded, dependent);
        });
    }

    /** False if a new document's id is left to the server, so that no later item can know it. */
    private boolean mayChooseId(GuardedChange upsert) {
        Change change = upsert.change();
        List<?> updates = change.isReplacement()
                ? List.of()
                : change.payload() instanceof List<?> stages ? stages : List.of(change.payload());
        return namesId(upsert.query().filter())
                || updates.stream().anyMatch(update -> namesId(planning.document(update)));
    }

    private static boolean namesId(BsonValue value) {
        return BsonValues.contains(
                value,
                each -> each.isDocument()
                        && each.asDocument().keySet().stream().anyMatch(path -> Paths.covers(Filters.ID, path)));
    }

    /** Runs the conflict queries of many items as one, and each alone only if that finds a document. */
    private void refuseHiddenMisses(List<Item> items) {
        List<Item> unchecked = items.stream().filter(Item::hidesMiss).toList();
        for (int from = 0; from < unchecked.size(); from += CONFLICTS_IN_ONE_QUERY) {
            List<Item> some = unchecked.subList(from, Math.min(unchecked.size(), from + CONFLICTS_IN_ONE_QUERY));
            List<Conflict> conflicts = some.stream()
                    .map(item -> Objects.requireNonNull(item.conflict()))
                    .toList();
            BsonDocument any = new BsonDocument(
                    "$or",
                    new BsonArray(conflicts.stream()
                            .map(conflict -> conflict.query().filter())
                            .toList()));
            Conflict first = conflicts.get(0);
            if (!planning.shardsWithMatch(call, first.route(), first.query().with(any))
                    .isEmpty()) {
                some.forEach(this::refuseConflict);
            }
        }
    }

    private void refuseConflict(Item item) {
        if (item.guarded() != null && item.conflict() != null) {
            single.refuseConflict(item.guarded(), item.conflict(), call);
        }
    }

    /** The whole batch goes to the one shard that any of its items can touch. */
    private Plan inTransaction(List<Item> items) {
        RoutedSession session = Objects.requireNonNull(request.session());
        if (items.stream().anyMatch(Item::dependent)) {
            throw new RoutingException(
                    "An item of this bulk write sets the partition key of "
                            + planning.key.label()
                            + ", and may match a document that earlier items give another key. Put the key in its filter, or send it in a call of its own.");
        }
        NavigableSet<String> shards = new TreeSet<>(shardsOf(items.stream()
                .filter(item -> item.route().isSingle() && item.route().targeting() != Route.Targeting.EMPTY)));
        for (Item item : items) {
            if (item.runsAlone() && item.guarded() != null) {
                planning.admit(call, item.route());
                String matching = item.route().isSingle()
                        ? null
                        : planning.shardThatMatches(
                                call, item.route(), item.guarded().query());
                if (matching != null) {
                    shards.add(matching);
                }
            }
        }
        if (shards.size() > 1) {
            throw session.doom(Objects.requireNonNullElse(session.boundShard(), shards.first()), shards, call);
        }
        String shard = !shards.isEmpty()
                ? shards.first()
                : Objects.requireNonNullElse(
                        session.boundShard(), items.get(0).route().shard());
        Plan plan = new Plan.Direct(call, Planning.narrow(items.get(0).route(), shard), bulkOf(items), null);
        for (Item item : items) {
            if (item.runsAlone() && item.guarded() != null && item.conflict() != null) {
                Plan rest = plan;
                plan = single.afterChecking(item.guarded(), item.conflict(), call, () -> rest);
            }
        }
        return plan;
    }

    private BulkWriteResult inParts(List<Item> items) {
        BatchTally tally = new BatchTally(call, items.size(), options.isOrdered());
        for (int from = 0; from < items.size() && tally.mayGoOn(); ) {
            List<Item> run = items.subList(from, items.size()).stream()
                    .takeWhile(item -> !item.runsAlone())
                    .toList();
            if (run.isEmpty()) {
                alone(items.get(from), tally);
            } else {
                inParallel(run, tally);
            }
            from += Math.max(1, run.size());
        }
        return tally.finish();
    }

    private void inParallel(List<Item> items, BatchTally tally) {
        Map<String, List<Item>> byShard = items.stream()
                .collect(Collectors.groupingBy(item -> item.route().shard()));
        Function<String, List<Item>> part = shard -> Objects.requireNonNull(byShard.get(shard));
        Route route = new Route(items.get(0).route().topology(), shardsOf(items.stream()), Route.Targeting.KEYED, null);
        for (Outcome<Object> outcome : planning.scatterWrite(
                call, route, shard -> bulkOf(part.apply(shard)).call())) {
            List<Integer> positions =
                    part.apply(outcome.shard()).stream().map(Item::position).toList();
            if (outcome.failure() != null) {
                tally.failed(outcome.shard(), positions, outcome.failure());
            } else {
                tally.succeeded(outcome.shard(), positions, (BulkWriteResult) Objects.requireNonNull(outcome.value()));
            }
        }
    }

    private void alone(Item item, BatchTally tally) {
        GuardedChange guarded = Objects.requireNonNull(item.guarded());
        String shards = String.join(", ", item.route().shards());
        try {
            Plan plan = single.plan(
                    guarded,
                    call,
                    filter -> request.withoutSession()
                            .with(Invocation.of(
                                    "bulkWrite", List.of(guarded.change().toModel(filter)), options)));
            tally.succeeded(
                    shards, List.of(item.position()), (BulkWriteResult) Objects.requireNonNull(planning.execute(plan)));
        } catch (RuntimeException failure) {
            tally.failed(shards, List.of(item.position()), failure);
        }
    }

    private Request bulkOf(List<Item> items) {
        return request.with(
                Invocation.of("bulkWrite", items.stream().map(Item::model).toList(), options));
    }

    private static List<String> shardsOf(Stream<Item> items) {
        return items.flatMap(item -> item.route().shards().stream())
                .distinct()
                .sorted()
                .toList();
    }

    private static InsertManyResult asInserts(BulkWriteResult result) {
        if (!result.wasAcknowledged()) {
            return InsertManyResult.unacknowledged();
        }
        Map<Integer, BsonValue> ids = new HashMap<>();
        for (BulkWriteInsert insert : result.getInserts()) {
            ids.put(insert.getIndex(), insert.getId());
        }
        return InsertManyResult.acknowledged(ids);
    }
}
