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
import io.ringroute.internal.mongodb.routing.FencedWrites;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.mongodb.routing.OrphanFilter;
import io.ringroute.internal.mongodb.routing.RequestLock;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.mongodb.shard.MongoShards.Encryption;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Call;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.codecs.configuration.CodecRegistry;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/** One request while it is planned: its collection, its scope, and the steps that all planners share. */
public final class Planning {

    private static final Bson ID_ONLY = Projections.include(Filters.ID);
    private static final Set<Operation> SHOW_NO_DOCUMENTS = Set.of(Operation.ADD_SCHEMA, Operation.LIST);

    public final MongoRouter mongo;

    public final Request request;
    public final RequestLock claims;
    public final CollectionKey key;

    public Planning(MongoRouter mongo, Request request, RequestLock claims) {
        this.claims = claims;
        this.mongo = mongo;

        this.request = request;
        this.key = keyOf(request.target().collection());
    }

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
    public @Nullable BsonDocument collation(@Nullable Object given) {
        String collection = request.target().collection();
        BsonDocument collation = given instanceof Collation explicit
                ? explicit.asDocument()
                : collection == null ? null : mongo.store().options().collation(collection);
        if (collation == null || new BsonString("simple").equals(collation.get("locale"))) {
            return null;
        }
        claims.noteCollation();
        return collation;
    }

    public @Nullable Key tenantKey(CollectionKey collection) {
        Key tenantKey = mongo.router().tenantKey(collection.dataset(), request.scope());
        if (tenantKey != null) {
            mongo.references().checkReader(collection, tenantKey.text());
        }
        return tenantKey;
    }

    public Route route(BsonDocument filter, boolean collated) {
        return mongo.router().route(key.dataset(), FilterKeys.of(filter, key, collated), request.scope());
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

    public Route admit(Call call, Route route) {
        mongo.admission().admit(call, route, request.scope());
        claims.claim(route);
        return route;
    }

    /** Whether the scope, not the key, chose the shard. */
    public boolean isOnNamedShard() {
        return request.scope() != null && request.scope().shard() != null;
    }

    /** Whether one shard holds everything and no rebalance can change that, so that a call needs no merging. */
    public boolean hasOneShard() {
        return !mongo.router().hasSeveralShards()
                && mongo.router().topology().record().shardsInUse().size() == 1;
    }

    public static Route narrow(Route route, String shard) {
        return new Route(route.topology(), List.of(shard), route.targeting(), route.key());
    }

    /** A call that can match nothing must not tie a transaction to some shard. */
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

    public @Nullable String shardThatMatches(Call call, Route route, Query query) {
        RoutedSession session = Objects.requireNonNull(request.session());
        String bound = session.boundShard();
        List<String> others =
                route.shards().stream().filter(shard -> !shard.equals(bound)).toList();
        List<String> matching =
                shardsWithMatch(call, new Route(route.topology(), others, route.targeting(), null), query);
        if (matching.size() > (bound == null ? 1 : 0)) {
            throw session.doom(bound == null ? matching.get(0) : bound, matching);
        }
        return !matching.isEmpty()
                ? matching.get(0)
                : bound != null && route.shards().contains(bound) ? bound : null;
    }

    /** Has a server give its own empty answer. */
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
        OrphanFilter orphans = claims.orphansOn(shard, request.target());
        collection = orphans == null ? collection : orphans.hideIn(collection);
        // Without the caller's session, only the primary is sure to show the caller's own writes.
        return request.session() == null ? collection : collection.withReadPreference(ReadPreference.primary());
    }

    /** Sends one shard's part of a write with the blocking driver, outside the caller's session. */
    public Object write(String shard, Invocation call) {
        OrphanFilter orphans = claims.orphansOn(shard, request.target());
        Invocation sent = orphans == null ? call : orphans.hideFrom(call, false);
        Object collection = mongo.targets().open(shard, request.target());
        return MongoFailures.naming(
                shard,
                () -> FencedWrites.send(
                        mongo,
                        claims,
                        shard,
                        request.target(),
                        session -> (session == null ? sent : sent.inserting(0, session)).applyTo(collection)));
    }

    /** For finding what a write would match, which is the newest data whatever the application's reads see. */
    public MongoCollection<Object> primary(String shard) {
        return collection(shard).withReadPreference(ReadPreference.primary()).withReadConcern(ReadConcern.LOCAL);
    }

    public Class<?> resultClass() {
        return Objects.<Class<?>>requireNonNullElse(
                request.call().argument(Class.class), request.target().documentClass());
    }

    public RoutingException needsOneShard(String what) {
        return new RoutingException(what + " on " + key.dataset().label() + " cannot be merged from several shards."
                + " Add the partition key to the query, or use Partitions.onEachShard(...).");
    }

    public void refuseInScope(CollectionKey collection) {
        if (tenantKey(collection) != null) {
            throw new ScopeViolationException("The call '" + request.call().name() + "' affects all tenants of "
                    + collection.dataset().label()
                    + " and cannot be limited to one. Run it in Partitions.acrossTenants(...).");
        }
    }

    /** For a call on the whole database. */
    public void refuseInScope() {
        mongo.catalog()
                .entries()
                .forEach(entry -> refuseInScope(keyOf(entry.dataset().name())));
    }

    public RoutingException ambiguousId() {
        return new RoutingException(
                "Several shards hold a " + key.dataset().label() + " with this id, because ids are unique only"
                        + " within a shard. Add the partition key to the query, and generate ids that are unique everywhere.");
    }

    /** Executes a plan now, for a planner that is itself inside a {@link Plan.Blocking} or {@link Plan.Merged}. */
    public @Nullable Object execute(Plan plan) {
        return new BlockingExecutor(mongo, claims).run(plan);
    }
}
