package io.ringroute.internal.placement;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The shards that one call needs.
 *
 * @param shards never empty, and sorted unless they are all those of one split key
 * @param key the key's text, if the call concerns exactly one
 */
public record Route(
        Topology topology,
        List<String> shards,
        Targeting targeting,
        @Nullable String key) {

    /** Why these shards. */
    public enum Targeting {
        /** The call gives its keys. */
        KEYED,
        /** The data has no key. */
        HOME,
        /** The caller named the shard. */
        SHARD,
        /** The call gives no key. */
        SCATTER,
        /** The call gives a unique value, whose claim has led to the shard. */
        UNIQUE,

        /** No key can match, so any one shard gives the right, empty answer. */
        EMPTY
    }

    public boolean isSingle() {
        return shards.size() == 1;
    }

    /** The first shard, which for a single route is the only one. */
    public String shard() {
        return shards.get(0);
    }
}
