package io.ringroute.internal.mongodb.plan.write;

import com.mongodb.MongoException;
import com.mongodb.client.result.InsertManyResult;
import com.mongodb.client.result.InsertOneResult;
import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.reference.ReferenceCollection;
import io.ringroute.internal.mongodb.request.Change;
import io.ringroute.internal.mongodb.request.Operation;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.request.RoutedSession;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** Surrounds a write to a reference collection with what its copies need. */
public final class ReferenceWrites {

    private ReferenceWrites() {}

    /** Gives any other request's plan back as it is. */
    public static Plan around(Planning planning, Plan plan) {
        Request request = planning.request;
        String name = request.target().collection();
        boolean dropsOneCopy =
                planning.isOnNamedShard() && request.call().name().equals("drop");
        if (name == null
                || !(request.operation().writesDocuments() || dropsOneCopy)
                || !planning.isCopied(planning.key)) {
            return plan;
        }
        ReferenceCollection collection = new ReferenceCollection(planning.mongo, name);
        String shard = planning.routeUnkeyed().shard();
        RoutedSession transaction =
                request.session() != null && request.session().isInTransaction() ? request.session() : null;
        if (planning.isOnNamedShard()) {
            return new Plan.Blocking(() -> {
                collection.distrust(shard);
                return plan;
            });
        } else if (transaction == null && !planning.mongo.targets().isAcknowledged(shard, request.target())) {
            throw new RoutingException("A write to " + planning.key.label() + " must be acknowledged, so that the other"
                    + " shards' copies can follow it. Use a write concern of 1 or more.");
        }
        return new Plan.Blocking(() -> {
            ReferenceCollection.Write write = collection.announce();
            if (transaction != null) {
                transaction.afterwards(write::copy);
            }
            return new Plan.Then(
                    plan,
                    result -> {
                        write.ids = idsOf(planning, result);
                        return transaction != null
                                ? new Plan.Done(result)
                                : Plan.compute(() -> {
                                    write.copy();
                                    return result;
                                });
                    },
                    failure -> Plan.compute(() -> {
                        if (transaction == null) {
                            write.hasEnded = MongoFailures.isAnswer(failure)
                                    || !(failure instanceof MongoException
                                            || failure instanceof ShardUnavailableException);
                            write.copy();
                        }
                        throw failure;
                    }));
        });
    }

    /** Null unless the call or its result names every document that it can have changed. */
    private static @Nullable Collection<BsonValue> idsOf(Planning planning, @Nullable Object result) {
        if (result instanceof InsertOneResult one && one.getInsertedId() != null) {
            return List.of(one.getInsertedId());
        } else if (result instanceof InsertManyResult many
                && planning.request.call().argument(0) instanceof List<?> documents
                && many.getInsertedIds().values().stream()
                                .filter(Objects::nonNull)
                                .count()
                        == documents.size()) {
            return many.getInsertedIds().values();
        } else if (planning.request.operation() != Operation.CHANGE) {
            return null;
        }
        Change change = Change.of(planning.request.call());
        BsonValue id = Filters.equality(planning.document(change.filter()), Filters.ID);
        return id == null || change.collation() != null ? null : List.of(id);
    }
}
