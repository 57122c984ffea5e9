package io.ringroute.internal.jdbc.merge;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;

/** What a merge needs of the application's statement. Every method is called on the application's thread. */
public interface ScatteredStatement {

    /** Gives the merge its row limit, timeout and fetch size, and is what the result set names as its statement. */
    Statement statement();

    /** Sets the target's parameter to the value of the select's own. Both count from 1, and a value may be asked for often. */
    void bind(PreparedStatement target, int position, int parameter) throws SQLException;

    /** Whether the shards must be read through {@link #prepareInTransaction}, so that the transaction sees its own writes. */
    boolean inTransaction() throws SQLException;

    /** Whether an object mapper may make entities of the rows. */
    boolean isForMapper();

    /** Whether the transaction may have changed anything on the shard. */
    boolean hasWritten(String shard);

    /** A read-only statement on the transaction's connection to the shard. Its text is neither read nor routed. */
    PreparedStatement prepareInTransaction(String shard, String sql, int resultSetType) throws SQLException;

    /**
     * A new connection to the shard, outside any transaction, with the settings of the application's connection. Its
     * statements are neither read nor routed, and may run on any thread. The merge closes it.
     */
    Connection open(String shard) throws SQLException;
}
