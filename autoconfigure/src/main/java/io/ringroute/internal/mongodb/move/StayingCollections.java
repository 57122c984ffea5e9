package io.ringroute.internal.mongodb.move;

import com.mongodb.client.model.Aggregates;
import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.mongodb.shard.MongoStore;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import java.util.ArrayList;
import java.util.List;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonString;

/**
 * The collections of one shard that have no key, and that a move therefore leaves there.
 */
record StayingCollections(MongoRouter mongo, MovingDocuments shard, Catalog catalog) {

    /** How many documents of a collection are searched for a field that is a key elsewhere. */
    private static final int SAMPLE = 500;

    List<String> names() {
        return shard
                .named(() -> shard.database.listCollections(BsonDocument.class).into(new ArrayList<>()))
                .stream()
                .filter(description -> !new BsonString("view").equals(description.get("type")))
                .map(description -> description.getString("name").getValue())
                .filter(name -> !MongoStore.isInternal(name) && !shard.isPartitioned(name))
                .sorted()
                .toList();
    }

    List<String> obstacles() {
        Topology topology = mongo.router().topology();
        List<String> obstacles = new ArrayList<>();
        for (String name : names()) {
            Distribution distribution = catalog.distributionOf(Store.MONGODB, name);
            if (!shard.shard.equals(topology.home())) {
                if (distribution != Distribution.LOCAL
                        && !mongo.catalog().isReference(name)
                        && holds(name, new BsonDocument())) {
                    obstacles.add(
                            KeyText.quote(name) + " has no key, but has documents on shard '" + shard.shard
                                    + "', which a move would leave there. Copy them to the home shard and delete them here, or give it 'place: local' in ringroute.mongodb.collections.");
                }
            } else if (distribution == null) {
                keyPaths(topology).stream()
                        .filter(path ->
                                holds(name, new BsonDocument(path, new BsonDocument("$exists", BsonBoolean.TRUE))))
                        .findFirst()
                        .ifPresent(
                                path -> obstacles.add(
                                        KeyText.quote(name) + " has no key, but its documents have the field "
                                                + KeyText.quote(path)
                                                + ", which is a key elsewhere. Give it a key or 'place: home' in ringroute.mongodb.collections."));
            }
        }
        return obstacles;
    }

    private static List<String> keyPaths(Topology topology) {
        return topology.keysOf(Store.MONGODB).values().stream()
                .map(key -> key.parts().get(0))
                .map(KeyDefinition.Field::path)
                .filter(path -> !path.equals(Filters.ID))
                .distinct()
                .toList();
    }

    private boolean holds(String name, BsonDocument filter) {
        return shard.named(() -> shard.collection(name)
                        .aggregate(List.of(Aggregates.limit(SAMPLE), Aggregates.match(filter), Aggregates.limit(1)))
                        .first()
                != null);
    }
}
