package io.ringroute.internal.mongodb.plan.write;

import com.mongodb.MongoBulkWriteException;
import com.mongodb.MongoCommandException;
import com.mongodb.MongoWriteException;
import com.mongodb.ServerAddress;
import com.mongodb.WriteError;
import com.mongodb.bulk.BulkWriteError;
import com.mongodb.bulk.BulkWriteResult;
import com.mongodb.client.model.InsertOneModel;
import com.mongodb.client.model.WriteModel;
import io.ringroute.RoutingException;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.mongodb.bson.BsonValues;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.plan.merge.ScatterFind;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.request.Change;
import io.ringroute.internal.mongodb.request.Operation;
import io.ringroute.internal.mongodb.request.Query;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.request.RoutedSession;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.mongodb.unique.MongoClaims;
import io.ringroute.internal.mongodb.unique.MongoClaims.Entry;
import io.ringroute.internal.mongodb.unique.MongoIndex;
import io.ringroute.internal.mongodb.unique.Tickets;
import io.ringroute.internal.mongodb.unique.Updated;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.unique.Value;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanUtils;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Plans the writes that may store new values in a unique index that holds over all shards. Each value is claimed before the
 * ordinary planner sends the write. An update is made one document at a time, on condition that the document's indexed fields
 * are still as they were read.
 */
public final class UniqueWrites {

    private static final int MAX_ATTEMPTS = 100;
    private static final int INSERTS_AT_ONCE = 10_000;

    private final Planning planning;
    private final Request request;
    private final MongoClaims store;
    private final List<MongoIndex> indexes;
    private final Function<Planning, Plan> ordinary;
    private final Call call;

    private UniqueWrites(Planning planning, List<MongoIndex> indexes, Function<Planning, Plan> ordinary) {
        this.planning = planning;
        this.indexes = indexes;
        this.ordinary = ordinary;
        request = planning.request;
        store = planning.mongo.unique();
        call = planning.call(true, null);
    }

    public static Plan plan(Planning planning, Function<Planning, Plan> ordinary) {
        MongoClaims store = planning.mongo.unique();
        if (!planning.key.isPartitioned() || !store.claims.areOn()) {
            return ordinary.apply(planning);
        }
        List<MongoIndex> known = store.known(planning.key);
        return known != null
                ? new UniqueWrites(planning, known, ordinary).plan()
                : new Plan.Blocking(() -> new UniqueWrites(planning, store.load(planning.key), ordinary).plan());
    }

    private Plan plan() {
        if (request.operation() == Operation.BATCH) {
            return batch();
        } else if (request.operation() == Operation.CHANGE) {
            Change change = Change.of(request.call());
            return touched(change).isEmpty() ? ordinary.apply(planning) : change(change, each -> send(each.call()));
        }
        Object document = new WritePlanner(planning)
                .withId(Objects.requireNonNull(request.call().argument(0), "document"));
        Supplier<Plan> insert = () -> send(request.call().replacing(0, document));
        return !needsClaims(document)
                ? insert.get()
                : new Plan.Blocking(() -> claiming(entriesOf(List.of(document)).get(0), insert));
    }

    private Plan send(Invocation changed) {
        return ordinary.apply(new Planning(planning.mongo, request.with(changed), planning.lock));
    }

    private boolean needsClaims(Object document) {
        BsonValue id = BsonValues.at(document, List.of(Filters.ID), planning.codecs());
        return indexes.stream().anyMatch(index -> !index.isOfIds() || (id != null && !MongoIndex.isGenerated(id)));
    }

    private List<MongoIndex> touched(Change change) {
        if (change.isDelete()) {
            return List.of();
        }
        List<MongoIndex> touched = new ArrayList<>();
        for (MongoIndex index : indexes) {
            if (change.payload() instanceof List<?> pipeline) {
                if (!planning.stages(pipeline).stream()
                        .allMatch(stage -> index.watched()
                                .allMatch(path -> stage.keeps(path) || (index.isOfIds() && !change.upsert())))) {
                    throw Updated.refusal(index, "a pipeline");
                }
            }
            boolean changes = change.isReplacement()
                    || (!(change.payload() instanceof List<?>)
                            && Updated.touches(planning.document(change.payload()), index));
            if (index.isOfIds() ? change.upsert() && assignsId(change) : changes || change.upsert()) {
                touched.add(index);
            }
        }
        return touched;
    }

