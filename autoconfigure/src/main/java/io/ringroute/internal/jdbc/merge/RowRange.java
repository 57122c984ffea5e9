package io.ringroute.internal.jdbc.merge;

/** Which of its rows a select asks for. Each bound is a number, or a parameter's position. */
record RowRange(Count offset, Count limit) {

    static final long ALL = Long.MAX_VALUE;

    static final RowRange WHOLE = new RowRange(run -> 0, run -> ALL);

    /** A number of rows, which may be a parameter of the run. */
    interface Count {
        long in(ShardReads run);
    }

    @SuppressWarnings("ReferenceEquality") // A select without such a clause has the constant.
    boolean isWhole() {
        return this == WHOLE;
    }

    /** How many rows each shard must give, for the offset and so many rows after it. */
    long end(ShardReads run, long rows) {
        long end = offset.in(run) + rows;
        return end < 0 ? ALL : end;
    }

    /** The clause of the merged rows. MariaDB has no offset without a limit. */
    Fragment clause() {
        return isWhole()
                ? Fragment.EMPTY
                : sql -> sql.add(" limit ", limit.in(sql.run), " offset ", offset.in(sql.run));
    }

    static String limit(long rows) {
        return rows == ALL ? "" : " limit " + rows;
    }
}
