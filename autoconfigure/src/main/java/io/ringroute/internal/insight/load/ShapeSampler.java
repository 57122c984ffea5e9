package io.ringroute.internal.insight.load;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Samples the shapes of queries, which are costly to work out. It takes each of the first calls, and then halves its
 * rate and doubles a sample's weight after each batch. So counts are exact when there is little load and unbiased when
 * there is much. After a busy slice it begins at a low rate, so that a steady load costs a few samples in each.
 */
final class ShapeSampler {

    private static final int BATCH = 128;
    private static final int STEADY_SAMPLES = 16;

    private record Taken(QueryShape shape, long weight) {}

    private final Queue<Taken> samples = new ConcurrentLinkedQueue<>();
    private final AtomicInteger taken = new AtomicInteger();

    void offer(Dataset dataset, Call call, Route route) {
        int weight = 1 << Math.min(taken.get() / BATCH, 30);
        if ((ThreadLocalRandom.current().nextInt() & (weight - 1)) == 0) {
            taken.incrementAndGet();
            samples.add(new Taken(QueryShape.of(dataset, call, route), weight));
        }
    }

    Map<QueryShape, Long> read(boolean reset) {
        Map<QueryShape, Long> counts = new HashMap<>();
        for (Iterator<Taken> each = samples.iterator(); each.hasNext(); ) {
            Taken sample = each.next();
            counts.merge(sample.shape(), sample.weight(), Long::sum);
            if (reset) {
                each.remove();
            }
        }
        if (reset) {
            long calls = counts.values().stream().mapToLong(Long::longValue).sum();
            int halvings = calls <= BATCH ? 0 : Long.numberOfTrailingZeros(Long.highestOneBit(calls / STEADY_SAMPLES));
            taken.set(halvings * BATCH);
        }
        return counts;
    }
}
