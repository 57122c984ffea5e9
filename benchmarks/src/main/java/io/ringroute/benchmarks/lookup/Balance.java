package io.ringroute.benchmarks.lookup;

import io.ringroute.HashGenerator;
import io.ringroute.benchmarks.harness.Apps;
import io.ringroute.benchmarks.harness.Report;
import io.ringroute.benchmarks.harness.Samples;
import io.ringroute.internal.placement.ring.StandardRing;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** How evenly the ring shares out its positions. It is worked out from the arcs, so it is the same on any machine. */
public final class Balance {

    private static final int SETS_OF_NAMES = 101;

    private Balance() {}

    public static void run() {
        Report.table(
                "Fullest shard over the mean: median and worst of " + SETS_OF_NAMES + " sets of names",
                "Virtual nodes",
                "4 shards",
                "16 shards",
                "64 shards");
        for (int nodes : List.of(16, 128, 1024)) {
            Report.row("%,d | %s | %s | %s", nodes, cell(4, nodes), cell(16, nodes), cell(64, nodes));
        }
    }

    private static String cell(int shards, int nodes) {
        Samples fullest =
                new Samples(IntStream.range(0, SETS_OF_NAMES).mapToDouble(set -> fullest(set, shards, nodes)));
        return String.format(Locale.ROOT, "%.2f, %.2f", fullest.median(), fullest.percentile(100));
    }

    private static double fullest(int set, int shards, int nodes) {
        Map<String, Integer> weights =
                Apps.shardNames(shards).stream().collect(Collectors.toMap(name -> "r" + set + "-" + name, name -> 1));
        Map<String, Double> shares = new StandardRing(weights, nodes, HashGenerator.MD5)
                .arcs().stream()
                        .collect(Collectors.toMap(StandardRing.Arc::shard, StandardRing.Arc::share, Double::sum));
        return Collections.max(shares.values()) * shards;
    }
}
