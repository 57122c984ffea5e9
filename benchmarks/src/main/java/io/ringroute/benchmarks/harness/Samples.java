package io.ringroute.benchmarks.harness;

import java.util.stream.DoubleStream;

/** Measurements of one thing. */
public final class Samples {

    private final double[] sorted;

    public Samples(DoubleStream values) {
        sorted = values.sorted().toArray();
    }

    public double median() {
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }

    /** By nearest rank. */
    public double percentile(double percent) {
        return sorted[Math.max(0, (int) Math.ceil(sorted.length * percent / 100) - 1)];
    }
}
