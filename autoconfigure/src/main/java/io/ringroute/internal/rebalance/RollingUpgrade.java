package io.ringroute.internal.rebalance;

import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.rebalance.mover.RebalancePlan;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Keeps 0.1.0 from moving data that it would get wrong. Any instance that can read the record can become the mover, so such
 * a rebalance runs in format 2, which 0.1.0 refuses. That would stop a running 0.1.0 instance, so the rebalance waits for it.
 */
record RollingUpgrade(TopologyKeeper keeper, List<MovableStore> stores) {

    private static final String UNFINISHED =
            "An instance of Ringroute 0.1.0 is a member. It could take over this rebalance, and cannot move misplaced records,"
                    + " converted keys, keys that hold U+001F, or declared tables and collections. Upgrade or stop it, and resume."
                    + " If it was killed, resume once three times ringroute.rebalance.lease has passed.";

    /** Every instance is a member on the home shard. */
    boolean isUnderWay() {
        return !stores.stream()
                .allMatch(store ->
                        store.membership().allReadFormat2(keeper.current().home()));
    }

    /** @param plan null while the keys are being counted, when any of them may be one that 0.1.0 gets wrong */
    boolean isNeededFor(@Nullable RebalancePlan plan) {
        return plan == null || plan.needsFormat2() || mappingsNeedIt();
    }

    boolean mappingsNeedIt() {
        return stores.stream().anyMatch(MovableStore::needsFormat2);
    }

    /**
     * @param needed whether 0.1.0 would get the rebalance wrong
     * @param save records a running rebalance, as changed by the given function
     */
    void launch(boolean needed, Consumer<UnaryOperator<Transition>> save) {
        if (needed && isUnderWay()) {
            save.accept(this::heldUp);
            throw new Refusal(UNFINISHED);
        }
        save.accept(running -> needed ? running.madeExclusive() : running);
    }

    /**
     * A killed instance stays a member until a barrier evicts it. The empty move makes a mover of either release pass one,
     * and step down. The keys count as not yet counted, so that the resume is guarded too.
     */
    private Transition heldUp(Transition running) {
        String home = keeper.current().home();
        return running.with(running.control().in(Transition.State.FAILED, UNFINISHED))
                .with(new Transition.Progress(
                        running.progress().moved(), -1, 0, running.progress().beat()))
                .with(
                        running.move() != null
                                ? running.move()
                                : ChunkMove.merging(home, home, Set.of()).idle());
    }
}
