package io.ringroute.internal.topology;

import io.ringroute.internal.placement.MissedMoves;
import java.util.Set;

/**
 * A shard database that was restored from a backup older than the last move to or from it.
 *
 * @param version that of the record in the backup
 * @param missed the moves since the backup, as far as the two placements show them
 */
public record Restored(ShardDatabase database, long version, Set<MissedMoves.Flow> missed) {}
