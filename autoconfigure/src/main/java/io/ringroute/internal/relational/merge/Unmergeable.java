package io.ringroute.internal.relational.merge;

import io.ringroute.RoutingException;
import java.util.List;

/** The refusal of a query whose shards' answers cannot be put together. */
public final class Unmergeable extends RoutingException {

    private static final long serialVersionUID = 1L;

    private static final String START = "This query needs several shards";

    Unmergeable(String message) {
        super(message);
    }

    /** The obstacle says what the query has, or is. */
    public static Unmergeable because(String obstacle) {
        return new Unmergeable(START + ", and their answers cannot be merged because it " + obstacle
                + ". Give it the partition key (in its conditions, a @PartitionKey parameter or Partitions.call(key, ...))."
                + " Partitions.onEachShard(...) shows it one shard's rows at a time, so its answers cannot just be"
                + " added up where an outer join, a subquery, a group or a window needs other shards' rows.");
    }

    /** The same refusal, which also says whose rows are on those shards. */
    public Unmergeable naming(List<String> tables) {
        String message = String.valueOf(getMessage());
        return tables.isEmpty() || !message.startsWith(START)
                ? this
                : new Unmergeable(START + " for " + String.join(", ", tables) + message.substring(START.length()));
    }
}
