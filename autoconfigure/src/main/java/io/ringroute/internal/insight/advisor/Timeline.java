package io.ringroute.internal.insight.advisor;

import io.ringroute.internal.insight.DataReader;
import io.ringroute.internal.insight.Figures;
import io.ringroute.internal.insight.advisor.Sample.Row;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Puts sampled records in the order in which they were written, as far as that can be known. */
final class Timeline {

    /** A date in the key that follows the stored order this closely is taken for the time of writing. */
    private static final double CLOCK_LIKE = 0.9;

    /** The records in order of writing: one stream for each shard, or a single stream if the caller named a time field. */
    private final List<List<Row>> streams;

    private final ToDoubleFunction<Row> clock;
    private final boolean named;

    Timeline(Collection<List<Row>> shards, boolean timeIsNamed) {
        named = timeIsNamed;
        clock = named ? row -> (double) row.time() : row -> (double) row.position();
        Stream<List<Row>> known = named
                ? Stream.of(shards.stream()
                        .flatMap(List::stream)
                        .filter(row -> row.time() != Sample.NO_TIME)
                        .toList())
                : shards.stream()
                        .filter(rows -> rows.stream().allMatch(row -> row.position() != DataReader.Rows.UNORDERED));
        streams = known.filter(rows -> !rows.isEmpty())
                .map(rows ->
                        rows.stream().sorted(Comparator.comparingDouble(clock)).toList())
                .toList();
    }

    /** Spearman's rank correlation of a value with time, averaged over the streams. Null if no order is known. */
    @Nullable
    Double correlation(ToDoubleFunction<Row> value) {
        double sum = 0;
        long size = 0;
        for (List<Row> rows : streams) {
            sum += rows.size() * pearson(ranks(rows, value), ranks(rows, clock));
            size += rows.size();
        }
        return size == 0 ? null : Figures.round(sum / size);
    }

    /** All streams as one. Shards share no clock, so without a date each is taken to have filled at a steady rate. */
    List<Row> merged() {
        record Placed(Row row, double progress) {}
        List<Placed> placed = new ArrayList<>();
        for (List<Row> rows : streams) {
            for (int i = 0; i < rows.size(); i++) {
                placed.add(new Placed(rows.get(i), (i + 0.5) / rows.size()));
            }
        }
        Comparator<Placed> order = Comparator.comparingDouble(Placed::progress);
        if (!named
                && streams.size() > 1
                && Objects.requireNonNullElse(correlation(row -> (double) row.time()), 0.0) > CLOCK_LIKE) {
            order = Comparator.<Placed>comparingLong(each -> each.row().time()).thenComparing(order);
        }
        return placed.stream().sorted(order).map(Placed::row).toList();
    }

    /** Equal values share the mean of their ranks. They are doubled here, which a correlation does not notice. */
    private static double[] ranks(List<Row> rows, ToDoubleFunction<Row> value) {
        double[] values = rows.stream().mapToDouble(value).toArray();
        double[] sorted = values.clone();
        Arrays.sort(sorted);
        return Arrays.stream(values)
                .map(each -> countBelow(sorted, each) + countBelow(sorted, Math.nextUp(each)))
                .toArray();
    }

    private static int countBelow(double[] sorted, double value) {
        int low = 0;
        int high = sorted.length;
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (sorted[middle] < value) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    private static double pearson(double[] x, double[] y) {
        double meanX = Arrays.stream(x).average().orElse(0);
        double meanY = Arrays.stream(y).average().orElse(0);
        double xy = 0;
        double xx = 0;
        double yy = 0;
        for (int i = 0; i < x.length; i++) {
            xy += (x[i] - meanX) * (y[i] - meanY);
            xx += (x[i] - meanX) * (x[i] - meanX);
            yy += (y[i] - meanY) * (y[i] - meanY);
        }
        return xx == 0 || yy == 0 ? 0 : xy / Math.sqrt(xx * yy);
    }
}
