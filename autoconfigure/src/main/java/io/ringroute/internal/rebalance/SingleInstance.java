package io.ringroute.internal.rebalance;

import io.ringroute.internal.rebalance.store.Membership;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.List;
import java.util.Optional;

/** Tests the claim of ringroute.rebalance.single-instance, where a database that cannot fence makes a move depend on it. */
final class SingleInstance {

    static final String DISPROVED =
            "ringroute.rebalance.single-instance is true, but another instance is using these shards, and a move could lose its writes."
                    + " Stop the other instances, wait five seconds, and ask again.";

    private final TopologyKeeper keeper;
    private final List<MovableStore> stores;
    private final boolean claimed;

    SingleInstance(TopologyKeeper keeper, List<MovableStore> stores, boolean claimed) {
        this.keeper = keeper;
        this.stores = stores;
        this.claimed = claimed;
        if (claimed) {
            keeper.claimToBeAlone();
        }
    }

    boolean isClaimed() {
        return claimed;
    }

    boolean isDisproved() {
        return claimed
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
