package io.ringroute.internal.actuate;

import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.placement.MissedMoves;
import io.ringroute.internal.rebalance.Recovery;
import io.ringroute.internal.topology.Restored;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The route that shows the shards that were restored from too old a backup, and puts one into service again. */
public final class RecoveryView {

    private final TopologyKeeper keeper;
    private final Recovery recovery;

    public RecoveryView(TopologyKeeper keeper, Recovery recovery) {
        this.keeper = keeper;
        this.recovery = recovery;
    }

    Map<String, Object> report() {
        List<Recovery.Damage> found = recovery.readCopies();
        return found == null
                ? JsonObject.of("complete", false, "note", "The keys are still being read. Ask again.")
                : JsonObject.of(
                        "complete",
                        true,
                        "restored",
                        found.stream().map(RecoveryView::describe).toList());
    }

    Map<String, Object> command(@Nullable String shard, @Nullable String unmatched) {
        if (shard == null || !keeper.wanted().shards().contains(shard)) {
            throw new IllegalArgumentException("Give the field 'shard', as one of "
                    + keeper.wanted().shards() + (shard == null ? "." : ", not " + KeyText.quote(shard) + "."));
        }
        return JsonObject.of(
                "recovered",
                recovery.recover(shard, unmatched == null ? null : choice(unmatched)).stream()
                        .map(RecoveryView::describe)
                        .toList());
    }

    private static Recovery.Unmatched choice(String text) {
        return switch (text) {
            case "delete" -> Recovery.Unmatched.DELETE;
            case "keep" -> Recovery.Unmatched.KEEP;
            default ->
                throw new IllegalArgumentException(
                        "The field 'unmatched' must be delete or keep, but is " + KeyText.quote(text) + ".");
        };
    }

    private static Map<String, Object> describe(Recovery.Result result) {
        Map<String, Object> json = describe(result.damage());
        json.put("deleted", result.damage().orphans() - result.kept());
        json.put("kept", result.kept());
        if (result.kept() > 0) {
            json.put(
                    "note",
                    "Calls by key do not find the records that were kept until a rebalance has brought them to their shard."
                            + " Ask for /verify, and then start one.");
        }
        return json;
    }

    private static Map<String, Object> describe(Recovery.Damage damage) {
        Restored restored = damage.restored();
        String shard = restored.database().shard();
        List<String> sources = restored.missed().stream()
                .filter(flow -> flow.to().equals(shard))
                .map(MissedMoves.Flow::from)
                .sorted()
                .toList();
        return JsonObject.of(
                "shard", shard,
                "store", restored.database().store().kind().id(),
                "backupVersion", restored.version(),
                "lost",
                        "Every write to this database since the backup, and all records that were moved to it since"
                                + (sources.isEmpty()
                                        ? ", if any."
                                        : ", which came from " + sources
                                                + ". Older backups of those shards have them."),
                "movedInFrom", sources,
                "orphans", damage.orphans(),
                "unmatched", damage.unmatched());
    }
}
