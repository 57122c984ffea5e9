package io.ringroute.internal.rebalance.mover;

import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.placement.TopologyRecord;
import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * The mover's access to the topology record. Each change is a compare-and-set. Reads and changes throw {@link Deposed}
 * once the record no longer holds this mover's token.
 */
final class Journal {

    /** Another mover has taken over, or the application is shutting down. */
    static final class Deposed extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    private final TopologyKeeper keeper;
    private final long token;
    private volatile String retryReason = "";

    Journal(TopologyKeeper keeper, long token) {
        this.keeper = keeper;
        this.token = token;
    }

    Topology topology() {
        Topology now = keeper.current();
        requireOwned(now.record());
        return now;
    }

    Transition transition() {
        return requireOwned(keeper.current().record());
    }

    ChunkMove move() {
        return Objects.requireNonNull(transition().move());
    }

    void update(UnaryOperator<Transition> change) {
        keeper.changeAtHome(record -> record.withTransition(change.apply(requireOwned(record))));
    }

    void noteLastMove(List<String> shards, long reached) {
        keeper.changeAtHome(record -> {
            requireOwned(record);
            return record.withLastMove(shards, reached);
        });
    }

    /** Shows why an attempt failed as the default note of the rebalance, until {@link #progressed} is called. */
    void retrying(String reason) {
        retryReason = reason;
        note(reason);
    }

    void progressed() {
        if (!retryReason.isEmpty()) {
            retrying("");
        }
    }

    /** Sets the note that the operator sees. An empty one restores the default. A failure's note is never replaced. */
    void note(String wanted) {
        String note = wanted.isEmpty() ? retryReason : wanted;
        if (!transition().control().note().equals(note)) {
            update(now -> now.control().state() == Transition.State.FAILED
                    ? now
                    : now.with(now.control().in(now.control().state(), note)));
        }
    }

    /**
     * Records the next step of the move, under a new {@code since}. Running calls follow the step only once a
     * {@link Barrier} has been passed.
     */
    void announce(ChunkMove move) {
        updateWithNewSince(now -> now.with(move));
    }

    /**
     * Records the commit point, from which on the target serves the chunk.
     *
     * @param targetVersion the version of the record on the target; a backup with a lower one lacks the chunk
     */
    void commit(long targetVersion) {
        ChunkMove move = move();
        keeper.changeAtHome(record -> record.withLastMove(List.of(move.target()), targetVersion)
                .withTransition(requireOwned(record)
                        .committing(move)
                        .with(move.committed().since(record.version() + 1))));
    }

    /**
     * Sets an interrupted chunk to UNDOING, unless it has passed its commit point. A commit that an earlier attempt
     * still has in flight then fails its compare-and-set.
     */
    void undoUnlessCommitted() {
        updateWithNewSince(now -> now.move() == null || now.move().phase() == ChunkMove.Phase.CLEANING
                ? now
                : now.with(now.move().in(ChunkMove.Phase.UNDOING)));
    }

    /** Ends the rebalance and returns true, unless the operator has paused or cancelled it meanwhile. */
    boolean finish(boolean cancelled) {
        Topology after = keeper.change(record -> {
            Transition now = requireOwned(record);
            if (now.control().cancelled() != cancelled || now.control().state() != Transition.State.RUNNING) {
                return record;
            }
            return record.withPlacement(record.home(), cancelled ? record.rules() : now.target())
                    .withOrphaned(cancelled ? record.orphaned() : Set.of())
                    .withTransition(null);
        });
        Transition left = after.record().transition();
        return left == null || left.control().mover() != token;
    }

    private void updateWithNewSince(UnaryOperator<Transition> change) {
        keeper.changeAtHome(record -> {
            Transition next = change.apply(requireOwned(record));
            return record.withTransition(
                    next.move() == null ? next : next.with(next.move().since(record.version() + 1)));
        });
    }

    private Transition requireOwned(TopologyRecord record) {
        Transition transition = record.transition();
        if (transition == null || transition.control().mover() != token) {
            throw new Deposed();
        }
        return transition;
    }
}
