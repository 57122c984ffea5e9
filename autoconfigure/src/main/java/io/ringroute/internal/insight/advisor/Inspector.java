package io.ringroute.internal.insight.advisor;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.insight.DataReader;
import io.ringroute.internal.insight.Deadline;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.scatter.Outcome;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.Threads;
import io.ringroute.internal.topology.TopologyKeeper;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Lets one request at a time read the shards' data, on a few threads of its own and within the time limit. */
public final class Inspector implements AutoCloseable {

    private static final int THREADS = 8;

    private final TopologyKeeper keeper;
    private final Catalog catalog;
    private final Supplier<List<DataReader>> readers;
    private final Duration timeLimit;
    private final Semaphore turn = new Semaphore(1, true);
    private final ThreadPoolExecutor threads = new ThreadPoolExecutor(
            THREADS, THREADS, 1, TimeUnit.MINUTES, new LinkedBlockingQueue<>(), Threads.named("inspect"));

    public Inspector(TopologyKeeper keeper, Catalog catalog, Supplier<List<DataReader>> readers, Duration timeLimit) {
        this.keeper = keeper;
        this.catalog = catalog;
        this.readers = readers;
        this.timeLimit = timeLimit;
        threads.allowCoreThreadTimeOut(true);
    }

    /** The entities with the given name and store, where null is any. A name that fits none is refused. */
    List<InspectedEntity> subjects(@Nullable String entity, @Nullable String store) {
        List<Catalog.Entry> entries = catalog.entries();
        List<InspectedEntity> subjects = new ArrayList<>();
        for (DataReader reader : readers.get()) {
            entries.stream()
                    .filter(entry -> entry.dataset().store() == reader.store())
                    .filter(entry -> store == null || reader.store().id().equals(store))
                    .filter(entry -> entity == null
                            || entry.dataset().label().equals(entity)
                            || entry.dataset().name().equals(entity))
                    .forEach(entry -> subjects.add(new InspectedEntity(
                            entry.dataset(), entry.dataset().distribution().isSpread(), reader, reader.fields(entry))));
        }
        if (subjects.isEmpty() && (entity != null || store != null)) {
            throw new IllegalArgumentException("There is no such entity. Use one of "
                    + entries.stream()
                            .map(entry -> entry.dataset().label() + " ("
                                    + entry.dataset().store().id() + ")")
                            .toList()
                    + ".");
        }
        return subjects;
    }

    <T> T inTurn(Function<Deadline, T> work) {
        Deadline deadline = Deadline.after(timeLimit);
        try {
            if (!turn.tryAcquire(timeLimit.toMillis() / 2, TimeUnit.MILLISECONDS)) {
                throw new RejectedExecutionException(
                        "Another request is reading the shards. Try again when it is done.");
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new RejectedExecutionException("The request was interrupted.", interrupted);
        }
        try {
            return work.apply(deadline);
        } finally {
            turn.release();
        }
    }

    /** Runs work on each shard that holds the entity, and tells how each fared by the deadline. */
    <T> List<Outcome<T>> onEachShard(InspectedEntity subject, Deadline deadline, Function<String, T> work) {
        Topology topology = keeper.current();
        Map<String, Future<T>> parts = new LinkedHashMap<>();
        for (String shard : subject.spread() ? topology.placement().owners() : List.of(topology.home())) {
            parts.put(shard, threads.submit(() -> {
                keeper.availability().require(subject.dataset().store(), shard);
                deadline.check(shard);
                return work.apply(shard);
            }));
        }
        List<Outcome<T>> outcomes = new ArrayList<>();
        parts.forEach((shard, part) -> outcomes.add(await(shard, part, deadline)));
        return outcomes;
    }

    /** Like {@link #onEachShard}, but any failure fails the whole. */
    <T> List<T> onAllShards(InspectedEntity subject, Deadline deadline, Function<String, T> work) {
        List<T> values = new ArrayList<>();
        for (Outcome<T> outcome : onEachShard(subject, deadline, work)) {
            if (outcome.failure() != null) {
                throw outcome.failure();
            }
            values.add(outcome.value());
        }
        return values;
    }

    private static <T> Outcome<T> await(String shard, Future<T> part, Deadline deadline) {
        try {
            return new Outcome<>(shard, part.get(deadline.millisLeft(), TimeUnit.MILLISECONDS), null);
        } catch (ExecutionException failure) {
            return new Outcome<>(shard, null, explain(shard, Objects.requireNonNull(failure.getCause()), deadline));
        } catch (TimeoutException late) {
            // Not interrupted, which would close an embedded database's files. The query has a timeout of its own.
            part.cancel(false);
        } catch (InterruptedException interrupted) {
            part.cancel(false);
            Thread.currentThread().interrupt();
        }
        return new Outcome<>(shard, null, deadline.missedBy(shard));
    }

    /** A driver's message may name a host, so it goes to the log and not into the response. */
    private static RuntimeException explain(String shard, Throwable failure, Deadline deadline) {
        if (failure instanceof Sample.TooLarge tooLarge) {
            return tooLarge;
        } else if (deadline.hasPassed() || deadline.millisLeft() < 5) {
            return deadline.missedBy(shard);
        }
        LogFactory.getLog(Inspector.class).warn("Could not read shard '" + shard + "': " + Secrets.describe(failure));
        return new ShardUnavailableException(shard, "it could not be read. The application's log says why.", null);
    }

    @Override
    public void close() {
        Threads.stop(List.of(threads));
    }
}
