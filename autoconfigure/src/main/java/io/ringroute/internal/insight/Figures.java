package io.ringroute.internal.insight;

import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Arithmetic and wording that the reports share. */
public final class Figures {

    private Figures() {}

    /** To four decimals, and 0 if there is no whole. */
    public static double ratio(Number part, Number whole) {
        return whole.doubleValue() == 0 ? 0 : round(part.doubleValue() / whole.doubleValue());
    }

    public static double round(double value) {
        return Math.round(value * 10_000) / 10_000.0;
    }

    public static String percent(double share) {
        return String.format(Locale.ROOT, share < 0.1 ? "%.1f%%" : "%.0f%%", share * 100);
    }

    public static String decimal(double value) {
        return String.format(Locale.ROOT, "%.2f", value);
    }

    /** The largest counts first, and equal ones in a steady order. */
    public static <K> List<Map.Entry<K, Long>> largest(Map<K, Long> counts, int limit) {
        return counts.entrySet().stream()
                .sorted(Map.Entry.<K, Long>comparingByValue()
                        .reversed()
                        .thenComparing(entry -> String.valueOf(entry.getKey())))
                .limit(limit)
                .toList();
    }
}
