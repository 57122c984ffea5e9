package io.ringroute;

import io.ringroute.internal.key.DocumentKeys;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.placement.ring.Ring;
import io.ringroute.internal.placement.ring.StandardRing;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Places keys on a consistent-hash ring. It is immutable, thread-safe and needs no Spring. A look-up takes as many
 * steps on any size of ring, though a very large one misses the processor's cache more often.
 */
public final class HashPartitionResolver implements PartitionResolver {

    private static final int DOCUMENTDB_VIRTUAL_NODES = 128;

    private final Map<String, Integer> weights;
    private final List<String> shards;
    private final int virtualNodes;
    private final HashGenerator hashGenerator;
    private final RingLayout layout;
    private final @Nullable String partitionKeyProperty;
    private final Function<Object, ? extends @Nullable Object> partitionKeyExtractor;
    private final Ring ring;

    private HashPartitionResolver(Builder builder) {
        weights = Collections.unmodifiableMap(new LinkedHashMap<>(builder.weights));
        shards = List.copyOf(weights.keySet());
        layout = builder.layout;
        hashGenerator = builder.hashGenerator;
        boolean standard = layout == RingLayout.STANDARD;
        virtualNodes = Objects.requireNonNullElse(
                builder.virtualNodes, standard ? StandardRing.DEFAULT_VIRTUAL_NODES : DOCUMENTDB_VIRTUAL_NODES);
        partitionKeyProperty = builder.partitionKeyProperty;
        partitionKeyExtractor = DocumentKeys.choose(partitionKeyProperty, builder.partitionKeyExtractor);
        if (!standard
                && (!hashGenerator.equals(HashGenerator.MD5)
                        || weights.values().stream().anyMatch(weight -> weight != 1))) {
            throw new IllegalArgumentException(
                    "Layout " + layout + " fixes its own hash and has no weights. Leave both out, or use STANDARD.");
        }
        ring = Ring.of(layout, weights, virtualNodes, hashGenerator);
    }

    /**
     * Starts a resolver.
     *
     * @return a builder with the default settings and no shards
     */
    public static Builder builder() {
        return new Builder();
    }

    @Override
    public String resolveForCreate(Object key) {
        return ring.ownerOf(KeyText.of(key));
    }

    @Override
    public List<String> resolveForRead(@Nullable Object key) {
        return key == null ? shards : List.of(resolveForCreate(key));
    }

    @Override
    public Object getPartitionKey(Object document) {
        return DocumentKeys.require(partitionKeyExtractor.apply(document), document, partitionKeyProperty);
    }

    /**
     * Lists the shards.
     *
     * @return their names, in the order given
     */
    public List<String> getShards() {
        return shards;
    }

    /**
     * Gives the weights.
     *
     * @return each shard's weight by its name
     */
    public Map<String, Integer> getWeights() {
        return weights;
    }

    /**
     * Gives the ring's density.
     *
     * @return the points that a shard has for each unit of weight
     */
    public int getVirtualNodes() {
        return virtualNodes;
    }

    /**
     * Gives the hash.
     *
     * @return the hash that the standard layout uses
     */
    public HashGenerator getHashGenerator() {
        return hashGenerator;
    }

    /**
     * Gives the layout.
     *
     * @return the layout
     */
    public RingLayout getLayout() {
        return layout;
    }

    /**
     * Gives the key's property.
     *
     * @return its name, or null if the key is found in another way
     */
    public @Nullable String getPartitionKeyProperty() {
        return partitionKeyProperty;
    }

    /**
     * Gives the way keys are found.
     *
     * @return the function that takes the key from a document
     */
    public Function<Object, ? extends @Nullable Object> getPartitionKeyExtractor() {
        return partitionKeyExtractor;
    }

    /** Collects the settings of a {@link HashPartitionResolver}. */
    public static final class Builder {

        private final Map<String, Integer> weights = new LinkedHashMap<>();
        private @Nullable Integer virtualNodes;
        private HashGenerator hashGenerator = HashGenerator.MD5;
        private RingLayout layout = RingLayout.STANDARD;
        private @Nullable String partitionKeyProperty;
        private @Nullable Function<Object, ? extends @Nullable Object> partitionKeyExtractor;

        private Builder() {}

        /**
         * Adds shards of weight 1.
         *
         * @param names their names, or collection links for a DocumentDB layout
         * @return this builder
         */
        public Builder shards(Collection<String> names) {
            names.forEach(name -> shard(name, 1));
            return this;
        }

        /**
         * Adds a shard.
         *
         * @param name its name
         * @param weight its share relative to the others; 0 takes no keys
         * @return this builder
         */
        public Builder shard(String name, int weight) {
            if (name.isBlank()) {
                throw new IllegalArgumentException("A shard's name may not be blank.");
            }
            if (weights.putIfAbsent(name, weight) != null) {
                throw new IllegalArgumentException("Shard '" + name + "' is listed twice.");
            }
            return this;
        }

        /**
         * Sets the ring's density. The default is 1,024, or 128 for a DocumentDB layout.
         *
         * @param virtualNodes the points that a shard has for each unit of weight
         * @return this builder
         */
        public Builder virtualNodes(int virtualNodes) {
            this.virtualNodes = virtualNodes;
            return this;
        }

        /**
         * Swaps the hash of the standard layout.
         *
         * @param hashGenerator the hash
         * @return this builder
         */
        public Builder hashGenerator(HashGenerator hashGenerator) {
            this.hashGenerator = Objects.requireNonNull(hashGenerator, "hashGenerator");
            return this;
        }

        /**
         * Sets the layout.
         *
         * @param layout the layout
         * @return this builder
         */
        public Builder layout(RingLayout layout) {
            this.layout = Objects.requireNonNull(layout, "layout");
            return this;
        }

        /**
         * Takes keys from a map entry, getter or field.
         *
         * @param property its name, with dots for a nested one
         * @return this builder
         */
        public Builder partitionKeyProperty(String property) {
            this.partitionKeyProperty = Objects.requireNonNull(property, "property");
            return this;
        }

        /**
         * Takes keys with a function.
         *
         * @param extractor gives a document's key, or a {@code List} of the parts of a composite key
         * @return this builder
         */
        public Builder partitionKeyExtractor(Function<Object, ? extends @Nullable Object> extractor) {
            this.partitionKeyExtractor = Objects.requireNonNull(extractor, "extractor");
            return this;
        }

        /**
         * Builds the ring.
         *
         * @return the resolver
         * @throws IllegalArgumentException if the settings do not make a ring
         */
        public HashPartitionResolver build() {
            return new HashPartitionResolver(this);
        }
    }
}
