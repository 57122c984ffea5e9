package io.ringroute.internal.rebalance.store;

import io.ringroute.DataMovedException;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.topology.PerShard;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.ShardDatabase;
import io.ringroute.internal.topology.ShardStore;
import io.ringroute.internal.topology.TopologyKeeper;
import java.security.SecureRandom;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * This instance's entries in the membership tables of one store, one on each shard. Every connection or session to a
 * shard is tied to the entry's member id, so that a mover can either wait for this instance or cut it off.
 */
public final class Membership implements AutoCloseable {

    /** The member id on a shard whose database cannot fence. */
    public static final long UNFENCED = 0;

    /**
     * Marks the release in the member id, since the membership table has no column for a version. An instance that
     * reads format 2 of the record draws a multiple of this prime; 0.1.0 draws any number.
     */
    private static final long FORMAT_2_FACTOR = 10_000_019;

    private static final Log LOG = LogFactory.getLog(Membership.class);

    private static final class Entry {
        final String shard;
        final ReentrantLock joining = new ReentrantLock();

        /** The member id; negative while this instance has not joined. */
        volatile long id = -1;

        /** The {@code System.nanoTime()} at which the membership table was last known to have the entry. */
        volatile long confirmed;

        boolean wasEvicted;

        Entry(String shard) {
            this.shard = shard;
        }
    }

    private final ShardStore store;
    private final MembershipTable membershipTable;
    private final TopologyKeeper keeper;
    private final CutOverGate gate;
    private final long leaseNanos;
    private final SecureRandom random = new SecureRandom();
    private final PerShard<Entry> entries;

    public Membership(ShardStore store, MembershipTable membershipTable, TopologyKeeper keeper, CutOverGate gate) {
        this.store = store;
        this.membershipTable = membershipTable;
        this.keeper = keeper;
        this.gate = gate;
        this.leaseNanos = gate.lease().toNanos();
        entries = keeper.shards().attach(Entry::new, this::leaveIfUnused);
        keeper.onCheck(store.kind(), this::renew);
    }

    /**
     * Returns this instance's member id on the shard, or {@link #UNFENCED}, and joins first if need be. Joining may
     * revoke route locks, so check the call's lock afterwards.
     */
    public long member(String shard) {
        Entry entry = entries.get(shard);
        long id = entry.id;
        return id >= 0 ? id : join(shard, entry);
    }

    /**
     * Notes that this member id has been evicted, and revokes every route lock. The next {@link #member} joins again.
     */
    public void lost(String shard, long id) {
        Entry entry = entries.get(shard);
        entry.joining.lock();
        try {
            if (entry.id == id) {
                LOG.warn("This instance was cut off from " + database(shard) + " and joins it again.");
                gate.revokeAll();
                entry.wasEvicted = true;
                entry.id = -1;
            }
        } finally {
            entry.joining.unlock();
        }
    }

    /**
     * The nanoseconds left of this instance's lease on the shard. Until then a read can be trusted, because an eviction
     * on MongoDB waits out the lease.
     */
    public long leaseLeft(String shard, long now) {
        Entry entry = entries.get(shard);
        long id = entry.id;
        return id == UNFENCED ? leaseNanos : id < 0 ? 0 : entry.confirmed + leaseNanos - now;
    }

    /** Renews the lease if the entry is still in the table. Otherwise revokes every route lock and joins again. */
    public void renew(String shard) {
        long id = member(shard);
        long asked = System.nanoTime();
        if (id == UNFENCED) {
            return;
        }
        if (membershipTable.contains(shard, id)) {
            entries.get(shard).confirmed = asked;
        } else {
            lost(shard, id);
            member(shard);
        }
    }

    public void report(String shard, long seen, long drained) {
        long id = member(shard);
        if (drained > 0) {
            settle(shard);
        }
        if (id != UNFENCED && !membershipTable.report(shard, id, seen, drained)) {
            lost(shard, id);
            throw new DataMovedException("This instance was cut off.");
        }
    }

    public void settle(String shard) {
        if (isMember(shard)) {
            membershipTable.settle(shard);
        }
    }

    public List<MembershipTable.Member> others(String shard) {
        long own = member(shard);
        return own == UNFENCED
                ? List.of()
                : membershipTable.members(shard).stream()
                        .filter(member -> member.id() != own)
                        .toList();
    }

    public boolean allReadFormat2(String shard) {
        return others(shard).stream().allMatch(member -> member.id() % FORMAT_2_FACTOR == 0);
    }

    public void evict(String shard, long id) {
        LOG.warn("An instance has given no answer for a lease. It is being cut off from " + database(shard) + ".");
        membershipTable.evict(shard, id);
    }

    public boolean isMember(String shard) {
        Entry entry = entries.find(shard);
        return entry != null && entry.id > 0;
    }

    public ShardDatabase database(String shard) {
        return new ShardDatabase(store, shard);
    }

    /**
     * Adds an entry and then reads the topology record. A mover writes the record and then reads the membership table,
     * so at least one of the two sees the other.
     */
    private long join(String shard, Entry entry) {
        entry.joining.lock();
        try {
            if (entry.id < 0) {
                long asked = System.nanoTime();
                long id = membershipTable.canFence(shard)
                        ? FORMAT_2_FACTOR * random.nextLong(1, Long.MAX_VALUE / FORMAT_2_FACTOR)
                        : UNFENCED;
                if (id != UNFENCED) {
                    membershipTable.add(shard, id);
                    readRecordAfterJoining(shard, entry, id);
                }
                entry.confirmed = asked;
                entry.id = id;
            }
            return entry.id;
        } finally {
            entry.joining.unlock();
        }
    }

    private void readRecordAfterJoining(String shard, Entry entry, long id) {
        try {
            // No data moves to or from a restored database, and its old record must stay until it is recovered.
            if (!keeper.availability().isUnderRepair(store.kind(), shard)) {
                keeper.refresh(database(shard));
            }
        } catch (RuntimeException failure) {
            leave(shard, id);
            throw failure;
        }
        if (entry.wasEvicted) {
            gate.revokeAll();
        } else {
            gate.revokeOutdated();
        }
    }

    /** Removes the entry if possible. One that is left behind only makes the next rebalance wait to evict it. */
    private void leave(String shard, long id) {
        try {
            membershipTable.settle(shard);
            membershipTable.remove(shard, id);
        } catch (RuntimeException failure) {
            LOG.debug("The membership of " + database(shard) + " could not be given up: " + Secrets.describe(failure));
        }
    }

    @Override
    public void close() {
        keeper.close();
        entries.close();
    }

    private void leaveIfUnused(Entry entry) {
        // A call that outlives the application needs the entry, so that a mover can cut the call off.
        boolean unused = gate.isIdle() || !keeper.shards().names().contains(entry.shard);
        if (entry.id > 0 && unused && keeper.availability().isUp(store.kind(), entry.shard)) {
            leave(entry.shard, entry.id);
        }
    }
}
