package io.ringroute.internal.jdbc.routing;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/**
 * What the application asked for when it made a statement. A number that it did not give is 0.
 *
 * @param keys the generated keys to return, as JDBC's flag, column numbers or column names
 */
public record StatementOptions(
        int type,
        int concurrency,
        int holdability,
        @Nullable Object keys,
        boolean callable) {

    static final StatementOptions DEFAULT = cursor(0, 0, 0);

    static StatementOptions cursor(int type, int concurrency, int holdability) {
        return new StatementOptions(type, concurrency, holdability, null, false);
    }

    public StatementOptions returning(@Nullable Object generatedKeys) {
        return new StatementOptions(type, concurrency, holdability, generatedKeys, callable);
    }

    StatementOptions asCallable() {
        return new StatementOptions(type, concurrency, holdability, keys, true);
    }

    public boolean returnsKeys() {
        return keys != null && !keys.equals(Statement.NO_GENERATED_KEYS);
    }

    public boolean isUpdatable() {
        return concurrency == ResultSet.CONCUR_UPDATABLE;
    }

    public Statement create(Connection physical) throws SQLException {
        if (type == 0) {
            return physical.createStatement();
        }
        return holdability == 0
                ? physical.createStatement(type, concurrency)
                : physical.createStatement(type, concurrency, holdability);
    }

    public PreparedStatement prepare(Connection physical, String sql) throws SQLException {
        if (keys instanceof Integer flag) {
            return physical.prepareStatement(sql, flag);
        } else if (keys instanceof int[] numbers) {
            return physical.prepareStatement(sql, numbers);
        } else if (keys instanceof String[] names) {
            return physical.prepareStatement(sql, names);
        } else if (type == 0) {
            return callable ? physical.prepareCall(sql) : physical.prepareStatement(sql);
        } else if (holdability == 0) {
            return callable
                    ? physical.prepareCall(sql, type, concurrency)
                    : physical.prepareStatement(sql, type, concurrency);
        }
        return callable
                ? physical.prepareCall(sql, type, concurrency, holdability)
                : physical.prepareStatement(sql, type, concurrency, holdability);
    }
}
