package io.ringroute.internal.rebalance;

import io.ringroute.DataMovedException;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.Crossing;
import io.ringroute.internal.placement.Move;
import io.ringroute.internal.placement.Parcels;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;

/** Moves one leg's keys, unit by unit. */
final class LegMover implements AutoCloseable {

    /** The unit's keys stand in the record, and in the filter of MongoDB's scatters. */
    static final int UNIT_KEYS = 1000;

    private static final int MAX_KEYS = 5 * UNIT_KEYS;
    private static final int MAX_ROUNDS = 20;
    private static final long SHORT_ROUND_NANOS = TimeUnit.MILLISECONDS.toNanos(60);
    private static final long FEW_CHANGES = 200;

    private final Crew crew;
    private final Journal journal;
    private final List<Transfer> transfers = new ArrayList<>();
    private final KeyQueue queue = new KeyQueue();
    private final Move leg;
    private long records;

    LegMover(Crew crew, Move leg) {
        this.crew = crew;
        this.journal = crew.journal();
        this.leg = leg;
    }

    /** Moves the keys whose positions are in the range, and tells how many records each unit had. */
    void move(long from, long until, LongConsumer committed) {
        journal.announce(leg);
        crew.barrier().pass();
        for (MovableStore store : crew.stores()) {
            store.tidy(leg.source(), crew.throttle());
            Refusal.ifAny(store.obstacles(leg.source(), leg.target()));
            store.prepare(leg.source(), leg.target());
        }
        crew.stores().forEach(store -> transfers.add(store.open(leg.source(), leg.target(), crew.throttle())));
        for (long cursor = from; cursor < until; ) {
            if (queue.isExhausted()) {
                scan(cursor, until);
            }
            cursor = moveUnit(cursor);
            committed.accept(records);
            crew.removeSurplus();
        }
    }

    private void scan(long from, long until) {
        queue.reset(from, until);
        Crossing crossing = journal.topology().crossing();
        for (MovableStore store : crew.stores()) {
            store.forEachKey(leg.source(), (dataset, key, count) -> {
                crew.mandate().check();
                if (key == null) {
                    throw new Refusal(RebalancePlan.keyless(dataset, leg.source()));
                } else if (crossing.isOnLegOf(leg, key)) {
                    queue.offer(crossing.parcelOf(key), count);
                }
            });
        }
    }

    private long moveUnit(long start) {
        records = 0;
        transfers.forEach(Transfer::begin);
        newKeys(leg, false);
        KeyQueue.Unit unit = queue.take(UNIT_KEYS, crew.unitRecords());
        add(leg.over(start, unit.end()), unit.keys());
        catchUp();
        transfers.forEach(Transfer::verify);
        crew.freeze(crew.hasSql(), this::catchUp);
        addNewKeys(true);
        transfers.forEach(Transfer::catchUp);
        transfers.forEach(Transfer::publish);
        journal.commit(journal.move());
        return unit.end();
    }

    /** The record names the keys before any is copied, so that calls can hide them and a later mover can remove them. */
    private void add(Move move, Set<RecordKey> keys) {
        Parcels parcels = journal.topology().parcels(keys);
        if (!keys.isEmpty() && crew.stores().stream().anyMatch(store -> store.holdsAny(move.target(), parcels))) {
            throw new Refusal(
                    "Shard '" + move.target() + "' already has records of keys that belong on '" + move.source()
                            + "'. See /actuator/partitions/verify, remove them or put them in their place, and resume.");
        }
        crew.requireReadableByAll(move.with(keys));
        if (move.phase() == Move.Phase.FROZEN) {
            journal.update(now -> now.with(move.with(keys)));
        } else {
            journal.announce(move.with(keys));
            crew.barrier().pass();
        }
        for (Transfer transfer : transfers) {
            records += crew.throttle().copying(() -> transfer.copy(parcels));
        }
    }

    private void addNewKeys(boolean frozen) {
        Move move = journal.move();
        Set<RecordKey> late = newKeys(move, frozen);
        if (!late.isEmpty()) {
            add(move, late);
        }
    }

    /** Returns the new keys that are in the move's range, and queues those of later units. */
    private Set<RecordKey> newKeys(Move move, boolean frozen) {
        Crossing crossing = journal.topology().crossing();
        Set<RecordKey> late = new HashSet<>();
        for (Transfer transfer : transfers) {
            if (frozen || transfer.capturesChanges()) {
                transfer.newKeys(key -> {
                    RecordKey parcel = crossing.parcelOf(key);
                    if (!crossing.isIn(move, parcel)) {
                        if (crossing.isOnLegOf(leg, parcel)) {
                            queue.offer(parcel, 0);
                        }
                    } else if (!move.keys().contains(parcel)
                            && late.add(parcel)
                            && late.size() + move.keys().size() > MAX_KEYS) {
                        throw new DataMovedException("New keys are being made faster than they can be moved.");
                    }
                });
            }
        }
        return late;
    }

    /** Until what is left for the freeze is little. */
    private void catchUp() {
        for (int round = 0; round < MAX_ROUNDS; round++) {
            long start = System.nanoTime();
            addNewKeys(false);
            long changes = transfers.stream()
                    .filter(Transfer::capturesChanges)
                    .mapToLong(Transfer::catchUp)
                    .sum();
            if (System.nanoTime() - start < SHORT_ROUND_NANOS || (round > 0 && changes < FEW_CHANGES)) {
                return;
            }
        }
    }

    @Override
    public void close() {
        transfers.forEach(Transfer::close);
    }
}
