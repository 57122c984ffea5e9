package io.ringroute.internal.scatter;

import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.Threads;
import java.util.Queue;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Runs one shard's parts of scatters, a limited number at a time. A part goes to the thread that was idle last, whose
 * stack and buffers are still in the processor's cache: a fixed pool takes its threads in turn, which cost a tenth of a
 * scatter's speed.
 */
final class ShardThreads implements Executor {
    static final int MAX_WAITING = 4096;

    private static final Log LOG = LogFactory.getLog(ShardThreads.class);

    final ThreadPoolExecutor pool;
    private final Queue<Runnable> waiting = new LinkedBlockingQueue<>(MAX_WAITING);
    private final Semaphore room;

    ShardThreads(String shard, int atOnce) {
        pool = new ThreadPoolExecutor(
                0, Integer.MAX_VALUE, 1, TimeUnit.MINUTES, new SynchronousQueue<>(), Threads.named("scatter-" + shard));
        room = new Semaphore(atOnce);
    }

    @Override
    public void execute(Runnable part) {
        if (!waiting.offer(part)) {
            throw new RejectedExecutionException();
        }
        try {
            startWorker();
        } catch (RejectedExecutionException closed) {
            if (waiting.remove(part)) {
                throw closed;
            }
        }
    }

    /** Lets each thread end as soon as it is idle. Waiting parts still run, because each must release its route lock. */
    void retire() {
        pool.setKeepAliveTime(1, TimeUnit.NANOSECONDS);
    }

    private void startWorker() {
        if (room.tryAcquire()) {
            boolean started = false;
            try {
                pool.execute(this::work);
                started = true;
            } finally {
                if (!started) {
                    room.release();
                }
            }
        }
    }

    private void work() {
        do {
            try {
                for (Runnable part = next(); part != null; part = next()) {
                    run(part);
                }
            } finally {
                room.release();
            }
            // A part that came just before the release found no room, and counts on this thread.
        } while (!waiting.isEmpty() && !pool.isShutdown() && room.tryAcquire());
    }

    /** A part reports its own failure, so this can only be one in restoring its context. The others must still run. */
    private static void run(Runnable part) {
        try {
            part.run();
        } catch (RuntimeException failure) {
            LOG.warn("A part of a scatter failed outside its work: " + Secrets.describe(failure));
        }
    }

    private @Nullable Runnable next() {
        // An interrupt that one part has left is not meant for the next.
        Thread.interrupted();
        return pool.isShutdown() ? null : waiting.poll();
    }
}
