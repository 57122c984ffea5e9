package io.ringroute.internal.jdbc.move.dialect;

import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Dialect;
import io.ringroute.internal.jdbc.move.table.Rows;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.Selection;
import io.ringroute.internal.jdbc.move.table.ServerMessages;
import io.ringroute.internal.jdbc.move.table.Sql;
import java.sql.Array;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** H2. Values travel as their text, which it parses back exactly, or as bytes. */
final class H2Dialect implements Dialect {

    private static final Set<Integer> BYTES =
            Set.of(Types.BINARY, Types.VARBINARY, Types.LONGVARBINARY, Types.BLOB, Types.JAVA_OBJECT);
    private static final String OF_TABLE = " from information_schema.columns where table_schema = ? and table_name = ?";

    private @Nullable String restoring;

    /** Its REPEATABLE READ takes each table's snapshot at another time. */
    @Override
    public void begin(Db db, boolean snapshot) {
        int level = snapshot ? Connection.TRANSACTION_SERIALIZABLE : Connection.TRANSACTION_READ_COMMITTED;
        db.call(connection -> {
            connection.setTransactionIsolation(level);
            return level;
        });
        if (restoring == null) {
            restoring = db.list(
                            Sql.of(
                                    "select lock_timeout(), setting_value from information_schema.settings where setting_name = 'QUERY_TIMEOUT'"),
                            row -> "set lock_timeout " + row.getInt(1) + "; set query_timeout " + row.getInt(2))
                    .get(0);
        }
        db.execute("set query_timeout 0");
    }

    @Override
    public void end(Db db) {
        if (restoring != null) {
            db.execute(restoring);
        }
    }

    @Override
    public String describe(SQLException failure) {
        return ServerMessages.ofH2(failure);
    }

    @Override
    public void limitLockWait(Db db, int seconds) {
        db.execute("set lock_timeout " + seconds * 1000);
    }

    @Override
    public List<Column> columns(Db db, Table table, String sql) {
        return db.list(
                Sql.with(
                        "select column_name, data_type_sql(table_schema, table_name, 'TABLE', dtd_identifier), is_nullable = 'YES', is_generated = 'ALWAYS', is_identity = 'YES' or column_default like 'NEXT VALUE FOR %', identity_generation = 'ALWAYS', ''"
                                + OF_TABLE + " order by ordinal_position",
                        table.schema(),
                        table.name()),
                row -> Column.read(db, row));
    }

    @Override
    public String select(Column column, String alias) {
        return column.in(alias);
    }

    @Override
    public @Nullable Object read(ResultSet row, int position, Column column) throws SQLException {
        int type = row.getMetaData().getColumnType(position);
        if (type == Types.ARRAY) {
            Array array = row.getArray(position);
            return array == null ? null : elementsOf(array, column);
        }
        return BYTES.contains(type)
                        || column.type().startsWith("JSON")
                        || column.type().startsWith("GEOMETRY")
                ? row.getBytes(position)
                : row.getString(position);
    }

    private Object elementsOf(Array array, Column column) throws SQLException {
        List<@Nullable Object> elements = new ArrayList<>();
        try (ResultSet rows = array.getResultSet()) {
            while (rows.next()) {
                elements.add(read(rows, 2, column));
            }
        }
        return elements.toArray();
    }

    /** Rows are marked first, because a row may be found only through one that has to go before it. */
    @Override
    public void remove(Db db, Schema schema, Selection selection) {
        db.execute(
                "create local temporary table if not exists ringroute_marked (tab int, id bigint, primary key (tab, id)) on commit drop transactional");
        List<DbTable> tables = schema.parentsFirst;
        for (int i = 0; i < tables.size(); i++) {
            db.update(Sql.of(
                    "insert into ringroute_marked select ",
                    i,
                    ", t._rowid_ from ",
                    tables.get(i).sql,
                    " t where ",
                    selection.of(tables.get(i), "t")));
        }
        for (int i = 0; i < tables.size(); i++) {
            DbTable table = tables.get(i);
            if (!schema.lateColumns(table).isEmpty()) {
                forEachMarked(db, i, rows -> new Rows(db, schema).emptyLateColumns(table, rows));
            }
        }
        for (int i = tables.size() - 1; i >= 0; i--) {
            DbTable table = tables.get(i);
            forEachMarked(db, i, rows -> db.update(delete(table, rows)));
        }
    }

    /** One by one, because H2 looks up a row's number only in an equality. */
    private static void forEachMarked(Db db, int table, Consumer<Sql> action) {
        db.forEach(
                Sql.of("select id from ringroute_marked where tab = ", table),
                row -> action.accept(Sql.with("t._rowid_ = ?", row.getLong(1))));
    }

    @Override
    public List<String> obstacles(Db db, DbTable table, boolean source) {
        List<String> obstacles = new ArrayList<>();
        db.texts(Sql.with(
                        "select distinct trigger_name from information_schema.triggers where event_object_schema = ? and event_object_table = ?",
                        table.listed.schema(),
                        table.listed.name()))
                .forEach(trigger -> obstacles.add(Dialect.triggerObstacle(trigger)));
        table.stored.stream()
                .filter(column -> column.type().startsWith("ROW("))
                .forEach(column -> obstacles.add(
                        "has the ROW column " + column + ", which cannot be copied. Give each field a column."));
        return obstacles;
    }
}
