package io.ringroute.internal.jdbc.move.dialect;

import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Dialect;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.Selection;
import io.ringroute.internal.jdbc.move.table.ServerMessages;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.jdbc.move.table.Values;
import io.ringroute.internal.key.KeyText;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** PostgreSQL. Every value travels in its type's text form, under settings that make that form exact. */
public final class PostgresDialect implements Dialect {

    /** The mover takes this role if the application's login is a member of it, so the application itself needs few rights. */
    private static final String ROLE = "ringroute_mover";

    private static final String PRIVILEGES =
            "The mover must own the tables, be able to create tables, and bypass row-level security. Give the application's login those rights, or make it a NOINHERIT member of a role named "
                    + ROLE + " that has them.";

    /** Set in a transaction whose writes are not to be captured. */
    public static final String MOVING = "ringroute.moving";

    /** Tables change in size far more quickly than their statistics, and a kept plan would scan them for each row. */
    private static final String SETTINGS = """
select set_config(name, value, true) from (values ('extra_float_digits', '3'), ('TimeZone', 'UTC'), \
('IntervalStyle', 'postgres'), ('bytea_output', 'hex'), ('lc_monetary', 'C'), ('xmloption', 'content'), \
('row_security', 'off'), ('jit', 'off'), ('cursor_tuple_fraction', '1'), \
('idle_in_transaction_session_timeout', '0'), ('transaction_timeout', '0'), ('array_nulls', 'on'), \
('plan_cache_mode', 'force_custom_plan'), \
('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'))) s (name, value) \
where current_setting(name, true) is not null""";

    private static final String FIRING = """
select tgname, tgenabled from pg_trigger where not tgisinternal and tgenabled <> 'D' \
and tgname not like 'ringroute%%' and tgrelid in (%2$s) \
union select rulename, ev_enabled from pg_rewrite where ev_enabled <> 'D' and ev_class = %1$s""";

    /** Each database numbers its own large objects, so one is read as "x" and its bytes. Any other oid stays a number. */
    private static final String CONTENT_OF_OBJECT = """
case when exists (select from pg_largeobject_metadata stored where stored.oid = %1$s) \
then 'x' || encode(lo_get(%1$s), 'hex') else %1$s::text end""";

    private static final String OBJECT_OF_CONTENT =
            "(case when left(%1$s, 1) = 'x' then lo_from_bytea(0, decode(substr(%1$s, 2), 'hex')) else %1$s::oid end)";

    private static final String BYPASS_TRIGGERS = "set local session_replication_role = replica";

    private int lockSeconds = Db.SHORT_LOCK_SECONDS;

    @Override
    public String privileges() {
        return PRIVILEGES;
    }

    @Override
    public boolean mayHold(Column.Kind kind, String text) {
        return kind == Column.Kind.INTEGER ? new BigInteger(text).bitLength() < Long.SIZE : text.indexOf(0) < 0;
    }

    /**
     * A query that takes the mover's role, if the login may. It fixes the search path first, which may depend on the
     * role.
     */
    public static String takeRole(boolean local) {
        return "select set_config('search_path', array_to_string(array(select quote_ident(s) from unnest(current_schemas(false)) s), ','), "
                + local + "), set_config('role', rolname, " + local + ") from pg_roles where rolname = '" + ROLE
                + "' and current_setting('is_superuser') = 'off' and pg_has_role(session_user, oid, 'member')"
                + " and (pg_has_role(oid, 'member') or not (select rolsuper from pg_roles where rolname = session_user))";
    }

    /** Undoes {@link #takeRole} for this transaction. */
    public static void leaveRole(Db db) {
        db.execute("select set_config('role', 'none', true) where current_user = '" + ROLE + "'");
    }

    public static String literal(String text) {
        return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'";
    }

    public static String oidOf(String table) {
        return literal(table) + "::regclass";
    }

    /** A query for the ids of the table and its partitions. */
    static String withPartitions(DbTable table) {
        return "select relid from pg_partition_tree(" + oidOf(table.sql) + ") union select " + oidOf(table.sql);
    }

    /** Sets the isolation level by SQL, because the driver's method would set it for the whole session. */
    @Override
    public void begin(Db db, boolean snapshot) {
        lockSeconds = Db.SHORT_LOCK_SECONDS;
        // Apart from the query: with prepareThreshold=-1 the driver describes all parts first, which takes a snapshot.
        db.execute("set transaction isolation level " + (snapshot ? "repeatable read" : "read committed")
                + "; set local statement_timeout = 0");
        db.execute(SETTINGS + "; set local lock_timeout = " + lockSeconds * 1000);
        // First, because the mover's role may not read the membership table.
        db.fenceTransaction();
        db.execute(takeRole(true));
    }

    @Override
    public void unlimit(Statement statement) throws SQLException {
        statement.setQueryTimeout(0);
    }

    @Override
    public String describe(SQLException failure) {
        return ServerMessages.ofPostgres(failure);
    }

