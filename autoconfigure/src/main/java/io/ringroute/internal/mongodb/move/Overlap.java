package io.ringroute.internal.mongodb.move;

import io.ringroute.internal.topology.Threads;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Lets one thread have a few requests under way while it reads on. No request outlives {@link #close}. */
final class Overlap implements AutoCloseable {

    /** Enough to keep a server busy while one request waits for its disk, and few enough to leave it room for callers. */
    static final int WIDTH = 2;

    private final ExecutorService threads = Executors.newFixedThreadPool(WIDTH, Threads.named("move"));
    private final Queue<CompletableFuture<Runnable>> pending = new ArrayDeque<>();

    /** Starts the request once there is room. Its answer or its failure reaches the calling thread in a later call. */
    <T> void start(Supplier<T> request, Consumer<T> answered) {
        if (pending.size() == WIDTH) {
            finishOldest();
        }
        pending.add(CompletableFuture.supplyAsync(
                () -> {
                    T answer = request.get();
                    return () -> answered.accept(answer);
                },
                threads));
    }

    void finish() {
        while (!pending.isEmpty()) {
            finishOldest();
        }
    }

    private void finishOldest() {
        Runnable sequel = Threads.await(pending.element());
        pending.remove();
        sequel.run();
    }

    /** Waits even if interrupted: a write that landed after its chunk had been undone would stay as an orphan. */
    @Override
    public void close() {
        threads.shutdown();
        pending.forEach(request -> request.handle((sequel, failure) -> true).join());
    }
}
