package io.ringroute.internal.rebalance.store;

import java.util.List;

/**
 * One store's list, on each shard, of the instances that may be using that shard, and its way to cut one off. Calls are
 * bounded in time, and one that cannot reach the shard throws {@link ShardUnavailableException}.
 */
public interface MembershipTable {

    /**
     * One instance's entry.
     *
     * @param seen the newest {@code since} of a move that it has reported knowing of
     * @param drained the newest for which it has reported that none of its calls is in the way
     * @param evicted whether an eviction has begun and not ended
     */
    record Member(long id, long seen, long drained, boolean evicted) {}

    /** Whether this shard's database can cut an instance off. If not, no other method is called for it. */
    boolean canFence(String shard);

    /** Adds an entry, durably, having made the list if there is none. */
    void add(String shard, long id);

    /** Whether the entry is there and not evicted. */
    boolean holds(String shard, long id);

    /** Returns false if the entry is gone or evicted. The figures need not be durable. */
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
