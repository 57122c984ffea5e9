package io.ringroute.internal.jdbc.reference;

import io.ringroute.DataMovedException;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/**
 * The table {@code ringroute_references}. Its row with two empty names is a lock: whoever changes reference rows takes
 * it on the home shard and then on each other, so writers have one order everywhere, and each sees the last one's commit
 * on every shard. Any other row says that a shard's copy of a table was once equal to the home shard's. That row is on
 * both of them, and the copy is trusted while its {@code turn} is 0 on both.
 */
final class Register {

    static final String TABLE = "ringroute_references";
    static final String LOCK = "update " + TABLE + " set turn = turn + 1 where shard = '' and name = ''";

    private static final String SELECT_LOCK = "select 1 from " + TABLE + " where shard = '' and name = '' for update";
    private static final String COLUMNS =
            " (shard varchar(190) not null, name varchar(190) not null, turn bigint not null, primary key (shard, name))";

    /** One shard's copy of one table. */
    record Entry(String shard, String table) {}

    private final SqlShardStore store;
    private final Set<String> created = ConcurrentHashMap.newKeySet();

    Register(SqlShardStore store) {
        this.store = store;
    }

    /** Makes the table and its lock on a connection of their own, since DDL would end a transaction. */
    void create(String shard) {
        if (!created.contains(shard)) {
            store.control(shard, connection -> {
                try (Statement statement = connection.createStatement()) {
                    // Two instances may both try, and then one fails.
                    for (int attempt = 1; !hasLock(statement); attempt++) {
                        try {
                            if (!exists(statement)) {
                                statement.execute("create table " + TABLE + COLUMNS);
                            }
                            statement.execute("insert into " + TABLE + " values ('', '', 0)");
                        } catch (SQLException failure) {
                            if (attempt == 3) {
                                throw failure;
                            }
                        }
                    }
                }
                return created.add(shard);
            });
        }
    }

    private static boolean exists(Statement statement) {
        try {
            return statement.execute("select 1 from " + TABLE + " where 1 = 0");
        } catch (SQLException missing) {
            return false;
        }
    }

    private static boolean hasLock(Statement statement) throws SQLException {
        if (!exists(statement)) {
            return false;
        }
        try (ResultSet row = statement.executeQuery("select 1 from " + TABLE + " where shard = ''")) {
            return row.next();
        }
    }

    /** Has the table looked for again, after a failure that may mean that it was dropped. */
    void doubt(String shard) {
        created.remove(shard);
    }

    /** Whether the shard has the table, which a write to one copy has no reason to create. */
    boolean isOn(String shard) {
        return created.contains(shard)
                || store.control(shard, connection -> {
                    try (Statement statement = connection.createStatement()) {
                        if (hasLock(statement)) {
                            created.add(shard);
                        }
                        return created.contains(shard);
                    }
                });
    }

    static void lock(Copy shard) {
        shard.db.call(connection -> {
            try (Statement statement = connection.createStatement()) {
                lock(statement, shard);
                return shard;
            }
        });
    }

    static void lock(Statement statement, Copy shard) throws SQLException {
        // A strict transaction of PostgreSQL or H2 has no way to read past its snapshot, so a changed row must stop it.
        boolean locked =
                shard.isMySql() ? statement.executeQuery(SELECT_LOCK).next() : statement.executeUpdate(LOCK) == 1;
        if (!locked) {
            throw new DataMovedException(
                    "This transaction does not see the row of " + TABLE + " on shard '" + shard.db.shard + "' yet.");
        }
    }

    /** Each entry on the shard, and whether it is free of doubt there. */
    static Map<Entry, Boolean> entries(Copy shard) {
        Map<Entry, Boolean> entries = new HashMap<>();
        shard.db.forEach(
                Sql.of("select shard, name, turn from ", TABLE, " where shard <> ''", shard.latest),
                row -> entries.put(new Entry(row.getString(1), row.getString(2)), row.getLong(3) == 0));
        return entries;
    }

    /** The tables whose copy on the other shard has been compared, and is not known to have missed a write since. */
    static Set<String> trusted(Map<Entry, Boolean> atHome, Copy other) {
        return entries(other).entrySet().stream()
                .filter(each -> each.getValue()
                        && each.getKey().shard.equals(other.db.shard)
                        && atHome.getOrDefault(each.getKey(), false))
                .map(each -> each.getKey().table)
                .collect(Collectors.toSet());
    }

    static void trust(Copy shard, Entry entry) {
        remove(shard, entry);
        shard.db.update(Sql.with("insert into " + TABLE + " values (?, ?, 0)", entry.shard, entry.table));
    }

    /** Takes the lock, since a comparison must not overlook a write. On the home shard this concerns every copy. */
    static boolean distrust(Connection shard, List<String> tables) throws SQLException {
        try (PreparedStatement lock = shard.prepareStatement(SELECT_LOCK);
                PreparedStatement update =
                        shard.prepareStatement("update " + TABLE + " set turn = 1 where name = ? and turn = 0")) {
            lock.execute();
            int changed = 0;
            for (String table : tables) {
                update.setString(1, table);
                changed += update.executeUpdate();
            }
            return changed > 0;
        }
    }

    static void remove(Copy shard, Entry entry) {
        shard.db.update(Sql.with("delete from " + TABLE + " where shard = ? and name = ?", entry.shard, entry.table));
    }
}