    private boolean assignsId(Change change) {
        MongoIndex ids =
                indexes.stream().filter(MongoIndex::isOfIds).findFirst().orElseThrow();
        BsonValue id = after(change, Updated.seed(planning.document(change.filter())), true, List.of(ids))
                .get(Filters.ID);
        return id != null && !MongoIndex.isGenerated(id);
    }

    private BsonDocument after(Change change, BsonDocument before, boolean isNew, List<MongoIndex> touched) {
        if (change.payload() instanceof List<?>) {
            return before;
        } else if (!change.isReplacement()) {
            return new Updated(planning.document(change.payload()), touched).apply(before, isNew);
        }
        BsonDocument replacement = Filters.copy(planning.document(change.payload()));
        if (before.containsKey(Filters.ID)) {
            replacement.putIfAbsent(Filters.ID, before.get(Filters.ID));
        }
        return replacement;
    }

    /** For each new document. Their routes are locked first, so that a lease names a membership that its write will use. */
    private List<List<Entry>> entriesOf(List<Object> documents) {
        List<String> shards = new ArrayList<>();
        for (Object document : documents) {
            Route route = planning.routeRecord(planning.key.requireKey(document, planning.codecs()));
            planning.lock.acquire(route);
            shards.add(route.shard());
        }
        List<List<Entry>> entries =
                documents.stream().<List<Entry>>map(each -> new ArrayList<>()).toList();
        for (MongoIndex index : indexes) {
            List<Set<Value>> values = store.valuesOf(
                    index, documents.stream().map(planning::document).toList());
            for (int i = 0; i < documents.size(); i++) {
                for (Value value : values.get(i)) {
                    entries.get(i).add(new Entry(index, value, shards.get(i)));
                }
            }
        }
        return entries;
    }

    private Plan change(Change change, Function<Change, Plan> send) {
        GuardedChange guarded = GuardedChange.of(planning, change);
        planning.lock.acquire(guarded.route());
        if (!change.isMany()) {
            return changeOne(change, send, 1);
        }
        return read(guarded, List.of(Filters.ID), 0, found -> {
            if (found.isEmpty()) {
                return changeOne(change, send, 1);
            }
            // A server's own updateMany also goes document by document, and stops at the first duplicate.
            planning.lock.seal();
            return inTurn(0, found.size(), i -> changeOne(limited(change, idOf(found.get(i)), false), send, 1));
        });
    }

    /** Halves the range, so that a reactive caller's chain stays shallow. The results are added up. */
    private static Plan inTurn(int from, int to, IntFunction<Plan> step) {
        int middle = (from + to) >>> 1;
        return to - from == 1
                ? new Plan.Blocking(() -> step.apply(from))
                : inTurn(from, middle, step)
                        .then(first -> inTurn(middle, to, step)
                                .then(second -> new Plan.Done(
                                        first == null || second == null ? null : WriteResults.add(first, second))));
    }

    private Plan changeOne(Change change, Function<Change, Plan> send, int attempt) {
        if (attempt > MAX_ATTEMPTS) {
            throw new RoutingException("The call '" + call + "' kept losing its document to other writers. Try again.");
        }
        GuardedChange guarded = GuardedChange.of(planning, change);
        List<MongoIndex> touched = touched(change);
        List<String> watched = MongoClaims.rootsOf(touched.stream().flatMap(MongoIndex::watched));
        List<String> fields = MongoClaims.rootsOf(Stream.concat(watched.stream(), planning.key.paths().stream()));
        return read(guarded, fields, 1, found -> {
            if (found.isEmpty() && !change.upsert()) {
                return send.apply(limited(change, Filters.matchingNothing(new BsonDocument()), false));
            }
            BsonDocument before = found.isEmpty() ? Updated.seed(guarded.query().filter()) : found.get(0);
            BsonDocument after = after(change, before, found.isEmpty(), touched);
            RecordKey key = found.isEmpty() ? null : planning.key.requireKey(before, planning.codecs());
            String shard = key == null
                    ? guarded.route().shard()
                    : guarded.route().topology().placement().ownerOf(key.key(), key.split());
            List<Entry> entries = new ArrayList<>();
            for (MongoIndex index : touched) {
                List<Set<Value>> values = store.valuesOf(index, List.of(before, after));
                values.get(1).stream()
                        .filter(value -> found.isEmpty() || !values.get(0).contains(value))
                        .forEach(value -> entries.add(new Entry(index, value, shard)));
            }
            Supplier<Plan> again = () -> changeOne(change, send, attempt + 1);
            if (!found.isEmpty()) {
                return claiming(entries, () -> send.apply(limited(change, unchanged(before, watched), false)))
                        .then(result -> WriteResults.matchedNothing(result) ? again.get() : new Plan.Done(result));
            }
            // It must insert, since what it would make of a document that has come meanwhile has not been claimed.
            Change inserting = limited(change, BsonDocument.parse("{$nor: [{}]}"), true);
            return claiming(entries, () -> send.apply(inserting)).recovering(failure -> {
                if (!isDuplicate(failure) || request.isPinnedToOneShard()) {
                    throw failure;
                }
                return read(guarded, fields, 1, now -> {
                    if (now.isEmpty()) {
                        throw failure;
                    }
                    return again.get();
                });
            });
        });
    }

