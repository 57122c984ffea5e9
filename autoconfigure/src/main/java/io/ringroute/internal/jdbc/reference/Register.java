package io.ringroute.internal.jdbc.reference;

import io.ringroute.DataMovedException;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The table {@code ringroute_references}. Its row with two empty names is a lock: whoever changes reference rows takes
 * it on the home shard and then on each other, so writers have one order everywhere, and each sees the last one's commit
 * on every shard. The home shard's other rows list the copies that have been compared, and have missed no write since.
 */
final class Register {

    static final String TABLE = "ringroute_references";
    static final String LOCK = "update " + TABLE + " set turn = turn + 1 where shard = '' and name = ''";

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

    static void requireLock(long changed, String shard) {
        if (changed != 1) {
            throw new DataMovedException(
                    "This transaction does not see the row of " + TABLE + " on shard '" + shard + "' yet.");
        }
    }

    static Set<Entry> entries(Db home, String ending) {
        return Set.copyOf(home.list(
                Sql.of("select shard, name from ", TABLE, " where shard <> ''", ending),
                row -> new Entry(row.getString(1), row.getString(2))));
    }

    static void add(Copy home, Entry entry) {
        home.db.update(Sql.with("insert into " + TABLE + " values (?, ?, 0)", entry.shard, entry.table));
    }

    static void remove(Copy home, Entry entry) {
        home.db.update(Sql.with("delete from " + TABLE + " where shard = ? and name = ?", entry.shard, entry.table));
    }
}