    @Override
    public List<Table> wholeTables(Db db, List<Table> listed) {
        Set<Table> parts = Set.copyOf(db.list(
                Sql.of(
                        "select nspname, relname from pg_class c join pg_namespace n on n.oid = relnamespace where relispartition",
                        " or exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')"),
                row -> new Table(row.getString(1), row.getString(2), false)));
        return listed.stream().filter(table -> !parts.contains(table)).toList();
    }

    @Override
    public void limitLockWait(Db db, int seconds) {
        lockSeconds = seconds;
        db.execute("set local lock_timeout = " + seconds * 1000);
    }

    @Override
    public List<Column> columns(Db db, Table table, String sql) {
        return db.list(
                Sql.of(
                        "select attname, coalesce((select 'bpchar' from pg_type where oid = atttypid and typbasetype = 'bpchar'::regtype and typtypmod < 0),",
                        " format_type(atttypid, atttypmod)), not attnotnull, attgenerated <> '', attidentity <> '' or exists (select from pg_attrdef",
                        " where adrelid = attrelid and adnum = attnum and pg_get_expr(adbin, adrelid) like 'nextval(%'), attidentity = 'a', '' from pg_attribute where attnum > 0 and not attisdropped",
                        Sql.with(
                                " and attrelid = (select c.oid from pg_class c join pg_namespace n on n.oid = relnamespace where nspname = ? and relname = ?) order by attnum",
                                table.schema(),
                                table.name())),
                row -> Column.read(db, row));
    }

    /** A cast drops the trailing spaces of a bpchar, and one without a length does not get them back. */
    @Override
    public String select(Column column, String alias) {
        String value = column.in(alias);
        if (column.mayBeLargeObject()) {
            return CONTENT_OF_OBJECT.formatted(value);
        }
        return column.type().equals("bpchar") ? "textin(bpcharout(" + value + "))" : asText(value);
    }

    @Override
    public @Nullable Object read(ResultSet row, int position, Column column) throws SQLException {
        return row.getString(position);
    }

    @Override
    public String parameter(Column column) {
        // The offset keeps the planner from casting a constant in the branch that is not taken.
        return column.mayBeLargeObject()
                ? "(select " + typed("v", column) + " from (select ?::text offset 0) given (v))"
                : typed("?::text", column);
    }

    /** The value to store for a text that {@link #select} gave. */
    private static String typed(String text, Column column) {
        return (column.mayBeLargeObject() ? OBJECT_OF_CONTENT.formatted(text) : text) + "::" + column.type();
    }

    @Override
    public String asText(String expression) {
        return expression + "::text";
    }

    @Override
    public Object keyValue(Object value) {
        return value instanceof ByteBuffer bytes
                ? "\\x" + java.util.HexFormat.of().formatHex(Values.bytesOf(bytes))
                : value.toString();
    }

    @Override
    public Sql among(List<Column> expressions, Collection<List<Object>> tuples) {
        Column first = expressions.get(0);
        if (expressions.size() == 1 && first.kind() != Column.Kind.OTHER) {
            return Sql.with(first.sql() + " = any(?::text[]::" + first.type() + "[])", slot(tuples, 0));
        }
        return Sql.of("(", Sql.list(expressions, Column::sql), ") in (", unnest(expressions, tuples), ")");
    }

    @Override
    public void insert(Db db, DbTable table, List<List<@Nullable Object>> rows) {
        db.update(Sql.of(insertInto(table), " ", unnest(table.stored, rows)));
    }

    /** A query that gives the rows back with their types. */
    private static Sql unnest(List<Column> columns, Collection<? extends List<?>> rows) {
        List<Integer> slots = IntStream.range(0, columns.size()).boxed().toList();
        return Sql.of(
                "select ",
                Sql.list(slots, i -> typed("v" + i, columns.get(i))),
                " from rows from (",
                Sql.join(
                        ", ",
                        slots.stream()
                                .map(i -> Sql.with("unnest(?::text[])", slot(rows, i)))
                                .toList()),
                ") v (",
                Sql.list(slots, i -> "v" + i),
                ")");
    }

    private static List<?> slot(Collection<? extends List<?>> rows, int slot) {
        return rows.stream().map(row -> row.get(slot)).toList();
    }

    /** The lock makes a removal wait for a copy whose commit is still on its way. */
    @Override
    public boolean beginWriting(Db db, Schema schema) {
        db.execute("set local " + MOVING
                + " = on; select pg_advisory_xact_lock(hashtext('ringroute'), hashtext(current_schema()))");
        boolean hasTriggers = db.finds(
                "(",
                Sql.join(
                        " union ",
                        schema.parentsFirst.stream()
                                .map(PostgresDialect::firing)
                                .toList()),
                ") firing");
        if (hasTriggers) {
            db.execute(BYPASS_TRIGGERS);
        }
        return hasTriggers;
    }