    private static boolean isDuplicate(RuntimeException failure) {
        return failure instanceof MongoBulkWriteException bulk
                ? bulk.getWriteErrors().stream().anyMatch(error -> error.getCode() == MongoFailures.DUPLICATE_KEY)
                : MongoFailures.isDuplicateKey(failure);
    }

    private static BsonDocument idOf(BsonDocument document) {
        return new BsonDocument(Filters.ID, new BsonDocument("$eq", document.get(Filters.ID)));
    }

    /** Inside $nor, so that a positional operator still follows the application's filter. */
    private static BsonDocument unchanged(BsonDocument document, List<String> fields) {
        BsonDocument same = new BsonDocument();
        for (String field : fields) {
            same.put(
                    field,
                    document.containsKey(field)
                            ? new BsonDocument("$eq", document.get(field)).append("$exists", BsonBoolean.TRUE)
                            : new BsonDocument("$exists", BsonBoolean.FALSE));
        }
        BsonDocument changed = new BsonDocument("$nor", new BsonArray(List.of(same)));
        return idOf(document).append("$nor", new BsonArray(List.of(changed)));
    }

    /** The change with one more condition. The application's options are copied, since it may use them again. */
    private Change limited(Change change, BsonDocument condition, boolean upsert) {
        Invocation limited = change.call().replacing(0, Filters.and(planning.document(change.filter()), condition));
        if (change.upsert() && !upsert) {
            int last = limited.arguments().size() - 1;
            Object given = Objects.requireNonNull(limited.argument(last));
            Object options = BeanUtils.instantiateClass(given.getClass());
            ReflectionUtils.shallowCopyFieldState(given, options);
            ReflectionUtils.invokeMethod(
                    ClassUtils.getMethod(given.getClass(), "upsert", boolean.class), options, false);
            limited = limited.replacing(last, options);
        }
        return new Change(limited, upsert, change.sort(), change.collation(), change.let());
    }

    /**
     * Reads some fields of the documents that a change matches, and goes on with them on a thread that may block.
     *
     * @param limit 0 for all
     */
    private Plan read(GuardedChange guarded, List<String> fields, int limit, Function<List<BsonDocument>, Plan> next) {
        BsonDocument projection = new BsonDocument();
        fields.forEach(field -> projection.put(field, new BsonInt32(1)));
        BsonDocument sort = planning.document(guarded.change().sort());
        Query query = guarded.query();
        Route route = guarded.route();
        Call find = planning.call(false, null);
        return new Plan.Blocking(() -> {
            route.shards()
                    .forEach(shard -> planning.mongo.admission().availability().require(call.store(), shard));
            if (!request.isPinnedToOneShard()) {
                List<BsonDocument> found = new ScatterFind(
                                projection, sort, 0, query.isById() ? 2 : limit, planning.collation(query.collation()))
                        .run(planning, find, route, query, shard -> query.on(planning.primary(shard)))
                        .toList();
                if (query.isById() && found.size() > 1) {
                    throw planning.ambiguousId();
                }
                return next.apply(found);
            }
            String shard = route.targeting() == Route.Targeting.EMPTY
                    ? null
                    : route.isSingle() ? route.shard() : planning.shardThatMatches(call, route, query);
            if (shard == null) {
                return next.apply(List.of());
            }
            // A plan's step has one result, so the documents come in one.
            List<BsonDocument> stages = Stream.of(
                            new BsonDocument("$match", query.filter()),
                            sort.isEmpty() ? null : new BsonDocument("$sort", sort),
                            limit == 0 ? null : new BsonDocument("$limit", new BsonInt32(limit)),
                            new BsonDocument("$project", projection),
                            BsonDocument.parse("{$group: {_id: null, all: {$push: '$$ROOT'}}}"))
                    .filter(Objects::nonNull)
                    .toList();
            Request look = new Request(
                    request.target(),
                    Invocation.of("aggregate", stages, BsonDocument.class),
                    List.of(Invocation.of("collation", query.collation()), Invocation.of("let", query.let())),
                    Invocation.of("first"),
                    request.scope(),
                    request.session());
            return new Plan.Direct(find, Planning.narrow(route, shard), look, null)
                    .then(group -> new Plan.Blocking(() -> next.apply(
                            group instanceof BsonDocument all
                                    ? all.getArray("all").stream()
                                            .map(BsonValue::asDocument)
                                            .toList()
                                    : List.of())));
        });
    }

