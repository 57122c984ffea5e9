package io.ringroute.internal.jdbc.statement;

import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.routing.ShardConnection;
import io.ringroute.internal.jdbc.routing.StatementOptions;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** The part of a statement that needs no shard: it notes settings, and passes them to each of the drivers' statements. */
abstract class DeferredStatement implements Statement {

    final ShardConnection connection;
    final StatementOptions options;
    final Physicals physicals = new Physicals();

    boolean closed;
    private boolean closesOnCompletion;
    private boolean poolable;
    private int maxFieldSize;
    private long maxRows;
    private int timeout;
    private int fetchSize;
    private int fetchDirection = ResultSet.FETCH_FORWARD;

    DeferredStatement(ShardConnection connection, StatementOptions options) {
        this.connection = connection;
        this.options = options;
    }

    final void requireOpen() throws SQLException {
        if (isClosed()) {
            throw new SQLException("The statement is closed.", "55000");
        }
    }

    private void set(String setting, long value, Physicals.Change change) throws SQLException {
        requireOpen();
        if (value < 0) {
            throw new SQLException("The " + setting + " may not be " + value + ".", "22023");
        }
        physicals.set(setting, change);
    }

    final void resultClosed() throws SQLException {
        if (closesOnCompletion) {
            close();
        }
    }

    @Override
    public boolean isClosed() throws SQLException {
        return closed || getConnection().isClosed();
    }

    @Override
    public Connection getConnection() {
        return connection.logical();
    }

    @Override
    public int getMaxFieldSize() {
        return maxFieldSize;
    }

    @Override
    public void setMaxFieldSize(int max) throws SQLException {
        set("field size", max, target -> target.setMaxFieldSize(max));
        maxFieldSize = max;
    }

    @Override
    public int getMaxRows() {
        return (int) maxRows;
    }

    @Override
    public void setMaxRows(int max) throws SQLException {
        set("row limit", max, target -> target.setMaxRows(max));
        maxRows = max;
    }

    @Override
    public long getLargeMaxRows() {
        return maxRows;
    }

    @Override
    public void setLargeMaxRows(long max) throws SQLException {
        set("row limit", max, target -> target.setLargeMaxRows(max));
        maxRows = max;
    }

    @Override
    public void setEscapeProcessing(boolean enable) throws SQLException {
        set("escape processing", 0, target -> target.setEscapeProcessing(enable));
    }

    @Override
    public int getQueryTimeout() {
        return timeout;
    }

    @Override
    public void setQueryTimeout(int seconds) throws SQLException {
        set("timeout", seconds, target -> target.setQueryTimeout(seconds));
        timeout = seconds;
    }

    @Override
    public void setCursorName(String name) throws SQLException {
        set("cursor name", 0, target -> target.setCursorName(name));
    }

    @Override
    public int getFetchDirection() {
        return fetchDirection;
    }

    @Override
    public void setFetchDirection(int direction) throws SQLException {
        set("fetch direction", direction, target -> target.setFetchDirection(direction));
        fetchDirection = direction;
    }

    @Override
    public int getFetchSize() {
        return fetchSize;
    }

    @Override
    public void setFetchSize(int rows) throws SQLException {
        // MySQL's driver takes a negative size as the wish to stream.
        set("fetch size", 0, target -> target.setFetchSize(rows));
        fetchSize = rows;
    }

    @Override
    public boolean isPoolable() {
        return poolable;
    }

    @Override
    public void setPoolable(boolean value) throws SQLException {
        set("poolable", 0, target -> target.setPoolable(value));
        poolable = value;
    }

    @Override
    public void closeOnCompletion() {
        closesOnCompletion = true;
    }

    @Override
    public boolean isCloseOnCompletion() {
        return closesOnCompletion;
    }

    @Override
    public int getResultSetType() {
        return options.type() == 0 ? ResultSet.TYPE_FORWARD_ONLY : options.type();
    }

    @Override
    public int getResultSetConcurrency() {
        return options.concurrency() == 0 ? ResultSet.CONCUR_READ_ONLY : options.concurrency();
    }

    @Override
    public int getResultSetHoldability() throws SQLException {
        return options.holdability() == 0 ? getConnection().getHoldability() : options.holdability();
    }

    /** Quoting is the driver's business: MariaDB's escapes backslashes too. */
    final <R> R askDriver(SqlWork<Statement, R> question) throws SQLException {
        try (Statement sample = connection.toDescribe(false).createStatement()) {
            return question.apply(sample);
        }
    }

    @Override
    public String enquoteLiteral(String text) throws SQLException {
        return askDriver(driver -> driver.enquoteLiteral(text));
    }

    @Override
    public String enquoteNCharLiteral(String text) throws SQLException {
        return askDriver(driver -> driver.enquoteNCharLiteral(text));
    }

    @Override
    public String enquoteIdentifier(String name, boolean always) throws SQLException {
        return askDriver(driver -> driver.enquoteIdentifier(name, always));
    }

    @Override
    public boolean isSimpleIdentifier(String name) throws SQLException {
        return askDriver(driver -> driver.isSimpleIdentifier(name));
    }

    @Override
    public @Nullable SQLWarning getWarnings() throws SQLException {
        return physicals.warnings();
    }

    @Override
    public void clearWarnings() throws SQLException {
        physicals.onEach(Statement::clearWarnings);
    }
}