    @Override
    public void checkSkipped(Db db, Schema schema, Selection written) {
        schema.parentsFirst.forEach(table -> new DeferrableConstraints(db, lockSeconds).check(table, written));
    }

    private static Sql firing(DbTable table) {
        return Sql.of(FIRING.formatted(oidOf(table.sql), withPartitions(table)));
    }

    @Override
    public void preferIndexes(Db db, boolean prefer) {
        db.execute("set local enable_seqscan = " + !prefer);
    }

    @Override
    public String rowByRow() {
        return " offset 0";
    }

    @Override
    public void beforeBulk(Db db) {
        db.execute("set local plan_cache_mode = auto; discard plans");
    }

    @Override
    public void deferring(Db db, Runnable work) {
        db.execute("set constraints all deferred");
        work.run();
        db.execute("set constraints all immediate; set local plan_cache_mode = force_custom_plan");
    }

    /** One statement, so that each table sees the others' rows, and the foreign keys are checked when all are gone. */
    @Override
    public void remove(Db db, Schema schema, Selection selection) {
        List<DbTable> tables = schema.parentsFirst;
        beforeBulk(db);
        db.texts(Sql.of(
                "with ",
                Sql.join(
                        ", ",
                        IntStream.range(0, tables.size())
                                .mapToObj(i -> Sql.of(
                                        "ringroute_",
                                        i,
                                        " as (",
                                        delete(tables.get(i), selection.of(tables.get(i), "t")),
                                        ")"))
                                .toList()),
                " select 1"));
    }

    @Override
    public void removeInSteps(Db db, Schema schema, Selection selection) {
        new StepwiseRemoval(db, schema).remove(selection);
    }

    @Override
    public List<String> obstacles(Db db, DbTable table, boolean source) {
        List<String> obstacles = new ArrayList<>();
        String self = "pg_class where oid = " + oidOf(table.sql) + " and ";
        if (db.finds(self, "row_security_active(oid)")) {
            obstacles.add("has row-level security, which would hide rows. " + PRIVILEGES);
        } else if (source
                && db.finds(
                        self,
                        "not (pg_has_role(relowner, 'usage') and has_schema_privilege(current_schema(), 'create'))")) {
            obstacles.add("cannot be given the triggers that capture its changes. " + PRIVILEGES);
        } else if (db.finds(
                self,
                "exists (select from unnest(array['insert', 'update', 'delete']) p where not has_table_privilege(oid, p))")) {
            obstacles.add("cannot be written by the mover. Grant it INSERT, UPDATE and DELETE on the table.");
        }
        if (db.finds(
                self,
                "not relispartition and relkind = 'r' and exists (select from pg_inherits where oid in (inhrelid, inhparent))")) {
            obstacles.add("uses table inheritance. Use declarative partitioning instead.");
        }
        String partitions = "(select relid from pg_partition_tree(" + oidOf(table.sql) + ") where level > 0)";
        if (db.finds("pg_class where relkind = 'f' and oid in ", partitions)) {
            obstacles.add(
                    "has a foreign table as a partition, whose changes cannot be captured. Detach it, or make it local.");
        }
        db.texts(Sql.of(
                        "select conname from pg_constraint where contype = 'f' and conparentid = 0 and (conrelid in ",
                        partitions,
                        " or confrelid in ",
                        partitions,
                        ")"))
                .forEach(name -> obstacles.add("has a partition with the foreign key " + KeyText.quote(name)
                        + " from or to it alone. Declare that for the whole table."));
        table.stored.stream()
                .filter(column -> column.type().matches("(oid|lo)(\\[])?"))
                .forEach(
                        column -> obstacles.add(
                                "has the column " + column
                                        + ", which refers to large objects, and those are not moved. Store the values as bytea or text."));
        db.list(firing(table), row -> Map.entry(row.getString(1), row.getString(2)))
                .forEach(trigger -> {
                    if (!trigger.getValue().equals("O")) {
                        obstacles.add(Dialect.triggerObstacle(trigger.getKey()));
                    } else if (!mayBypassTriggers(db)) {
                        obstacles.add(Dialect.triggerObstacle(trigger.getKey())
                                + " Or let the mover pass it by: GRANT SET ON PARAMETER session_replication_role.");
                    }
                });
        return obstacles;
    }

    @Override
    public boolean mayRead(Db db, DbTable table) {
        return db.finds(Sql.with(
                "pg_class c join pg_namespace n on n.oid = relnamespace where nspname = ? and relname = ? and has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select')",
                table.listed.schema(),
                table.listed.name()));
    }

    /** Finds out by trying, because managed servers allow this by means that the catalog does not show. */
    private static boolean mayBypassTriggers(Db db) {
        db.execute("savepoint ringroute_trial");
        boolean allowed = db.refusalOf(BYPASS_TRIGGERS).isEmpty();
        db.execute("rollback to savepoint ringroute_trial");
        return allowed;
    }
}
