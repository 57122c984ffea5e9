package io.ringroute.internal.placement;

import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Tells a shard that was restored from an old backup from one that was only away, by the shard's copy of the record.
 *
 * <p>A mover writes the record to both shards of a pair before each chunk's commit point. So a shard that was away knows
 * of every move to or from it, except that its last chunk may still stand as {@code FROZEN}. This holds for records of
 * every release. {@link TopologyRecord#lastMoves} adds the moves that leave no trace in the placement, and tells a
 * backup from within the freeze from a target that had the whole copy.
 */
public final class MissedMoves {

    /** Keys have gone from one shard to the other. */
    public record Flow(String from, String to) {}

    private final Placements placements;
    private final String shard;
    private final TopologyRecord copy;
    private final TopologyRecord latest;

    /** @param copy the record as the shard has it, which is not newer than the latest */
    public MissedMoves(Placements placements, String shard, TopologyRecord copy, TopologyRecord latest) {
        this.placements = placements;
        this.shard = shard;
        this.copy = copy;
        this.latest = latest;
    }

    public boolean any() {
        return copy.version() < latest.lastMoves().getOrDefault(shard, 0L) || !flows().isEmpty();
    }

    /** The moves to or from the shard that separate the two placements, by the shortest history that can explain both. */
    public Set<Flow> flows() {
        Transition then = copy.transition();
        if (then == null) {
            return since(copy.rules(), Stream.empty());
        }
        ChunkMove move = then.move();
        List<Transition> readings = move != null && move.phase() == ChunkMove.Phase.FROZEN
                ? List.of(then, then.committing(move))
                : List.of(then);
        List<Set<Flow>> sameRebalance = readings.stream()
                .filter(this::goesOn)
                .map(reading -> own(progress(reading.pairs())))
                .toList();
        if (sameRebalance.contains(Set.<Flow>of())) {
            return Set.of();
        }
        return Stream.concat(
                        sameRebalance.stream(),
                        readings.stream().flatMap(reading -> Stream.of(ifFinished(reading), ifCancelled(reading))))
                .min(Comparator.comparingInt(Set::size))
                .orElseThrow();
    }

    /** Whether the latest record may show a later state of this very rebalance. */
    private boolean goesOn(Transition then) {
        Transition now = latest.transition();
        return now != null
                && copy.rules().equals(latest.rules())
                && then.target().equals(now.target())
                && now.pairs().stream().allMatch(pair -> {
                    ShardPair before = earlier(pair, then.pairs());
                    return before.low() <= pair.low() && before.high() <= pair.high();
                });
    }

    private Set<Flow> ifFinished(Transition then) {
        return since(
                then.target(),
                then.pairs().stream()
                        .filter(pair -> pair.low() > 0 || pair.high() < ShardPair.END)
                        .map(pair -> new Flow(pair.from(), pair.to())));
    }

    private Set<Flow> ifCancelled(Transition then) {
        return since(
                copy.rules(),
                then.pairs().stream()
                        .filter(pair -> pair.low() < pair.high())
                        .map(pair -> new Flow(pair.to(), pair.from())));
    }

    /** The given flows, which led to these rules, and all that came after. */
    private Set<Flow> since(PlacementRules rules, Stream<Flow> before) {
        return own(Stream.of(before, between(rules, latest.rules()), progress(List.of()))
                .flatMap(flows -> flows));
    }

    private Stream<Flow> between(PlacementRules from, PlacementRules to) {
        if (from.withoutIdleShards().equals(to.withoutIdleShards())) {
            return Stream.empty();
        }
        // The bean that an older placement was made with may be gone.
        if (!from.hash().equals(to.hash()) || !Objects.equals(from.resolver(), to.resolver())) {
            return from.owners().stream()
                    .flatMap(source -> to.owners().stream().map(target -> new Flow(source, target)));
        }
        return TransitionalPlacement.pairsBetween(placements.build(from), placements.build(to)).stream()
                .map(pair -> new Flow(pair.from(), pair.to()));
    }

    /** What the rebalance under way has moved since it stood at these marks. */
    private Stream<Flow> progress(List<ShardPair> marks) {
        Set<Flow> flows = new HashSet<>();
        for (ShardPair pair : latest.transition() == null
                ? List.<ShardPair>of()
                : latest.transition().pairs()) {
            ShardPair before = earlier(pair, marks);
            if (pair.high() > before.high()) {
                flows.add(new Flow(pair.from(), pair.to()));
            }
            if (pair.low() > before.low()) {
                flows.add(new Flow(pair.to(), pair.from()));
            }
        }
        return flows.stream();
    }

    private static ShardPair earlier(ShardPair pair, List<ShardPair> marks) {
        return marks.stream()
                .filter(mark -> mark.joins(pair.from(), pair.to()))
                .findFirst()
                .orElseGet(() -> new ShardPair(pair.from(), pair.to(), 0, 0));
    }

    private Set<Flow> own(Stream<Flow> flows) {
        return flows.filter(flow -> flow.from().equals(shard) != flow.to().equals(shard))
                .collect(Collectors.toSet());
    }
}
