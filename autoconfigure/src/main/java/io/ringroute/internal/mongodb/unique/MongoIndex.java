package io.ringroute.internal.mongodb.unique;

import com.mongodb.ReadConcern;
import com.mongodb.ReadPreference;
import com.mongodb.WriteConcern;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Collation;
import io.ringroute.RoutingException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.mongodb.bson.BsonOrder;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Paths;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.shard.CollectionOptions;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.unique.ClaimStore;
import io.ringroute.internal.unique.Claims;
import io.ringroute.internal.unique.Value;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonBinarySubType;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonNull;
import org.bson.BsonObjectId;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.json.JsonMode;
import org.bson.json.JsonWriterSettings;
import org.jspecify.annotations.Nullable;

/**
 * A unique index of a partitioned collection, and the values that it has for a document.
 *
 * @param filter that of a partial index, or else empty
 */
public record MongoIndex(
        CollectionKey collection,
        String name,
        List<String> paths,
        boolean sparse,
        BsonDocument filter,
        @Nullable Collation collation,
        String id)
        implements ClaimStore.Index {

    private static final JsonWriterSettings EXACT =
            JsonWriterSettings.builder().outputMode(JsonMode.EXTENDED).build();
    static final String TRIALS = MongoShards.OWN_PREFIX + "unique_trials";
    private static final String POSITION = MongoShards.OWN_PREFIX + "position";
    private static final int DOCUMENTS_IN_A_COMMAND = 500;

    /** @param listed as {@code listIndexes} gives it */
    static MongoIndex of(CollectionKey collection, BsonDocument listed) {
        List<String> paths = List.copyOf(listed.getDocument("key").keySet());
        BsonValue flag = listed.get("sparse", BsonBoolean.FALSE);
        boolean sparse = flag.isNumber() ? flag.asNumber().intValue() != 0 : flag.equals(BsonBoolean.TRUE);
        BsonDocument filter = listed.getDocument("partialFilterExpression", new BsonDocument());
        Collation collation =
                listed.containsKey("collation") ? CollectionOptions.toCollation(listed.getDocument("collation")) : null;
        String definition = collection.dataset().name()
                + paths
                + sparse
                + filter.toJson(EXACT)
                + (collation == null ? "" : collation.asDocument().toJson(EXACT));
        String id = Claims.digest(definition).substring(0, 16);
        return new MongoIndex(collection, listed.getString("name").getValue(), paths, sparse, filter, collation, id);
    }

    @Override
    public Dataset dataset() {
        return collection.dataset();
    }

    @Override
    public String fields() {
        return String.join(", ", paths);
    }

    @Override
    public String show(@Nullable Object part) {
        return part instanceof BsonString text ? text.getValue() : literal(part);
    }

    public String literal(@Nullable Object part) {
        String json = new BsonDocument("", (BsonValue) Objects.requireNonNull(part)).toJson();
        return json.substring("{\"\": ".length(), json.length() - 1);
    }

    /** The server lists an index's collation in full, and a query's leaves out what is usual for its locale. */
    public boolean isCollatedAs(Collation given) {
        return collation != null
                && collation
                        .asDocument()
                        .entrySet()
                        .containsAll(given.asDocument().entrySet())
                && given.getStrength() != null
                && !Boolean.TRUE.equals(collation.getCaseLevel());
    }

    public boolean isOfIds() {
        return paths.equals(List.of(Filters.ID));
    }

    /** ObjectIds and UUIDs are made so that they do not repeat. */
    public static boolean isGenerated(BsonValue id) {
        return id.isObjectId()
                || (id.isBinary() && BsonBinarySubType.isUuid(id.asBinary().getType()));
    }

    /** The fields on which a document's values depend. */
    public Stream<String> watched() {
        return Stream.concat(paths.stream(), Filters.fields(filter));
    }

    /** The values of each document. A server applies the filter and the collation, if the index has them. */
    List<Set<Value>> valuesOf(List<BsonDocument> documents, Supplier<MongoDatabase> server) {
        List<List<List<BsonValue>>> entries =
                documents.stream().map(this::entriesOf).toList();
        Set<Integer> left = filter.isEmpty() ? Set.of() : leftOut(documents, server.get());
        Map<BsonValue, BsonValue> comparable = collation == null
                ? Map.of()
                : sortKeys(
                        entries.stream()
                                .flatMap(List::stream)
                                .flatMap(List::stream)
                                .distinct()
                                .toList(),
                        server.get());
        return IntStream.range(0, documents.size())
                .mapToObj(i -> entries.get(i).stream()
                        .filter(entry -> !left.contains(i))
                        .map(entry -> new Value(
                                Claims.digest(entry.stream()
                                        .map(part -> textOf(comparable.getOrDefault(part, part)))
                                        .collect(Collectors.joining(",", id + ",", ""))),
                                new ArrayList<@Nullable Object>(entry)))
                        .collect(Collectors.toSet()))
                .toList();
    }

    /** The positions of the documents that the partial index leaves out. */
    private Set<Integer> leftOut(List<BsonDocument> documents, MongoDatabase server) {
        Set<Integer> left = new HashSet<>();
        Set<String> roots = watched().map(Paths::root).collect(Collectors.toSet());
        for (int from = 0; from < documents.size(); from += DOCUMENTS_IN_A_COMMAND) {
            BsonArray some = new BsonArray();
            for (int i = from; i < Math.min(documents.size(), from + DOCUMENTS_IN_A_COMMAND); i++) {
                BsonDocument copy = Filters.copy(documents.get(i));
                copy.keySet().retainAll(roots);
                some.add(copy.append(POSITION, new BsonInt32(i)));
            }
            BsonDocument source = new BsonDocument("$documents", new BsonDocument("$literal", some));
            server.aggregate(List.of(source, new BsonDocument("$match", Filters.not(filter))), BsonDocument.class)
                    .collation(collation)
                    .forEach(found -> left.add(found.getInt32(POSITION).getValue()));
        }
        return left;
    }

    /** What the collation compares in place of each value. A server gives that only for stored documents. */
    private Map<BsonValue, BsonValue> sortKeys(List<BsonValue> values, MongoDatabase server) {
        Map<BsonValue, BsonValue> byId = new HashMap<>();
        values.forEach(value -> byId.put(new BsonObjectId(), value));
        Map<BsonValue, BsonValue> keys = new HashMap<>();
        if (values.isEmpty()) {
            return keys;
        }
        MongoCollection<BsonDocument> trials = server.getCollection(TRIALS, BsonDocument.class)
                .withWriteConcern(WriteConcern.W1)
                .withReadConcern(ReadConcern.LOCAL)
                .withReadPreference(ReadPreference.primary());
        BsonDocument own =
                new BsonDocument(Filters.ID, new BsonDocument("$in", new BsonArray(List.copyOf(byId.keySet()))));
        try {
            // Inside a document, since an array would be sorted by one of its elements.
            trials.insertMany(byId.entrySet().stream()
                    .map(each -> new BsonDocument(Filters.ID, each.getKey())
                            .append("v", new BsonDocument("v", each.getValue())))
                    .toList());
            trials.find(own)
                    .collation(collation)
                    .sort(BsonDocument.parse("{v: 1}"))
                    .projection(BsonDocument.parse("{_id: 1, key: {$meta: 'sortKey'}}"))
                    .forEach(found ->
                            keys.put(byId.get(found.get(Filters.ID)), Objects.requireNonNull(found.get("key"))));
        } finally {
            trials.deleteMany(own);
        }
        if (keys.size() < values.size()) {
            throw new RoutingException(
                    "A failover has interrupted the check of a unique value of " + collection.label() + ". Try again.");
        }
        return keys;
    }

    private List<List<BsonValue>> entriesOf(BsonDocument document) {
        if (isOfIds() && (!document.containsKey(Filters.ID) || isGenerated(document.get(Filters.ID)))) {
            return List.of();
        } else if (sparse
                && paths.stream()
                        .allMatch(path -> keys(document, Paths.segments(path)).allMatch(Objects::isNull))) {
            return List.of();
        }
        List<List<BsonValue>> entries = List.of(List.of());
        for (String path : paths) {
            List<BsonValue> keys = keys(document, Paths.segments(path))
                    .map(key -> Objects.requireNonNullElse(key, BsonNull.VALUE))
                    .distinct()
                    .toList();
            if (keys.size() > 1 && entries.size() > 1) {
                throw new RoutingException("With ringroute.unique=global, only one field of the index '" + name
                        + "' of "
                        + collection.label() + " may have several values in a document. Index a field that joins them,"
                        + " or add the partition key to the index.");
            }
            entries = entries.stream()
                    .flatMap(entry -> keys.stream()
                            .map(key -> Stream.concat(entry.stream(), Stream.of(key))
                                    .toList()))
                    .toList();
        }
        return entries;
    }

    /** What the server indexes for a path: each element of an array, and null for a field that is missing. */
    private static Stream<@Nullable BsonValue> keys(@Nullable BsonValue value, List<String> path) {
        if (value instanceof BsonArray array && !array.isEmpty()) {
            return array.stream()
                    .flatMap(element ->
                            path.isEmpty() ? Stream.of(element) : keys(element.isArray() ? null : element, path));
        } else if (path.isEmpty()) {
            return Stream.of(value);
        }
        return keys(value instanceof BsonDocument inner ? inner.get(path.get(0)) : null, path.subList(1, path.size()));
    }

    /** The same for values that the server takes for equal, as 1 and 1.0 are. */
    private static String textOf(BsonValue value) {
        if (BsonOrder.isNumber(value)) {
            BigDecimal exact = BsonOrder.exact(value);
            return exact == null ? "NaN" : exact.stripTrailingZeros().toString();
        } else if (value.isArray() || value.isDocument()) {
            return (value.isArray() ? value.asArray() : value.asDocument().values())
                    .stream().map(MongoIndex::textOf).collect(Collectors.joining(",", "[", "]"));
        } else if (value.isString() || value.isSymbol()) {
            return "'"
                    + (value.isString()
                            ? value.asString().getValue()
                            : value.asSymbol().getSymbol());
        }
        return new BsonDocument("", value).toJson(EXACT);
    }

    /** Finds the documents that have the value in this index. */
    BsonDocument filterOf(Value value) {
        BsonArray all = new BsonArray();
        BsonArray present = new BsonArray();
        for (int i = 0; i < paths.size(); i++) {
            all.add(new BsonDocument(paths.get(i), new BsonDocument("$eq", (BsonValue)
                    value.parts().get(i))));
            present.add(new BsonDocument(paths.get(i), new BsonDocument("$exists", BsonBoolean.TRUE)));
        }
        if (sparse) {
            all.add(new BsonDocument("$or", present));
        }
        if (!filter.isEmpty()) {
            all.add(filter);
        }
        return new BsonDocument("$and", all);
    }
}
