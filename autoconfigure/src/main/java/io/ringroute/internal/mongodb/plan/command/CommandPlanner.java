package io.ringroute.internal.mongodb.plan.command;

import com.mongodb.MongoNamespace;
import io.ringroute.RoutingException;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.mongodb.bson.Stage;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.plan.join.Joins;
import io.ringroute.internal.mongodb.request.Operation;
import io.ringroute.internal.mongodb.request.Request;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.bson.BsonDocument;
import org.bson.BsonString;

/** Plans commands and the other calls that can be neither merged nor limited to a tenant. */
public record CommandPlanner(Planning planning, Request request) {

    /** These commands read no collection, so the home shard's answer is as good as one database's. */
    private static final Set<String> ABOUT_THE_SERVER = Set.of(
            "ping",
            "hello",
            "ismaster",
            "buildinfo",
            "serverstatus",
            "connectionstatus",
            "hostinfo",
            "getparameter",
            "listcommands",
            "whatsmyuri");

    private static final Set<String> SCHEMA = Set.of("create", "collMod", "createIndexes", "dropIndexes", "drop");
    private static final Set<String> READS =
            Set.of("find", "count", "distinct", "collStats", "listIndexes", "validate", "planCacheClear");
    private static final Set<String> WRITES = Set.of("insert", "update", "delete", "findAndModify", "findandmodify");

    public Plan command() {
        BsonDocument command = planning.document(request.call().argument(0));
        String name = command.isEmpty() ? "ping" : command.getFirstKey();
        if (ABOUT_THE_SERVER.contains(name.toLowerCase(Locale.ROOT))
                || request.target().database() != null) {
            return planning.unkeyed(false);
        }
        boolean namesCollection = command.isString(name)
                && (SCHEMA.contains(name) || READS.contains(name) || WRITES.contains(name) || name.equals("aggregate"));
        if (!namesCollection) {
            return onWholeDatabase("The command " + KeyText.quote(name));
        }
        String collection = command.getString(name).getValue();
        CollectionKey key = planning.keyOf(collection);
        Joins joins = new Joins(planning, false);
        if (command.containsKey("pipeline") || command.containsKey("viewOn")) {
            joins.checkUnchanged(
                    Stage.unionWith(command, command.containsKey("viewOn") ? "viewOn" : name),
                    "The command " + KeyText.quote(name));
        }
        if (WRITES.contains(name) || (name.equals("drop") && planning.isOnNamedShard())) {
            planning.refuseIfCopied(key, "The command '" + name + "'");
        }
        if (SCHEMA.contains(name)) {
            return new SchemaPlanner(planning, request).command(name, command, key);
        }
        joins.checkView(collection);
        if (WRITES.contains(name) && key.isPartitioned() && !planning.hasOneShard()) {
            throw new RoutingException("The command '" + name + "' on " + key.label()
                    + " cannot be routed. Use the template's or the collection's method.");
        }
        requireWhole(key, "The command '" + name + "'");
        return planning.unkeyed(false);
    }

    /** Plans an {@link Operation#WHOLE} call. */
    public Plan whole() {
        String name = request.call().name();
        if (name.equals("createView")) {
            BsonDocument view = new BsonDocument(
                            "viewOn",
                            new BsonString(String.valueOf(request.call().argument(1))))
                    .append(
                            "pipeline",
                            Stage.array(planning.stages(request.call().argument(2))));
            new Joins(planning, false).checkUnchanged(Stage.unionWith(view, "viewOn"), "This view");
            return planning.unkeyed(false)
                    .then(done -> Plan.compute(() -> {
                        planning.mongo
                                .store()
                                .loadOptions(planning.routeUnkeyed().shard());
                        return null;
                    }));
        } else if (request.target().collection() == null) {
            return request.target().database() != null
                    ? planning.unkeyed(false)
                    : onWholeDatabase("A change stream on the database");
        }
        MongoNamespace renamed = request.call().argument(MongoNamespace.class);
        Object output = renamed != null ? renamed.getCollectionName() : request.valueOf("collectionName");
        boolean movesData = renamed != null || output != null;
        for (CollectionKey key : List.of(planning.key, planning.keyOf((String) output))) {
            if (movesData
                    && key.isPartitioned()
                    && !planning.hasOneShard()
                    && (renamed != null || !key.equals(planning.key))) {
                throw new RoutingException(name + " cannot move documents into or out of the partitioned collection '"
                        + key.dataset().name() + "'. Read them and insert them.");
            }
            if (movesData && (renamed != null || !key.equals(planning.key))) {
                planning.refuseIfCopied(key, name);
            }
            if (!name.equals("listSearchIndexes")) {
                requireWhole(key, name.equals("watch") ? "A change stream" : name);
            }
        }
        return planning.unkeyed(false);
    }

    private Plan onWholeDatabase(String what) {
        planning.refuseInScope();
        if (!planning.hasOneShard() && !planning.isOnNamedShard()) {
            throw new RoutingException(
                    what + " cannot be routed. Run it in Partitions.onShard(...) or Partitions.onEachShard(...).");
        }
        return planning.unkeyed(false);
    }

    private void requireWhole(CollectionKey key, String what) {
        planning.refuseInScope(key);
        if (key.isPartitioned() && !planning.hasOneShard() && !planning.isOnNamedShard()) {
            throw new RoutingException(
                    what + " on " + key.label()
                            + " cannot be merged from several shards. Run it in Partitions.onShard(...) or Partitions.onEachShard(...).");
        }
    }
}
