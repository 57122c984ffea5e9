package io.ringroute.internal.catalog;

/** How the records of a table or collection are spread over the shards. */
public enum Distribution {
    /** Each record is on the shard that owns its key. */
    KEYED,
    /** Each record is on the shard of the keyed record that it belongs to, and has no key of its own. */
    CHILD,
    /** Every shard has the same records, so that keyed records can refer to them and join them. */
    REFERENCE,
    /** All records are on the home shard. */
    HOME,
    /** Each shard has records of its own, which belong to no key. */
    LOCAL;

    /** Whether the records are divided between the shards by key, and so move in a rebalance. */
    public boolean isSpread() {
        return this == KEYED || this == CHILD;
    }
}
