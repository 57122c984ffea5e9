package io.ringroute.benchmarks.harness;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;

/** What one short turn of calls cost, for each call. Processor time and garbage are those of all Java threads. */
record Slice(long calls, double nanos, double cpuNanos, double bytes) {

    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    /** The work gives the number of calls that it made. */
    static Slice of(LongSupplier work) {
        long[] threads = THREADS.getAllThreadIds();
        long[] cpu = THREADS.getThreadCpuTime(threads);
        long[] bytes = THREADS.getThreadAllocatedBytes(threads);
        long start = System.nanoTime();
        long calls = work.getAsLong();
        double nanos = (double) (System.nanoTime() - start);
        double allocated = growth(bytes, THREADS.getThreadAllocatedBytes(threads));
        return new Slice(
                calls, nanos / calls, growth(cpu, THREADS.getThreadCpuTime(threads)) / calls, allocated / calls);
    }

    /** A thread that has ended reads as -1. */
    private static double growth(long[] before, long[] after) {
        return IntStream.range(0, before.length)
                .mapToDouble(i -> (double) Math.max(0, after[i] - before[i]))
                .sum();
    }
}
