package io.ringroute.internal.placement;

import io.ringroute.internal.key.KeyDefinition;
import org.jspecify.annotations.Nullable;

/** One immutable snapshot of routing: the record, and the placement built from it. */
public record Topology(TopologyRecord record, Placement placement) {

    public long version() {
        return record.version();
    }

    public String home() {
        return record.home();
    }

    public @Nullable KeyDefinition keyOf(Store store, String dataset) {
        return record.keys().get(TopologyRecord.keyId(store, dataset));
    }
}
