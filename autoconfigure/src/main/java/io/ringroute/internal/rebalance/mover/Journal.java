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

/** One mover's changes to the record. Each is compared and set, and fails unless the record still names this mover. */
public final class Journal {

    /** Another mover has taken over, or the application is shutting down. */
    static final class Deposed extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    private final TopologyKeeper keeper;
    private final long token;
    private volatile String retryReason = "";

    public Journal(TopologyKeeper keeper, long token) {
        this.keeper = keeper;
        this.token = token;
    }

    Topology topology() {
        Topology now = keeper.current();
        owned(now.record());
        return now;
    }

    Transition transition() {
        return owned(keeper.current().record());
    }

    ChunkMove move() {
        return Objects.requireNonNull(transition().move());
    }

    public void update(UnaryOperator<Transition> change) {
        keeper.changeAtHome(record -> record.withTransition(change.apply(owned(record))));
    }

    void noteLastMove(List<String> shards, long reached) {
        keeper.changeAtHome(record -> {
            owned(record);
            return record.withLastMove(shards, reached);
        });
    }

    /** Shows why an attempt has failed, whenever there is nothing else to show, until {@link #progressed}. */
    void retrying(String reason) {
        retryReason = reason;
        note(reason);
    }

    void progressed() {
        if (!retryReason.isEmpty()) {
            retrying("");
        }
    }

    void note(String wanted) {
        String note = wanted.isEmpty() ? retryReason : wanted;
        if (!transition().control().note().equals(note)) {
            update(now -> now.control().state() == Transition.State.FAILED
                    ? now
                    : now.with(now.control().in(now.control().state(), note)));
        }
    }

    /** Gives the move a new form, which calls that are under way do not yet follow. */
    void announce(ChunkMove move) {
        revise(now -> now.with(move));
    }

    /** The commit point. The target's copy of the record has reached the version, and a backup with an older one lacks data. */
    void commit(long targetVersion) {
        ChunkMove move = move();
        keeper.changeAtHome(record -> record.withLastMove(List.of(move.target()), targetVersion)
                .withTransition(
                        owned(record).committing(move).with(move.committed().since(record.version() + 1))));
    }

    /** Decides the fate of a unit that was broken off. A commit that is still on its way can no longer land. */
    void settle() {
        revise(now -> now.move() == null || now.move().phase() == ChunkMove.Phase.CLEANING
                ? now
                : now.with(now.move().in(ChunkMove.Phase.UNDOING)));
    }

    /** Ends the rebalance, unless it has been paused or cancelled meanwhile. */
    boolean finish(boolean cancelled) {
        Topology after = keeper.change(record -> {
            Transition now = owned(record);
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

    private void revise(UnaryOperator<Transition> change) {
        keeper.changeAtHome(record -> {
            Transition next = change.apply(owned(record));
            return record.withTransition(
                    next.move() == null ? next : next.with(next.move().since(record.version() + 1)));
        });
    }

    private Transition owned(TopologyRecord record) {
        Transition transition = record.transition();
        if (transition == null || transition.control().mover() != token) {
            throw new Deposed();
        }
        return transition;
    }
}
