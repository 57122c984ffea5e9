package io.ringroute.differential.sql;

import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import javax.sql.DataSource;

/**
 * One generated statement.
 *
 * @param arguments one list, or several for a batch
 * @param ordered whether the statement fixes the order of its rows
 */
record Case(String sql, List<List<Object>> arguments, Call call, boolean writes, boolean ordered, Expect expect) {

    enum Call {
        PLAIN,
        PREPARED,
        GENERATED_KEYS,
        BATCH
    }

    enum Expect {
        /** A refusal is a fault. */
        ANSWER,
        ANSWER_OR_REFUSAL,
        /** It would take a neighbour's row or break the placement, so it must fail and change nothing. */
        FAILURE
    }

    /** All that the caller can see: the columns' names and types, the rows, counts and generated keys. */
    List<String> run(DataSource database) throws SQLException {
        return run(database, 0);
    }

    /** As {@link #run(DataSource)}, with at most so many rows; 0 for all. */
    List<String> run(DataSource database, int maxRows) throws SQLException {
        try (Connection connection = database.getConnection()) {
            if (call == Call.PLAIN) {
                try (Statement statement = connection.createStatement()) {
                    statement.setMaxRows(maxRows);
                    return result(statement, statement.execute(sql));
                }
            }
            try (PreparedStatement statement = call == Call.PREPARED
                    ? connection.prepareStatement(sql)
                    : connection.prepareStatement(sql, new String[] {"id"})) {
                statement.setMaxRows(maxRows);
                List<String> answer = new ArrayList<>();
                for (List<Object> values : arguments) {
                    for (int i = 0; i < values.size(); i++) {
                        statement.setObject(i + 1, values.get(i));
                    }
                    if (call == Call.BATCH) {
                        statement.addBatch();
                    } else {
                        answer.addAll(result(statement, statement.execute()));
                    }
                }
                if (call == Call.BATCH) {
                    for (int count : statement.executeBatch()) {
                        answer.add(count + " changed");
                    }
                }
                if (call != Call.PREPARED && sql.matches("(?is)(?!.*select).*insert.*")) {
                    answer.addAll(rows(statement.getGeneratedKeys()));
                }
                return answer;
            }
        }
    }

    private List<String> result(Statement statement, boolean hasRows) throws SQLException {
        if (!hasRows) {
            return List.of(statement.getUpdateCount() + " changed");
        }
        ResultSet result = statement.getResultSet();
        ResultSetMetaData columns = result.getMetaData();
        List<String> heading = new ArrayList<>();
        for (int i = 1; i <= columns.getColumnCount(); i++) {
            heading.add(columns.getColumnLabel(i) + " " + columns.getColumnTypeName(i));
        }
        List<String> rows = rows(result);
        if (!ordered) {
            Collections.sort(rows);
        }
        rows.add(0, heading.toString());
        return rows;
    }

    private static List<String> rows(ResultSet result) throws SQLException {
        try (result) {
            List<String> rows = new ArrayList<>();
            while (result.next()) {
                List<Object> row = new ArrayList<>();
                for (int i = 1; i <= result.getMetaData().getColumnCount(); i++) {
                    Object value = result.getObject(i);
                    row.add(
                            value instanceof BigDecimal number
                                    ? number.stripTrailingZeros().toPlainString()
                                    : value);
                }
                rows.add(row.toString());
            }
            return rows;
        }
    }

    @Override
    public String toString() {
        return call + " " + sql.replace("\n", "\\n") + " " + arguments;
    }
}
