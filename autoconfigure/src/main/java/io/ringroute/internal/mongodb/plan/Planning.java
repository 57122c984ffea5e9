package io.ringroute.internal.mongodb.plan;

import com.mongodb.ReadConcern;
import com.mongodb.ReadPreference;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.Collation;
import com.mongodb.client.model.Projections;
import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.mongodb.bson.BsonValues;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Stage;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.key.FilterKeys;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.request.Operation;
import io.ringroute.internal.mongodb.request.Query;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.request.RoutedSession;
import io.ringroute.internal.mongodb.request.Target;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.mongodb.routing.OrphanFilter;
import io.ringroute.internal.mongodb.routing.RequestLock;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.mongodb.shard.MongoShards.Encryption;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.scatter.Outcome;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.bson.BsonDocument;
import org.bson.codecs.configuration.CodecRegistry;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/** One request while it is planned: its collection, its scope, and the steps that all planners share. */
public final class Planning {

    private static final Bson ID_ONLY = Projections.include(Filters.ID);
    private static final Set<Operation> SHOW_NO_DOCUMENTS = Set.of(Operation.ADD_SCHEMA, Operation.LIST);

    public final MongoRouter mongo;

    public final Request request;
    public final RequestLock lock;
    public final CollectionKey key;

    /** The reference collections that the request joins on whichever shard runs the join. */
    public final Set<String> joinedCopies = new ConcurrentSkipListSet<>();

    /** The label of a collection that the request joins, and that the home shard alone has. */
    public @Nullable String joinedAtHome;

    /** The keys that a unique value of the request's filter has led to. */
    public KeyFilter found = KeyFilter.ANY;

    public Planning(MongoRouter mongo, Request request, RequestLock lock) {
        this.lock = lock;
        this.mongo = mongo;

        this.request = request;
        this.key = keyOf(request.target().collection());
    }

    /** Null stands for the database itself. A collection in another database has no key. */
    public CollectionKey keyOf(@Nullable String collection) {
        if (collection == null || request.target().database() != null) {
            return CollectionKey.none(
                    Objects.requireNonNullElse(collection, "database"),
                    Objects.requireNonNullElse(collection, "the database"));
        }
        CollectionKey found = mongo.catalog().lookup(collection);
        if (!found.isPartitioned() && !SHOW_NO_DOCUMENTS.contains(request.operation())) {
            mongo.catalog().refuseUnlisted(collection, request.scope());
        }
        return found;
    }

    /** Whether other shards have copies of the collection. */
    public boolean isCopied(CollectionKey collection) {
        return !collection.isPartitioned()
                && !hasOneShard()
                && request.target().database() == null
                && mongo.catalog().isReference(collection.dataset().name());
    }

    /** Refuses a way of writing that would not reach the copies of a reference collection. */
    public void refuseIfCopied(CollectionKey collection, String what) {
        if (isCopied(collection)) {
            throw new RoutingException(what + " would change only one shard's copy of " + collection.label()
                    + ". Use the template's or the collection's own methods to insert, update, delete or drop.");
        }
    }

    public CodecRegistry codecs() {
        return request.target().codecs();
    }

    public BsonDocument document(@Nullable Object bson) {
        return bson == null ? new BsonDocument() : BsonValues.document(bson, codecs());
    }

    public List<Stage> stages(@Nullable Object pipeline) {
        return ((List<?>) Objects.requireNonNull(pipeline, "pipeline"))
                .stream().map(stage -> Stage.of(document(stage))).toList();
    }

    /** The collation in force, from the call or else the collection. Null if strings compare by their bytes. */
    public @Nullable Collation collation(@Nullable Object given) {
        String collection = request.target().collection();
        Collation collation = given instanceof Collation explicit
                ? explicit
                : collection == null ? null : mongo.store().options().collation(collection);
        if (collation == null || "simple".equals(collation.getLocale())) {
            return null;
        }
        lock.noteCollation();
        return collation;
    }

    /** The key that the tenant filter limits the collection to, or null if no tenant filter applies. */
    public @Nullable Key tenantKey(CollectionKey collection) {
        Key tenantKey = mongo.router().tenantKey(collection.dataset(), request.scope());
        if (tenantKey != null) {
            mongo.references().checkReader(collection, tenantKey.text());
        }
        return tenantKey;
    }

