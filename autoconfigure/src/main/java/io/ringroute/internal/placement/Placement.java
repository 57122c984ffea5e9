package io.ringroute.internal.placement;

import io.ringroute.PartitionResolver;
import io.ringroute.RoutingException;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.placement.ring.Hashes;
import io.ringroute.internal.placement.ring.Ranges;
import io.ringroute.internal.placement.ring.Ring;
import io.ringroute.internal.placement.ring.StandardRing;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Applies one set of rules: pins first, then splits, then the ring. Immutable. */
public final class Placement {

    /** Past this many keys, a query is sent to every shard instead of hashing each. */
    private static final int MAX_KEYS = 100_000;

    private final PlacementRules rules;
    private final Ring ring;
    private final @Nullable PartitionResolver userResolver;
    private final @Nullable TransitionalPlacement transitional;
    private final List<String> owners;
    private final Map<String, List<String>> alone = new HashMap<>();
    private final Map<String, List<String>> exceptions = new HashMap<>();

    Placement(PlacementRules rules, Ring ring, @Nullable PartitionResolver userResolver) {
        this.rules = rules;
        this.ring = ring;
        this.userResolver = userResolver;
        this.transitional = null;
        this.owners = rules.owners();
        rules.weights().keySet().forEach(shard -> alone.put(shard, List.of(shard)));
        rules.pins().forEach((key, shard) -> exceptions.put(key, only(shard)));
        rules.splits().forEach((key, count) -> exceptions.put(key, spread(key, count)));
    }

    /** During a rebalance. The rules and the ring are those that it started from. */
    Placement(TransitionalPlacement transitional) {
        this.rules = transitional.from().rules;
        this.ring = transitional.from().ring;
        this.userResolver = null;
        this.transitional = transitional;
        this.owners = Stream.concat(transitional.from().owners.stream(), transitional.to().owners.stream())
                .distinct()
                .sorted()
                .toList();
        alone.putAll(transitional.from().alone);
        alone.putAll(transitional.to().alone);
    }

    /** Null unless a rebalance has begun. */
    public @Nullable TransitionalPlacement transitional() {
        return transitional;
    }

    /** Whether the records of some key may be on several shards. */
    public boolean hasSplits() {
        return !rules.splits().isEmpty()
                || (transitional != null && transitional.to().hasSplits());
    }

    public PlacementRules rules() {
        return rules;
    }

    public Ring ring() {
        return ring;
    }

    /** The shards that can hold keys, sorted. */
    public List<String> owners() {
        return owners;
    }

    /** Every shard that may hold records of the key. The first holds its entities that have no split key. */
    public List<String> ownersOf(String key) {
        if (transitional != null) {
            return transitional.ownersOf(key);
        }
        if (userResolver != null) {
            return userResolver.resolveForRead(key).stream()
                    .map(shard -> only(shard).get(0))
                    .toList();
        }
        List<String> listed = exceptions.get(key);
        return listed != null ? listed : only(ring.ownerOf(key));
    }

    /** Whether the application's own resolver places keys, whose answers are not ours to remember. */
    public boolean isUsersOwn() {
        return userResolver != null;
    }

    public String ownerOf(String key, @Nullable String split) {
        if (transitional != null) {
            return transitional.ownerOf(key, split);
        }
        List<String> candidates = userResolver != null ? only(ring.ownerOf(key)) : ownersOf(key);
        return split == null || candidates.size() == 1
                ? candidates.get(0)
                : Collections.min(candidates, byScore(key + KeyText.SEPARATOR + split));
    }

    /** The shards that may hold a record of the key, given the split keys that can match (null: any). */
    public List<String> shardsFor(String key, KeyDefinition definition, @Nullable Set<String> splits) {
        List<String> all = ownersOf(key);
        if (all.size() == 1 || userResolver != null) {
            return all;
        } else if (definition.split() == null) {
            return only(all.get(0));
        }
        return (splits == null ? all.stream() : splits.stream().map(split -> ownerOf(key, split)))
                .distinct()
                .sorted()
                .toList();
    }

