package io.ringroute.internal.placement;

import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ring.Hashes;
import io.ringroute.internal.placement.ring.StandardRing;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Places keys during a rebalance: each is where either the old or the new placement puts it, as its {@link ShardPair} says. */
public final class TransitionalPlacement {

    private final Placement from;
    private final Placement to;
    private final Map<List<String>, ShardPair> pairs = new HashMap<>();

    public TransitionalPlacement(Placement from, Placement to, List<ShardPair> pairs) {
        this.from = from;
        this.to = to;
        pairs.forEach(pair -> this.pairs.put(List.of(pair.from(), pair.to()), pair));
    }

    public Placement from() {
        return from;
    }

    public Placement to() {
        return to;
    }

    /** Whether the key's records may have several owners before or after. */
    public boolean isSplit(String key) {
        return from.rules().splits().containsKey(key) || to.rules().splits().containsKey(key);
    }

    /** What moves together with this record: its whole key, or where that is split, the records of its split key. */
    public RecordKey chunkKeyOf(RecordKey record) {
        return record.split() == null || isSplit(record.key()) ? record : new RecordKey(record.key(), null);
    }

    /** Orders the chunk keys of a shard pair. Always MD5, since the two rings may differ in their hash. Part of the format. */
    public static long positionOf(RecordKey chunkKey) {
        String text = chunkKey.split() == null ? chunkKey.key() : chunkKey.key() + KeyText.SEPARATOR + chunkKey.split();
        return Hashes.md5(Hashes.utf8(text)) >>> 2;
    }

    /** Whether the chunk key is in the move's range, whether or not it has any record yet. */
    public boolean isIn(ChunkMove move, RecordKey chunkKey) {
        long position = positionOf(chunkKey);
        return move.start() <= position && position < move.end() && isInPairOf(move, chunkKey);
    }

    public boolean isInPairOf(ChunkMove move, RecordKey record) {
        return from.ownerOf(record.key(), record.split()).equals(move.oldOwner())
                && to.ownerOf(record.key(), record.split()).equals(move.newOwner());
    }

    String ownerOf(String key, @Nullable String split) {
        String before = from.ownerOf(key, split);
        String after = to.ownerOf(key, split);
        if (before.equals(after)) {
            return before;
        }
        ShardPair pair = Objects.requireNonNull(pairs.get(List.of(before, after)));
        return pair.hasMoved(positionOf(chunkKeyOf(new RecordKey(key, split)))) ? after : before;
    }

    List<String> ownersOf(String key) {
        String first = ownerOf(key, null);
        return isSplit(key)
                ? Stream.of(List.of(first), from.ownersOf(key), to.ownersOf(key))
                        .flatMap(List::stream)
                        .distinct()
                        .toList()
                : List.of(first);
    }

    /** Every pair of shards between which some key can move, with nothing moved yet. It may name more. */
    public static List<ShardPair> pairsBetween(Placement from, Placement to) {
        Set<ShardPair> pairs = new HashSet<>();
        BiConsumer<List<String>, List<String>> pairAll = (olds, news) ->
                olds.forEach(before -> news.forEach(after -> pairs.add(new ShardPair(before, after, 0, 0))));
        if (from.ring() instanceof StandardRing before
                && to.ring() instanceof StandardRing after
                && from.rules().hash().equals(to.rules().hash())) {
            Stream.concat(before.arcs().stream(), after.arcs().stream())
                    .forEach(
                            arc -> pairs.add(new ShardPair(before.ownerAt(arc.end()), after.ownerAt(arc.end()), 0, 0)));
        } else if (from.rules().ranges() == null
                || !from.rules().ranges().equals(to.rules().ranges())) {
            pairAll.accept(from.owners(), to.owners());
        }
        Stream.of(from.rules(), to.rules())
                .flatMap(rules -> Stream.concat(rules.pins().keySet().stream(), rules.splits().keySet().stream()))
                .filter(key -> !from.ownersOf(key).equals(to.ownersOf(key)))
                .forEach(key -> pairAll.accept(from.ownersOf(key), to.ownersOf(key)));
        return pairs.stream()
                .filter(pair -> !pair.from().equals(pair.to()))
                .sorted(Comparator.comparing(ShardPair::from).thenComparing(ShardPair::to))
                .toList();
    }
}
