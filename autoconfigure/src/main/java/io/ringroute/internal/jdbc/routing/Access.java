package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.catalog.Distribution;

/** What a call needs a shard for, which decides whether it binds the transaction. See {@link ShardBinding}. */
public enum Access {
    /** Rows that belong to a key, or tables that nothing describes. */
    KEYED,
    /** Tables of the home shard. */
    HOME,
    /** One shard's copy of a reference table. */
    REFERENCE,
    /** One shard's part of a call on keyed rows that names no key. It binds only if it changes a row. */
    BESIDE;

    public static Access to(Distribution distribution) {
        return switch (distribution) {
            case KEYED, CHILD, LOCAL -> KEYED;
            case HOME -> HOME;
            case REFERENCE -> REFERENCE;
        };
    }
}
