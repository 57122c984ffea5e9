package io.ringroute.internal.placement;

import io.ringroute.internal.key.RecordKey;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The unit of a rebalance that is under way: the keys of one leg whose positions are at or after {@code start} and
 * before {@code end}. Between two units the range is empty.
 *
 * @param keys those of the range that may have records on both shards, as {@link Crossing#parcelOf} gives them
 * @param since the version of the record in which the move took this form
 * @param impatient whether cursors that are in the way are to be cut short
 */
public record Move(
        String source,
        String target,
        long start,
        long end,
        Phase phase,
        Set<RecordKey> keys,
        long since,
        boolean impatient) {

    /** The names are part of the stored format. */
    public enum Phase {
        /** The source serves the keys while they are copied. */
        COPYING,
        /** Calls for the keys, and scatters, wait for the last changes to be copied. */
        FROZEN,
        /** The target serves the keys, and the source is rid of them. Entering this is the commit point. */
        CLEANING,
        /** The source serves the keys, and the target is rid of an abandoned copy. */
        UNDOING
    }

    /** Claims the two shards for the mover, and moves nothing. */
    public static Move idle(String source, String target) {
        return new Move(source, target, 0, 0, Phase.COPYING, Set.of(), 0, false);
    }

    /** The shard whose records of the {@link #keys} no call may see. */
    public String surplus() {
        return phase == Phase.CLEANING ? source : target;
    }

    public List<String> shards() {
        return List.of(source, target);
    }

    public Move in(Phase next) {

        return new Move(source, target, start, end, next, keys, since, false);
    }

    public Move outOfPatience() {
        return new Move(source, target, start, end, phase, keys, since, true);
    }

    public Move with(Collection<RecordKey> more) {
        Set<RecordKey> all = Stream.concat(keys.stream(), more.stream()).collect(Collectors.toUnmodifiableSet());
        return new Move(source, target, start, end, phase, all, since, false);
    }

    public Move since(long version) {
        return new Move(source, target, start, end, phase, keys, version, impatient);
    }
}
