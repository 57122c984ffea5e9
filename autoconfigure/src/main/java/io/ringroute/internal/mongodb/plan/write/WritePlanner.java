package io.ringroute.internal.mongodb.plan.write;

import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Paths;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.plan.merge.ScatterFind;
import io.ringroute.internal.mongodb.plan.write.GuardedChange.Conflict;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.request.Change;
import io.ringroute.internal.mongodb.request.Query;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.request.RoutedSession;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.LoadedKeys;
import io.ringroute.internal.routing.WriteLedger;
import io.ringroute.internal.scatter.Outcome;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.codecs.CollectibleCodec;
import org.jspecify.annotations.Nullable;

/** Plans single inserts, updates, replacements and deletes. */
public final class WritePlanner {

    private final Planning planning;
    private final Request request;
    private final CollectionKey key;

    public WritePlanner(Planning planning) {
        this.planning = planning;
        this.request = planning.request;
        this.key = planning.key;
    }

    public Plan insert() {
        Object document = withId(Objects.requireNonNull(request.call().argument(0), "document"));
        Call call = planning.call(true, null);
        return planning.direct(
                call,
                planning.admit(call, routeNew(document)),
                request.with(request.call().replacing(0, document)),
                false);
    }

    /** Generates a missing id now, ahead of the driver, because the id may be the key. */
    @SuppressWarnings("unchecked") // It is the codec of the document's own class.
    Object withId(Object document) {
        return key.isPartitioned()
                        && planning.codecs().get(request.target().documentClass()) instanceof CollectibleCodec<?> codec
                ? ((CollectibleCodec<Object>) codec).generateIdIfAbsentFromDocument(document)
                : document;
    }

    Route routeNew(Object document) {

        if (!key.isPartitioned()) {
            return planning.routeUnkeyed();
        }
        RecordKey recordKey = key.requireKey(document, planning.codecs());
        Route route = planning.routeRecord(recordKey);
        planning.mongo.remember(key, document, recordKey, planning.codecs());
        return route;
    }

    public Plan change() {
        GuardedChange guarded = GuardedChange.of(planning, Change.of(request.call()));
        Call call = planning.call(true, guarded.query().filter());
        Function<BsonDocument, Request> withFilter =
                filter -> request.with(request.call().replacing(0, filter));
        BsonDocument hint = guarded.change().isDelete()
                        && guarded.query().isById()
                        && !guarded.route().isSingle()
                        && showsMiss(guarded)
                ? planning.mongo.hints().conditionFor(key)
                : null;
        if (hint == null) {
            return plan(guarded, call, withFilter);
        }
        // The entity's key may be stale or made up, so a miss falls back to the id alone.
        BsonDocument hinted = Filters.and(guarded.query().filter(), hint);
        GuardedChange narrowed = new GuardedChange(
                guarded.change(), guarded.query().with(hinted), planning.route(hinted, false), null, null);
        return plan(narrowed, call, withFilter)
                .then(result ->
                        WriteResults.matchedNothing(result) ? plan(guarded, call, withFilter) : new Plan.Done(result));
    }

    /** @param withFilter gives the request to send, which for a batch is a bulk write of this change alone */
    Plan plan(GuardedChange guarded, Call call, Function<BsonDocument, Request> withFilter) {
        planning.admit(call, guarded.route());
        Conflict conflict = guarded.conflict();
        Supplier<Plan> write = () -> {
            Plan plan = write(guarded, call, withFilter);
            return guarded.change().isReplacement() && key.isPartitioned()
                    ? plan.then(result -> remembered(guarded, result))
                    : plan;
        };
        if (conflict == null) {
            return write.get();
        }
        Supplier<Plan> attempt = guarded.change().upsert() ? () -> upsert(guarded, conflict, call, write) : write;
        if (conflict.suspected() || conflict.silent() || !(guarded.change().upsert() || showsMiss(guarded))) {
            return afterChecking(guarded, conflict, call, attempt);
        }
        return attempt.get()
                .then(result -> !guarded.change().upsert() && WriteResults.matchedNothing(result)
                        ? afterChecking(guarded, conflict, call, () -> new Plan.Done(result))
                        : new Plan.Done(result));
    }

    /** Whether the result tells that nothing matched. An unacknowledged write has no count; a transaction's always has. */
    private boolean showsMiss(GuardedChange guarded) {
        return request.isPinnedToOneShard()
                || planning.mongo.targets().isAcknowledged(guarded.route().shard(), request.target());
    }

    private Plan upsert(GuardedChange guarded, Conflict conflict, Call call, Supplier<Plan> write) {
        return write.get().recovering(failure -> {
            if (!MongoFailures.isDuplicateKey(failure)) {
                throw failure;
            }
            // The guard stops the server from retrying an upsert that lost a race for its id, so that is done here.
            return new Plan.Blocking(() -> {
                // A transaction has ended with the failure, so this looks outside it.
                refuseConflict(guarded, conflict.on(guarded.route()), call);
                if (request.isPinnedToOneShard()) {
                    throw failure;
                }
                return write.get();
            });
        });
    }

    private Plan remembered(GuardedChange guarded, @Nullable Object result) {
        planning.mongo.remember(key, guarded.change().payload(), planning.codecs());
        return new Plan.Done(result);
    }

