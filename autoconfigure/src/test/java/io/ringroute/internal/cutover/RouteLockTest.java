package io.ringroute.internal.cutover;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.internal.placement.ChunkMove.Phase;
import io.ringroute.internal.placement.Store;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class RouteLockTest {

    @AutoClose
    private final MovingShards shards = new MovingShards();

    private final CutOverGate gate = new CutOverGate(shards.keeper, Duration.ofDays(1), Duration.ofDays(1));
    private final RouteLock lock = gate.open();

    @Test
    void staysOpenUntilItsLastHolderCloses() {
        assertThat(lock.share()).isTrue();
        lock.close();
        assertThat(gate.isIdle()).isFalse();
        lock.close();
        assertThat(gate.isIdle()).isTrue();
        lock.close();
        assertThat(lock.share()).isFalse();
    }

    @Test
    void isExpendableOnlyWhileEveryHolderIsIdle() {
        assertThat(lock.share()).isTrue();
        lock.markIdle();
        assertThat(lock.isExpendable()).isFalse();
        lock.markIdle();
        assertThat(lock.isExpendable()).isTrue();
        assertThat(lock.share()).isFalse();
        lock.markActive();
        assertThat(lock.isExpendable()).isFalse();
    }

    @Test
    void keepsEachRouteOnceAndWithItsFirstVersion() {
        long first = shards.keeper.current().version();
        for (int round = 0; round < 2; round++) {
            for (String key : List.of("elsewhere", "moving")) {
                assertThat(gate.tryLock(lock, Store.JDBC, shards.routeOf(key))).isTrue();
            }
            shards.enter(Phase.COPYING);
        }
        List<String> seen = new ArrayList<>();
        lock.anyRoute(locked -> !seen.add(locked.route().key() + "@" + locked.version()));
        assertThat(seen).containsExactly("elsewhere@" + first, "moving@" + first);
    }

    @Test
    void isReusedWithNoTraceOfItsLastCall() {
        assertThat(gate.tryLock(lock.asSnapshot(), Store.JDBC, shards.routeOf("moving")))
                .isTrue();
        lock.close();
        assertThat(gate.reopen(lock)).isSameAs(lock);
        assertThat(gate.isIdle()).isFalse();
        assertThat(gate.tryLock(lock, Store.JDBC, shards.routeOf("staying"))).isTrue();
        assertThat(gate.isDrained(shards.enter(Phase.CLEANING))).isTrue();
        assertThat(gate.tryLock(lock, Store.JDBC, shards.routeOf("moving"))).isTrue();
    }

    @Test
    void isNotReusedWhileOpenByAnotherThreadOrOnceRevoked() {
        assertThat(gate.reopen(lock)).isNotSameAs(lock);
        lock.close();
        assertThat(CompletableFuture.supplyAsync(() -> gate.reopen(lock), task -> new Thread(task).start())
                        .join())
                .isNotSameAs(lock);
        lock.revoke("moved");
        assertThat(gate.reopen(lock)).isNotSameAs(lock);
    }
}
