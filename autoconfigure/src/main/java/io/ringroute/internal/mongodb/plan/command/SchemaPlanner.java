package io.ringroute.internal.mongodb.plan.command;

import com.mongodb.client.MongoDatabase;
import com.mongodb.client.MongoIterable;
import com.mongodb.client.model.CreateCollectionOptions;
import com.mongodb.client.model.IndexModel;
import com.mongodb.client.model.IndexOptions;
import io.ringroute.RoutingException;
import io.ringroute.internal.mongodb.bson.BsonValues;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.request.Operation;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.request.Results;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.mongodb.shard.MongoStore;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.topology.Availability;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.Document;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/** Plans changes to collections and indexes, which go to every shard, and their listings. */
public record SchemaPlanner(Planning planning, Request request) {

    private static final int NAMESPACE_NOT_FOUND = 26;
    private static final int INDEX_NOT_FOUND = 27;
    private static final int NAMESPACE_EXISTS = 48;

    /** Adds a collection or an index. A shard that is down gets it on its return, so that an application can start meanwhile. */
    public Plan add() {
        CreateCollectionOptions options = request.call().argument(CreateCollectionOptions.class);
        if (options != null && options.isCapped()) {
            refuseCap(request.call().argument(String.class));
        }
        if (planning.key.isPartitioned()) {
            for (IndexModel index : indexes()) {
                if (index.getOptions().isUnique()) {
                    planning.mongo
                            .uniqueIndexes()
                            .check(
                                    planning.key,
                                    planning.document(index.getKeys()).keySet());
                }
            }
        }
        return request.call().name().equals("createCollection")
                ? create(request.call().argument(String.class))
                : everywhere(true, this::repeat);
    }

    /** A write may have made the collection on one shard. If that shard objects, no other may get other options. */
    private Plan create(@Nullable String collection) {
        return new Plan.Blocking(() -> {
            for (String shard : reachable(true)) {
                if (MongoFailures.naming(shard, () -> exists(shard, collection))) {
                    Object unused = MongoFailures.naming(shard, () -> repeat(shard));
                    break;
                }
            }
            return everywhere(true, this::repeat);
        });
    }

    public Plan change() {
        if (request.target().collection() != null) {
            planning.refuseInScope(planning.key);
            return everywhere(false, this::repeat);
        } else if (request.target().database() != null) {
            return everywhere(false, this::repeat);
        }
        planning.refuseInScope();
        // Dropping the database itself would take the topology record with it.
        return everywhere(false, shard -> {
            MongoDatabase database = planning.mongo.store().direct().database(shard);
            MongoStore.collections(database, "*")
                    .forEach(name -> database.getCollection(name).drop());
            return null;
        });
    }

    /** Plans a schema change that comes as a command, such as {@code collMod}. */
    Plan command(String name, BsonDocument command, CollectionKey collection) {
        boolean adds = name.equals("create") || name.equals("createIndexes");
        if (!adds) {
            planning.refuseInScope(collection);
        }
        if (command.get("capped", BsonBoolean.FALSE).equals(BsonBoolean.TRUE)) {
            refuseCap(collection.dataset().name());
        }
        String target = command.getString(name).getValue();
        if (name.equals("create")) {
            return create(target);
        } else if (!name.equals("collMod") || command.containsKey("index") || command.containsKey("viewOn")) {
            return everywhere(adds, this::repeat);
        }
        // A shard that has had no write yet lacks the collection, but needs its validator all the same.
        return new Plan.Blocking(() -> {
            List<String> shards = shards();
            List<String> lacking =
                    shards.stream().filter(shard -> !exists(shard, target)).toList();
            if (lacking.size() < shards.size()) {
                lacking.forEach(shard -> database(shard).createCollection(target));
            }
            return everywhere(false, this::repeat);
        });
    }

    /** Lists each name once, from the first shard that has it. Ringroute's own collections are left out. */
    public Plan list() {
        boolean names = request.call().name().equals("listCollectionNames");
        Invocation asDocuments =
                names ? request.call() : Invocation.of(request.call().name(), BsonDocument.class);
        Class<?> type = Objects.<Class<?>>requireNonNullElse(request.call().argument(Class.class), Document.class);
        return new Plan.Merged(() -> {
            Map<String, Object> byName = new LinkedHashMap<>();
            for (String shard : reachable(true)) {
                MongoIterable<?> listing = request.modify((MongoIterable<?>) asDocuments.applyTo(opened(shard)));
                for (Object item : MongoFailures.naming(shard, () -> listing.into(new ArrayList<Object>()))) {
                    String name = item instanceof BsonDocument document
                            ? document.getString("name").getValue()
                            : item.toString();
                    if (!name.startsWith(MongoShards.OWN_PREFIX)
                            || request.target().collection() != null) {
                        byName.putIfAbsent(name, item);
                    }
                }
            }
            return Results.of(byName.values())
                    .<@Nullable Object>map(item -> item instanceof BsonDocument document
                            ? BsonValues.decode(document, type, planning.codecs())
                            : item);
        });
    }

