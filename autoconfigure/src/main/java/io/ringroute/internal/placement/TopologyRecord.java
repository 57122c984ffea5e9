package io.ringroute.internal.placement;

import io.ringroute.internal.key.KeyDefinition;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where the data is, as every shard stores it.
 *
 * @param id tells the shards of one installation from another's
 * @param version rises by one with each change
 * @param stores those whose members all have the record, so that one without it is a wrong URL and not a first start
 * @param keys the key of each partitioned collection and table, by {@link #keyId}
 * @param transition the rebalance that has begun, if any; the rules are then those that it started from
 * @param lastMoves for each shard that has given or taken data, a version that its copy is known to have reached since;
 *     0.1.0 drops these when it changes the record
 * @param orphaned the shards on which records have been found that belong on another, until a rebalance has ended
 */
public record TopologyRecord(
        String id,
        long version,
        String home,
        Set<Store> stores,
        PlacementRules rules,
        SortedMap<String, KeyDefinition> keys,
        @Nullable Transition transition,
        SortedMap<String, Long> lastMoves,
        Set<String> orphaned) {

    public static TopologyRecord first(String home, PlacementRules rules) {
        return new TopologyRecord(
                UUID.randomUUID().toString(),
                1,
                home,
                Set.of(),
                rules,
                new TreeMap<>(),
                null,
                new TreeMap<>(),
                Set.of());
    }

    public static String keyId(Store store, String dataset) {
        return store.id() + ":" + dataset;
    }

    /** The shards that the application cannot run without, sorted. */
    public List<String> shardsInUse() {
        return Stream.of(
                        List.of(home),
                        List.copyOf(orphaned),
                        rules.owners(),
                        transition == null
                                ? List.<String>of()
                                : transition.target().owners())
                .flatMap(List::stream)
                .distinct()
                .sorted()
                .toList();
    }

    /** The shards but the home shard that own keys or are about to, sorted. Each has a copy of the reference data. */
    public List<String> otherOwners() {
        return withOrphaned(List.of()).shardsInUse().stream()
                .filter(shard -> !shard.equals(home))
                .toList();
    }

    /** Calls ask this, so the usual answer for one shard allocates nothing. */
    public boolean usesSeveralShards() {
        return (transition != null || !orphaned.isEmpty() || rules.weights().size() > 1)
                && shardsInUse().size() > 1;
    }

    public TopologyRecord withVersion(long next) {
        return new TopologyRecord(id, next, home, stores, rules, keys, transition, lastMoves, orphaned);
    }

    public TopologyRecord withPlacement(String newHome, PlacementRules newRules) {
        return new TopologyRecord(id, version, newHome, stores, newRules, keys, transition, lastMoves, orphaned);
    }

    public TopologyRecord withTransition(@Nullable Transition next) {
        return new TopologyRecord(id, version, home, stores, rules, keys, next, lastMoves, orphaned);
    }

    public TopologyRecord withStores(Collection<Store> more) {
        return new TopologyRecord(
                id,
                version,
                home,
                Set.copyOf(Stream.concat(stores.stream(), more.stream()).toList()),
                rules,
                keys,
                transition,
                lastMoves,
                orphaned);
    }

    public TopologyRecord withKey(String keyId, @Nullable KeyDefinition definition) {
        SortedMap<String, KeyDefinition> changed = new TreeMap<>(keys);
        changed.compute(keyId, (same, old) -> definition);
        return new TopologyRecord(id, version, home, stores, rules, changed, transition, lastMoves, orphaned);
    }

    /** Notes that the copies on these shards have reached the version, so that an older copy there must be a backup. */
    public TopologyRecord withLastMove(Collection<String> shards, long reached) {
        SortedMap<String, Long> changed = new TreeMap<>(lastMoves);
        shards.forEach(shard -> changed.merge(shard, reached, Math::max));
        return new TopologyRecord(id, version, home, stores, rules, keys, transition, changed, orphaned);
    }

    public TopologyRecord withOrphaned(Collection<String> shards) {
        return new TopologyRecord(id, version, home, stores, rules, keys, transition, lastMoves, Set.copyOf(shards));
    }

    public TopologyRecord withOrphansOn(String shard) {
        return withOrphaned(Stream.concat(orphaned.stream(), Stream.of(shard)).toList());
    }
}