    private Plan claiming(List<Entry> entries, Supplier<Plan> write) {
        return claiming(entries, clashes -> {
            for (Entry entry : entries) {
                if (clashes.contains(entry)) {
                    throw duplicate(entry);
                }
            }
            return write.get();
        });
    }

    /** Blocks. The claims are held until the write has an answer, or until its transaction ends. */
    private Plan claiming(Collection<Entry> entries, Function<Set<Entry>, Plan> write) {
        if (entries.isEmpty()) {
            return write.apply(Set.of());
        }
        RoutedSession session = request.session();
        if (session != null && session.isInTransaction()) {
            RouteLock lock = session.routeLock(planning.mongo.admission().gate(), false);
            Tickets.Ticket ticket = store.tickets.of(lock, lock::isClosed);
            session.afterwards(ticket::release);
            return write.apply(store.claim(ticket, entries, true));
        } else if (!planning.mongo
                .targets()
                .isAcknowledged(entries.iterator().next().shard(), request.target())) {
            throw new RoutingException("With ringroute.unique=global, a write of a unique value of "
                    + planning.key.label() + " must be acknowledged. Use a write concern of 1 or more.");
        }
        Tickets.Ticket ticket = store.tickets.of(new Object(), planning.lock::isClosed);
        return new Plan.Then(
                new Plan.Blocking(() -> write.apply(store.claim(ticket, entries, false))),
                result -> Plan.compute(() -> {
                    ticket.release();
                    return result;
                }),
                failure -> Plan.compute(() -> {
                    // Otherwise the write may still arrive, and the claims are released once it has been fenced.
                    if (MongoFailures.isAnswer(failure)) {
                        ticket.release();
                    }
                    throw failure;
                }));
    }

    /** The driver's own exception for this kind of call. A transaction has failed with it, as on a server. */
    private RuntimeException duplicate(Entry entry) {
        MongoIndex index = entry.index();
        String message = IntStream.range(0, index.paths().size())
                .mapToObj(i -> index.paths().get(i) + ": "
                        + index.literal(entry.value().parts().get(i)))
                .collect(Collectors.joining(
                        ", ",
                        "E11000 duplicate key error collection: "
                                + planning.mongo
                                        .store()
                                        .direct()
                                        .database(entry.shard())
                                        .getName() + "."
                                + index.dataset().name() + " index: " + index.name() + " dup key: { ",
                        " }"));
        if (request.session() != null && request.session().isInTransaction()) {
            request.session()
                    .doom(new RoutingException("This transaction has failed with a duplicate key, and was aborted."));
        }
        int code = MongoFailures.DUPLICATE_KEY;
        if (request.operation() == Operation.BATCH) {
            return new MongoBulkWriteException(
                    BulkWriteResult.acknowledged(0, 0, 0, 0, List.of(), List.of()),
                    List.of(new BulkWriteError(code, message, new BsonDocument(), 0)),
                    null,
                    new ServerAddress(),
                    Set.of());
        } else if (request.call().name().startsWith("findOneAnd")) {
            return new MongoCommandException(
                    BsonDocument.parse("{ok: 0, codeName: 'DuplicateKey', code: " + code + "}")
                            .append("errmsg", new BsonString(message)),
                    new ServerAddress());
        }
        return new MongoWriteException(
                new WriteError(code, message, new BsonDocument()), new ServerAddress(), Set.of());
    }

