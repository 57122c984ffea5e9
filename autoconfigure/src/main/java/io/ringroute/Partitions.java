package io.ringroute;

import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs code in a scope. Scopes nest, and the outer one is restored however the inner one ends. A key is a value of a
 * {@link PartitionKey} type, or a {@code List} of the parts of a composite key.
 *
 * <p>A later release may add methods, each with a default.
 */
public interface Partitions {

    /**
     * Runs work for one partition. SQL that names no key goes to its shard, and every partitioned entity is limited to
     * its key. So is hand-written SQL, with {@code ringroute.jdbc.confine=true}.
     *
     * @param key the partition's key
     * @param work the code to run
     */
    void run(Object key, Runnable work);

    /**
     * Does what {@link #run} does, for work with a result.
     *
     * @param <T> the type of the result
     * @param key the partition's key
     * @param work the code to run
     * @return the result of the work
     */
    <T extends @Nullable Object> T call(Object key, Supplier<T> work);

    /**
     * Runs work that may see every partition, as administration and jobs need to.
     *
     * @param <T> the type of the result
     * @param work the code to run
     * @return the result of the work
     */
    <T extends @Nullable Object> T acrossTenants(Supplier<T> work);

    /**
     * Runs work on one shard alone. A record whose key belongs elsewhere cannot be written, and the key of an enclosing
     * scope still limits entities.
     *
     * @param <T> the type of the result
     * @param name the shard's name
     * @param work the code to run
     * @return the result of the work
     */
    <T extends @Nullable Object> T onShard(String name, Supplier<T> work);

    /**
     * Runs work {@linkplain #onShard on each shard} in turn, on the calling thread, and stops at the first failure.
     * {@linkplain ReferenceData Reference data} does not need it: saved once, it reaches every shard.
     *
     * @param <T> the type of each result
     * @param work the code to run
     * @return each shard's result by its name, in the order of the names
     */
    <T extends @Nullable Object> Map<String, T> onEachShard(Supplier<T> work);

    /**
     * Tells the key of the calling thread's scope, as text: a {@code String}, or a {@code List} of them for a composite
     * key. The value can be passed to {@link #run} and {@link #call}.
     *
     * @return empty outside any scope, and in one that has no key, such as {@link #acrossTenants}
     * @throws UnsupportedOperationException if an implementation other than Ringroute's does not override this
     */
    default Optional<Object> currentKey() {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement currentKey().");
    }
}
