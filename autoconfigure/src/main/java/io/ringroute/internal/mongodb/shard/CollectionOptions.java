package io.ringroute.internal.mongodb.shard;

import com.mongodb.client.MongoDatabase;
import io.ringroute.internal.mongodb.bson.Stage;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * The stored options that change what a call means: a default collation, and being a view. They are read in the
 * background, so that no call waits for them.
 */
public final class CollectionOptions {

    private final Map<String, Map<String, BsonDocument>> byShard = new ConcurrentHashMap<>();
    private volatile Map<String, BsonDocument> all = Map.of();

    void load(String shard, MongoDatabase database) {
        Map<String, BsonDocument> found = new HashMap<>();
        database.listCollections(BsonDocument.class).forEach(collection -> {
            BsonDocument options = collection.getDocument("options", new BsonDocument());
            if (options.containsKey("collation") || options.containsKey("viewOn")) {
                found.put(collection.getString("name").getValue(), options);
            }
        });
        synchronized (this) {
            byShard.put(shard, found);
            Map<String, BsonDocument> merged = new HashMap<>();
            byShard.values().forEach(merged::putAll);
            all = merged;
        }
    }

    @Nullable
    public BsonDocument collation(String collection) {
        BsonDocument options = all.get(collection);
        return options == null ? null : options.getDocument("collation", null);
    }

    /** A view as the {@code $unionWith} that reads the same data, or null for a collection. */
    public @Nullable Stage viewSource(String collection) {
        BsonDocument options = all.get(collection);
        return options == null || !options.containsKey("viewOn")
                ? null
                : new Stage(
                        "$unionWith",
                        new BsonDocument("coll", options.get("viewOn"))
                                .append("pipeline", options.get("pipeline", new BsonArray())));
    }
}
