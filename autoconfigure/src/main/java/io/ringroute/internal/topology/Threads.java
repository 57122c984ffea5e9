package io.ringroute.internal.topology;

import java.util.Collection;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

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

    /** Does the work on a new thread, which ends with it. */
    static <T> CompletableFuture<T> start(ThreadFactory threads, Supplier<T> work) {
        return CompletableFuture.supplyAsync(
                work, task -> threads.newThread(task).start());
    }

    /** Waits for the result. A failure is thrown as it was, and an interrupt as a {@link CancellationException}. */
    public static <T extends @Nullable Object> T await(Future<T> future) {
        try {
            return future.get();
        } catch (ExecutionException failure) {
            throw failure.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(failure);
        } catch (InterruptedException interrupted) {
            throw cancelled();
        }
    }

    public static void sleep(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException interrupted) {
            throw cancelled();
        }
    }

    private static CancellationException cancelled() {
        Thread.currentThread().interrupt();
        return new CancellationException("The thread was interrupted.");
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
