package io.ringroute.internal.jdbc.routing;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.jdbc.routing.ConnectionSettings.Change;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import io.ringroute.internal.jdbc.shard.ShardPools;
import java.sql.Array;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.NClob;
import java.sql.SQLClientInfoException;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.SQLXML;
import java.sql.Struct;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** The part of a connection that needs no route: it notes settings, and passes them to each physical connection. */
abstract class LazyConnection implements Connection {

    /** The connection borrowed last, which links to the earlier ones. */
    @Nullable
    BorrowedConnection borrowings;

    boolean closed;
    /** Null until something is set, which for a single statement is never. */
    private @Nullable ConnectionSettings settings;

    abstract ShardPools.Defaults defaults() throws SQLException;

    /** A physical connection for metadata and the like. Using it does not bind the transaction to a shard. */
    abstract Connection any() throws SQLException;

    final void applySettings(Connection physical) throws SQLException {
        if (settings != null) {
            settings.applyTo(physical);
        }
    }

    private ConnectionSettings settings() {
        if (settings == null) {
            settings = new ConnectionSettings();
        }
        return settings;
    }

    /** Applies the change to each physical connection. A lost one is skipped: its next statement or commit reports the loss. */
    final void onEach(Change change) throws SQLException {
        for (BorrowedConnection borrowed = borrowings; borrowed != null; borrowed = borrowed.next) {
            try {
                change.applyTo(borrowed.connection);
            } catch (SQLException failure) {
                borrowed.rethrowUnlessLost(failure);
            }
        }
    }

    private void set(String setting, Change change) throws SQLException {
        onEach(change);
        settings().put(setting, change);
    }

    @Override
    public void setAutoCommit(boolean value) throws SQLException {
        onEach(physical -> physical.setAutoCommit(value));
        settings().autoCommit = value;
    }

    @Override
    public boolean getAutoCommit() throws SQLException {
        return (settings != null && settings.autoCommit != null)
                ? settings.autoCommit
                : defaults().autoCommit();
    }

    @Override
    public void setReadOnly(boolean value) throws SQLException {
        onEach(physical -> physical.setReadOnly(value));
        settings().readOnly = value;
    }

    @Override
    public boolean isReadOnly() throws SQLException {
        return (settings != null && settings.readOnly != null)
                ? settings.readOnly
                : defaults().readOnly();
    }

    @Override
    public void setTransactionIsolation(int level) throws SQLException {
        onEach(physical -> physical.setTransactionIsolation(level));
        settings().isolation = level;
    }

    @Override
    public int getTransactionIsolation() throws SQLException {
        return settings != null && settings.isolation != null
                ? settings.isolation
                : defaults().isolation();
    }

    /** Whether the application has asked for more than READ_COMMITTED. */
    final boolean needsSnapshot() throws SQLException {
        return (settings != null && settings.isolation != null)
                ? settings.isolation > TRANSACTION_READ_COMMITTED
                : defaults().needsSnapshot();
    }

    @Override
    public boolean isClosed() {
        return closed;
    }

    @Override
    public boolean isValid(int seconds) throws SQLException {
        try {
            return !closed && any().isValid(seconds);
        } catch (ShardUnavailableException down) {
            return false;
        }
    }

    @Override
    public @Nullable SQLWarning getWarnings() throws SQLException {
        return borrowings == null ? null : borrowings.connection.getWarnings();
    }

    @Override
    public void clearWarnings() throws SQLException {
        onEach(Connection::clearWarnings);
    }

    @Override
    public void abort(Executor executor) throws SQLException {
        onEach(physical -> physical.abort(executor));
        close();
    }

    @Override
    public void setClientInfo(String name, String value) throws SQLClientInfoException {
        setClientInfo("client " + name, (Change) physical -> physical.setClientInfo(name, value));
    }

    @Override
    public void setClientInfo(Properties properties) throws SQLClientInfoException {
        setClientInfo("client", (Change) physical -> physical.setClientInfo(properties));
    }

    private void setClientInfo(String setting, Change change) throws SQLClientInfoException {
        try {
            set(setting, change);
        } catch (SQLException failure) {
            throw new SQLClientInfoException(failure.getMessage(), Map.of(), failure);
        }
    }

    @Override
    public void setCatalog(String catalog) throws SQLException {
        set("catalog", physical -> physical.setCatalog(catalog));
    }

    @Override
    public void setSchema(String schema) throws SQLException {
        set("schema", physical -> physical.setSchema(schema));
    }

    @Override
    public void setHoldability(int holdability) throws SQLException {
        set("holdability", physical -> physical.setHoldability(holdability));
    }

    @Override
    public void setTypeMap(Map<String, Class<?>> map) throws SQLException {
        set("typeMap", physical -> physical.setTypeMap(map));
    }

    @Override
    public void setNetworkTimeout(Executor executor, int millis) throws SQLException {
        set("networkTimeout", physical -> physical.setNetworkTimeout(executor, millis));
    }

    @Override
    public String getCatalog() throws SQLException {
        return any().getCatalog();
    }

    @Override
    public String getSchema() throws SQLException {
        return any().getSchema();
    }

    @Override
    public int getHoldability() throws SQLException {
        return any().getHoldability();
    }

    @Override
    public Map<String, Class<?>> getTypeMap() throws SQLException {
        return any().getTypeMap();
    }

    @Override
    public int getNetworkTimeout() throws SQLException {
        return any().getNetworkTimeout();
    }

    @Override
    public String getClientInfo(String name) throws SQLException {
        return any().getClientInfo(name);
    }

    @Override
    public Properties getClientInfo() throws SQLException {
        return any().getClientInfo();
    }

    @Override
    public DatabaseMetaData getMetaData() throws SQLException {
        return any().getMetaData();
    }

    @Override
    public String nativeSQL(String sql) throws SQLException {
        return any().nativeSQL(sql);
    }

    @Override
    public Clob createClob() throws SQLException {
        return any().createClob();
    }

    @Override
    public Blob createBlob() throws SQLException {
        return any().createBlob();
    }

    @Override
    public NClob createNClob() throws SQLException {
        return any().createNClob();
    }

    @Override
    public SQLXML createSQLXML() throws SQLException {
        return any().createSQLXML();
    }

    @Override
    public Array createArrayOf(String type, Object[] elements) throws SQLException {
        return any().createArrayOf(type, elements);
    }

    @Override
    public Struct createStruct(String type, Object[] attributes) throws SQLException {
        return any().createStruct(type, attributes);
    }
}
