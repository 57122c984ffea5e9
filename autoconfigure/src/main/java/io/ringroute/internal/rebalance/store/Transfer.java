package io.ringroute.internal.rebalance.store;

import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkKeys;
import java.util.function.Consumer;

/**
 * Copies units of keys from one shard to another, one unit at a time. No call may see a copy before {@link #publish},
 * except that MongoDB's calls are filtered by {@code Topology.surplusOn}. One thread uses it.
 */
public interface Transfer extends AutoCloseable {

    /** If not, {@link #newKeys} and {@link #catchUp} read everything again, and so are called only in the freeze. */
    boolean capturesChanges();

    /** Begins a unit, which has no keys yet. */
    void begin();

    /**
     * Gives at least every key that the source has gained since the last call, or since the transfer was opened, up to
     * the moment of this call. A key may come more than once.
     */
    void newKeys(Consumer<RecordKey> action);

    /** Adds keys to the unit and copies their records. Returns how many, counted as {@code forEachKey} counts. */
    long copy(ChunkKeys chunkKeys);

    /** Applies the changes to the unit's records that were committed before this call. Returns how many there were. */
    long catchUp();

    /** Compares the unit's copy with the source, value by value, while writes go on. Throws if it cannot be made equal. */
    void verify();

    /** Makes the copy durable, and ends the unit. The source is frozen, and {@link #catchUp} has run since it froze. */
    void publish();

    /** Gives up a unit that has not been published, as far as that is free. The mover removes what remains. */
    @Override
    void close();
}
