package io.ringroute.internal.rebalance.store;

import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkKeys;
import io.ringroute.internal.placement.Store;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a rebalance needs from one kind of database. Calls go straight to the shards, and cover every collection or table
 * that the topology records a key for, with the tables that belong to those.
 */
public interface MovableStore {

    /** Gets the stored keys. The same key may come more than once. */
    interface KeyVisitor {

        /** The key has its split key if the dataset has one, and is null for records that lack a part of it. */
        void visit(String dataset, @Nullable RecordKey key, long records);
    }

    Store kind();

    Membership membership();

    /** Whether the transactions that are prepared on the shard now have ended a moment later. They outlive their instance. */
    default boolean settlesPrepared(String shard) {
        return true;
    }

    /** What cannot be moved safely between the two shards, as sentences that give the remedy. Changes nothing. */
    List<String> obstacles(String source, String target);

    /** The obstacles that keep this instance from telling which key each of the shard's records has. */
    List<String> mappingObstacles(String shard);

    /** Called just before the start of a rebalance is recorded, while the data is still where it has been. */
    default void beforeRebalance() {}

    /** Whether a mapping or a setting steers a move in a way that a mover of 0.1.0 does not know of. */
    default boolean needsFormat2() {
        return false;
    }

    /** The names of the application's collections or tables that a move leaves on the shard. */
    default List<String> staying(String shard) {
        return List.of();
    }

    /** For each reference table that is not the same on the two shards, how many records differ or are on one only. */
    default Map<String, Long> differingReferenceRecords(String shard, String other) {
        return Map.of();
    }

    /**
     * Copies the source's records of the keys to a target that may have other records of those keys, which stay as they
     * are. A record that the target has already is skipped, so this may be called again. Calls for the keys are frozen.
     *
     * @param beforeCommit runs just before a store that copies in one transaction commits it
     * @throws Refusal if the target has a different record with the same id or unique value
     */
    void merge(String source, String target, ChunkKeys chunkKeys, Throttle throttle, Runnable beforeCommit);

    /**
     * After a {@link #merge} that failed part-way, deletes the source's records that the target has value for value. A
     * store that merges in one transaction has nothing to do.
     */
    default void removeMerged(String source, String target, ChunkKeys chunkKeys, Throttle throttle) {}

    /** Gives the target the schema and indexes that it lacks. It may be called again. */
    void prepare(String source, String target);

    /** Streams the keys in bounded memory. Rows of child tables are not counted. */
    void forEachKey(String shard, KeyVisitor visitor);

    /** Visits, with no key, each child table that has rows whose parent is missing or null. No move takes those along. */
    default void forEachParentless(String shard, KeyVisitor visitor) {}

    /** Whether the shard has a committed record of any of the keys. */
    boolean holdsAny(String shard, ChunkKeys chunkKeys);

    /** How many of the dataset's records of these keys have a twin with the same id and key on the other shard. */
    long twins(String shard, String other, String dataset, ChunkKeys chunkKeys);

    /** Whether the other shard has every record that this shard has of the keys, value for value and children included. */
    boolean hasCopies(String shard, String other, ChunkKeys chunkKeys);

    /**
     * Starts to capture the source's changes. Every key is then found by a later {@link #forEachKey} or by the
     * transfer.
     */
    Transfer open(String source, String target, Throttle throttle);

    /** Deletes every record of the keys, children first, in bounded memory. It may be called again after a failure. */
    void remove(String shard, ChunkKeys chunkKeys, Throttle throttle);

    /** Removes any triggers, change log or temporary indexes that a transfer has left on the shard. */
    void tidy(String shard, Throttle throttle);
}
