package io.ringroute.internal.placement;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A rebalance that has begun, as the record holds it.
 *
 * @param target the rules that apply once every shard pair is done
 * @param pairs every pair of shards between which a key can move
 * @param move null while no shard pair is being worked on
 * @param exclusive whether 0.1.0 must be kept from moving, for which the record is in format 2 until the end
 */
public record Transition(
        PlacementRules target,
        List<ShardPair> pairs,
        @Nullable ChunkMove move,
        Control control,
        Progress progress,
        boolean exclusive) {

    public Transition(
            PlacementRules target,
            List<ShardPair> pairs,
            @Nullable ChunkMove move,
            Control control,
            Progress progress) {
        this(target, pairs, move, control, progress, false);
    }

    /** The names are part of the stored format. */
    public enum State {
        RUNNING,
        PAUSED,
        FAILED
    }

    /**
     * What the operator has asked for, and who carries it out.
     *
     * @param cancelled whether the keys that have moved are to move back
     * @param recordsPerSecond 0 for no limit
     * @param mover the token of the one mover that may change the data, or 0 for none
     * @param note why it has failed or what it waits for; empty otherwise
     */
    public record Control(State state, boolean cancelled, long recordsPerSecond, long mover, String note) {

        public Control in(State next, String why) {
            return new Control(next, cancelled, recordsPerSecond, mover, why);
        }

        public Control by(long token) {
            return new Control(state, cancelled, recordsPerSecond, token, note);
        }
    }

    /**
     * How far it is, in records.
     *
     * @param total negative until the keys have been counted
     * @param beat the mover's heartbeat, which rises while the mover runs
     */
    public record Progress(long moved, long total, long perSecond, long beat) {

        public @Nullable Long secondsLeft() {
            return perSecond <= 0 || total < 0 ? null : (total - moved + perSecond - 1) / perSecond;
        }
    }

    /** Whether data may be changing shards. */
    public boolean isActive() {
        return control.state() == State.RUNNING || move != null;
    }

    /** Hands the move's range to its target. */
    public Transition committing(ChunkMove done) {
        if (!done.merging().isEmpty()) {
            // The target has owned those keys all along.
            return this;
        }
        ShardPair pair = pairs.stream()
                .filter(each -> each.joins(done.oldOwner(), done.newOwner()))
                .findFirst()
                .orElseThrow();
        ShardPair next = done.has(ChunkMove.Flag.BACK)
                ? new ShardPair(pair.from(), pair.to(), done.end(), pair.high())
                : new ShardPair(pair.from(), pair.to(), pair.low(), done.end());
        return new Transition(
                target,
                pairs.stream().map(each -> each.equals(pair) ? next : each).toList(),
                move,
                control,
                progress,
                exclusive);
    }

    public Transition madeExclusive() {
        return new Transition(target, pairs, move, control, progress, true);
    }

    public Transition with(@Nullable ChunkMove next) {
        return new Transition(target, pairs, next, control, progress, exclusive);
    }

    public Transition with(Control next) {
        return new Transition(target, pairs, move, next, progress, exclusive);
    }

    public Transition with(Progress next) {
        return new Transition(target, pairs, move, control, next, exclusive);
    }
}
