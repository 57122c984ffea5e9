package io.ringroute.internal.mongodb.routing;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.InsertOneModel;
import com.mongodb.client.model.WriteModel;
import io.ringroute.DataMovedException;
import io.ringroute.internal.mongodb.bson.BsonValues;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Stage;
import io.ringroute.internal.mongodb.catalog.MongoCatalog;
import io.ringroute.internal.mongodb.key.ChunkFilter;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.proxy.Proxies;
import io.ringroute.internal.mongodb.request.Change;
import io.ringroute.internal.mongodb.request.Operation;
import io.ringroute.internal.mongodb.request.Target;
import io.ringroute.internal.placement.ChunkKeys;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.bson.BsonDocument;
import org.bson.UuidRepresentation;
import org.jspecify.annotations.Nullable;

/** Hides orphans from a request: documents that a rebalance has copied to a shard ahead of the cut-over, or has yet to delete there. */
public record OrphanFilter(
        MongoCatalog catalog, Target target, ChunkKeys chunkKeys, boolean collated, UuidRepresentation uuids) {

    private static final Set<String> MUST_BE_FIRST = Set.of("$match", "$geoNear", "$search", "$vectorSearch");
    private static final Set<String> READ_NO_DOCUMENTS =
            Set.of("$collStats", "$indexStats", "$planCacheStats", "$listSearchIndexes");

    /** Wraps the collection, so that every call on it gets the filter. */
    @SuppressWarnings("unchecked") // It stands in for the collection that it is given.
    public MongoCollection<Object> hideIn(MongoCollection<Object> collection) {
        return Proxies.of(MongoCollection.class, (proxy, method, arguments) -> {
            Invocation call = new Invocation(method.getName(), arguments);
            return Operation.of(call.name()) == Operation.DERIVE
                    ? hideIn((MongoCollection<Object>) call.applyTo(collection))
                    : hideFrom(call, false).invokeOn(collection);
        });
    }

    /** Adds the filter to a call. The call is unrouted if the caller named the shard, so that no planner has checked its joins. */
    public Invocation hideFrom(Invocation call, boolean unrouted) {
        Operation operation = Operation.of(call.name());
        if (unrouted && cannotBeFiltered(call, operation)) {
            throw new DataMovedException(
                    "The call '" + call.name() + "' would see documents that a rebalance has on two shards just now.");
        }
        String name = target.collection();
        BsonDocument hidden = name == null ? null : ChunkFilter.of(catalog.lookup(name), chunkKeys, collated, uuids);
        if (hidden == null) {
            return call;
        }
        BsonDocument visible = Filters.not(hidden);
        return switch (operation) {
            case FIND, CHANGE -> call.replacing(0, and(call.argument(0), visible));
            case DISTINCT -> call.replacing(1, and(call.argument(1), visible));
            case COUNT ->
                call.name().equals("countDocuments")
                        ? call.replacing(0, and(call.argument(0), visible))
                        : Invocation.of("countDocuments", visible);
            case AGGREGATE -> call.replacing(0, pipeline(call, visible));
            case BATCH ->
                call.replacing(
                        0,
                        items(call).stream().map(model -> model(model, visible)).toList());
            default -> call;
        };
    }

    private boolean cannotBeFiltered(Invocation call, Operation operation) {
        return switch (operation) {
            case AGGREGATE -> items(call).stream().anyMatch(stage -> Filters.mentions(document(stage), Stage.JOINS));
            case COMMAND ->
                document(call.argument(0)).values().stream()
                        .limit(1)
                        .anyMatch(first -> first.isString()
                                && catalog.lookup(first.asString().getValue()).isPartitioned());
            default -> call.name().equals("mapReduce");
        };
    }

    private List<BsonDocument> pipeline(Invocation call, BsonDocument visible) {
        List<BsonDocument> stages =
                new ArrayList<>(items(call).stream().map(this::document).toList());
        String first = stages.isEmpty() ? "" : stages.get(0).getFirstKey();
        if (!READ_NO_DOCUMENTS.contains(first)) {
            stages.add(MUST_BE_FIRST.contains(first) ? 1 : 0, new BsonDocument("$match", visible));
        }
        return stages;
    }

    private Object model(Object model, BsonDocument visible) {
        if (model instanceof InsertOneModel<?>) {
            return model;
        }
        Change change = Change.of((WriteModel<?>) model, null);
        return change.toModel(and(change.filter(), visible));
    }

    private BsonDocument and(@Nullable Object filter, BsonDocument visible) {
        return Filters.and(document(filter), visible);
    }

    private BsonDocument document(@Nullable Object bson) {
        return BsonValues.document(Objects.requireNonNull(bson), target.codecs());
    }

    private static List<?> items(Invocation call) {
        return (List<?>) Objects.requireNonNull(call.argument(0));
    }
}