    public Route route(BsonDocument filter, boolean collated) {
        return route(key, FilterKeys.of(filter, key, collated).and(found));
    }

    public Route route(CollectionKey collection, KeyFilter keys) {
        return mongo.router().route(collection.dataset(), keys, request.scope());
    }

    /** The route of a document that is about to be stored in the request's collection. */
    public Route routeRecord(RecordKey recordKey) {
        return mongo.router().routeRecord(key.dataset(), recordKey, request.scope());
    }

    /** The home shard, or the shard that the scope names. */
    public Route routeUnkeyed() {
        return mongo.router().routeUnkeyed(request.scope());
    }

    public Topology topology() {
        return mongo.router().topology();
    }

    public Call call(boolean write, @Nullable BsonDocument filter) {
        Dataset dataset = request.target().collection() == null ? null : key.dataset();
        return new Call(
                Store.MONGODB,
                dataset,
                request.call().name(),
                write,
                filter == null ? null : () -> FilterKeys.shapeOf(filter));
    }

    /** Refuses a call that may not run, and locks its route. Every plan's route passes through here. */
    public Route admit(Call call, Route route) {
        mongo.admission().admit(call, route, request.scope(), lock::acquire);
        return route;
    }

    /** Whether the scope, not the key, chose the shard. */
    public boolean isOnNamedShard() {
        return request.scope() != null && request.scope().shard() != null;
    }

    /** Whether one shard holds everything and no rebalance can change that, so that a call needs no merging. */
    public boolean hasOneShard() {
        return !mongo.router().hasSeveralShards();
    }

    public static Route narrow(Route route, String shard) {
        return new Route(route.topology(), List.of(shard), route.targeting(), route.key());
    }

    public static Route without(Route route, @Nullable String shard) {
        List<String> others =
                route.shards().stream().filter(each -> !each.equals(shard)).toList();
        return new Route(route.topology(), others, route.targeting(), null);
    }

    /** Admits the request and sends it unchanged to the shard of {@link #routeUnkeyed}. */
    public Plan unkeyed(boolean write) {
        Call call = call(write, null);
        return direct(call, admit(call, routeUnkeyed()), request, false);
    }

    /** Sends a request to one shard. A call that can match nothing must not tie a transaction to some shard.  */
    public Plan direct(Call call, Route route, Request rewritten, boolean loadsDocuments) {
        Request sent = route.targeting() == Route.Targeting.EMPTY ? rewritten.withoutSession() : rewritten;
        return new Plan.Direct(call, route, sent, loadsDocuments && key.isPartitioned() ? key : null);
    }

    /**
     * Runs a call without a key inside a transaction, if all that it matches is on one shard. The other shards are
     * asked outside the transaction, which has written nothing there.
     */
    public Plan onTheShardThatMatches(
            Call call, Route route, Query query, Function<BsonDocument, Request> withFilter, boolean loadsDocuments) {
        return new Plan.Blocking(() -> {
            String shard = shardThatMatches(call, route, query);
            return shard != null
                    ? direct(call, narrow(route, shard), withFilter.apply(query.filter()), loadsDocuments)
                    : matchingNothing(call, route, query.filter(), withFilter);
        });
    }

    /** The only shard that a transaction can run the query on, or null if none has a match. Throws if there are several. */
    public @Nullable String shardThatMatches(Call call, Route route, Query query) {
        RoutedSession session = Objects.requireNonNull(request.session());
        String bound = session.boundShard();
        List<String> matching = shardsWithMatch(call, without(route, bound), query);
        if (matching.size() > (bound == null ? 1 : 0)) {
            throw session.doom(bound == null ? matching.get(0) : bound, matching, call);
        }
        return !matching.isEmpty()
                ? matching.get(0)
                : bound != null && route.shards().contains(bound) ? bound : null;
    }

    /** Sends the call with a filter that matches nothing, so that the empty result is a server's own. */
    public Plan matchingNothing(
            Call call, Route route, BsonDocument filter, Function<BsonDocument, Request> withFilter) {
        return direct(
                call,
                narrow(route, route.shard()),
                withFilter.apply(Filters.matchingNothing(filter)).withoutSession(),
                false);
    }

