package io.ringroute.internal.rebalance;

import io.ringroute.internal.rebalance.store.Membership;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.List;
import java.util.Optional;

/**
 * Checks that ringroute.rebalance.single-instance is true in fact. A move relies on it where a database cannot fence.
 */
record SingleInstance(TopologyKeeper keeper, List<MovableStore> stores, boolean isDeclared) {

    static final String DISPROVED =
            "ringroute.rebalance.single-instance is true, but another instance is using these shards, and a move could lose its writes."
                    + " Stop the other instances, wait five seconds, and ask again.";

    SingleInstance {
        if (isDeclared) {
            keeper.claimToBeAlone();
        }
    }

    boolean isDisproved() {
        return isDeclared
                && keeper.hearsAnotherInstance()
                && stores.stream().anyMatch(store -> unfenced(store).isPresent());
    }

    /** The first shard that is up and whose database in this store cannot fence. */
    Optional<String> unfenced(MovableStore store) {
        return keeper.shards().names().stream()
                .filter(shard -> keeper.availability().isUp(store.kind(), shard)
                        && store.membership().member(shard) == Membership.UNFENCED)
                .findFirst();
    }
}
