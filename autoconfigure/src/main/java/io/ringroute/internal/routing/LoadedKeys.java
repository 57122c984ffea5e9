package io.ringroute.internal.routing;

import io.ringroute.RoutingException;
import io.ringroute.internal.key.RecordKey;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Remembers the key that recently loaded records had, to catch a save with a changed key without asking every shard.
 * It has a fixed size and no lock: a newer record takes the slot of an older one.
 */
public final class LoadedKeys {

    private static final int BITS = 16;

    private record Entry(String dataset, Object id, RecordKey key) {}

    private final AtomicReferenceArray<@Nullable Entry> slots = new AtomicReferenceArray<>(1 << BITS);

    private final boolean strict;

    public LoadedKeys(boolean strict) {
        this.strict = strict;
    }

    /** Whether a save must also ask the other shards for its id, to catch the changed keys that are not remembered. */
    public boolean isStrict() {
        return strict;
    }

    public void remember(String dataset, Object id, RecordKey key) {
        slots.lazySet(slot(dataset, id), new Entry(dataset, id, key));
    }

    /** The key that the record was last loaded with, if that is known and differs from the given one. */
    public @Nullable RecordKey otherKey(String dataset, Object id, RecordKey now) {
        Entry entry = slots.get(slot(dataset, id));
        return entry != null
                        && entry.id().equals(id)
                        && entry.dataset().equals(dataset)
                        && !entry.key().equals(now)
                ? entry.key()
                : null;
    }

    public static RoutingException keyChanged(String entity) {
        return new RoutingException(
                "The partition key of a stored " + entity + " cannot change, because it decides where the"
                        + " record lives. Delete the record and insert it with the new key.");
    }

    private static int slot(String dataset, Object id) {
        return ((id.hashCode() * 31 + dataset.hashCode()) * 0x9E3779B9) >>> (Integer.SIZE - BITS);
    }
}