    public List<String> shardsWithMatch(Call call, Route route, Query query) {
        route.shards().forEach(shard -> mongo.admission().availability().require(Store.MONGODB, shard));
        List<Boolean> found = scatter(
                call,
                route,
                shard -> query.on(primary(shard)).projection(ID_ONLY).first() != null);
        return IntStream.range(0, found.size())
                .filter(found::get)
                .mapToObj(route.shards()::get)
                .toList();
    }

    public <T> List<T> scatter(Call call, Route route, Function<String, T> work) {
        return mongo.dispatcher()
                .scatter(call, route, shard -> MongoFailures.naming(shard, () -> work.apply(shard)), unused -> {});
    }

    /** What a merge reads from. Encrypted fields stay so until the merge has ended, as they would on one database. */
    public Target gathered() {
        return mongo.store().direct().encryption() == Encryption.DECRYPTS
                ? request.target().verbatim()
                : request.target();
    }

    /** The request's collection on one shard, through the blocking driver. */
    @SuppressWarnings("unchecked") // The application chose the document class, and only its own documents pass through.
    public MongoCollection<Object> collection(String shard) {
        MongoCollection<Object> collection =
                (MongoCollection<Object>) mongo.targets().open(shard, gathered());
        OrphanFilter orphans = lock.orphansOn(shard, request.target());
        collection = orphans == null ? collection : orphans.hideIn(collection);
        // Without the caller's session, only the primary is sure to show the caller's own writes.
        return request.session() == null ? collection : collection.withReadPreference(ReadPreference.primary());
    }

    /** Sends each shard its part of a write, with the blocking driver and outside the caller's session. */
    public List<Outcome<Object>> scatterWrite(Call call, Route route, Function<String, Invocation> part) {
        return mongo.dispatcher().scatterWrite(call, route, shard -> write(shard, part.apply(shard)));
    }

    private Object write(String shard, Invocation call) {
        OrphanFilter orphans = lock.orphansOn(shard, request.target());
        Invocation sent = orphans == null ? call : orphans.hideFrom(call, false);
        Object collection = mongo.targets().open(shard, request.target());
        return MongoFailures.naming(
                shard,
                () -> lock.sendFenced(
                        shard,
                        request.target(),
                        session -> (session == null ? sent : sent.inserting(0, session)).applyTo(collection)));
    }

    /** The collection for finding what a write would match: the newest data, whatever the application's reads see. */
    public MongoCollection<Object> primary(String shard) {
        return collection(shard).withReadPreference(ReadPreference.primary()).withReadConcern(ReadConcern.LOCAL);
    }

    public Class<?> resultClass() {
        return Objects.<Class<?>>requireNonNullElse(
                request.call().argument(Class.class), request.target().documentClass());
    }

    public RoutingException needsOneShard(String what) {
        return new RoutingException(what + " on " + key.label() + " cannot be merged from several shards."
                + " Add the partition key to the query, or use Partitions.onEachShard(...).");
    }

    public void refuseInScope(CollectionKey collection) {
        if (tenantKey(collection) != null) {
            throw new ScopeViolationException("The call '" + request.call().name() + "' affects all tenants of "
                    + collection.label()
                    + " and cannot be limited to one. Run it in Partitions.acrossTenants(...).");
        }
    }

    /** Refuses a call on the whole database in a tenant's scope. */
    public void refuseInScope() {
        mongo.catalog()
                .entries()
                .forEach(entry -> refuseInScope(keyOf(entry.dataset().name())));
    }

    public RoutingException ambiguousId() {
        return new RoutingException(
                "Several shards hold a " + key.label() + " with this id, because ids are unique only"
                        + " within a shard. Add the partition key to the query, and generate ids that are unique everywhere.");
    }

    /** Executes a plan now, for a planner that is itself inside a {@link Plan.Blocking} or {@link Plan.Merged}. */
    public @Nullable Object execute(Plan plan) {
        return new BlockingExecutor(mongo, lock).run(plan);
    }
}
