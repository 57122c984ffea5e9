package io.ringroute.internal.rebalance.store;

/** Where the records of a collection or table without a key live. A move leaves them where they are. */
public enum Place {
    /** On the home shard. */
    HOME,
    /** The same records on every shard. */
    REFERENCE,
    /** Each shard has records of its own, which belong to no key. */
    LOCAL
}
