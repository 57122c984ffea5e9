package io.ringroute.internal.mongodb.move;

import com.mongodb.ErrorCategory;
import com.mongodb.MongoCommandException;
import com.mongodb.WriteConcern;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.mongodb.bson.BsonOrder;
import io.ringroute.internal.rebalance.store.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;

/** Makes the target's collections behave as the source's do. Reads the stored schema, so that indexes and options set by hand count too. */
record CollectionSchemas(MovingDocuments source, MovingDocuments target) {

    /** The options that {@code collMod} can give to a collection which a write has already made. */
    private static final Set<String> ADDABLE =
            Set.of("validator", "validationLevel", "validationAction", "changeStreamPreAndPostImages");

    /** Options of collections and indexes that change no answer, and refuse no write. */
    private static final Set<String> INERT = Set.of(
            "name",
            "ns",
            "v",
            "background",
            "hidden",
            "storageEngine",
            "indexOptionDefaults",
            "clusteredIndex",
            "textIndexVersion",
            "2dsphereIndexVersion");

    /** Values that a server lists or leaves out, by how they were set. */
    private static final Map<String, BsonValue> DEFAULTS = Map.of(
            "validator",
            new BsonDocument(),
            "validationLevel",
            new BsonString("strict"),
            "validationAction",
            new BsonString("error"),
            "changeStreamPreAndPostImages",
            new BsonDocument("enabled", BsonBoolean.FALSE));

    List<String> obstacles() {
        List<String> obstacles = new ArrayList<>();
        Map<String, BsonDocument> there = target.collections();
        source.collections().forEach((name, description) -> {
            BsonDocument options = optionsOf(description);
            if (Stream.of("viewOn", "timeseries", "capped", "encryptedFields")
                    .anyMatch(meaningOf(options)::containsKey)) {
                obstacles.add(
                        "'" + name
                                + "' is a view, or a capped, time series or queryable-encrypted collection, whose documents cannot be moved. Copy them to a plain collection.");
            } else if (there.containsKey(name)) {
                List<String> differing = differingOptions(meaningOf(options), meaningOf(optionsOf(there.get(name))));
                differing.forEach(option -> obstacles.add("'" + name + "' has another " + option + " on shard '"
                        + target.shard + "' than on '" + source.shard
                        + "'. Make them alike, or drop it there if it is empty, and it is made anew."));
                if (differing.isEmpty()) {
                    obstacles.addAll(differingIndexes(name));
                }
            }
        });
        return obstacles;
    }

    private static List<String> differingOptions(BsonDocument here, BsonDocument there) {
        return Stream.concat(here.keySet().stream(), there.keySet().stream())
                .distinct()
                .filter(option -> there.containsKey(option)
                        ? !here.containsKey(option) || BsonOrder.compare(here.get(option), there.get(option)) != 0
                        : !ADDABLE.contains(option))
                .toList();
    }

    /** The target's own indexes that would refuse or expire the documents, or that have the name of an index which the target needs. */
    private List<String> differingIndexes(String name) {
        List<BsonDocument> here = indexes(source, name);
        return lacking(indexes(target, name), here).stream()
                .filter(index -> meaningOf(index).containsKey("unique")
                        || index.containsKey("expireAfterSeconds")
                        || here.stream()
                                .anyMatch(other -> other.getString("name").equals(index.getString("name"))))
                .map(index -> "'" + name + "' has the index "
                        + KeyText.quote(index.getString("name").getValue()) + " on shard '" + target.shard
                        + "', and none like it on '" + source.shard + "'. Drop it there, or give both the same.")
                .toList();
    }

    void copy(Predicate<String> wanted) {
        Map<String, BsonDocument> there = target.collections(wanted);
        source.collections(wanted).forEach((name, description) -> {
            BsonDocument options = optionsOf(description);
            if (!there.containsKey(name)) {
                run("create", name, options);
            } else {
                BsonDocument added = meaningOf(options);
                added.keySet().retainAll(ADDABLE);
                added.keySet().removeAll(meaningOf(optionsOf(there.get(name))).keySet());
                if (!added.isEmpty()) {
                    run("collMod", name, added);
                }
            }
            List<BsonDocument> missing = lacking(indexes(source, name), indexes(target, name));
            if (options.containsKey("collation")) {
                // An index that compares bytes is listed with no collation. Created that way, it would get the
                // collection's.
                missing.forEach(
                        index -> index.putIfAbsent("collation", new BsonDocument("locale", new BsonString("simple"))));
            }
            if (!missing.isEmpty()) {
                run("createIndexes", name, new BsonDocument("indexes", new BsonArray(missing)));
            }
        });
    }

    private void run(String command, String collection, BsonDocument arguments) {
        BsonDocument whole = new BsonDocument(command, new BsonString(collection));
        whole.putAll(arguments);
        whole.put("writeConcern", WriteConcern.MAJORITY.asDocument());
        try {
            target.named(() -> target.database.runCommand(whole));
        } catch (MongoCommandException failure) {
            // The server's own words quote the values.
            throw ErrorCategory.fromErrorCode(failure.getCode()) == ErrorCategory.DUPLICATE_KEY
                    ? new Refusal("The documents of '" + collection + "' on shard '" + target.shard
                            + "' break a unique index that it has on '" + source.shard + "'. Mend them, and resume.")
                    : failure;
        }
    }

    private static List<BsonDocument> lacking(List<BsonDocument> wanted, List<BsonDocument> present) {
        return wanted.stream()
                .filter(index ->
                        present.stream().noneMatch(other -> BsonOrder.compare(meaningOf(index), meaningOf(other)) == 0))
                .toList();
    }

    private static List<BsonDocument> indexes(MovingDocuments shard, String name) {
        List<BsonDocument> indexes = shard.named(
                () -> shard.collection(name).listIndexes(BsonDocument.class).into(new ArrayList<>()));
        indexes.removeIf(index -> index.containsKey("clustered")
                || index.getString("name").getValue().equals("_id_"));
        indexes.forEach(index -> index.remove("ns"));
        return indexes;
    }

    /** The options that matter, in one order. */
    private static BsonDocument meaningOf(BsonDocument options) {
        BsonDocument meaning = new BsonDocument();
        new TreeMap<>(options).forEach((option, value) -> {
            if (!INERT.contains(option) && !value.equals(DEFAULTS.getOrDefault(option, BsonBoolean.FALSE))) {
                meaning.put(option, value);
            }
        });
        return meaning;
    }

    private static BsonDocument optionsOf(BsonDocument description) {
        return description.getDocument("options", new BsonDocument());
    }
}
