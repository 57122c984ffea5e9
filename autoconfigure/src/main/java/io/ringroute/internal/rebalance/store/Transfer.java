package io.ringroute.internal.rebalance.store;

import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkKeys;
import java.util.function.Consumer;

/**
 * Copies chunks of keys from one shard to another, one chunk at a time. No call may see a copy before {@link #publish},
 * except that MongoDB's calls are filtered by {@code Topology.orphansOn}. One thread uses it.
 */
public interface Transfer extends AutoCloseable {

    /**
     * Whether the source logs its changes. If not, {@link #newKeys} and {@link #catchUp} read everything again, and so
     * are called only in the freeze.
     */
    boolean capturesChanges();

    /** Whether a write or a locking read on the target waits for records of an unpublished copy. */
    default boolean blocksWriters() {
        return false;
    }

    /** Begins a chunk, which has no keys yet. */
    void begin();

    /**
     * Gives at least every key that the source has gained since the last call, or since the transfer was opened, up to
     * the moment of this call. A key may come more than once.
     */
    void newKeys(Consumer<RecordKey> action);

    /** Adds keys to the chunk and copies their records. Returns how many, counted as {@code forEachKey} counts. */
    long copy(ChunkKeys chunkKeys);

    /** Applies the changes to the chunk's records that were committed before this call. Returns how many there were. */
    long catchUp();

    /** Compares the chunk's copy with the source, value by value, while writes go on. Throws if it cannot be made equal. */
    void verify();

    /** Makes the copy durable, and ends the chunk. The source is frozen, and {@link #catchUp} has run since it froze. */
    void publish();

    /** Abandons a chunk that has not been published. The mover deletes any copies that remain on the target. */
    @Override
    void close();
}
