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
 * Keeps Ringroute 0.1.0 from moving data that it would get wrong.
 *
 * <p>Any instance that can read the topology record can become the mover, so such a rebalance writes the record in
 * format 2, which 0.1.0 refuses to read. Since that would stop a running 0.1.0 instance, the rebalance does not start
 * while one is a member.
 */
record RollingUpgrade(TopologyKeeper keeper, List<MovableStore> stores) {

    private static final String UNFINISHED =
            "An instance of Ringroute 0.1.0 is a member. It could take over this rebalance, and cannot move misplaced records,"
                    + " converted keys, keys that hold U+001F, declared tables and collections, or tenants that share an undeclared table. Upgrade or stop it, and resume."
                    + " If it was killed, resume once three times ringroute.rebalance.lease has passed.";

    /** Whether a 0.1.0 instance is a member. The home shard is enough to ask, because every instance joins there. */
    boolean isUnderWay() {
        return !stores.stream()
                .allMatch(store ->
                        store.membership().allReadFormat2(keeper.current().home()));
    }

    /**
     * Whether 0.1.0 would get the rebalance wrong.
     *
     * @param plan null while the keys are being counted, when the answer has to be yes
     */
    boolean isNeededFor(@Nullable RebalancePlan plan) {
        return plan == null || plan.needsFormat2() || mappingsNeedIt();
    }

    boolean mappingsNeedIt() {
        return stores.stream().anyMatch(MovableStore::needsFormat2);
    }

    /**
     * Starts or resumes a rebalance, in format 2 if needed.
     *
     * @param needed whether 0.1.0 would get the rebalance wrong
     * @param save records a running rebalance, after applying the given function to it
     * @throws Refusal if format 2 is needed while a 0.1.0 instance is a member
     */
    void launch(boolean needed, Consumer<UnaryOperator<Transition>> save) {
        if (needed && isUnderWay()) {
            save.accept(this::failedUntilUpgraded);
            throw new Refusal(UNFINISHED);
        }
        save.accept(running -> needed ? running.madeExclusive() : running);
    }

    /**
     * Returns the rebalance as FAILED, with a note that asks for the upgrade.
     *
     * <p>A killed 0.1.0 instance stays a member until a barrier evicts it, so the result has a move, if only an empty
     * one: a mover of either release passes a barrier for that move, and steps down. The total is set to "not counted",
     * so that a resume checks for 0.1.0 again.
     */
    private Transition failedUntilUpgraded(Transition running) {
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
