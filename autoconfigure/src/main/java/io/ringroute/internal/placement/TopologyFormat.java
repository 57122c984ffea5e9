package io.ringroute.internal.placement;

import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.SetupException;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The stored text of a topology record: lines of URL-encoded words. docs/placement.md specifies it. */
public final class TopologyFormat {

    public static final int VERSION = 1;

    private static final String NO_BOUND = "~";

    /** One shard's copy of the record, with the name that the shard has in it. */
    public record Copy(String shard, TopologyRecord record) {}

    private TopologyFormat() {}

    public static String write(Copy copy) {
        TopologyRecord record = copy.record();
        PlacementRules rules = record.rules();
        StringBuilder out = new StringBuilder();
        line(out, "format", VERSION);
        line(out, "shard", copy.shard());
        line(out, "id", record.id());
        line(out, "version", record.version());
        line(out, "home", record.home());
        new TreeSet<>(record.stores()).forEach(store -> line(out, "store", store.name()));
        line(out, "ring", rules.virtualNodes(), rules.hash());
        rules.weights().forEach((shard, weight) -> line(out, "member", shard, weight));
        rules.pins().forEach((key, shard) -> line(out, "pin", key, shard));
        rules.splits().forEach((key, count) -> line(out, "split", key, count));
        Ranges ranges = rules.ranges();
        if (ranges != null) {
            ranges.ranges()
                    .forEach(
                            range -> line(out, "range", ranges.type().name(), range.from(), range.to(), range.shard()));
        }
        if (rules.resolver() != null) {
            line(out, "resolver", rules.resolver());
        }
        record.keys().forEach((dataset, key) -> {
            key.parts()
                    .forEach(part ->
                            line(out, "key", dataset, part.path(), part.type().name()));
            if (key.split() != null) {
                line(
                        out,
                        "split-key",
                        dataset,
                        key.split().path(),
                        key.split().type().name());
            }
        });
        return out.append("end\n").toString();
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
                            rules(lines),
                            keys(lines)));
        } catch (IllegalArgumentException | IndexOutOfBoundsException | NoSuchElementException damaged) {
            throw new SetupException(
                    "The topology record on shard '" + foundOn + "' is damaged.",
                    "Restore it from a backup, or copy another shard's record and change the name on its 'shard' line.",
                    damaged);
        }
    }

    private static PlacementRules rules(Lines lines) {
        SortedMap<String, Integer> weights = new TreeMap<>();
        SortedMap<String, String> pins = new TreeMap<>();
        SortedMap<String, Integer> splits = new TreeMap<>();
        lines.all("member").forEach(line -> weights.put(line.text(0), Integer.valueOf(line.text(1))));
        lines.all("pin").forEach(line -> pins.put(line.text(0), line.text(1)));
        lines.all("split").forEach(line -> splits.put(line.text(0), Integer.valueOf(line.text(1))));
        List<Ranges.Range> ranges = lines.all("range")
                .map(line -> new Ranges.Range(line.bound(1), line.bound(2), line.text(3)))
                .toList();
        Line ring = lines.one("ring");
        return new PlacementRules(
                weights,
                Integer.parseInt(ring.text(0)),
                ring.text(1),
                pins,
                splits,
                ranges.isEmpty()
                        ? null
                        : new Ranges(KeyType.valueOf(lines.one("range").text(0)), ranges),
                lines.all("resolver").map(line -> line.text(0)).findFirst().orElse(null));
    }

    private static SortedMap<String, KeyDefinition> keys(Lines lines) {
        Map<String, KeyDefinition.Field> splits =
                lines.all("split-key").collect(Collectors.toMap(line -> line.text(0), Line::field));
        SortedMap<String, KeyDefinition> keys = new TreeMap<>();
        lines.all("key")
                .collect(Collectors.groupingBy(
                        line -> line.text(0), Collectors.mapping(Line::field, Collectors.toUnmodifiableList())))
                .forEach((dataset, parts) -> keys.put(dataset, new KeyDefinition(parts, splits.get(dataset))));
        return keys;
    }

    private static void line(StringBuilder out, String name, @Nullable Object... words) {
        out.append(name);
        for (Object word : words) {
            out.append(' ')
                    .append(word == null ? NO_BOUND : URLEncoder.encode(word.toString(), StandardCharsets.UTF_8));
        }
        out.append('\n');
    }

    private record Lines(String text) {

        Stream<Line> all(String name) {
            return text.lines()
                    .map(line -> List.of(line.split(" ", -1)))
                    .filter(words -> words.get(0).equals(name))
                    .map(words -> new Line(words.subList(1, words.size())));
        }

        Line one(String name) {
            return all(name).findFirst().orElseThrow();
        }
    }

    private record Line(List<String> words) {

        String text(int index) {
            return URLDecoder.decode(words.get(index), StandardCharsets.UTF_8);
        }

        @Nullable
        String bound(int index) {
            return words.get(index).equals(NO_BOUND) ? null : text(index);
        }

        KeyDefinition.Field field() {
            return new KeyDefinition.Field(text(1), KeyType.valueOf(text(2)));
        }
    }
}
