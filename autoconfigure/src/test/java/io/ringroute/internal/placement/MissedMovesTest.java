package io.ringroute.internal.placement;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.internal.placement.format.TopologyFormat;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Plays random rebalances as 0.1.0 records them, and judges every copy that a shard has ever had. */
class MissedMovesTest {

    private static final List<String> SHARDS = List.of("s0", "s1", "s2", "s3");
    private static final List<String> KEYS =
            IntStream.range(0, 60).mapToObj(i -> "k" + i).toList();
    private static final Placements PLACEMENTS = new Placements(null, null);

    /** A copy, with the keys that the shard owns by it, and those that it may own if its frozen chunk was committed. */
    private record Backup(TopologyRecord copy, List<String> owned, List<String> ownedOnceCommitted) {}

    private final Map<String, List<Backup>> backups = new TreeMap<>();
    private Random random;
    private TopologyRecord latest;
    private int caught;

    @Test
    void aShardThatWasOnlyAwayPassesAndOneThatOwnedOtherKeysDoesNot() {
        for (int seed = 0; seed < 12; seed++) {
            random = new Random(seed);
            latest = TopologyRecord.first("s0", randomRules());
            SHARDS.forEach(shard -> backups.put(shard, new ArrayList<>()));
            SHARDS.forEach(this::copyTo);
            for (int round = 0; round < 3; round++) {
                rebalance();
            }
        }
        assertThat(caught).isGreaterThan(500);
    }

    @Test
    void aMoveThatLeavesNoTraceInThePlacementIsKnownByItsLine() {
        random = new Random(0);
        TopologyRecord old = TopologyRecord.first("s0", randomRules());
        TopologyRecord now = TopologyFormat.read(
                        "s0",
                        TopologyFormat.write(new TopologyFormat.Copy(
                                "s0", old.withLastMove(List.of("s1"), 5).withVersion(9))))
                .record();
        assertThat(new MissedMoves(PLACEMENTS, "s1", old.withVersion(4), now).any())
                .isTrue();
        assertThat(new MissedMoves(PLACEMENTS, "s1", old.withVersion(5), now).any())
                .isFalse();
        assertThat(new MissedMoves(PLACEMENTS, "s0", old, now).any()).isFalse();
    }

    private PlacementRules randomRules() {
        SortedMap<String, Integer> weights = new TreeMap<>();
        SHARDS.forEach(shard -> weights.put(shard, shard.equals("s0") ? 1 : random.nextInt(2)));
        SortedMap<String, String> pins = new TreeMap<>();
        if (random.nextBoolean()) {
            pins.put("k1", SHARDS.get(random.nextInt(SHARDS.size())));
        }
        return new PlacementRules(
                weights, 3, random.nextInt(6) == 0 ? "xxh3" : "md5", pins, new TreeMap<>(), null, null);
    }

    private void rebalance() {
        PlacementRules target = randomRules();
        List<ShardPair> pairs =
                TransitionalPlacement.pairsBetween(PLACEMENTS.build(latest.rules()), PLACEMENTS.build(target));
        change(latest.withTransition(new Transition(
                target,
                pairs,
                null,
                new Transition.Control(Transition.State.RUNNING, false, 0, 1, ""),
                new Transition.Progress(0, 0, 0, 0))));
        boolean cancelled = false;
        for (ShardPair pair : pairs) {
            for (long start = 0; start < ShardPair.END && !cancelled; start += ShardPair.END / 2) {
                move(ChunkMove.along(pair, false).over(start, start + ShardPair.END / 2));
                cancelled = random.nextInt(10) == 0;
            }
        }
        if (cancelled) {
            latest.transition().pairs().stream()
                    .filter(pair -> pair.high() > 0)
                    .forEach(pair -> move(ChunkMove.along(pair, true).over(0, pair.high())));
        }
        change(latest.withPlacement("s0", cancelled ? latest.rules() : target).withTransition(null));
    }

    private void move(ChunkMove move) {
        change(latest.withTransition(latest.transition().with(move.in(ChunkMove.Phase.FROZEN))));
        move.shards().forEach(this::copyTo);
        change(latest.withTransition(latest.transition().committing(move).with(move.idle())));
    }

    private void change(TopologyRecord next) {
        latest = next.withVersion(latest.version() + 1);
        backups.forEach((shard, copies) -> {
            assertThat(new MissedMoves(
                                    PLACEMENTS,
                                    shard,
                                    copies.get(copies.size() - 1).copy(),
                                    latest)
                            .flows())
                    .isEmpty();
            Backup old = copies.get(random.nextInt(copies.size()));
            List<String> owned = owned(shard, latest);
            if (!owned.equals(old.owned()) && !owned.equals(old.ownedOnceCommitted())) {
                assertThat(new MissedMoves(PLACEMENTS, shard, old.copy(), latest).any())
                        .isTrue();
                caught++;
            }
        });
        SHARDS.stream().filter(shard -> random.nextInt(8) == 0).forEach(this::copyTo);
    }

    private void copyTo(String shard) {
        Transition now = latest.transition();
        boolean frozen = now != null && now.move() != null && now.move().phase() == ChunkMove.Phase.FROZEN;
        backups.get(shard)
                .add(new Backup(
                        latest,
                        owned(shard, latest),
                        owned(shard, frozen ? latest.withTransition(now.committing(now.move())) : latest)));
    }

    private static List<String> owned(String shard, TopologyRecord record) {
        Placement placement = PLACEMENTS.next(null, record).placement();
        return KEYS.stream()
                .filter(key -> placement.ownerOf(key, null).equals(shard))
                .toList();
    }
}
