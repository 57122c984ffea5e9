package io.ringroute;

import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.placement.ring.Ranges;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Places keys by ordered ranges of the key's own type. The ranges must cover every key exactly once. Strings are
 * ordered by their UTF-8 bytes. It is immutable, thread-safe and needs no Spring.
 */
public final class RangePartitionResolver implements PartitionResolver {

    private final Ranges ranges;

    private RangePartitionResolver(Ranges ranges) {
        this.ranges = ranges;
    }

    /**
     * Starts a resolver.
     *
     * @param <K> the key's type
     * @param keyType any {@link PartitionKey} type but an enum
     * @return a builder with no ranges
     */
    public static <K> Builder<K> builder(Class<K> keyType) {
        KeyType type = KeyType.of(keyType);
        if (type == null) {
            throw new IllegalArgumentException(keyType.getName() + " cannot be a key. " + KeyType.SUPPORTED);
        }
        return new Builder<>(type);
    }

    @Override
    public String resolveForCreate(Object key) {
        return ranges.ownerOf(KeyText.of(key));
    }

    @Override
    public List<String> resolveForRead(@Nullable Object key) {
        return key == null ? resolveForRange(null, null) : List.of(resolveForCreate(key));
    }

    /**
     * Finds where the keys between two bounds may be.
     *
     * @param lowest the lowest key wanted, or null for no bound
     * @param highest the highest key wanted, or null for no bound
     * @return the names of the shards whose ranges overlap, sorted
     */
    public List<String> resolveForRange(@Nullable Object lowest, @Nullable Object highest) {
        return List.copyOf(ranges.overlapping(
                lowest == null ? null : KeyText.of(lowest), highest == null ? null : KeyText.of(highest), true));
    }

    /**
     * Collects the ranges of a {@link RangePartitionResolver}.
     *
     * @param <K> the key's type
     */
    public static final class Builder<K> {

        private final KeyType type;
        private final List<Ranges.Range> ranges = new ArrayList<>();

        private Builder(KeyType type) {
            this.type = type;
        }

        /**
         * Adds a range.
         *
         * @param from its first key, or null for the lowest range
         * @param to the first key after it, or null for the highest range
         * @param shard the name of the shard that holds it
         * @return this builder
         */
        public Builder<K> range(@Nullable K from, @Nullable K to, String shard) {
            ranges.add(new Ranges.Range(
                    from == null ? null : KeyText.of(from), to == null ? null : KeyText.of(to), shard));
            return this;
        }

        /**
         * Checks the ranges.
         *
         * @return the resolver
         * @throws IllegalArgumentException if they leave a gap or overlap
         */
        public RangePartitionResolver build() {
            return new RangePartitionResolver(new Ranges(type, ranges));
        }
    }
}
