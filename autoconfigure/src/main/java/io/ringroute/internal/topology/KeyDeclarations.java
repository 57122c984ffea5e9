package io.ringroute.internal.topology;

import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.Topology;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Decides whether a collection or table may take a key that differs from its recorded one. */
final class KeyDeclarations {

    private KeyDeclarations() {}

    /** Throws unless every stored record would still be found under the new key, where null is none. */
    static void check(
            ShardStore store,
            String dataset,
            @Nullable KeyDefinition key,
            Topology topology,
            boolean adopt,
            Set<String> unchecked) {
        List<String> shards = topology.record().shardsInUse();
        if (shards.size() == 1) {
            return;
        }
        for (String shard : shards) {
            if ((key == null && shard.equals(topology.home()))
                    || unchecked.contains(shard)
                    || !store.holdsData(shard, dataset)) {
                continue;
            }
            if (key == null || !adopt) {
                KeyDefinition recorded = topology.keyOf(store.kind(), dataset);
                throw new SetupException(
                        "'" + dataset + "' holds data on shard '" + shard + "' that was placed with "
                                + describe(recorded) + ", but it now has " + describe(key) + ".",
                        "Restore the earlier key, or copy the data to a new collection or table that has the new one."
                                + (key == null
                                        ? ""
                                        : " If it already lies where the new key puts it, set ringroute.adopt=true."));
            }
            store.forEachKey(shard, dataset, key, found -> checkPlaced(found, dataset, shard, topology));
        }
    }

    private static void checkPlaced(@Nullable RecordKey found, String dataset, String shard, Topology topology) {
        String owner = found == null ? null : topology.placement().ownerOf(found.key(), found.split());
        if (!shard.equals(owner)) {
            throw new SetupException(
                    "'" + dataset + "' cannot be adopted: shard '" + shard + "' holds "
                            + (found == null
                                    ? "a record with no key."
                                    : "the key " + found + ", which belongs on '" + owner + "'."),
                    "Correct the ring's settings, or move the record.");
        }
    }

    private static String describe(@Nullable KeyDefinition key) {
        return key == null ? "no key" : "the key " + key;
    }
}