    /** Sends the batch in parts, in its order. A change that may store a new value is a part by itself. */
    private Plan batch() {
        BatchPlanner whole = new BatchPlanner(planning);
        List<WriteModel<?>> models = whole.models();
        List<@Nullable Change> alone = models.stream()
                .<@Nullable Change>map(
                        model -> model instanceof InsertOneModel<?> ? null : Change.of(model, whole.options.getLet()))
                .<@Nullable Change>map(
                        change -> change == null || touched(change).isEmpty() ? null : change)
                .toList();
        if (alone.stream().allMatch(Objects::isNull)
                && models.stream()
                        .noneMatch(model ->
                                model instanceof InsertOneModel<?> insert && needsClaims(insert.getDocument()))) {
            return ordinary.apply(planning);
        }
        whole.lockAll(models);
        boolean stops = whole.options.isOrdered() || request.isPinnedToOneShard();
        Batch batch = new Batch(whole, models, stops, new BatchTally(call, models.size(), stops));
        return new Plan.Blocking(() -> {
                    List<Supplier<Plan>> parts = batch.parts(alone);
                    return inTurn(
                            0,
                            parts.size(),
                            i -> batch.tally.mayGoOn() ? parts.get(i).get() : new Plan.Done(null));
                })
                .then(none -> new Plan.Done(whole.asAsked(batch.tally.finishInOrder())));
    }

    private final class Batch {
        private final BatchPlanner whole;
        private final List<WriteModel<?>> models;
        private final boolean stops;
        private final BatchTally tally;

        Batch(BatchPlanner whole, List<WriteModel<?>> models, boolean stops, BatchTally tally) {
            this.whole = whole;
            this.models = models;
            this.stops = stops;
            this.tally = tally;
        }

        List<Supplier<Plan>> parts(List<@Nullable Change> alone) {
            var inserted = entriesOf(models.stream()
                            .filter(InsertOneModel.class::isInstance)
                            .<Object>map(model -> ((InsertOneModel<?>) model).getDocument())
                            .toList())
                    .iterator();
            List<List<Entry>> entries = models.stream()
                    .map(model -> model instanceof InsertOneModel<?> ? inserted.next() : List.<Entry>of())
                    .toList();
            List<Supplier<Plan>> parts = new ArrayList<>();
            for (int from = 0, to; from < models.size(); from = to) {
                int first = from;
                Change change = alone.get(from);
                // A part has no value twice, and no insert after a delete that may free its value.
                Set<String> digests = new HashSet<>();
                to = from;
                while (to < Math.min(models.size(), from + INSERTS_AT_ONCE)
                        && alone.get(to) == null
                        && models.get(to).getClass() == models.get(from).getClass()
                        && entries.get(to).stream()
                                .map(entry -> entry.value().digest())
                                .distinct()
                                .allMatch(digests::add)) {
                    to++;
                }
                to = Math.max(to, from + 1);
                int end = to;
                parts.add(
                        change == null
                                ? () -> run(first, entries.subList(first, end))
                                : () -> counted(
                                        List.of(first),
                                        () -> change(
                                                change,
                                                each -> sendAll(
                                                        List.of(each.toModel(planning.document(each.filter())))))));
            }
            return parts;
        }

        private Plan run(int first, List<List<Entry>> entries) {
            List<Integer> sent = new ArrayList<>();
            List<Runnable> refusals = new ArrayList<>();
            Supplier<Plan> write =
                    () -> claiming(entries.stream().flatMap(List::stream).toList(), clashes -> {
                        for (int i = 0; i < entries.size() && (!stops || refusals.isEmpty()); i++) {
                            List<Integer> position = List.of(first + i);
                            entries.get(i).stream()
                                    .filter(clashes::contains)
                                    .findFirst()
                                    .ifPresentOrElse(
                                            clash -> refusals.add(
                                                    () -> tally.failed(clash.shard(), position, duplicate(clash))),
                                            () -> sent.addAll(position));
                        }
                        return sent.isEmpty()
                                ? new Plan.Done(null)
                                : sendAll(sent.stream()
                                        .<WriteModel<?>>map(models::get)
                                        .toList());
                    });
            return counted(sent, write).then(none -> {
                refusals.stream().filter(refusal -> tally.mayGoOn()).forEach(Runnable::run);
                return new Plan.Done(null);
            });
        }

        private Plan sendAll(List<WriteModel<?>> some) {
            return send(Invocation.of("bulkWrite", some, whole.options));
        }

        private Plan counted(List<Integer> positions, Supplier<Plan> write) {
            String shards = String.join(", ", planning.topology().placement().owners());
            return new Plan.Then(
                    new Plan.Blocking(write),
                    result -> {
                        if (result instanceof BulkWriteResult bulk) {
                            tally.succeeded(shards, positions, bulk);
                        }
                        return new Plan.Done(null);
                    },
                    failure -> {
                        // A transaction is retried by the labels of its own failure.
                        if (!(failure instanceof MongoBulkWriteException)
                                && (request.isPinnedToOneShard() || tally.isEmpty())) {
                            throw failure;
                        }
                        tally.failed(shards, positions, failure);
                        return new Plan.Done(null);
                    });
        }
    }
}
