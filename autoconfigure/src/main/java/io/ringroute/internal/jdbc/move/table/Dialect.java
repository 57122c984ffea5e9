package io.ringroute.internal.jdbc.move.table;

import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.key.KeyText;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What differs between servers when rows are moved. The implementations are in the folder {@code dialect}. */
public interface Dialect {

    /**
     * Begins a transaction under settings that keep values exact and lift time limits. None may outlast the transaction.
     *
     * @param snapshot whether it is to see one state of the data throughout, or else each commit
     */
    void begin(Db db, boolean snapshot);

    /** Puts back, before the transaction ends, the settings that would not end with it. */
    default void end(Db db) {}

    /** Lifts the limits that the driver's own settings put on a statement. */
    default void unlimit(Statement statement) throws SQLException {}

    /** The fetch size that has the driver stream a result, about so many rows at a time. */
    default int streaming(int rows) {
        return rows;
    }

    /** What the server has said, without any row's values. */
    String describe(SQLException failure);

    /** What to do when the server denies the mover a right. */
    default String privileges() {
        return "Give the application's login that right.";
    }

    /** False for a key's text that the server would reject beside a column of this kind, and so has in no row. */
    default boolean mayHold(Column.Kind kind, String text) {
        return true;
    }

    /** Leaves out what is listed as a table but only holds a part of another. */
    default List<Table> wholeTables(Db db, List<Table> listed) {
        return listed;
    }

    List<Column> columns(Db db, Table table, String sql);

    /** An expression that gives the column's exact value to {@link #read}. */
    String select(Column column, String alias);

    @Nullable
    Object read(ResultSet row, int position, Column column) throws SQLException;

    /** Stands for a value that {@link #read} gave. */
    default String parameter(Column column) {
        return "?";
    }

    /** A value that {@link #read} gave, as it is written to its column. */
    default Sql value(Column column, @Nullable Object value) {
        return Sql.with(parameter(column), value);
    }

    default String asText(String expression) {
        return "cast(" + expression + " as varchar)";
    }

    /** As {@link #asText}, and equal only to the very same text. */
    default String asExactText(String expression) {
        return asText(expression);
    }

    /** What to send for a key's number or UUID. */
    default Object keyValue(Object value) {
        return value;
    }

    /** The condition that the expressions have the values of one of the tuples, of which there is at least one. */
    default Sql among(List<Column> expressions, Collection<List<Object>> tuples) {
        String one = "(" + Sql.list(expressions, this::parameter) + ")";
        return new Sql(
                "(" + Sql.list(expressions, Column::sql) + ") in ("
                        + String.join(", ", Collections.nCopies(tuples.size(), one)) + ")",
                tuples.stream().<@Nullable Object>flatMap(List::stream).toList());
    }

    /** The rows have the table's stored columns. */
    default void insert(Db db, DbTable table, List<List<@Nullable Object>> rows) {
        db.updateEach(insertInto(table) + " values (" + Sql.list(table.stored, this::parameter) + ")", rows);
    }

    default String insertInto(DbTable table) {
        return "insert into " + table.sql + " (" + Sql.list(table.stored, Column::sql) + ") overriding system value";
    }

    default Sql delete(DbTable table, Sql condition) {
        return Sql.of("delete from ", table.sql, " t where ", condition);
    }

    /** Whether {@link #beginWriting} turns foreign keys off, so that rows may come in any order. */
    default boolean ignoresForeignKeys() {
        return false;
    }

    /** Runs in each transaction before it copies or removes rows. Returns whether it has turned checks off. */
    default boolean beginWriting(Db db, Schema schema) {
        return false;
    }

    /** Makes up for the checks of unique values that {@link #beginWriting} has turned off. */
    default void checkSkipped(Db db, Schema schema, Selection written) {}

    /** Holds for the rest of the transaction. */
    void limitLockWait(Db db, int seconds);

    /** Has the transaction's next statements, which concern few rows, use an index whatever the statistics say. */
    default void preferIndexes(Db db, boolean prefer) {}

    /** Ends a subquery that is to be run for each outer row, and not once for the whole table. */
    default String rowByRow() {
        return "";
    }

    /** Runs before many rows of a table are written. */
    default void beforeBulk(Db db) {}

    /** Runs work that may break deferrable constraints on its way, and checks them when it is done. */
    default void deferring(Db db, Runnable work) {
        work.run();
    }

    /** Deletes all of the selected rows. */
    void remove(Db db, Schema schema, Selection selection);

    /** As {@link #remove}, by statements that each take little time. */
    default void removeInSteps(Db db, Schema schema, Selection selection) {
        remove(db, schema, selection);
    }

    /** What keeps this shard's table from being moved, each as the end of a sentence that begins with its name. */
    List<String> obstacles(Db db, DbTable table, boolean source);

    static String triggerObstacle(String trigger) {
        return "has the trigger or rule " + KeyText.quote(trigger)
                + ", which would fire for rows that are only being moved. Drop or disable it for the rebalance.";
    }

    /** A table that the application may not read holds none of its data. */
    default boolean mayRead(Db db, DbTable table) {
        return true;
    }
}
