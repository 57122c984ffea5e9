package io.ringroute.internal.rebalance;

import io.ringroute.internal.topology.Threads;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A long read of the shards that callers share. One that outlasts a request goes on, and a later request collects it. */
final class Survey<T> implements AutoCloseable {

    private static final long WAIT_SECONDS = 10;
    private static final long KEEP_NANOS = TimeUnit.MINUTES.toNanos(5);

    private record Answer<T>(T value, long at) {}

    private final Supplier<T> work;
    private final ExecutorService thread;
    private @Nullable CompletableFuture<Answer<T>> running;

    Survey(String name, Supplier<T> work) {
        this.work = work;
        this.thread = Executors.newSingleThreadExecutor(Threads.named(name));
    }

    /** Null if it is still under way. */
    @Nullable
    T get() {
        CompletableFuture<Answer<T>> mine = join();
        if (!Threads.await(
                mine.handle((answer, failure) -> true).completeOnTimeout(false, WAIT_SECONDS, TimeUnit.SECONDS))) {
            return null;
        }
        collected();
        return Threads.await(mine).value();
    }

    private synchronized CompletableFuture<Answer<T>> join() {
        if (running == null
                || running.isCompletedExceptionally()
                || (running.isDone() && System.nanoTime() - running.join().at() > KEEP_NANOS)) {
            running = CompletableFuture.supplyAsync(() -> new Answer<>(work.get(), System.nanoTime()), thread);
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
