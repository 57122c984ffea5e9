package io.ringroute.internal.placement.format;

import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.PlacementRules;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.TopologyRecord;
import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.placement.ring.Ranges;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** The stored text of a topology record: lines of URL-encoded words. docs/placement.md specifies it. */
public final class TopologyFormat {

    /** The highest format that this release reads. */
    private static final int VERSION = 2;

    /** One shard's copy of the record, with the name that the shard has in it. */
    public record Copy(String shard, TopologyRecord record) {}

    private TopologyFormat() {}

    /**
     * Whether 0.1.0 would misread the record's move, or must not take part in its rebalance. Such a record is written in format 2, which 0.1.0 refuses, and any
     * other in format 1.
     */
    public static boolean needsFormat2(TopologyRecord record) {
        Transition transition = record.transition();
        ChunkMove move = transition == null ? null : transition.move();
        return (transition != null && transition.exclusive())
                || (move != null
                        && (!move.merging().isEmpty() || move.keys().stream().anyMatch(key -> isMisread(key, record))));
    }

    /** 0.1.0 decodes half of a surrogate pair as U+FFFD, and takes every U+001F for the end of a part. */
    public static boolean isMisread(RecordKey key, TopologyRecord record) {
        long parts = key.key().chars().filter(unit -> unit == KeyText.SEPARATOR).count() + 1;
        return !StandardCharsets.UTF_8.newEncoder().canEncode(key.key() + " " + key.split())
                || (parts > 1
                        && record.keys().values().stream()
                                .noneMatch(definition -> definition.parts().size() == parts));
    }

    public static String write(Copy copy) {
        TopologyRecord record = copy.record();
        Lines.Writer out = new Lines.Writer();
        out.line("format", needsFormat2(record) ? 2 : 1);
        out.line("shard", copy.shard());
        out.line("id", record.id());
        out.line("version", record.version());
        out.line("home", record.home());
        new TreeSet<>(record.stores()).forEach(store -> out.line("store", store.name()));
        writeRules(out, "", record.rules());
        record.keys().forEach((dataset, key) -> {
            key.parts()
                    .forEach(part ->
                            out.line("key", dataset, part.path(), part.type().name()));
            if (key.split() != null) {
                out.line(
                        "split-key",
                        dataset,
                        key.split().path(),
                        key.split().type().name());
            }
        });
        record.lastMoves().forEach((shard, version) -> out.line("last-move", shard, version));
        new TreeSet<>(record.orphaned()).forEach(shard -> out.line("orphans", shard));
        if (record.transition() != null) {
            TransitionFormat.write(out, record.transition());
        }
        out.line("end");
        return out.text();
    }

    static void writeRules(Lines.Writer out, String prefix, PlacementRules rules) {
        out.line(prefix + "ring", rules.virtualNodes(), rules.hash());
        rules.weights().forEach((shard, weight) -> out.line(prefix + "member", shard, weight));
        rules.pins().forEach((key, shard) -> out.line(prefix + "pin", key, shard));
        rules.splits().forEach((key, count) -> out.line(prefix + "split", key, count));
        Ranges ranges = rules.ranges();
        if (ranges != null) {
            ranges.ranges()
                    .forEach(range ->
                            out.line(prefix + "range", ranges.type().name(), range.from(), range.to(), range.shard()));
        }
        if (rules.resolver() != null) {
            out.line(prefix + "resolver", rules.resolver());
        }
    }

    /** Reads the text that was found on the given shard. */
    public static Copy read(String foundOn, String text) {
        try {
            Lines lines = new Lines(text);
            int format = Integer.parseInt(lines.one("format").text(0));
            if (format > VERSION) {
                throw new SetupException(
                        "The topology record on shard '" + foundOn + "' has format " + format
                                + ", but this Ringroute reads up to format " + VERSION + ".",
                        "Upgrade Ringroute to the release that wrote it, or a later one.");
            }
            lines.one("end");
            Set<Store> stores =
                    lines.all("store").map(line -> Store.valueOf(line.text(0))).collect(Collectors.toUnmodifiableSet());
            return new Copy(
                    lines.one("shard").text(0),
                    new TopologyRecord(
                            lines.one("id").text(0),
                            Long.parseLong(lines.one("version").text(0)),
                            lines.one("home").text(0),
                            stores,
                            readRules(lines, ""),
                            keys(lines),
                            TransitionFormat.read(lines),
                            lastMoves(lines),
                            lines.all("orphans").map(line -> line.text(0)).collect(Collectors.toUnmodifiableSet())));
        } catch (IllegalArgumentException | IndexOutOfBoundsException | NoSuchElementException damaged) {
            throw new SetupException(
                    "The topology record on shard '" + foundOn + "' is damaged.",
                    "Restore it from a backup, or copy another shard's record and change the name on its 'shard' line.",
                    damaged);
        }
    }

    static PlacementRules readRules(Lines lines, String prefix) {
        SortedMap<String, Integer> weights = new TreeMap<>();
        SortedMap<String, String> pins = new TreeMap<>();
        SortedMap<String, Integer> splits = new TreeMap<>();
        lines.all(prefix + "member").forEach(line -> weights.put(line.text(0), Integer.valueOf(line.text(1))));
        lines.all(prefix + "pin").forEach(line -> pins.put(line.text(0), line.text(1)));
        lines.all(prefix + "split").forEach(line -> splits.put(line.text(0), Integer.valueOf(line.text(1))));
        List<Ranges.Range> ranges = lines.all(prefix + "range")
                .map(line -> new Ranges.Range(line.optional(1), line.optional(2), line.text(3)))
                .toList();
        Lines.Line ring = lines.one(prefix + "ring");
        return new PlacementRules(
                weights,
                Integer.parseInt(ring.text(0)),
                ring.text(1),
                pins,
                splits,
                ranges.isEmpty()
                        ? null
                        : new Ranges(KeyType.valueOf(lines.one(prefix + "range").text(0)), ranges),
                lines.all(prefix + "resolver")
                        .map(line -> line.text(0))
                        .findFirst()
                        .orElse(null));
    }

    private static SortedMap<String, KeyDefinition> keys(Lines lines) {
        Map<String, KeyDefinition.Field> splits =
                lines.all("split-key").collect(Collectors.toMap(line -> line.text(0), TopologyFormat::field));
        SortedMap<String, KeyDefinition> keys = new TreeMap<>();
        lines.all("key")
                .collect(Collectors.groupingBy(
                        line -> line.text(0),
                        Collectors.mapping(TopologyFormat::field, Collectors.toUnmodifiableList())))
                .forEach((dataset, parts) -> keys.put(dataset, new KeyDefinition(parts, splits.get(dataset))));
        return keys;
    }

    private static SortedMap<String, Long> lastMoves(Lines lines) {
        SortedMap<String, Long> versions = new TreeMap<>();
        lines.all("last-move").forEach(line -> versions.put(line.text(0), line.number(1)));
        return versions;
    }

    private static KeyDefinition.Field field(Lines.Line line) {
        return new KeyDefinition.Field(line.text(1), KeyType.valueOf(line.text(2)));
    }
}
