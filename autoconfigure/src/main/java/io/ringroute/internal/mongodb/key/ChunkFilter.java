package io.ringroute.internal.mongodb.key;

import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.placement.ChunkKeys;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.UuidRepresentation;
import org.jspecify.annotations.Nullable;

/** Makes the filter that matches the documents of some keys, in whichever BSON form they are stored. */
public final class ChunkFilter {

    private ChunkFilter() {}

    /** Null if the collection can have none of them. */
    public static @Nullable BsonDocument of(
            CollectionKey key, ChunkKeys chunkKeys, boolean collated, UuidRepresentation uuids) {
        KeyDefinition definition = key.dataset().key();
        if (definition == null) {
            return null;
        }
        CollectionKey unmapped = CollectionKey.unmapped(key.dataset().name(), definition, true, uuids);
        BiFunction<Integer, List<String>, BsonDocument> condition = (slot, texts) -> {
            KeyField field = key.fields().get(slot);
            return anyOf(
                    field,
                    texts.stream()
                            .flatMap(text -> Stream.concat(
                                            field.forms(text).stream(),
                                            unmapped.fields().get(slot).forms(text).stream())
                                    .filter(form -> text.equals(field.text(form))))
                            .distinct()
                            .toList(),
                    collated);
        };
        // Keys that differ only in their last field share one $in.
        Map<List<String>, List<String>> byStart = chunkKeys.conditions(definition).stream()
                .collect(Collectors.groupingBy(
                        texts -> texts.subList(0, texts.size() - 1),
                        Collectors.mapping(texts -> texts.get(texts.size() - 1), Collectors.toList())));
        BsonArray clauses = new BsonArray();
        byStart.forEach((start, ends) -> {
            BsonDocument clause = condition.apply(start.size(), ends);
            for (int slot = 0; slot < start.size(); slot++) {
                clause = Filters.and(condition.apply(slot, List.of(start.get(slot))), clause);
            }
            clauses.add(clause);
        });
        return clauses.isEmpty()
                ? null
                : clauses.size() == 1 ? clauses.get(0).asDocument() : new BsonDocument("$or", clauses);
    }

    /** No regular expression can hold a lone surrogate. A hash tells such text from what a collation takes for equal. */
    private static BsonDocument anyOf(KeyField field, List<BsonValue> values, boolean collated) {
        Map<Boolean, List<BsonValue>> byHash = values.stream()
                .collect(Collectors.partitioningBy(value -> collated
                        && value.isString()
                        && !StandardCharsets.UTF_8
                                .newEncoder()
                                .canEncode(value.asString().getValue())));
        BsonArray clauses = new BsonArray(List.of(field.condition(byHash.getOrDefault(false, List.of()), collated)));
        for (BsonValue value : byHash.getOrDefault(true, List.of())) {
            BsonArray hashes =
                    new BsonArray(Stream.of(new BsonString("$" + field.path()), new BsonDocument("$literal", value))
                            .map(operand -> new BsonDocument("$toHashedIndexKey", operand))
                            .toList());
            clauses.add(Filters.equal(field.path(), value).append("$expr", new BsonDocument("$eq", hashes)));
        }
        return clauses.size() == 1 ? clauses.get(0).asDocument() : new BsonDocument("$or", clauses);
    }
}
