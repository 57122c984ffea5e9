package io.ringroute.internal.mongodb.shard;

import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Collation;
import com.mongodb.client.model.CollationAlternate;
import com.mongodb.client.model.CollationCaseFirst;
import com.mongodb.client.model.CollationMaxVariable;
import com.mongodb.client.model.CollationStrength;
import io.ringroute.internal.mongodb.bson.Stage;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.bson.BsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * The stored options that change what a call means: a default collation, and being a view. They are read in the
 * background, so that no call waits for them.
 */
public final class CollectionOptions {

    private record Options(
            @Nullable Collation collation, @Nullable Stage viewSource) {}

    private static final Options NONE = new Options(null, null);

    private final Map<String, Map<String, Options>> byShard = new ConcurrentHashMap<>();
    private volatile Map<String, Options> all = Map.of();

    void load(String shard, MongoDatabase database) {
        Map<String, Options> found = new HashMap<>();
        database.listCollections(BsonDocument.class).forEach(collection -> {
            BsonDocument options = collection.getDocument("options", new BsonDocument());
            Collation collation =
                    options.containsKey("collation") ? toCollation(options.getDocument("collation")) : null;
            Stage source = options.containsKey("viewOn") ? Stage.unionWith(options, "viewOn") : null;
            if (collation != null || source != null) {
                found.put(collection.getString("name").getValue(), new Options(collation, source));
            }
        });
        set(shard, found);
    }

    void forget(String shard) {
        set(shard, null);
    }

    private synchronized void set(String shard, @Nullable Map<String, Options> found) {
        byShard.compute(shard, (name, old) -> found);
        Map<String, Options> merged = new HashMap<>();
        byShard.values().forEach(merged::putAll);
        all = merged;
    }

    /** The collection's default collation, if it has one. */
    public @Nullable Collation collation(String collection) {
        return all.getOrDefault(collection, NONE).collation();
    }

    /** A view as the {@code $unionWith} that reads the same data, or null for a collection. */
    public @Nullable Stage viewSource(String collection) {
        return all.getOrDefault(collection, NONE).viewSource();
    }

    public static Collation toCollation(BsonDocument stored) {
        Collation.Builder builder = Collation.builder();
        stored.forEach((name, value) -> {
            switch (name) {
                case "locale" -> builder.locale(value.asString().getValue());
                case "caseLevel" -> builder.caseLevel(value.asBoolean().getValue());
                case "caseFirst" ->
                    builder.collationCaseFirst(
                            CollationCaseFirst.fromString(value.asString().getValue()));
                case "strength" ->
                    builder.collationStrength(
                            CollationStrength.fromInt(value.asNumber().intValue()));
                case "numericOrdering" ->
                    builder.numericOrdering(value.asBoolean().getValue());
                case "alternate" ->
                    builder.collationAlternate(
                            CollationAlternate.fromString(value.asString().getValue()));
                case "maxVariable" ->
                    builder.collationMaxVariable(
                            CollationMaxVariable.fromString(value.asString().getValue()));
                case "normalization" -> builder.normalization(value.asBoolean().getValue());
                case "backwards" -> builder.backwards(value.asBoolean().getValue());
                default -> {} // The ICU version, which the server fills in.
            }
        });
        return builder.build();
    }
}
