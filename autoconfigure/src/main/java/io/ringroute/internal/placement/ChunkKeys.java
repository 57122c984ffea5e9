package io.ringroute.internal.placement;

import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.RecordKey;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Some keys that move together, as a store selects their records.
 *
 * @param keys as {@link TransitionalPlacement#chunkKeyOf} gives them
 * @param isSplit whether a key moves one split key at a time
 */
public record ChunkKeys(Set<RecordKey> keys, Predicate<String> isSplit) {

    /** Selects exactly the stored keys that are given, each with its split key where its dataset has one. */
    public static ChunkKeys exactly(Collection<RecordKey> keys) {
        return new ChunkKeys(Set.copyOf(keys), key -> true);
    }

    /** The union of both sets. The other set's {@code isSplit} applies to the result. */
    public ChunkKeys and(ChunkKeys more) {
        return new ChunkKeys(
                Stream.concat(keys.stream(), more.keys.stream()).collect(Collectors.toUnmodifiableSet()), more.isSplit);
    }

    public boolean contains(RecordKey record) {
        return keys.contains(
                record.split() == null || isSplit.test(record.key()) ? record : new RecordKey(record.key(), null));
    }

    /**
     * For each condition that a record of the dataset may meet, the texts that it must have in its first slots: those
     * of the key's parts, and after them the split key's where that matters.
     */
    public List<List<String>> conditions(KeyDefinition definition) {
        List<List<String>> conditions = new ArrayList<>();
        List<KeyDefinition.Field> fields = definition.fields();
        for (RecordKey key : keys) {
            int parts = definition.parts().size();
            List<String> texts = key.texts(parts);
            boolean bySplitKey = definition.split() != null && isSplit.test(key.key());
            if (bySplitKey != (key.split() != null) || texts.size() != parts + (bySplitKey ? 1 : 0)) {
                continue;
            }
            if (IntStream.range(0, texts.size())
                    .allMatch(slot -> fields.get(slot).type().accepts(texts.get(slot)))) {
                conditions.add(texts);
            }
        }
        return conditions;
    }
}
