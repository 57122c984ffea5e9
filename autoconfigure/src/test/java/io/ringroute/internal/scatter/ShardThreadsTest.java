package io.ringroute.internal.scatter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ShardThreadsTest {
    private final ShardThreads threads = new ShardThreads("s0", 2);

    @AfterEach
    void stop() {
        threads.pool.shutdownNow();
    }

    @Test
    void runsEveryPartOfManyCallersAndNeverMoreAtOnceThanItsLimit() {
        AtomicInteger running = new AtomicInteger();
        AtomicInteger most = new AtomicInteger();
        ExecutorService callers = Executors.newFixedThreadPool(8);
        try {
            CompletableFuture.allOf(IntStream.range(0, 20_000)
                            .mapToObj(i -> CompletableFuture.runAsync(
                                    () -> CompletableFuture.runAsync(
                                                    () -> {
                                                        most.accumulateAndGet(running.incrementAndGet(), Math::max);
                                                        running.decrementAndGet();
                                                    },
                                                    threads)
                                            .join(),
                                    callers))
                            .toArray(CompletableFuture<?>[]::new))
                    .orTimeout(2, TimeUnit.MINUTES)
                    .join();
        } finally {
            callers.shutdownNow();
        }
        assertThat(most.get()).isBetween(1, 2);
    }

    @Test
    void refusesAPartPastTheLimitAndRunsThoseThatWaited() throws InterruptedException {
        CompletableFuture<Void> answer = new CompletableFuture<>();
        CountDownLatch stuck = new CountDownLatch(2);
        CountDownLatch done = new CountDownLatch(ShardThreads.MAX_WAITING);
        for (int i = 0; i < 2; i++) {
            threads.execute(() -> {
                stuck.countDown();
                answer.join();
            });
        }
        stuck.await();
        IntStream.range(0, ShardThreads.MAX_WAITING).forEach(i -> threads.execute(done::countDown));
        assertThatThrownBy(() -> threads.execute(() -> {})).isInstanceOf(RejectedExecutionException.class);
        assertThat(done.getCount()).isEqualTo(ShardThreads.MAX_WAITING);
        answer.complete(null);
        assertThat(done.await(1, TimeUnit.MINUTES)).isTrue();
    }
}
