package io.ringroute.internal.actuate;

import io.ringroute.internal.insight.KeyMask;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.rebalance.Verification;
import io.ringroute.internal.rebalance.mover.RebalancePlan;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The routes that show and steer a rebalance. */
public record RebalanceView(TopologyKeeper keeper, Rebalancer rebalancer, KeyMask mask) {

    private static final long MAX_RATE = 1_000_000_000;

    /** The state of the rebalance, read from the topology in memory without asking any database. */
    static Map<String, Object> status(TopologyKeeper keeper) {
        Transition transition = keeper.current().record().transition();
        if (transition == null) {
            return JsonObject.of("state", isPending(keeper) ? "pending" : "balanced");
        }
        Transition.Control control = transition.control();
        Transition.Progress progress = transition.progress();
        boolean running = control.state() == Transition.State.RUNNING;
        ChunkMove move = transition.move();
        return JsonObject.of("state", control.state().name().toLowerCase(Locale.ROOT))
                .and("cancelling", control.cancelled())
                .and("moved", progress.moved())
                .and("records", progress.total() < 0 ? null : progress.total())
                .and("rate", running ? progress.perSecond() : 0)
                .and("secondsLeft", running ? progress.secondsLeft() : null)
                .and("recordsPerSecond", control.recordsPerSecond())
                .and(
                        "moving",
                        move == null
                                ? null
                                : JsonObject.of("from", move.source()).and("to", move.target()))
                .and("note", control.note().isEmpty() ? null : control.note());
    }

    private static boolean isPending(TopologyKeeper keeper) {
        return keeper.isPending() || !Rebalancer.uncheckedShards(keeper).isEmpty();
    }

    Map<String, Object> report() {
        rebalancer.checkDrainedShards();
        Map<String, Object> report = status(keeper);
        if (keeper.current().record().transition() == null && isPending(keeper)) {
            RebalancePlan plan = rebalancer.plan();
            report.putAll(
                    plan == null
                            ? JsonObject.of("note", "The keys are still being counted. Ask again.")
                            : JsonObject.of("records", plan.records())
                                    .and(
                                            "moves",
                                            plan.steps().stream()
                                                    .map(step -> JsonObject.of("from", step.from())
                                                            .and("to", step.to())
                                                            .and("records", step.records()))
                                                    .toList())
                                    .and("obstacles", plan.obstacles())
                                    .and(
                                            "staying",
                                            plan.staying().stream()
                                                    .map(staying -> JsonObject.of(
                                                                    "store",
                                                                    staying.store()
                                                                            .id())
                                                            .and("dataset", staying.dataset())
                                                            .and("shards", staying.shards()))
                                                    .toList()));
        }
        return report;
    }

    Map<String, Object> command(@Nullable String action, @Nullable String recordsPerSecond) {
        Long rate = recordsPerSecond == null ? null : rate(recordsPerSecond);
        String name = Objects.requireNonNullElse(action, "start");
        if (rate == null ? name.equals("throttle") : (name.equals("pause") || name.equals("cancel"))) {
            throw new IllegalArgumentException(
                    "Give recordsPerSecond with the action 'throttle', 'start' or 'resume'.");
        }
        switch (name) {
            case "start" -> rebalancer.start(rate);
            case "resume" -> rebalancer.resume(rate);
            case "pause" -> rebalancer.pause();
            case "cancel" -> rebalancer.cancel();
            case "throttle" -> rebalancer.throttle(Objects.requireNonNull(rate));
            default ->
                throw new IllegalArgumentException("The action " + KeyText.quote(name)
                        + " is unknown. Use start, pause, resume, throttle or cancel.");
        }
        return status(keeper);
    }

    Map<String, Object> verify() {
        Verification found = rebalancer.verify();
        if (found == null) {
            return JsonObject.of("complete", false).and("note", "The keys are still being read. Ask again.");
        }
        return JsonObject.of("complete", true)
                .and("checked", found.checked())
                .and("misplaced", found.misplaced())
                .and("duplicates", found.duplicates())
                .and("keyless", found.keyless())
                .and("examples", found.examples().stream().map(this::example).toList())
                .and(
                        "references",
                        found.references().stream()
                                .map(difference -> JsonObject.of(
                                                "store", difference.store().id())
                                        .and("dataset", difference.dataset())
                                        .and("shard", difference.shard())
                                        .and("records", difference.records()))
                                .toList());
    }

    private Map<String, Object> example(Verification.Finding finding) {
        return JsonObject.of("store", finding.store().id())
                .and("dataset", finding.dataset())
                .and(
                        "key",
                        finding.key() == null ? null : mask.show(finding.key().key()))
                .and("shard", finding.shard())
                .and("owner", finding.owner())
                .and("records", finding.records());
    }

    private static long rate(String text) {
        if (!text.matches("\\d{1,10}") || Long.parseLong(text) > MAX_RATE) {
            throw new IllegalArgumentException("recordsPerSecond must be a whole number up to " + MAX_RATE
                    + ", where 0 is no limit, but is " + KeyText.quote(text) + ".");
        }
        return Long.parseLong(text);
    }
}
