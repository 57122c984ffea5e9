package io.ringroute.internal.actuate;

import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.insight.KeyMask;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.placement.Placement;
import io.ringroute.internal.placement.PlacementRules;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.placement.ring.Ranges;
import io.ringroute.internal.placement.ring.Ring;
import io.ringroute.internal.placement.ring.StandardRing;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Describes the topology by shard names. It never shows a URL, which could contain a password. */
public record TopologyView(TopologyKeeper keeper, Catalog catalog, KeyMask mask) {

    Map<String, Object> overview() {
        Topology topology = keeper.current();
        PlacementRules rules = topology.record().rules();
        return JsonObject.of("version", topology.version())
                .and("placement", kindOf(rules))
                .and("hash", rules.hash())
                .and("virtualNodes", rules.virtualNodes())
                .and("homeShard", topology.home())
                .and("shards", shards(topology))
                .and(
                        "pins",
                        rules.pins().entrySet().stream()
                                .map(pin -> JsonObject.of("key", mask.show(pin.getKey()))
                                        .and("shard", pin.getValue()))
                                .toList())
                .and(
                        "splits",
                        rules.splits().entrySet().stream()
                                .map(split -> JsonObject.of("key", mask.show(split.getKey()))
                                        .and("shards", split.getValue())
                                        .and("owners", topology.placement().ownersOf(split.getKey())))
                                .toList())
                .and(
                        "entities",
                        catalog.entries().stream()
                                .map(entry -> entity(entry.dataset()))
                                .toList())
                .and("rebalance", RebalanceView.status(keeper));
    }

    Map<String, Object> ring() {
        Topology topology = keeper.current();
        Ring ring = topology.placement().ring();
        List<StandardRing.Arc> arcs = ring instanceof StandardRing standard ? standard.arcs() : List.of();
        List<Ranges.Range> ranges = ring instanceof Ranges ordered ? ordered.ranges() : List.of();
        return JsonObject.of("version", topology.version())
                .and(
                        "arcs",
                        arcs.stream()
                                .map(arc -> JsonObject.of("start", hex(arc.start()))
                                        .and("end", hex(arc.end()))
                                        .and("shard", arc.shard())
                                        .and("share", arc.share()))
                                .toList())
                .and(
                        "ranges",
                        ranges.stream()
                                .map(range -> JsonObject.of("from", range.from())
                                        .and("to", range.to())
                                        .and("shard", range.shard()))
                                .toList());
    }

    Map<String, Object> locate(@Nullable String text, @Nullable String split) {
        if (text == null) {
            throw new IllegalArgumentException(
                    "Give the key, as in locate?key=acme. Join the parts of a composite key with %1F.");
        }
        String key = Key.of(text).text();
        Placement placement = keeper.current().placement();
        PlacementRules rules = placement.rules();
        return JsonObject.of("key", key)
                .and("shard", placement.ownerOf(key, split))
                .and(
                        "reason",
                        rules.pins().containsKey(key)
                                ? "pin"
                                : rules.splits().containsKey(key) ? "split" : kindOf(rules))
                .and("shards", placement.ownersOf(key))
                .and("position", placement.ring() instanceof StandardRing ring ? hex(ring.positionOf(key)) : null);
    }

    private List<JsonObject> shards(Topology topology) {
        Map<String, Integer> weights = topology.record().rules().weights();
        Map<String, Double> shares = topology.placement().shares();
        return Stream.concat(topology.record().shardsInUse().stream(), keeper.shards().names().stream())
                .distinct()
                .sorted()
                .map(name -> JsonObject.of("name", name)
                        .and("weight", weights.getOrDefault(name, 0))
                        .and("share", shares.getOrDefault(name, 0.0))
                        .and("status", keeper.availability().isUp(name) ? "UP" : "DOWN"))
                .toList();
    }

    private static Map<String, Object> entity(Dataset dataset) {
        KeyDefinition key = dataset.key();
        return JsonObject.of("name", dataset.label())
                .and("store", dataset.store().id())
                .and("dataset", dataset.name())
                .and(
                        "key",
                        key == null
                                ? List.of()
                                : key.parts().stream()
                                        .map(KeyDefinition.Field::path)
                                        .toList())
                .and(
                        "splitKey",
                        key == null || key.split() == null ? null : key.split().path())
                .and("scoped", key != null && dataset.scoped());
    }

    private static String kindOf(PlacementRules rules) {
        return rules.resolver() != null ? "resolver" : rules.ranges() != null ? "range" : "ring";
    }

    /** As text, because JSON readers lose the low bits of a 64-bit number. */
    private static String hex(long position) {
        return "0x" + HexFormat.of().toHexDigits(position);
    }
}
