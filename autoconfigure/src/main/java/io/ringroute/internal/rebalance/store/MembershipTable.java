package io.ringroute.internal.rebalance.store;

import java.util.List;

/**
 * A table on each shard database that lists the instances which may be using the database, with the means to evict one.
 * Calls are bounded in time, and throw {@link ShardUnavailableException} if they cannot reach the shard.
 */
public interface MembershipTable {

    /**
     * One instance's entry.
     *
     * @param seen the newest {@code since} of a move that the instance has acknowledged
     * @param drained the newest {@code since} for which none of the instance's calls is in the way
     * @param evicted whether an eviction has begun and not ended
     */
    record Member(long id, long seen, long drained, boolean evicted) {}

    /** Whether this shard's database can cut an instance off. If not, no other method is called for it. */
    boolean canFence(String shard);

    /** Adds an entry durably, and creates the table first if it is missing. */
    void add(String shard, long id);

    /** Whether the entry is there and not evicted. */
    boolean contains(String shard, long id);

    /** Updates the entry, not necessarily durably. Returns false if the entry is gone or evicted. */
    boolean report(String shard, long id, long seen, long drained);

    List<Member> members(String shard);

    /**
     * Marks the entry evicted, cuts the instance off and removes the entry, in this order. On return nothing that the
     * instance has sent or will send under this entry can still write, or give it a result that it trusts.
     */
    void evict(String shard, long id);

    /**
     * Makes sure that no write which this instance has stopped waiting for, after a timeout say, can land any more.
     * It is called before the instance counts as drained.
     */
    default void settle(String shard) {}

    /** Removes the entry of an instance that is shutting down. */
    void remove(String shard, long id);
}
