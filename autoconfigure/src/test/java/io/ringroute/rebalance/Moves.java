package io.ringroute.rebalance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.rebalance.Verification;
import io.ringroute.internal.topology.TopologyKeeper;
import java.time.Duration;
import java.util.Objects;
import org.springframework.context.ConfigurableApplicationContext;

/** Runs an application's rebalance without its endpoint. */
public final class Moves {

    private Moves() {}

    private static Transition transition(ConfigurableApplicationContext app) {
        return app.getBean(TopologyKeeper.class).current().record().transition();
    }

    public static boolean isRunning(ConfigurableApplicationContext app) {
        Transition transition = transition(app);
        return transition != null && transition.control().state() == Transition.State.RUNNING;
    }

    /** Waits until the rebalance stops, and gives its note, or null if it has ended. */
    public static String awaitNote(ConfigurableApplicationContext app) {
        await().atMost(Duration.ofMinutes(3)).until(() -> !isRunning(app));
        Transition left = transition(app);
        return left == null ? null : left.control().note();
    }

    /** Also has every stored key checked. */
    public static void awaitBalanced(ConfigurableApplicationContext app) {
        assertThat(awaitNote(app)).isNull();
        Verification verified =
                await().atMost(Duration.ofMinutes(1)).until(app.getBean(Rebalancer.class)::verify, Objects::nonNull);
        assertThat(verified.examples()).isEmpty();
    }

    public static void rebalance(ConfigurableApplicationContext app) {
        app.getBean(Rebalancer.class).start(null);
        awaitBalanced(app);
    }
}
