package io.ringroute.benchmarks.rebalance;

import io.ringroute.internal.placement.ShardPair;
import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.rebalance.mover.RebalancePlan;
import io.ringroute.internal.topology.TopologyKeeper;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Predicate;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.springframework.context.ApplicationContext;

/** Does what the endpoint does for an operator. */
final class Operator {

    private final Rebalancer rebalancer;
    private final TopologyKeeper keeper;

    Operator(ApplicationContext application) {
        rebalancer = application.getBean(Rebalancer.class);
        keeper = application.getBean(TopologyKeeper.class);
    }

    /** In all stores together. */
    long plannedRecords() {
        RebalancePlan plan = patiently().until(rebalancer::plan, Objects::nonNull);
        return Objects.requireNonNull(plan).records();
    }

    /** Runs the pending rebalance until the last source is clean. */
    Times rebalance() {
        long start = System.nanoTime();
        rebalancer.start(null);
        awaitEndOr(transition -> transition.pairs().stream().allMatch(pair -> pair.high() == ShardPair.END));
        double owned = Times.secondsSince(start);
        awaitEndOr(transition -> false);
        return new Times(owned, Times.secondsSince(start));
    }

    private void awaitEndOr(Predicate<Transition> reached) {
        patiently().until(() -> {
            Transition transition = keeper.current().record().transition();
            if (transition != null && transition.control().state() == Transition.State.FAILED) {
                throw new IllegalStateException(
                        "The rebalance failed: " + transition.control().note());
            }
            return transition == null ? !keeper.isPending() : reached.test(transition);
        });
    }

    private static ConditionFactory patiently() {
        return Awaitility.await()
                .dontCatchUncaughtExceptions()
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(20))
                .atMost(Duration.ofMinutes(15));
    }
}
