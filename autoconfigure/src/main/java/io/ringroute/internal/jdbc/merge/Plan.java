package io.ringroute.internal.jdbc.merge;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/** How one text is merged. It holds nothing of a run, so all runs share it. */
interface Plan {

    /** Runs the shards' statements. When it returns, every shard has the snapshot that its rows come from. */
    Answer open(ShardReads run) throws SQLException;

    /** One row, as a driver's result set that stands on it. The shard is null for a row that is computed from several. */
    record Cursor(ResultSet row, @Nullable String shard) {}

    /**
     * The merged rows.
     *
     * @param shape a result set whose first {@code width} columns are described as one database describes them
     * @param computed whether the rows are another statement's, whose types may be wider
     */
    record Answer(ResultSet shape, int width, Iterator<Cursor> rows, boolean computed) {}
}