    /** The shards that may hold a record which passes the filter, sorted. */
    public List<String> shardsFor(KeyFilter filter, KeyDefinition definition) {
        if (filter == KeyFilter.ANY && transitional == null) {
            return owners;
        }
        SortedSet<String> shards = new TreeSet<>();
        int parts = definition.parts().size();
        for (KeyFilter.Term term : filter.terms()) {
            List<String> keys = keysOf(term, parts);
            if (keys == null) {
                shards.addAll(overlapping(term.bounds(), parts));
            } else {
                for (int i = 0; i < keys.size() && shards.size() < owners.size(); i++) {
                    shards.addAll(
                            shardsFor(keys.get(i), definition, term.slots().get(parts)));
                }
            }
        }
        return List.copyOf(shards);
    }

    /** Each member's share of the ring from 0 to 1, or nothing where placement is not by a ring. */
    public Map<String, Double> shares() {
        Map<String, Double> shares = new TreeMap<>();
        if (ring instanceof StandardRing standard) {
            rules.weights().keySet().forEach(shard -> shares.put(shard, 0.0));
            standard.arcs().forEach(arc -> shares.merge(arc.shard(), arc.share(), Double::sum));
        }
        return shares;
    }

    /** The shard as a list of one, which is made once. */
    public List<String> only(String shard) {
        List<String> list = alone.get(shard);
        if (list == null) {
            throw new RoutingException("Shard " + KeyText.quote(String.valueOf(shard))
                    + " is not in the stored topology, whose shards are "
                    + rules.weights().keySet() + ". Use one of those.");
        }
        return list;
    }

    private static @Nullable List<String> keysOf(KeyFilter.Term term, int parts) {
        List<String> keys = null;
        for (int slot = 0; slot < parts; slot++) {
            Set<String> texts = term.slots().get(slot);
            if (texts == null || (keys != null && (long) keys.size() * texts.size() > MAX_KEYS)) {
                return null;
            }
            keys = keys == null
                    ? List.copyOf(texts)
                    : keys.stream()
                            .flatMap(start -> texts.stream().map(text -> start + KeyText.SEPARATOR + text))
                            .toList();
        }
        return keys;
    }

    private Collection<String> overlapping(List<KeyFilter.Bounds> all, int parts) {
        if (transitional != null) {
            return Stream.of(transitional.from(), transitional.to())
                    .flatMap(side -> side.overlapping(all, parts).stream())
                    .toList();
        }
        Ranges ranges = rules.ranges();
        if (ranges == null || parts != 1 || all.isEmpty()) {
            return owners;
        }
        Set<String> shards = new HashSet<>(owners);
        for (KeyFilter.Bounds bounds : all) {
            if (bounds.type() == ranges.type()) {
                shards.retainAll(ranges.overlapping(bounds.lowest(), bounds.highest(), bounds.highestIncluded()));
            }
        }
        exceptions.forEach((key, listed) -> {
            if (all.stream().allMatch(bounds -> mayContain(bounds, key))) {
                shards.addAll(listed);
            }
        });
        return shards;
    }

    private static boolean mayContain(KeyFilter.Bounds bounds, String key) {
        KeyType type = bounds.type();
        return type.accepts(key)
                && (bounds.lowest() == null || type.compare(bounds.lowest(), key) <= 0)
                && (bounds.highest() == null || type.compare(key, bounds.highest()) <= 0);
    }

    /** The key's usual owner, and the best-scoring others. So widening a split moves records only to the new shard. */
    private List<String> spread(String key, int count) {
        String first = ring.ownerOf(key);
        Stream<String> others = rules.weights().entrySet().stream()
                .filter(shard -> shard.getValue() > 0 && !shard.getKey().equals(first))
                .map(Map.Entry::getKey)
                .sorted(byScore(key));
        return Stream.concat(Stream.of(first), others).limit(count).toList();
    }

    /** Rendezvous hashing, lowest score first. Always MD5, so that a change of ring hash does not shuffle splits. */
    private static Comparator<String> byScore(String text) {
        return Comparator.<String, Long>comparing(
                        shard -> Hashes.md5(Hashes.utf8(text + KeyText.SEPARATOR + shard)), Long::compareUnsigned)
                .thenComparing(Comparator.naturalOrder());
    }
}
