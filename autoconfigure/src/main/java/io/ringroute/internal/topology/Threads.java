package io.ringroute.internal.topology;

import java.util.Collection;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Makes Ringroute's threads, which are daemons with telling names. */
public final class Threads {

    private Threads() {}

    public static ThreadFactory named(String purpose) {
        AtomicInteger count = new AtomicInteger();
        return task -> {
            // Inheritable thread-locals would tie a pooled thread to whichever request happened to start it.
            Thread thread = new Thread(null, task, "ringroute-" + purpose + "-" + count.incrementAndGet(), 0, false);
            thread.setDaemon(true);
            return thread;
        };
    }

    /** Interrupts the pools' threads and gives them a moment to end. */
    public static void stop(Collection<? extends ExecutorService> pools) {
        pools.forEach(ExecutorService::shutdownNow);
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(2);
        try {
            for (ExecutorService pool : pools) {
                pool.awaitTermination(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
