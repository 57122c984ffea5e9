package io.ringroute.internal.jdbc.move.dialect;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.Dialect;
import io.ringroute.internal.jdbc.shard.MoverConnection;
import io.ringroute.internal.rebalance.store.Refusal;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.util.function.UnaryOperator;

/** Picks the dialect of a shard's server. */
public final class Dialects {

    private Dialects() {}

    public static Db connect(MoverConnection connection) {
        return new Db(connection, jdbc -> of(jdbc, connection.shard()));
    }

    /** Works on a connection of the caller's, which it neither commits nor closes. */
    public static Db inTransactionOf(String shard, Connection connection, UnaryOperator<SQLException> outages)
            throws SQLException {
        return new Db(shard, connection, of(connection, shard), outages);
    }

    /** A dialect may keep state, so each connection has its own. */
    private static Dialect of(Connection connection, String shard) throws SQLException {
        DatabaseMetaData database = connection.getMetaData();
        Engine engine = Engine.of(connection);
        return switch (engine) {
            case POSTGRESQL -> new PostgresDialect();
            case H2 -> new H2Dialect();
            case MARIADB, MYSQL ->
                new MariaDbDialect(
                        engine == Engine.MARIADB, database.getDriverName().startsWith("MySQL"));
            case SQL_SERVER, OTHER ->
                throw new Refusal("Shard '" + shard + "' is " + database.getDatabaseProductName()
                        + ". Rows are moved only on PostgreSQL, MySQL, MariaDB and H2.");
        };
    }
}