    /** Runs the conflict query first. A transaction's shard is asked inside the transaction, where its own writes show. */
    Plan afterChecking(GuardedChange guarded, Conflict conflict, Call call, Supplier<Plan> next) {
        RoutedSession session = request.session();
        String bound = session != null && session.isPinned() ? session.boundShard() : null;
        Route all = conflict.route();
        if (bound == null
                || !all.shards().contains(bound)
                || !guarded.route().shards().contains(bound)) {
            return new Plan.Blocking(() -> {
                refuseConflict(guarded, conflict, call);
                return next.get();
            });
        }
        Query query = conflict.query();
        Request look = new Request(
                request.target(),
                Invocation.of("find", query.filter(), RawBsonDocument.class),
                List.of(Invocation.of("collation", query.collation()), Invocation.of("let", query.let())),
                Invocation.of("first"),
                request.scope(),
                session);
        Conflict elsewhere = conflict.on(Planning.without(all, bound));
        return new Plan.Direct(planning.call(false, null), Planning.narrow(all, bound), look, null).then(found -> {
            if (found != null) {
                throw keyChanged();
            }
            return elsewhere.route().shards().isEmpty() ? next.get() : afterChecking(guarded, elsewhere, call, next);
        });
    }

    void refuseConflict(GuardedChange guarded, Conflict conflict, Call call) {
        List<String> holders = planning.shardsWithMatch(call, conflict.route(), conflict.query());
        // Two partitions on different shards may each have a record with this id. Then the save is of the right one.
        boolean ownRecordExists = !holders.isEmpty()
                && guarded.query().isById()
                && Collections.disjoint(holders, guarded.route().shards())
                && !planning.shardsWithMatch(call, guarded.route(), guarded.query())
                        .isEmpty();
        if (!holders.isEmpty() && !ownRecordExists) {
            throw keyChanged();
        }
    }

    private RoutingException keyChanged() {
        return planning.tenantKey(key) == null
                ? LoadedKeys.keyChanged(key.label())
                : new ScopeViolationException("This " + key.label()
                        + " has the id of a record with another key, and a key cannot change."
                        + " Give it an id of its own.");
    }

    private Plan write(GuardedChange guarded, Call call, Function<BsonDocument, Request> withFilter) {
        Route route = guarded.route();
        Query query = guarded.query();
        boolean loads = guarded.change().returnsDocument();
        if (route.isSingle()) {
            return planning.direct(call, route, withFilter.apply(query.filter()), loads);
        }
        boolean many = guarded.change().isMany() && !query.isById();
        RoutedSession session = request.session();
        if (session != null && session.isPinned() && (many || session.boundShard() != null)) {
            return planning.onTheShardThatMatches(call, route, query, withFilter, loads);
        }
        if (many) {
            return Plan.compute(() -> everywhere(call, route, withFilter.apply(query.filter())));
        }
        long deadline = System.nanoTime()
                + planning.mongo.dispatcher().fanOut().timeout().toNanos();
        return one(guarded, call, withFilter, deadline);
    }

    private Object everywhere(Call call, Route route, Request write) {
        WriteLedger ledger = new WriteLedger(call, 0);
        List<Object> results = new ArrayList<>();
        List<Outcome<Object>> outcomes = planning.scatterWrite(call, route, shard -> write.call());
        for (Outcome<Object> outcome : outcomes) {
            if (outcome.failure() != null) {
                ledger.failed(outcome.shard(), outcome.failure(), List.of());
            } else {
                ledger.written(outcome.shard(), List.of());
                results.add(Objects.requireNonNull(outcome.value()));
            }
        }
        if (ledger.hasFailed()) {
            // The same objection from every shard is the one that a single database would have made.
            RuntimeException first = outcomes.get(0).failure();
            throw results.isEmpty() && first != null && !(first instanceof ShardUnavailableException)
                    ? first
                    : ledger.toException();
        }
        return results.stream().reduce(WriteResults::add).orElseThrow();
    }

    /** Finds the first match over all shards and changes it there, and tries again if another writer changes that document first. */
    private Plan one(GuardedChange guarded, Call call, Function<BsonDocument, Request> withFilter, long deadline) {
        Query query = guarded.query();
        return new Plan.Blocking(() -> {
            BsonDocument sort = planning.document(guarded.change().sort());
            BsonDocument idAndKey = new BsonDocument(Filters.ID, new BsonInt32(1));
            key.paths().stream()
                    .filter(path -> !Paths.covers(Filters.ID, path))
                    .forEach(path -> idAndKey.put(path, new BsonInt32(1)));
            ScatterFind first = new ScatterFind(
                    idAndKey,
                    query.isById() ? new BsonDocument() : sort,
                    0,
                    query.isById() ? 2 : 1,
                    planning.collation(query.collation()));

            List<BsonDocument> found = first.run(
                            planning, call, guarded.route(), query, shard -> query.on(planning.primary(shard)))
                    .toList();
            if (found.isEmpty()) {
                return planning.matchingNothing(call, guarded.route(), query.filter(), withFilter);
            } else if (found.size() > 1) {
                throw planning.ambiguousId();
            } else if (System.nanoTime() - deadline > 0) {
                throw new RoutingException(
                        "The call '" + call
                                + "' kept losing its document to other writers. Add the partition key to the query, or try again.");
            }
            RecordKey owner = key.requireKey(found.get(0), planning.codecs());
            Route there = Planning.narrow(
                    guarded.route(), guarded.route().topology().placement().ownerOf(owner.key(), owner.split()));
            BsonValue id = found.get(0).get(Filters.ID);
            BsonDocument filter = sort.isEmpty()
                    ? query.filter()
                    : Filters.and(query.filter(), Filters.equal(Filters.ID, Objects.requireNonNull(id)));
            return planning.direct(
                            call,
                            there,
                            withFilter.apply(filter),
                            guarded.change().returnsDocument())
                    .then(result -> WriteResults.matchedNothing(result)
                            ? one(guarded, call, withFilter, deadline)
                            : new Plan.Done(result));
        });
    }
}
