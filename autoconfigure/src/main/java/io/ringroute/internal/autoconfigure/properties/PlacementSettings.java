package io.ringroute.internal.autoconfigure.properties;

import io.ringroute.internal.autoconfigure.properties.RingrouteProperties.KeyRanges;
import io.ringroute.internal.autoconfigure.properties.RingrouteProperties.Shard;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.PlacementRules;
import io.ringroute.internal.placement.Placements;
import io.ringroute.internal.placement.ring.Ranges;
import io.ringroute.internal.placement.ring.Ring;
import io.ringroute.internal.topology.ShardAddress;
import io.ringroute.internal.topology.ShardRegistry;
import io.ringroute.internal.topology.WantedTopology;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Checks the settings that decide placement, and turns them into the topology that the user wants. */
public final class PlacementSettings {

    private final RingrouteProperties properties;
    private final SortedMap<String, Integer> weights = new TreeMap<>();

    private PlacementSettings(RingrouteProperties properties) {
        this.properties = properties;
    }

    public static WantedTopology wanted(RingrouteProperties properties, Placements placements) {
        try {
            return new PlacementSettings(properties).wanted(placements);
        } catch (IllegalArgumentException wrong) {
            throw new SetupException(String.valueOf(wrong.getMessage()), "Correct the settings under 'ringroute'.");
        }
    }

    private WantedTopology wanted(Placements placements) {
        boolean listed = !properties.shards().isEmpty();
        properties.shards().forEach((name, shard) -> weights.put(ShardRegistry.checkName(name), weight(name, shard)));
        if (!listed) {
            weights.put(WantedTopology.DEFAULT_SHARD, 1);
        }
        checkAddresses("mongodb.uri", Shard::mongodb, ShardAddress.Mongo::uri, mongo -> "");
        checkAddresses("jdbc.url", Shard::jdbc, ShardAddress.Jdbc::url, jdbc -> jdbc.username() + " " + jdbc.hikari());
        Ring.checkSize(weights, properties.ring().virtualNodes());
        SortedMap<String, String> pins = pins();
        PlacementRules rules = new PlacementRules(
                weights,
                properties.ring().virtualNodes(),
                placements.hashName(properties.ring().hash().name().toLowerCase(Locale.ROOT)),
                pins,
                splits(pins.keySet()),
                ranges(),
                placements.resolverFingerprint());
        if (rules.resolver() != null
                && (rules.ranges() != null || !pins.isEmpty() || !rules.splits().isEmpty())) {
            throw new SetupException(
                    "Pins, splits and ranges have no effect beside a PartitionResolver bean of your own.",
                    "Remove either the settings or the bean.");
        }
        String home = properties.homeShard() == null ? null : shard(properties.homeShard(), "ringroute.home-shard");
        return new WantedTopology(rules, home, listed, properties.adopt());
    }

    private static int weight(String name, Shard shard) {
        if (shard.mongodb() == null && shard.jdbc() == null) {
            throw new SetupException("Shard '" + name + "' has no database.", "Give it mongodb.uri, jdbc.url or both.");
        }
        if (!shard.weight().strip().matches("\\d{1,9}")) {
            throw new SetupException(
                    "The weight of shard '" + name + "' is " + KeyText.quote(shard.weight()) + ".",
                    "Give a whole number, 0 or more.");
        }
        return Integer.parseInt(shard.weight().strip());
    }

    /** @param qualifier whatever else may select another schema at the same address */
    private <S> void checkAddresses(
            String setting,
            Function<Shard, @Nullable S> store,
            Function<S, @Nullable String> address,
            Function<S, String> qualifier) {
        if (properties.shards().values().stream().map(store).allMatch(Objects::isNull)) {
            return;
        }
        Map<String, String> shardsByAddress = new HashMap<>();
        new TreeMap<>(properties.shards()).forEach((name, shard) -> {
            S settings = store.apply(shard);
            String url = settings == null ? null : address.apply(settings);
            if (settings == null || url == null || url.isBlank()) {
                throw new SetupException(
                        "ringroute.shards." + name + "." + setting + " is missing.",
                        "Give every shard the same stores, each with its address.");
            }
            String other = shardsByAddress.put(url.strip() + " " + qualifier.apply(settings), name);
            if (other != null) {
                throw new SetupException(
                        "Shards '" + other + "' and '" + name + "' have the same " + setting + ".",
                        "Give each shard a database of its own.");
            }
        });
    }

    private SortedMap<String, String> pins() {
        SortedMap<String, String> pins = new TreeMap<>();
        properties.pins().forEach(pin -> {
            String key = key(pin.key(), pin.parts(), "ringroute.pins", pins.keySet());
            pins.put(key, shard(pin.shard(), "The pin of " + KeyText.quote(key)));
        });
        return pins;
    }

    private SortedMap<String, Integer> splits(Set<String> pinned) {
        SortedMap<String, Integer> splits = new TreeMap<>();
        long available = weights.values().stream().filter(weight -> weight > 0).count();
        properties.splits().forEach(split -> {
            String key = key(split.key(), split.parts(), "ringroute.splits", splits.keySet());
            if (pinned.contains(key)) {
                throw new SetupException(
                        "The key " + KeyText.quote(key) + " is both pinned and split.", "Keep one of the two.");
            }
            if (split.shards() < 2 || split.shards() > available) {
                throw new SetupException(
                        "The key " + KeyText.quote(key) + " is split over " + split.shards() + " shards.",
                        "Give at least 2, and at most the " + available + " that have a weight.");
            }
            splits.put(key, split.shards());
        });
        return splits;
    }

    private @Nullable Ranges ranges() {
        KeyRanges ranges = properties.ranges();
        return ranges == null
                ? null
                : new Ranges(
                        ranges.type(),
                        ranges.list().stream()
                                .map(range ->
                                        new Ranges.Range(range.from(), range.to(), shard(range.shard(), "A range")))
                                .toList());
    }

    private static String key(@Nullable String key, List<String> parts, String setting, Set<String> seen) {
        if ((key == null) == parts.isEmpty()) {
            throw new SetupException(
                    "An entry of " + setting + " does not name one key.",
                    "Give it either 'key' or, for a composite key, 'parts'.");
        }
        String text = Key.of(key == null ? parts : key).text();
        if (seen.contains(text)) {
            throw new SetupException(
                    "The key " + KeyText.quote(text) + " is in " + setting + " twice.", "Keep one entry.");
        }
        return text;
    }

    private String shard(@Nullable String name, String user) {
        if (name == null || !weights.containsKey(name)) {
            throw new SetupException(
                    user + " names "
                            + (name == null
                                    ? "no shard."
                                    : "the shard " + KeyText.quote(name) + ", which is not listed."),
                    "Name one of " + weights.keySet() + ".");
        }
        return name;
    }
}
