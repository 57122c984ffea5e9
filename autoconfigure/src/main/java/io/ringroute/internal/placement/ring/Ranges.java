package io.ringroute.internal.placement.ring;

import io.ringroute.RoutingException;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.KeyType;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Ordered ranges that cover every key of one type exactly once. */
public record Ranges(KeyType type, List<Range> ranges) implements Ring {

    /** The keys from {@code from} up to but not including {@code to}. Null is no bound. */
    public record Range(@Nullable String from, @Nullable String to, String shard) {}

    public Ranges {
        if (type == KeyType.ENUM || type == KeyType.UNTYPED) {
            throw new IllegalArgumentException("Ranges need an ordered key type. For an enum, use ranges of strings.");
        }
        ranges.forEach(range -> check(type, range));
        ranges = ranges.stream()
                .sorted(Comparator.comparing(Range::from, Comparator.nullsFirst(type::compare)))
                .toList();
        checkCover(type, ranges);
    }

    private static void check(KeyType type, Range range) {
        Stream.of(range.from(), range.to())
                .filter(bound -> bound != null && !type.accepts(bound))
                .forEach(bound -> {
                    throw new IllegalArgumentException(
                            "The range bound " + KeyText.quote(bound) + " is not of type " + type + ".");
                });
        if (range.from() != null && range.to() != null && type.compare(range.from(), range.to()) >= 0) {
            throw new IllegalArgumentException("The range from " + KeyText.quote(range.from()) + " to "
                    + KeyText.quote(range.to()) + " is empty.");
        }
    }

    private static void checkCover(KeyType type, List<Range> sorted) {
        if (sorted.isEmpty()
                || sorted.get(0).from() != null
                || sorted.get(sorted.size() - 1).to() != null) {
            throw new IllegalArgumentException(
                    "The ranges leave a gap at an end: the lowest must have no 'from', and the highest no 'to'.");
        }
        for (int i = 1; i < sorted.size(); i++) {
            String end = sorted.get(i - 1).to();
            String start = sorted.get(i).from();
            if (end == null || start == null || type.compare(end, start) > 0) {
                throw new IllegalArgumentException("The ranges of '"
                        + sorted.get(i - 1).shard() + "' and '" + sorted.get(i).shard() + "' overlap.");
            }
            if (!end.equals(start)) {
                throw new IllegalArgumentException(
                        "The ranges leave a gap from " + KeyText.quote(end) + " to " + KeyText.quote(start) + ".");
            }
        }
    }

    @Override
    public String ownerOf(String key) {
        return ranges.get(indexOf(key)).shard();
    }

    public SortedSet<String> overlapping(@Nullable String lowest, @Nullable String highest, boolean highestIncluded) {
        int last = highest == null ? ranges.size() - 1 : indexOf(highest);
        if (highest != null
                && !highestIncluded
                && highest.equals(ranges.get(last).from())) {
            last--;
        }
        SortedSet<String> shards = new TreeSet<>();
        for (int i = lowest == null ? 0 : indexOf(lowest); i <= last; i++) {
            shards.add(ranges.get(i).shard());
        }
        return shards;
    }

    private int indexOf(String key) {
        if (!type.accepts(key)) {
            throw new RoutingException("The key " + KeyText.quote(key)
                    + " is in no range, because the ranges are of type " + type + ". Use a key of that type.");
        }
        int low = 0;
        int high = ranges.size() - 1;
        while (low < high) {
            int middle = (low + high + 1) >>> 1;
            if (type.compare(Objects.requireNonNull(ranges.get(middle).from()), key) <= 0) {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        return low;
    }
}
