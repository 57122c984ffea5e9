package io.ringroute.internal.jdbc.statement;

import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** JDBC's ways to execute one statement. */
enum Way {
    QUERY,
    UPDATE,
    LARGE_UPDATE,
    ANY;

    /** Gives what the JDBC method gives: a result set, a count or a flag. */
    Object send(PreparedStatement statement) throws SQLException {
        return switch (this) {
            case QUERY -> statement.executeQuery();
            case UPDATE -> statement.executeUpdate();
            case LARGE_UPDATE -> statement.executeLargeUpdate();
            case ANY -> statement.execute();
        };
    }

    Object send(Statement statement, String sql, @Nullable Object keys) throws SQLException {
        if (this == QUERY) {
            return statement.executeQuery(sql);
        } else if (keys instanceof Integer flag) {
            return switch (this) {
                case UPDATE -> statement.executeUpdate(sql, flag);
                case LARGE_UPDATE -> statement.executeLargeUpdate(sql, flag);
                default -> statement.execute(sql, flag);
            };
        } else if (keys instanceof int[] numbers) {
            return switch (this) {
                case UPDATE -> statement.executeUpdate(sql, numbers);
                case LARGE_UPDATE -> statement.executeLargeUpdate(sql, numbers);
                default -> statement.execute(sql, numbers);
            };
        } else if (keys instanceof String[] names) {
            return switch (this) {
                case UPDATE -> statement.executeUpdate(sql, names);
                case LARGE_UPDATE -> statement.executeLargeUpdate(sql, names);
                default -> statement.execute(sql, names);
            };
        }
        return switch (this) {
            case UPDATE -> statement.executeUpdate(sql);
            case LARGE_UPDATE -> statement.executeLargeUpdate(sql);
            default -> statement.execute(sql);
        };
    }
}
