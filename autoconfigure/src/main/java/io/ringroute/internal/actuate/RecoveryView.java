package io.ringroute.internal.actuate;

import io.ringroute.internal.insight.KeyMask;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.MissedMoves;
import io.ringroute.internal.rebalance.Recovery;
import io.ringroute.internal.rebalance.RestoredOrphans.Finding;
import io.ringroute.internal.topology.Restored;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The route that shows the shards that were restored from too old a backup, and puts one into service again. */
public record RecoveryView(TopologyKeeper keeper, Recovery recovery, KeyMask mask) {

    Map<String, Object> report() {
        List<Recovery.Damage> found = recovery.survey();
        return found == null
                ? JsonObject.of("complete", false).and("note", "The keys are still being read. Ask again.")
                : JsonObject.of("complete", true)
                        .and("restored", found.stream().map(this::describe).toList());
    }

    Map<String, Object> command(@Nullable String shard, @Nullable String unmatched) {
        if (shard == null || !keeper.shards().names().contains(shard)) {
            throw new IllegalArgumentException("Give the field 'shard', as one of "
                    + keeper.shards().names() + (shard == null ? "." : ", not " + KeyText.quote(shard) + "."));
        }
        return JsonObject.of(
                "recovered",
                recovery.recover(shard, choices(unmatched)).stream()
                        .map(this::describe)
                        .toList());
    }

    /** One choice for all orphans, or one for each shard that owns some, as in "s1=delete,s2=keep". */
    private Function<String, Recovery.@Nullable Unmatched> choices(@Nullable String text) {
        Map<String, Recovery.Unmatched> choices = new HashMap<>();
        if (text != null && !text.contains("=")) {
            keeper.shards().names().forEach(owner -> choices.put(owner, choice(text)));
        } else if (text != null) {
            for (String entry : text.split(",", -1)) {
                String[] parts = entry.strip().split("=", -1);
                if (parts.length != 2
                        || !keeper.shards().names().contains(parts[0])
                        || choices.put(parts[0], choice(parts[1])) != null) {
                    throw new IllegalArgumentException("A list in the field 'unmatched' names each of "
                            + keeper.shards().names() + " at most once, as in s1=delete,s2=keep, but has "
                            + KeyText.quote(entry) + ".");
                }
            }
        }
        return choices::get;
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

    private Map<String, Object> describe(Recovery.Result result) {
        Map<String, Object> json = describe(result.damage());
        long kept = result.left().orphans();
        json.put("deleted", result.damage().orphans() - kept);
        json.put("kept", kept);
        json.put(
                "keptKeys",
                show(result.left().findings().stream()
                        .flatMap(finding -> finding.keys().stream())
                        .toList()));
        json.put("rescuedKeys", show(result.rescued()));
        if (kept > 0) {
            json.put(
                    "note",
                    "Calls by key do not find the records that were kept until a rebalance has brought them to their shard."
                            + " Ask for /verify, and then start one.");
        }
        return json;
    }

    private Map<String, Object> describe(Recovery.Damage damage) {
        Restored restored = damage.restored();
        String shard = restored.database().shard();
        List<String> sources = restored.missed().stream()
                .filter(flow -> flow.to().equals(shard))
                .map(MissedMoves.Flow::from)
                .sorted()
                .toList();
        return JsonObject.of("shard", shard)
                .and("store", restored.database().store().kind().id())
                .and("backupVersion", restored.version())
                .and(
                        "lost",
                        "Every write to this database since the backup, and any records that were moved to it since"
                                + (sources.isEmpty() ? "." : ", which were on " + sources + " at that time.")
                                + " They may have passed through other shards, so take each key from the newest backup of any shard that has it.")
                .and("movedInFrom", sources)
                .and("orphans", damage.orphans())
                .and(
                        "unmatched",
                        damage.findings().stream().mapToLong(Finding::unmatched).sum())
                .and("groups", damage.findings().stream().map(this::describe).toList())
                .and("obstacles", damage.obstacles());
    }

    private Map<String, Object> describe(Finding finding) {
        return JsonObject.of("owner", finding.group().owner())
                .and("misplaced", finding.group().misplaced())
                .and("orphans", finding.records())
                .and("unmatched", finding.unmatched())
                .and("keys", show(finding.keys()));
    }

    private List<String> show(List<RecordKey> keys) {
        return keys.stream()
                .map(key -> mask.show(key.key()))
                .distinct()
                .sorted()
                .toList();
    }
}
