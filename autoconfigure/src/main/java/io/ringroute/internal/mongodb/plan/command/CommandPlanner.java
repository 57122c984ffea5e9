package io.ringroute.internal.mongodb.plan.command;

import com.mongodb.MongoNamespace;
import io.ringroute.RoutingException;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.mongodb.bson.Stage;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.plan.join.Joins;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.routing.Call;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;

/** Plans commands and the other calls that can be neither merged nor confined. */
public final class CommandPlanner {

    /** They read no collection, so the home shard's answer is as good as one database's. */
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

    private final Planning planning;
    private final Request request;

    public CommandPlanner(Planning planning) {
        this.planning = planning;
        this.request = planning.request;
    }

    public Plan command() {
        BsonDocument command = planning.document(request.call().argument(0));
        String name = command.isEmpty() ? "ping" : command.getFirstKey();
        if (ABOUT_THE_SERVER.contains(name.toLowerCase(Locale.ROOT))
                || request.target().database() != null) {
            return atHome();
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
                    reading(command.get("viewOn", command.get(name)), command.get("pipeline", new BsonArray())),
                    "The command " + KeyText.quote(name));
        }
        if (SCHEMA.contains(name)) {
            return new SchemaPlanner(planning).command(name, command, key);
        }
        joins.checkView(collection);
        if (WRITES.contains(name) && key.isPartitioned() && !planning.hasOneShard()) {
            throw new RoutingException("The command '" + name + "' on "
                    + key.dataset().label() + " cannot be routed. Use the template's or the collection's method.");
        }
        requireWhole(key, "The command '" + name + "'");
        return atHome();
    }

    public Plan whole() {
        String name = request.call().name();
        Joins joins = new Joins(planning, false);
        if (name.equals("createView")) {
            BsonArray pipeline =
                    new BsonArray(Stage.documents(planning.stages(request.call().argument(2))));
            joins.checkUnchanged(
                    reading(new BsonString(String.valueOf(request.call().argument(1))), pipeline), "This view");
            return atHome().then(done -> Plan.compute(() -> {
                planning.mongo
                        .store()
                        .loadOptions(planning.mongo
                                .router()
                                .routeUnkeyed(request.scope())
                                .shard());
                return null;
            }));
        } else if (request.target().collection() == null) {
            return request.target().database() != null ? atHome() : onWholeDatabase("A change stream on the database");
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
            if (!name.equals("listSearchIndexes")) {
                requireWhole(key, name.equals("watch") ? "A change stream" : name);
            }
        }
        return atHome();
    }

    private Plan onWholeDatabase(String what) {
        planning.refuseInScope();
        if (!planning.hasOneShard() && !planning.isOnNamedShard()) {
            throw new RoutingException(
                    what + " cannot be routed. Run it in Partitions.onShard(...) or Partitions.onEachShard(...).");
        }
        return atHome();
    }

    private void requireWhole(CollectionKey key, String what) {
        planning.refuseInScope(key);
        if (key.isPartitioned() && !planning.hasOneShard() && !planning.isOnNamedShard()) {
            throw new RoutingException(
                    what + " on " + key.dataset().label()
                            + " cannot be merged from several shards. Run it in Partitions.onShard(...) or Partitions.onEachShard(...).");
        }
    }

    private Plan atHome() {
        Call call = planning.call(false, null);
        return planning.direct(
                call, planning.admit(call, planning.mongo.router().routeUnkeyed(request.scope())), request, false);
    }

    private static Stage reading(BsonValue collection, BsonValue pipeline) {
        return new Stage("$unionWith", new BsonDocument("coll", collection).append("pipeline", pipeline));
    }
}
