package io.ringroute.internal.scatter;

import io.micrometer.context.ContextSnapshot;
import io.micrometer.context.ContextSnapshotFactory;
import io.ringroute.DataMovedException;
import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.cutover.CallLocks;
import io.ringroute.internal.topology.PerShard;
import io.ringroute.internal.topology.ShardRegistry;
import io.ringroute.internal.topology.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Runs work on several shards at once. Each shard has threads of its own, so a slow one starves no other. */
public final class FanOut implements AutoCloseable {

    private final PerShard<ShardThreads> pools;
    private final ContextSnapshotFactory snapshots =
            ContextSnapshotFactory.builder().build();
    private final Duration timeout;
    private volatile boolean closed;
    private volatile @Nullable CallLocks routeLocks;

    public FanOut(ShardRegistry shards, Duration timeout, int threadsPerShard) {
        this.timeout = timeout;
        pools = shards.attach(shard -> new ShardThreads(shard, threadsPerShard), ShardThreads::retire);
    }

    /** From now on each part keeps its caller's route lock open, even after the caller has stopped waiting. */
    public void inherit(CallLocks callers) {
        routeLocks = callers;
    }

    public Duration timeout() {
        return timeout;
    }

    /**
     * Gives each shard's result in the order of the shards, or throws the first failure at once.
     *
     * @param discard gets every result that is not returned, late ones too, so that cursors can be closed
     */
    public <T extends @Nullable Object> List<T> all(
            List<String> shards, Function<String, T> work, Consumer<T> discard) {
        return gather(shards, start(shards, work, discard, ShardThreads::execute), discard);
    }

    /**
     * As {@link #all}, for parts that have their connections already, which bounds their number. They must not wait for
     * a thread, because the parts on the threads may be waiting for those connections.
     */
    public <T extends @Nullable Object> List<T> allAtOnce(List<String> shards, Function<String, T> work) {
        return gather(
                shards, start(shards, work, late -> {}, (threads, part) -> threads.pool.execute(part)), late -> {});
    }

    private <T extends @Nullable Object> List<T> gather(
            List<String> shards, List<CompletableFuture<T>> parts, Consumer<T> discard) {
        CompletableFuture<Void> done = CompletableFuture.allOf(parts.toArray(CompletableFuture<?>[]::new));
        parts.forEach(part -> part.exceptionally(failure -> {
            done.completeExceptionally(failure);
            return null;
        }));
        RuntimeException failure = await(done, deadline(), () -> firstUnfinished(shards, parts));
        failure = failure != null ? failure : revocation();
        if (failure != null) {
            for (CompletableFuture<T> part : parts) {
                if (!part.cancel(false) && !part.isCompletedExceptionally()) {
                    discard.accept(part.join());
                }
            }
            throw failure;
        }
        List<T> results = new ArrayList<>(parts.size());
        parts.forEach(part -> results.add(part.join()));
        return results;
    }

    private @Nullable DataMovedException revocation() {
        try {
            Optional.ofNullable(routeLocks).ifPresent(CallLocks::check);
            return null;
        } catch (DataMovedException moved) {
            return moved;
        }
    }

    /** Waits for every shard, so that a write can say what happened on each. */
    public <T extends @Nullable Object> List<Outcome<T>> settle(List<String> shards, Function<String, T> work) {
        List<CompletableFuture<T>> parts = start(shards, work, late -> {}, ShardThreads::execute);
        long deadline = deadline();
        List<Outcome<T>> outcomes = new ArrayList<>();
        for (int i = 0; i < shards.size(); i++) {
            String shard = shards.get(i);
            RuntimeException failure = await(parts.get(i), deadline, () -> shard);
            outcomes.add(new Outcome<>(shard, failure == null ? parts.get(i).join() : null, failure));
            parts.get(i).cancel(false);
        }
        return outcomes;
    }

    private <T extends @Nullable Object> List<CompletableFuture<T>> start(
            List<String> shards,
            Function<String, T> work,
            Consumer<T> discard,
            BiConsumer<ShardThreads, Runnable> launch) {
        // Looked up first, so that an unknown shard fails the call before any part has begun.
        List<ShardThreads> threads = new ArrayList<>(shards.size());
        shards.forEach(shard -> threads.add(pool(shard)));
        ContextSnapshot context = snapshots.captureAll();
        List<CompletableFuture<T>> parts = new ArrayList<>(shards.size());
        for (String shard : shards) {
            CompletableFuture<T> part = new CompletableFuture<>();
            ShardThreads pool = threads.get(parts.size());
            parts.add(part);
            CallLocks callers = routeLocks;
            Runnable bare = context.wrap(() -> runPart(part, () -> work.apply(shard), discard));
            Runnable task = callers == null ? bare : callers.handOver(bare);
            try {
                launch.accept(pool, task);
            } catch (RejectedExecutionException full) {
                part.completeExceptionally(new ShardUnavailableException(
                        shard, ShardThreads.MAX_WAITING + " calls are already waiting for it.", null));
                // The part is done, so this only releases its share of the route lock.
                task.run();
            }
        }
        return parts;
    }

    private static <T extends @Nullable Object> void runPart(
            CompletableFuture<T> part, Supplier<T> work, Consumer<T> discard) {
        try {
            if (!part.isDone()) {
                T result = work.get();
                if (!part.complete(result)) {
                    discard.accept(result);
                }
            }
        } catch (RuntimeException | Error failure) {
            part.completeExceptionally(failure);
        }
    }

    private @Nullable RuntimeException await(Future<?> future, long deadline, Supplier<String> waitingFor) {
        try {
            future.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
            return null;
        } catch (ExecutionException failure) {
            if (failure.getCause() instanceof Error error) {
                throw error;
            }
            return (RuntimeException) failure.getCause();
        } catch (TimeoutException late) {
            return timedOut(waitingFor.get());
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            return new ShardUnavailableException(
                    waitingFor.get(), "the caller was interrupted while waiting for it.", interrupted);
        }
    }

    public ShardUnavailableException timedOut(String shard) {
        return new ShardUnavailableException(
                shard,
                "it gave no answer within " + timeout.toMillis() + " ms (ringroute.limits.scatter-timeout).",
                new TimeoutException());
    }

    private static String firstUnfinished(List<String> shards, List<? extends Future<?>> parts) {
        return shards.get(IntStream.range(0, parts.size())
                .filter(i -> !parts.get(i).isDone())
                .findFirst()
                .orElse(0));
    }

    private long deadline() {
        return System.nanoTime() + timeout.toNanos();
    }

    private ShardThreads pool(String shard) {
        if (closed) {
            throw new RoutingException("The application is shutting down.");
        }
        return pools.get(shard);
    }

    @Override
    public void close() {
        closed = true;
        Threads.stop(
                pools.asMap().values().stream().map(threads -> threads.pool).toList());
    }
}
