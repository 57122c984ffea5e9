package io.ringroute.internal.rebalance;

import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.placement.Placement;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.placement.TransitionalPlacement;
import io.ringroute.internal.rebalance.mover.RebalancePlan;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * The operator's rebalance commands. Any instance can take a command, because each only changes the topology record.
 */
public final class Rebalancer implements AutoCloseable {

    private static final Log LOG = LogFactory.getLog(Rebalancer.class);

    private final TopologyKeeper keeper;
    private final List<MovableStore> stores;
    private final SingleInstance singleInstance;
    private final RollingUpgrade upgrade;
    private final Follower follower;
    private final SharedReading<RebalancePlan> plans;
    private final SharedReading<Verification> verifications;

    public Rebalancer(
            TopologyKeeper keeper,
            CutOverGate gate,
            List<MovableStore> stores,
            boolean singleInstance,
            int chunkRecords) {
        this.keeper = keeper;
        this.stores = stores;
        this.singleInstance = new SingleInstance(keeper, stores, singleInstance);
        upgrade = new RollingUpgrade(keeper, stores);
        follower = new Follower(
                keeper,
                gate,
                stores,
                chunkRecords,
                this.singleInstance,
                () -> configurationObstacles().isEmpty());
        plans = new SharedReading<>("plan", this::makePlan);
        verifications = new SharedReading<>("verify", () -> Verification.of(keeper, gate, stores));
    }

    /** Starts following rebalances. Call once the application has started. */
    public void follow() {
        if (!stores.isEmpty()) {
            follower.start();
            try {
                checkDrainedShards();
            } catch (RuntimeException failure) {
                LOG.warn("The shards that own no key could not be checked for records: " + Secrets.describe(failure));
            }
        }
    }

    /** Records which of the listed shards that own no key still hold records, so that those cannot be dropped. */
    public void checkDrainedShards() {
        if (keeper.current().record().transition() != null) {
            return;
        }
        for (String shard :
                drainedShards(keeper).filter(keeper.availability()::isUp).toList()) {
            Set<String> held = new HashSet<>();
            for (MovableStore store : stores) {
                store.forEachKey(shard, (dataset, key, records) -> held.add(dataset));
                store.forEachParentless(shard, (dataset, key, records) -> held.add(dataset));
            }
            if (!held.isEmpty()) {
                keeper.change(record ->
                        record.transition() != null || record.shardsInUse().contains(shard)
                                ? record
                                : record.withOrphansOn(shard));
            }
        }
    }

    /** The listed shards that neither the record nor the configuration has a use for. */
    private static Stream<String> drainedShards(TopologyKeeper keeper) {
        List<String> inUse = keeper.current().record().shardsInUse();
        return keeper.shards().names().stream()
                .filter(shard -> !inUse.contains(shard)
                        && !keeper.wanted().rules().owners().contains(shard));
    }

    /** An obstacle for each drained shard that is down, and so cannot be shown to be empty. Asks no database. */
    public static List<String> uncheckedShards(TopologyKeeper keeper) {
        return drainedShards(keeper)
                .filter(shard -> !keeper.availability().isUp(shard))
                .map(
                        shard -> "Shard '" + shard
                                + "' owns no key but is down, and may still hold records. Bring it up, or take it out of the configuration if you know it to be empty.")
                .toList();
    }

    /** What a start would move. Null while the keys are still being counted. */
    public @Nullable RebalancePlan plan() {
        return plans.get();
    }

    /** Null while the keys are still being read. */
    public @Nullable Verification verify() {
        return verifications.get();
    }

    /** Starts a rebalance if any record is to move, or goes on with one that is paused or has failed. A null rate stays as it is. */
    public void start(@Nullable Long recordsPerSecond) {
        keeper.refresh();
        Refusal.ifAny(uncheckedShards(keeper));
        checkDrainedShards();
        Topology known = keeper.current();
        if (known.record().transition() != null) {
            resume(recordsPerSecond);
        } else if (keeper.isPending()) {
            Refusal.ifAny(instanceObstacles());
            requireOwnersUp();
            begin(known, plan(), recordsPerSecond);
        } else if (keeper.hasSeveralShards()) {
            RebalancePlan orphans = plan();
            if (orphans == null || !orphans.steps().isEmpty()) {
                Refusal.ifAny(instanceObstacles());
                begin(known, orphans, recordsPerSecond);
            }
        }
    }

    public void resume(@Nullable Long recordsPerSecond) {
        Refusal.ifAny(instanceObstacles());
        Transition known = keeper.refresh().record().transition();
        // A cancellation needs no guard against 0.1.0: it only moves back what was moved without one.
        boolean needsUpgrade = known != null
                && known.control().state() != Transition.State.RUNNING
                && !known.exclusive()
                && !known.control().cancelled()
                && (known.progress().total() < 0
                        || upgrade.mappingsNeedIt()
                        || (upgrade.isUnderWay() && upgrade.isNeededFor(plan())));
        upgrade.launch(
                needsUpgrade,
                guard -> change(now -> guard.apply(
                        now.with(withRate(now.control(), recordsPerSecond).in(Transition.State.RUNNING, "")))));
    }

