package io.ringroute.internal.topology;

import io.ringroute.internal.placement.MissedMoves;
import io.ringroute.internal.placement.TopologyRecord;
import java.util.Set;

/**
 * A shard database that was restored from a backup older than the last move to or from it.
 *
 * @param record the topology record in the backup
 * @param missed the moves since the backup, as far as the two placements show them
 */
public record Restored(ShardDatabase database, TopologyRecord record, Set<MissedMoves.Flow> missed) {

    public long version() {
        return record.version();
    }
}
