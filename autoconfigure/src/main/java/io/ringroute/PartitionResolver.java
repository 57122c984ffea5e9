package io.ringroute;

import io.ringroute.internal.key.DocumentKeys;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Maps keys to shards. The auto-configured bean is a live view of the stored topology.
 *
 * <p>A bean of your own replaces it. That bean is given each key as its text, must be thread-safe, and must always give
 * the same answer for a key, because data is not moved for it.
 */
public interface PartitionResolver extends AutoCloseable {

    /**
     * Finds where a new record belongs.
     *
     * @param key a value of a {@link PartitionKey} type, or a {@code List} of the parts of a composite key
     * @return the shard's name
     */
    String resolveForCreate(Object key);

    /**
     * Finds where the records of a key may be.
     *
     * @param key the key, or null for all records
     * @return the names of the shards to ask
     */
    List<String> resolveForRead(@Nullable Object key);

    /**
     * Takes the key from a document. By default it is the value of the {@link PartitionKey} field.
     *
     * @param document an entity
     * @return the key, or a {@code List} of the parts of a composite key
     */
    default Object getPartitionKey(Object document) {
        return DocumentKeys.annotated().apply(document);
    }

    /** Releases what the resolver holds. By default it holds nothing. */
    @Override
    default void close() {}
}