    private @Nullable Object repeat(String shard) {
        return request.startOn(opened(shard), null);
    }

    private Object opened(String shard) {
        return planning.mongo.targets().open(shard, request.target());
    }

    /**
     * Makes a change on every shard, and gives the first shard's result. "Already exists" and "not found" are errors only
     * if every shard says so.
     *
     * @param mayWait whether a shard that is down may get the change later
     */
    private Plan everywhere(boolean mayWait, Function<String, @Nullable Object> change) {
        return Plan.compute(() -> {
            List<String> reachable = reachable(mayWait);
            List<@Nullable Object> results = new ArrayList<>();
            List<RuntimeException> objections = new ArrayList<>();
            for (String shard : reachable) {
                tolerating(objections::add, () -> results.add(MongoFailures.naming(shard, () -> change.apply(shard))));
                if (!request.call().name().contains("Index")) {
                    planning.mongo.store().loadOptions(shard);
                }
            }
            planning.mongo.unique().schemaChanged(request.target().collection());
            if (results.isEmpty()) {
                throw objections.get(0);
            }
            String description = request.target().collection() + " " + request.call();
            shards().stream()
                    .filter(shard -> !reachable.contains(shard))
                    .forEach(shard -> planning.mongo
                            .store()
                            .owe(shard, description, () -> tolerating(ignored -> {}, () -> change.apply(shard))));
            return results.get(0);
        });
    }

    private static void tolerating(Consumer<RuntimeException> objections, Supplier<?> change) {
        try {
            Object unused = change.get();
        } catch (RuntimeException failure) {
            if (IntStream.of(NAMESPACE_NOT_FOUND, INDEX_NOT_FOUND, NAMESPACE_EXISTS)
                    .noneMatch(code -> MongoFailures.hasCode(failure, code))) {
                throw failure;
            }
            objections.accept(failure);
        }
    }

    private List<String> reachable(boolean mayLeaveOut) {
        Availability availability = planning.mongo.admission().availability();
        List<String> up = shards().stream()
                .filter(shard -> availability.isUp(Store.MONGODB, shard))
                .toList();
        // A listing can do without a shard that holds no data; an addition needs any one shard.
        List<String> required = !mayLeaveOut || up.isEmpty()
                ? shards()
                : request.operation() == Operation.LIST && request.target().collection() == null
                        ? planning.topology().record().shardsInUse().stream()
                                .filter(shards()::contains)
                                .toList()
                        : List.of();
        required.forEach(shard -> availability.require(Store.MONGODB, shard));
        return up;
    }

    /** The home shard comes first, so that its answers are the ones given. */
    private List<String> shards() {
        String first = planning.routeUnkeyed().shard();
        return planning.isOnNamedShard() || request.target().database() != null
                ? List.of(first)
                : Stream.of(
                                List.of(first),
                                planning.mongo.store().shards(),
                                planning.topology().record().shardsInUse())
                        .flatMap(Collection::stream)
                        .distinct()
                        .toList();
    }

    private boolean exists(String shard, @Nullable String collection) {
        return MongoStore.collections(database(shard), "*").contains(collection);
    }

    private MongoDatabase database(String shard) {
        return planning.mongo.targets().shardDatabase(shard, request.target());
    }

    private List<IndexModel> indexes() {
        Object first = request.call().argument(0);
        if (request.call().name().equals("createIndex") && first instanceof Bson keys) {
            return List.of(new IndexModel(
                    keys,
                    Objects.requireNonNullElseGet(request.call().argument(IndexOptions.class), IndexOptions::new)));
        }
        return first instanceof List<?> models
                ? models.stream()
                        .filter(IndexModel.class::isInstance)
                        .map(IndexModel.class::cast)
                        .toList()
                : List.of();
    }

    private void refuseCap(@Nullable String collection) {
        if (planning.keyOf(collection).isPartitioned()
                && planning.mongo.router().hasSeveralShards()) {
            throw new RoutingException("The partitioned collection '" + collection
                    + "' cannot be capped, because each shard would apply the cap alone. Use a TTL index.");
        }
    }
}
