package io.ringroute.internal.scatter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.DataMovedException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.cutover.CallLocks;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.topology.ShardAddress;
import io.ringroute.internal.topology.ShardRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class FanOutTest {

    private static final List<String> BOTH = List.of("s0", "s1");

    private final ShardRegistry shards =
            new ShardRegistry(Map.of("s0", new ShardAddress(null, null), "s1", new ShardAddress(null, null)));
    private final CompletableFuture<String> started = new CompletableFuture<>();
    private final CompletableFuture<String> release = new CompletableFuture<>();
    private final CompletableFuture<String> discarded = new CompletableFuture<>();

    @AutoClose
    private final FanOut fanOut = new FanOut(shards, Duration.ofDays(1), 1);

    @AfterEach
    void releaseThreads() {
        release.complete("released");
    }

    private String block(String shard) {
        started.complete(shard);
        return release.join();
    }

    /** s0 fails once s1 is at work. */
    private String failOrBlock(String shard) {
        if (shard.equals("s1")) {
            return block(shard);
        }
        throw new IllegalStateException("s0 failed after " + started.join() + " began");
    }

    @Test
    void shardsWorkAtOnceAndAnswerInTheirOrder() {
        List<String> results = fanOut.all(
                BOTH,
                shard -> shard.equals("s0") ? release.join() : shard + release.complete("first"),
                discarded::complete);
        assertThat(results).containsExactly("first", "s1true");
        assertThat(discarded).isNotDone();
    }

    @Test
    void theFirstFailureEndsAReadAndALateResultIsDiscarded() {
        assertThatThrownBy(() -> fanOut.all(BOTH, this::failOrBlock, discarded::complete))
                .hasMessage("s0 failed after s1 began");
        release.complete("late");
        assertThat(discarded.join()).isEqualTo("late");
    }

    @Test
    void aWriteTellsHowEachShardFared() {
        release.complete("written");
        assertThat(fanOut.settle(BOTH, this::failOrBlock))
                .extracting(outcome -> outcome.shard() + ": "
                        + (outcome.failure() == null
                                ? outcome.value()
                                : outcome.failure().getMessage()))
                .containsExactly("s0: s0 failed after s1 began", "s1: written");
    }

    @Test
    void aTimeoutNamesTheShardAndTheSetting() {
        try (FanOut impatient = new FanOut(shards, Duration.ZERO, 1)) {
            assertThatThrownBy(() -> impatient.all(List.of("s1"), this::block, discarded::complete))
                    .isInstanceOf(ShardUnavailableException.class)
                    .hasMessageContainingAll("'s1'", "ringroute.limits.scatter-timeout");
            release.complete("late");
        }
    }

    @Test
    void aStuckShardStarvesNoOther() {
        assertThatThrownBy(() -> fanOut.all(BOTH, this::failOrBlock, discarded::complete))
                .isInstanceOf(IllegalStateException.class);
        assertThat(fanOut.all(List.of("s0"), shard -> shard, discarded::complete))
                .containsExactly("s0");
    }

    @Test
    void aPartKeepsTheRouteLockAfterItsCallerHasGone() throws InterruptedException {
        SharedLock lock = new SharedLock(false);
        fanOut.inherit(lock);
        assertThatThrownBy(() -> fanOut.all(BOTH, this::failOrBlock, discarded::complete))
                .isInstanceOf(IllegalStateException.class);
        lock.released.acquire();
        assertThat(lock.released.availablePermits()).isZero();
        release.complete("late");
        lock.released.acquire();
    }

    @Test
    void resultsReadUnderARevokedLockAreDiscarded() {
        fanOut.inherit(new SharedLock(true));
        List<String> dropped = new ArrayList<>();
        assertThatThrownBy(() -> fanOut.all(BOTH, shard -> shard, dropped::add)).isInstanceOf(DataMovedException.class);
        assertThat(dropped).isEqualTo(BOTH);
    }

    @Test
    void noPartBeginsIfAShardIsUnknownOrTheApplicationHasClosed() {
        assertThatThrownBy(() -> fanOut.all(List.of("s0", "s9"), started::complete, unused -> {}))
                .isInstanceOf(ShardUnavailableException.class);
        // s0 has one thread, so a part of the refused call would run before this one.
        assertThat(fanOut.all(List.of("s0"), shard -> started.isDone(), unused -> {}))
                .containsExactly(false);
        fanOut.close();
        assertThatThrownBy(() -> fanOut.all(BOTH, started::complete, unused -> {}))
                .hasMessageContaining("shutting down");
    }

    /** Counts the parts that have released their share. */
    private record SharedLock(boolean revoked, Semaphore released) implements CallLocks {

        SharedLock(boolean revoked) {
            this(revoked, new Semaphore(0));
        }

        @Override
        public boolean tryLock(Route route) {
            return true;
        }

        @Override
        public Route lock(Supplier<Route> router) {
            return router.get();
        }

        @Override
        public Runnable handOver(Runnable part) {
            return () -> {
                part.run();
                released.release();
            };
        }

        @Override
        public void check() {
            if (revoked) {
                throw new DataMovedException("The data has moved.");
            }
        }
    }
}
