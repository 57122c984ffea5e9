package io.ringroute.internal.jdbc;

import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;

/**
 * The kind of SQL server behind a connection. Code whose SQL differs by server switches over this with no default, so a new
 * constant makes the compiler list each place that needs an answer. The largest is the mover's {@code Dialect}.
 */
public enum Engine {
    POSTGRESQL,
    MARIADB,
    MYSQL,
    H2,
    /** Calls are routed, but rows cannot move. */
    SQL_SERVER,
    /** The same, with standard SQL. */
    OTHER;

    public static Engine of(Connection connection) throws SQLException {
        DatabaseMetaData database = connection.getMetaData();
        return switch (database.getDatabaseProductName()) {
            case "PostgreSQL" -> POSTGRESQL;
            // Connector/J calls a MariaDB server MySQL, except in its version.
            case "MariaDB", "MySQL" -> database.getDatabaseProductVersion().contains("MariaDB") ? MARIADB : MYSQL;
            case "H2" -> H2;
            case "Microsoft SQL Server" -> SQL_SERVER;
            default -> OTHER;
        };
    }
}
