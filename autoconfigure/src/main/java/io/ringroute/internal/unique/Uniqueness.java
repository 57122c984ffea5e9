package io.ringroute.internal.unique;

/** Where a unique index without the key holds. */
public enum Uniqueness {
    /** Within each shard. */
    SHARD,
    /** Over all shards. */
    GLOBAL
}
