package io.ringroute.internal.rebalance;

import io.ringroute.internal.topology.Threads;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A long scan of the shards, shared by concurrent requests. A scan that outlasts its request goes on, and a later
 * request collects the result.
 */
final class SharedReading<T> implements AutoCloseable {

    private static final long WAIT_SECONDS = 10;
    private static final long KEEP_NANOS = TimeUnit.MINUTES.toNanos(5);

    private final Supplier<T> work;
    private final ExecutorService thread;
    private @Nullable CompletableFuture<T> running;
    private volatile long ended;

    SharedReading(String name, Supplier<T> work) {
        this.work = work;
        this.thread = Executors.newSingleThreadExecutor(Threads.named(name));
    }

    /** Starts or joins the scan, and waits a few seconds for the result. Null if the scan is still running. */
    @Nullable
    T get() {
        CompletableFuture<T> mine = join();
        if (!Threads.await(
                mine.handle((answer, failure) -> true).completeOnTimeout(false, WAIT_SECONDS, TimeUnit.SECONDS))) {
            return null;
        }
        collected();
        return Threads.await(mine);
    }

    private synchronized CompletableFuture<T> join() {
        if (running == null || (running.isDone() && System.nanoTime() - ended > KEEP_NANOS)) {
            running = CompletableFuture.supplyAsync(work, thread)
                    .whenComplete((answer, failure) -> ended = System.nanoTime());
        }
        return running;
    }

    private synchronized void collected() {
        running = running != null && running.isDone() ? null : running;
    }

    @Override
    public void close() {
        Threads.stop(List.of(thread));
    }
}
