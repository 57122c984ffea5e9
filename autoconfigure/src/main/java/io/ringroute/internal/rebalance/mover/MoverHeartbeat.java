package io.ringroute.internal.rebalance.mover;

import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.Threads;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Writes the mover's progress to the record and the log. If the writes stop for a lease, another instance takes over.
 */
final class MoverHeartbeat implements AutoCloseable {

    private static final Log LOG = LogFactory.getLog(MoverHeartbeat.class);
    private static final long LOG_NANOS = TimeUnit.SECONDS.toNanos(10);

    /** This mover's work in one direction: when it began, the records moved before then, and those committed since. */
    private record Run(long began, long before, long total, boolean back, AtomicLong committed) {}

    private final Journal journal;
    private final CopyThrottle throttle;
    private final long periodMillis;
    private final ScheduledExecutorService clock =
            Executors.newSingleThreadScheduledExecutor(Threads.named("mover-heartbeat"));
    private volatile @Nullable Run run;
    private long logged = System.nanoTime();
    private volatile String shownWait = "";

    MoverHeartbeat(Journal journal, CopyThrottle throttle, Duration lease) {
        this.journal = journal;
        this.throttle = throttle;
        this.periodMillis = Math.max(1, Math.min(1000, lease.toMillis() / 4));
    }

    void start() {
        Future<?> unused = clock.scheduleWithFixedDelay(this::beat, periodMillis, periodMillis, TimeUnit.MILLISECONDS);
    }

    /** Starts counting progress, unless an earlier attempt in the same direction has started already. */
    void startCounting(long moved, long total, boolean back) {
        Run last = run;
        if (last == null || last.back() != back) {
            run = new Run(System.nanoTime(), moved, total, back, new AtomicLong());
            LOG.info("This instance is moving about " + Math.max(0, total - moved) + " records.");
        }
    }

    void committed(long records) {
        throttle.resetCopied();
        Objects.requireNonNull(run).committed().addAndGet(records);
    }

    long moved() {
        Run now = run;
        return now == null ? 0 : now.before() + now.committed().get() + throttle.copied();
    }

    /** Returns the transition with the current progress and the next beat. */
    Transition withProgress(Transition transition) {
        Run now = run;
        Transition.Progress last = transition.progress();
        if (now == null || now.back() != transition.control().cancelled()) {
            return transition.with(new Transition.Progress(last.moved(), last.total(), 0, last.beat() + 1));
        }
        long moved = moved();
        long perSecond = Math.round((moved - now.before()) * 1e9 / (System.nanoTime() - now.began()));
        return transition.with(
                new Transition.Progress(moved, Math.max(moved, now.total()), perSecond, last.beat() + 1));
    }

    /**
     * Returns the transition with a note of what the mover waits for. An empty {@code wait} clears only the note that
     * this class last wrote. The note of a failed rebalance stays.
     */
    Transition withWaitNote(String wait, Transition transition) {
        Transition.Control control = transition.control();
        return control.state() != Transition.State.FAILED
                        && (!wait.isEmpty() || control.note().equals(shownWait))
                ? transition.with(control.in(control.state(), wait))
                : transition;
    }

    private void beat() {
        try {
            String wait = throttle.longWait();
            journal.update(now -> withWaitNote(wait, withProgress(now)));
            shownWait = wait;
            if (System.nanoTime() - logged > LOG_NANOS) {
                logged = System.nanoTime();
                Transition.Progress progress = journal.transition().progress();
                LOG.info("Rebalancing: " + progress.moved() + " of " + progress.total() + " records moved, "
                        + progress.perSecond() + " a second"
                        + (progress.secondsLeft() == null ? "." : ", about " + progress.secondsLeft() + " s left."));
            }
        } catch (RuntimeException failure) {
            LOG.debug("The progress could not be recorded: " + Secrets.describe(failure));
        }
    }

    @Override
    public void close() {
        clock.shutdown();
    }
}
