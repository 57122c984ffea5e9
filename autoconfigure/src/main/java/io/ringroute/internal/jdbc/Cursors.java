package io.ringroute.internal.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;

/** Makes a driver read a result a few rows at a time, which none does by default. */
public final class Cursors {

    private static final int FETCH_SIZE = 1000;

    private Cursors() {}

    /** Prepares a connection that is in no transaction, and is the cursor's alone. */
    public static void begin(Connection connection, Engine engine) throws SQLException {
        if (engine == Engine.POSTGRESQL) {
            connection.setAutoCommit(false);
        }
        // A merge may leave a shard's rows unread for long, and by default the server hangs up after a minute.
        setWriteTimeout(connection, engine, "86400");
    }

    public static void end(Connection connection, Engine engine) throws SQLException {
        if (engine == Engine.POSTGRESQL) {
            connection.commit();
        }
        setWriteTimeout(connection, engine, "default");
    }

    /**
     * The fetch size that makes a statement stream.
     *
     * @param asked the application's fetch size, or 0
     * @param alone whether no other statement needs the connection meanwhile, which MySQL's driver would refuse
     */
    public static int fetchSize(Engine engine, int asked, boolean alone) {
        if (engine == Engine.MYSQL) {
            return alone ? Integer.MIN_VALUE : asked;
        }
        return asked > 0 ? asked : FETCH_SIZE;
    }

    private static void setWriteTimeout(Connection connection, Engine engine, String seconds) throws SQLException {
        if (engine == Engine.MARIADB) {
            try (Statement statement = connection.createStatement()) {
                statement.execute("set session net_write_timeout = " + seconds);
            }
        }
    }
}
