package io.ringroute.internal.jdbc.unique;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.jdbc.routing.WatchedConnection;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.topology.Secrets;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;

/** The home shard's table of claims. A write gives a claim a random stamp, which is negative if the claim existed. */
record ClaimTable(Supplier<Engine> engine) {

    static final String NAME = "ringroute_unique";
    private static final String DDL = "create table " + NAME
            + " (digest varchar(32) primary key, shard varchar(255) not null, stamp bigint not null)";
    private static final String INTO = " into " + NAME + " (digest, shard, stamp) values ";
    private static final int ROWS = 500;

    void create(Connection connection, String shard) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            if (!exists(statement)) {
                statement.execute(isMySql() ? DDL + " engine = InnoDB character set utf8mb4 collate utf8mb4_bin" : DDL);
            }
        } catch (SQLException failure) {
            // Another instance may have come first.
            try (Statement statement = connection.createStatement()) {
                if (!exists(statement)) {
                    throw new SetupException(
                            "ringroute.unique=global needs the table " + NAME + ", which cannot be created on shard '"
                                    + shard + "': " + Secrets.describe(failure),
                            "Create it there, and grant the application select, insert, update and delete on it: "
                                    + DDL);
                }
            }
        }
    }

    private static boolean exists(Statement statement) throws SQLException {
        try {
            return statement.execute("select 1 from " + NAME + " where 1 = 0");
        } catch (SQLException failure) {
            if (SqlFailures.isConnectionLost(failure)) {
                throw failure;
            }
            return false;
        }
    }

    private boolean isMySql() {
        return engine.get() == Engine.MARIADB || engine.get() == Engine.MYSQL;
    }

    /** Locks the claims for the write's transaction, in one order so that two statements cannot deadlock. Returns those that existed. */
    Set<String> take(WatchedConnection connection, Collection<String> digests) throws SQLException {
        List<String> all = digests.stream().distinct().sorted().toList();
        long stamp = ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE);
        Set<String> existed = new HashSet<>();
        int size = engine.get() == Engine.H2 ? 1 : ROWS;
        for (int from = 0; from < all.size(); from += size) {
            List<String> some = all.subList(from, Math.min(all.size(), from + size));
            List<Object> rows = rows(some, connection.shard(), stamp);
            String insert = "insert" + INTO + marks("(?, ?, ?)", some.size());
            if (engine.get() == Engine.POSTGRESQL) {
                String sql = insert + " on conflict (digest) do update set shard = excluded.shard,"
                        + " stamp = -excluded.stamp returning digest, stamp";
                connection.atHome(sql, statement -> pairs(statement, rows)).forEach((digest, stamped) -> {
                    if (stamped.startsWith("-")) {
                        existed.add(digest);
                    }
                });
            } else if (engine.get() == Engine.H2) {
                if (!takeOnH2(connection, insert, rows)) {
                    existed.addAll(some);
                }
            } else {
                String sql = insert + " on duplicate key update shard = values(shard), stamp = -values(stamp)";
                if (connection.atHome(sql, statement -> bind(statement, rows).executeUpdate()) != some.size()) {
                    String old = "select digest, shard from " + NAME + " where stamp < 0 and digest in ("
                            + marks("?", some.size()) + ") for update";
                    existed.addAll(connection
                            .atHome(old, statement -> pairs(statement, some))
                            .keySet());
                }
            }
        }
        return existed;
    }

    /** Returns whether the claim is new. */
    private static boolean takeOnH2(WatchedConnection connection, String insert, List<Object> row) throws SQLException {
        try {
            return connection.atHome(insert, statement -> bind(statement, row).executeUpdate()) == 1;
        } catch (SQLException failure) {
            if (!SqlFailures.isDuplicate(failure)) {
                throw failure;
            }
            connection.atHome(
                    "merge" + INTO + "(?, ?, ?)",
                    statement -> bind(statement, row).executeUpdate());
            return false;
        }
    }

    int add(Connection connection, Collection<String> digests, String shard) throws SQLException {
        String rows = INTO + marks("(?, ?, ?)", digests.size());
        String sql = isMySql()
                ? "insert ignore" + rows
                : engine.get() == Engine.POSTGRESQL
                        ? "insert" + rows + " on conflict do nothing"
                        : "merge into " + NAME + " c using (values " + marks("(?, ?, ?)", digests.size())
                                + ") n (digest, shard, stamp) on c.digest = n.digest"
                                + " when not matched then insert values (n.digest, n.shard, n.stamp)";
        return update(
                connection,
                sql,
                rows(digests, shard, ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE)));
    }

    Map<String, String> shardsOf(Connection connection, Collection<String> digests) throws SQLException {
        return query(
                connection,
                "select digest, shard from " + NAME + " where digest in (" + marks("?", digests.size()) + ")",
                List.copyOf(digests));
    }

    void redirect(Connection connection, String digest, String shard) throws SQLException {
        update(connection, "update " + NAME + " set shard = ? where digest = ?", List.of(shard, digest));
    }

    Map<String, Long> stampsAfter(Connection connection, String digest, int limit) throws SQLException {
        Map<String, Long> stamps = new HashMap<>();
        String sql = "select digest, stamp from " + NAME + " where digest > ? order by digest limit " + limit;
        query(connection, sql, List.of(digest)).forEach((each, stamp) -> stamps.put(each, Long.parseLong(stamp)));
        return stamps;
    }

    /** One at a time, so that the statement holds no claim while it waits for another. */
    void delete(Connection connection, Map<String, Long> stamps) throws SQLException {
        for (Map.Entry<String, Long> each : stamps.entrySet()) {
            update(
                    connection,
                    "delete from " + NAME + " where digest = ? and stamp = ?",
                    List.of(each.getKey(), each.getValue()));
        }
    }

    private static List<Object> rows(Collection<String> digests, String shard, long stamp) {
        List<Object> values = new ArrayList<>();
        digests.forEach(digest -> values.addAll(List.of(digest, shard, stamp)));
        return values;
    }

    private static String marks(String mark, int count) {
        return String.join(", ", Collections.nCopies(count, mark));
    }

    private static int update(Connection connection, String sql, List<?> values) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            return bind(statement, values).executeUpdate();
        }
    }

    /** The second column of each row, by the first. */
    static Map<String, String> query(Connection connection, String sql, List<?> values) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            return pairs(statement, values);
        }
    }

    private static Map<String, String> pairs(PreparedStatement query, List<?> values) throws SQLException {
        Map<String, String> pairs = new HashMap<>();
        for (ResultSet row = bind(query, values).executeQuery(); row.next(); ) {
            pairs.put(row.getString(1), row.getString(2));
        }
        return pairs;
    }

    private static PreparedStatement bind(PreparedStatement statement, List<?> values) throws SQLException {
        for (int i = 0; i < values.size(); i++) {
            statement.setObject(i + 1, values.get(i));
        }
        return statement;
    }
}
