package io.ringroute.benchmarks.rebalance;

/** The seconds from the start of a move until the new shard owns the data, and until the source's copies are gone. */
record Times(double owned, double clean) {

    static double secondsSince(long nanoTime) {
        return (System.nanoTime() - nanoTime) / 1e9;
    }
}
