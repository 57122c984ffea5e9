package io.ringroute.internal.relational.merge;

import io.ringroute.RoutingException;
import java.util.function.IntPredicate;

/**
 * The part of a merged answer that is wanted. Every shard must return the rows before it too, so this bounds them.
 *
 * @param limit {@link #ALL} for no limit
 * @param perShard how many rows a shard may return that only pass through the merge
 * @param streamed whether the caller expects to hold one row at a time, so that every row counts against the bound
 */
public record Paging(long offset, int limit, int perShard, boolean streamed) {

    public static final int ALL = Integer.MAX_VALUE;

    /** What a mapped row is taken to cost, since its true size cannot be known. */
    public static final int ROW_BYTES = 1024;

    public static Paging of(long offset, int limit, boolean streamed, long mergeMemory, int shards) {
        return new Paging(
                offset, limit, (int) Math.max(1, Math.min(ALL - 2, mergeMemory / ROW_BYTES / shards)), streamed);
    }

    /** The limit of each shard's query, whose offset is zero. */
    public int fetch() {
        return isTooDeep() ? perShard + 1 : (int) Math.min(ALL, offset + limit);
    }

    /**
     * Throws {@link Unmergeable} if a shard has too many rows for a stream that is merged in memory, before they are read.
     *
     * @param hasRowAt whether the shard's answer has a row at this offset
     */
    public void checkStream(IntPredicate hasRowAt) {
        if (streamed && isTooDeep() && hasRowAt.test(perShard)) {
            check(perShard + 1);
        }
    }

    /** Throws if the bound on memory has cut a shard's answer short of what the page needs. */
    void check(int rows) {
        if (isTooDeep() && rows > perShard) {
            String problem =
                    " would hold more than " + perShard + " rows of a shard in memory while the shards are merged."
                            + " Use keyset paging (a Window with ScrollPosition.keyset(), or a condition on the last sort value"
                            + " seen), give the partition key, or raise ringroute.limits.merge-memory.";
            throw streamed
                    ? new Unmergeable("This stream" + problem)
                    : new RoutingException("The offset " + offset + problem);
        }
    }

    private boolean isTooDeep() {
        return (streamed ? offset + limit : offset) > perShard;
    }
}
