package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.jdbc.SqlWork;
import java.sql.CallableStatement;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;

/** Stands between the application's statements and their routing. Schema tools and Ringroute's own work go around it. */
public interface StatementDecorator {

    /** Prepares the statement through {@code next}, which routes the text that it is given. */
    default PreparedStatement prepare(String sql, SqlWork<String, PreparedStatement> next) throws SQLException {
        return next.apply(sql);
    }

    default CallableStatement prepareCall(String sql, SqlWork<String, CallableStatement> next) throws SQLException {
        return next.apply(sql);
    }

    default Statement decorate(Statement statement) {
        return statement;
    }
}
