package io.ringroute.internal.placement;

import io.ringroute.internal.key.RecordKey;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The chunk that a rebalance is moving: the keys of one shard pair whose positions are at or after {@code start} and
 * before {@code end}. Between two chunks the range is empty.
 *
 * @param keys those of the range that may have records on both shards, as {@link TransitionalPlacement#chunkKeyOf} gives them
 * @param merging the keys whose misplaced records are being copied to their owner, the target. They are not among the
 *     {@code keys} until the commit point, because the target has records of them that must be neither hidden nor undone.
 * @param since the version of the record in which the move took this form
 */
public record ChunkMove(
        String source,
        String target,
        long start,
        long end,
        Phase phase,
        Set<Flag> flags,
        Set<RecordKey> keys,
        Set<RecordKey> merging,
        long since) {

    /** The names are part of the stored format. */
    public enum Phase {
        /** The source serves the keys while they are copied. */
        COPYING,
        /** Calls for the keys, and scatters, wait for the last changes to be copied. */
        FROZEN,
        /** The target serves the keys, and the source's records of them are being deleted. Entering this is the commit point. */
        CLEANING,
        /** The source serves the keys, and the target's abandoned copy is being deleted. */
        UNDOING
    }

    /** The names are part of the stored format. */
    public enum Flag {
        /** The move goes from the shard pair's new owner to its old one, for a cancellation. */
        BACK,
        /** A SQL database may have committed orphans: rows of the keys on the shard that does not serve them. */
        SQL_SURPLUS
    }

    /** A move with an empty range, which only tells every instance the shard pair that the mover will work on. */
    public static ChunkMove along(ShardPair pair, boolean back) {
        return back
                ? new ChunkMove(pair.to(), pair.from(), 0, 0, Phase.COPYING, Set.of(Flag.BACK), Set.of(), Set.of(), 0)
                : new ChunkMove(pair.from(), pair.to(), 0, 0, Phase.COPYING, Set.of(), Set.of(), Set.of(), 0);
    }

    /** Takes the misplaced records of some keys from the source to their owner. */
    public static ChunkMove merging(String source, String owner, Set<RecordKey> keys) {
        return new ChunkMove(source, owner, 0, ShardPair.END, Phase.COPYING, Set.of(), Set.of(), Set.copyOf(keys), 0);
    }

    /** This move at its commit point, from which on the source's records of the keys are to be removed. */
    public ChunkMove committed() {
        return new ChunkMove(source, target, start, end, Phase.CLEANING, flags, keys, Set.of(), since).with(merging);
    }

    /** A new chunk of the same shard pair. */
    public ChunkMove over(long from, long until) {
        return new ChunkMove(
                source,
                target,
                from,
                until,
                Phase.COPYING,
                has(Flag.BACK) ? Set.of(Flag.BACK) : Set.of(),
                Set.of(),
                Set.of(),
                0);
    }

    public ChunkMove idle() {
        return over(0, 0);
    }

    public boolean has(Flag flag) {
        return flags.contains(flag);
    }

    public String oldOwner() {
        return has(Flag.BACK) ? target : source;
    }

    public String newOwner() {
        return has(Flag.BACK) ? source : target;
    }

    /** The shard whose records of the {@link #keys} no call may see. */
    public String orphans() {
        return phase == Phase.CLEANING ? source : target;
    }

    public List<String> shards() {
        return List.of(source, target);
    }

    public ChunkMove in(Phase next) {
        return new ChunkMove(source, target, start, end, next, flags, keys, merging, since);
    }

    public ChunkMove with(Flag flag, boolean set) {
        Set<Flag> changed = Stream.of(Flag.values())
                .filter(each -> each == flag ? set : has(each))
                .collect(Collectors.toUnmodifiableSet());
        return new ChunkMove(source, target, start, end, phase, changed, keys, merging, since);
    }

    public ChunkMove with(Collection<RecordKey> more) {
        Set<RecordKey> all = Stream.concat(keys.stream(), more.stream()).collect(Collectors.toUnmodifiableSet());
        return new ChunkMove(source, target, start, end, phase, flags, all, merging, since);
    }

    public ChunkMove since(long version) {
        return new ChunkMove(source, target, start, end, phase, flags, keys, merging, version);
    }
}