    public void pause() {
        change(now -> now.control().state() == Transition.State.RUNNING
                ? now.with(now.control().in(Transition.State.PAUSED, ""))
                : now);
    }

    public void throttle(long recordsPerSecond) {
        change(now -> now.with(withRate(now.control(), recordsPerSecond)));
    }

    /** Moves back what has moved. */
    public void cancel() {
        change(now -> {
            Transition.Control control = now.control();
            Transition running = now.with(new Transition.Control(
                    Transition.State.RUNNING, true, control.recordsPerSecond(), control.mover(), ""));
            return control.cancelled()
                    ? running
                    : running.with(new Transition.Progress(
                            0, now.progress().moved(), 0, now.progress().beat()));
        });
    }

    private void requireOwnersUp() {
        for (MovableStore store : stores) {
            keeper.wanted()
                    .rules()
                    .owners()
                    .forEach(shard -> keeper.availability().require(store.kind(), shard));
        }
    }

    /**
     * Records the start of a rebalance.
     *
     * @param plan null if counting takes long; the mover then plans before it moves anything
     */
    private void begin(Topology known, @Nullable RebalancePlan plan, @Nullable Long recordsPerSecond) {
        Refusal.ifAny(plan == null ? List.of() : plan.obstacles());
        stores.forEach(MovableStore::beforeRebalance);
        Placement wanted = keeper.placements().build(keeper.wanted().rules());
        Transition transition = new Transition(
                wanted.rules(),
                TransitionalPlacement.pairsBetween(known.placement(), wanted),
                null,
                withRate(new Transition.Control(Transition.State.RUNNING, false, 0, 0, ""), recordsPerSecond),
                new Transition.Progress(0, plan == null ? -1 : plan.records(), 0, 0));
        upgrade.launch(
                upgrade.isNeededFor(plan),
                guard -> keeper.change(record -> record.transition() == null
                                && record.rules().equals(known.record().rules())
                        ? record.withTransition(guard.apply(transition))
                        : record));
    }

    private RebalancePlan makePlan() {
        if (hasOwnResolver() || !uncheckedShards(keeper).isEmpty()) {
            return new RebalancePlan(List.of(), instanceObstacles(), List.of(), false);
        }
        RebalancePlan plan = RebalancePlan.of(
                stores,
                RebalancePlan.shardsToRead(keeper),
                keeper.current(),
                keeper.placements().build(keeper.wanted().rules()),
                () -> {});
        return new RebalancePlan(
                plan.steps(),
                Stream.concat(instanceObstacles().stream(), plan.obstacles().stream())
                        .toList(),
                plan.staying(),
                plan.needsFormat2());
    }

    /** The reasons why this instance may not start or resume a rebalance. */
    private List<String> instanceObstacles() {
        List<String> obstacles = new ArrayList<>(configurationObstacles());
        if (singleInstance.isDisproved()) {
            obstacles.add(SingleInstance.DISPROVED);
        }
        obstacles.addAll(uncheckedShards(keeper));
        return obstacles;
    }

    /** The obstacles that also keep this instance from taking over as the mover. */
    private List<String> configurationObstacles() {
        List<String> obstacles = new ArrayList<>();
        if (hasOwnResolver()) {
            obstacles.add("Data is not moved for a PartitionResolver bean of your own. Remove the bean.");
        }
        if (!keeper.shards().names().containsAll(keeper.current().record().shardsInUse())) {
            obstacles.add(
                    "This instance does not list every shard that holds data. Deploy the new configuration, or ask another instance.");
        }
        if (stores.size() != keeper.stores().size()
                || keeper.current().record().stores().size() > stores.size()) {
            obstacles.add(
                    "This instance does not use every store that the shards have, so it would leave data behind. Ask one that does.");
        }
        for (MovableStore store : singleInstance.isDeclared() ? List.<MovableStore>of() : stores) {
            singleInstance
                    .unfenced(store)
                    .ifPresent(shard -> obstacles.add(
                            "The database of " + store.membership().database(shard)
                                    + " cannot fence other instances: only PostgreSQL and MongoDB replica sets with retryable writes can."
                                    + " Run one instance, with ringroute.rebalance.single-instance=true."));
        }
        return obstacles;
    }

    private boolean hasOwnResolver() {
        return keeper.placements().userResolver() != null;
    }

    private void change(UnaryOperator<Transition> change) {
        keeper.change(record -> {
            if (record.transition() == null) {
                throw new Refusal("No rebalance is under way. A POST of {} starts one that is pending.");
            }
            return record.withTransition(change.apply(record.transition()));
        });
    }

    private static Transition.Control withRate(Transition.Control control, @Nullable Long rate) {
        return rate == null
                ? control
                : new Transition.Control(control.state(), control.cancelled(), rate, control.mover(), control.note());
    }

    @Override
    public void close() {
        follower.close();
        plans.close();
        verifications.close();
    }
}
