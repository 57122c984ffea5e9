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
 * This instance's seats in one store's rosters. Whatever it sends to a shard goes under its seat there, so that a mover
 * either waits for it or cuts it off.
 */
public final class Membership implements AutoCloseable {

    /** The seat on a shard whose database cannot fence. */
    public static final long UNFENCED = 0;

    /**
     * Every id of an instance that reads the record's format 2 is a multiple of this prime. 0.1.0 draws any number, and
     * its membership tables have no place for a version.
     */
    private static final long FORMAT_2_FACTOR = 10_000_019;

    private static final Log LOG = LogFactory.getLog(Membership.class);

    /** One shard's seat. */
    private static final class Place {
        final String shard;
        final ReentrantLock joining = new ReentrantLock();

        /** Negative while there is none. */
        volatile long id = -1;

        /** When the roster was last asked and still had the seat. */
        volatile long confirmed;

        boolean wasEvicted;

        Place(String shard) {
            this.shard = shard;
        }
    }

    private final ShardStore store;
    private final MembershipTable membershipTable;
    private final TopologyKeeper keeper;
    private final CutOverGate gate;
    private final long leaseNanos;
    private final SecureRandom random = new SecureRandom();
    private final PerShard<Place> places;

    public Membership(ShardStore store, MembershipTable membershipTable, TopologyKeeper keeper, CutOverGate gate) {
        this.store = store;
        this.membershipTable = membershipTable;
        this.keeper = keeper;
        this.gate = gate;
        this.leaseNanos = gate.lease().toNanos();
        places = keeper.shards().attach(Place::new, this::resign);
        keeper.onCheck(store.kind(), this::renew);
    }

    /** The seat on the shard, taken first if there is none, or {@link #UNFENCED}. Check the call's hold afterwards. */
    public long member(String shard) {
        Place place = place(shard);
        long id = place.id;
        return id >= 0 ? id : join(shard, place);
    }

    /** Says that the roster no longer has this seat. The next {@link #member} takes a new one. */
    public void lost(String shard, long id) {
        Place place = place(shard);
        place.joining.lock();
        try {
            if (place.id == id) {
                LOG.warn("This instance was cut off from " + new ShardDatabase(store, shard) + " and joins it again.");
                gate.revokeAll();
                place.wasEvicted = true;
                place.id = -1;
            }
        } finally {
            place.joining.unlock();
        }
    }

    /** For how many nanoseconds no mover can have cut this instance off. An eviction waits out the lease for this reason. */
    public long leaseLeft(String shard, long now) {
        Place place = place(shard);
        long id = place.id;
        return id == UNFENCED ? leaseNanos : id < 0 ? 0 : place.confirmed + leaseNanos - now;
    }

    /** Asks the roster. If the seat is lost, every hold is revoked and a new seat is taken. */
    public void renew(String shard) {
        long id = member(shard);
        long asked = System.nanoTime();
        if (id == UNFENCED) {
            return;
        }
        if (membershipTable.holds(shard, id)) {
            place(shard).confirmed = asked;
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

    /** The other instances' seats. */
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
        LOG.warn("An instance has given no answer during a rebalance. It is being cut off from "
                + new ShardDatabase(store, shard) + ".");
        membershipTable.evict(shard, id);
    }

    public boolean isMember(String shard) {
        Place place = places.find(shard);
        return place != null && place.id > 0;
    }

    public ShardDatabase database(String shard) {
        return new ShardDatabase(store, shard);
    }

    /** A mover writes the record and then reads the roster. We do the reverse, so one of us sees the other. */
    private long join(String shard, Place place) {
        place.joining.lock();
        try {
            if (place.id < 0) {
                long asked = System.nanoTime();
                long id = membershipTable.canFence(shard)
                        ? FORMAT_2_FACTOR * random.nextLong(1, Long.MAX_VALUE / FORMAT_2_FACTOR)
                        : UNFENCED;
                if (id != UNFENCED) {
                    membershipTable.add(shard, id);
                    catchUp(shard, place, id);
                }
                place.confirmed = asked;
                place.id = id;
            }
            return place.id;
        } finally {
            place.joining.unlock();
        }
    }

    private void catchUp(String shard, Place place, long id) {
        try {
            // No data moves to or from a restored database, and its old record must stay until it is recovered.
            if (!keeper.availability().isUnderRepair(store.kind(), shard)) {
                keeper.refresh(database(shard));
            }
        } catch (RuntimeException failure) {
            leave(shard, id);
            throw failure;
        }
        if (place.wasEvicted) {
            gate.revokeAll();
        } else {
            gate.revokeOutdated();
        }
    }

    private Place place(String shard) {
        return places.get(shard);
    }

    /** A seat that is left behind costs the next rebalance one wait. */
    private void leave(String shard, long id) {
        try {
            membershipTable.settle(shard);
            membershipTable.remove(shard, id);
        } catch (RuntimeException failure) {
            LOG.debug("The seat on " + database(shard) + " could not be given up: " + Secrets.describe(failure));
        }
    }

    @Override
    public void close() {
        keeper.close();
        places.close();
    }

    private void resign(Place place) {
        // A call that outlives the application needs the membership, so that a mover can cut the call off.
        boolean unused = gate.isIdle() || !keeper.shards().names().contains(place.shard);
        if (place.id > 0 && unused && keeper.availability().isUp(store.kind(), place.shard)) {
            leave(place.shard, place.id);
        }
    }
}
