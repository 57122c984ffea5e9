package io.ringroute.internal.relational.merge;

import io.ringroute.RoutingException;

/** The refusal of a query whose shards' answers cannot be put together. */
public final class Unmergeable extends RoutingException {

    private static final long serialVersionUID = 1L;

    Unmergeable(String message) {
        super(message);
    }

    /** The obstacle says what the query has, or is. */
    public static Unmergeable because(String obstacle) {
        return new Unmergeable(
                "This query needs several shards, and their answers cannot be merged because it " + obstacle
                        + ". Give it the partition key (in its conditions, a @PartitionKey parameter or Partitions.call(key, ...)), or"
                        + " run it with Partitions.onEachShard(...) and merge the answers yourself.");
    }
}
