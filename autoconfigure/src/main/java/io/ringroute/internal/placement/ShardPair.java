package io.ringroute.internal.placement;

/**
 * The keys that change from one owner to another in a rebalance. Those whose position is at or after {@code low} and
 * before {@code high} are on the new owner. A rebalance raises {@code high}, and a cancellation then raises {@code low}.
 */
public record ShardPair(String from, String to, long low, long high) {

    /** One past the last position. */
    public static final long END = 1L << 62;

    boolean hasMoved(long position) {
        return low <= position && position < high;
    }

    boolean joins(String oldOwner, String newOwner) {
        return from.equals(oldOwner) && to.equals(newOwner);
    }
}
