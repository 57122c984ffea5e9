package io.ringroute.internal.autoconfigure.properties;

import io.ringroute.internal.catalog.Distribution;

/** The distributions that the setting {@code place} can give a collection or table without a key. */
public enum Place {
    /** On the home shard. */
    HOME,
    /** The same records on every shard. */
    REFERENCE,
    /** Each shard has records of its own, which belong to no key. */
    LOCAL;

    Distribution distribution() {
        return Distribution.valueOf(name());
    }
}
