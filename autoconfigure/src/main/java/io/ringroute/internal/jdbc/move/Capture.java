package io.ringroute.internal.jdbc.move;

import io.ringroute.DataMovedException;
import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.move.dialect.PostgresDialect;
import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Reference;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.topology.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** Installs and removes what a move needs on PostgreSQL: the triggers that fill the {@link ChangeLog}, and missing indexes. */
final class Capture {

    /** The table's other users queue behind a waiting lock, so no wait is long. */
    private static final int LOCK_MILLIS = 50;

    private static final int PAUSE_MILLIS = 250;
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    /** A smaller table gets no temporary index, because scanning it is as fast. */
    private static final int INDEXED_FROM_BYTES = 128 << 10;

    private static final String OURS = "(select oid from pg_namespace where nspname = current_schema())";

    /** The triggers run in the application's sessions, whose settings may round a value's text or change its meaning. */
    private static final String EXACT_TEXT =
            " set extra_float_digits = 3 set DateStyle = ISO set IntervalStyle = postgres set lc_monetary = 'C'";

    private static final Log LOG = LogFactory.getLog(Capture.class);

    private final Db db;
    private final Runnable check;

    /** @param check throws if the work is to stop */
    Capture(Db db, Runnable check) {
        this.db = db;
        this.check = check;
    }

    /**
     * Creates the change log and its triggers. Creating a trigger waits for the table's running writes, so every write
     * that commits after this returns is logged.
     */
    void install(Schema schema) {
        db.begin();
        // Only a crash loses an unlogged table, and that ends the transfer's connection too.
        db.execute("create unlogged table " + ChangeLog.NAME + " (tab int not null, handle int not null, vals text[])");
        String home = db.texts(Sql.of("select quote_ident(current_schema())")).get(0);
        db.commit();
        for (int i = 0; i < schema.parentsFirst.size(); i++) {
            DbTable table = schema.parentsFirst.get(i);
            String function = home + ".ringroute_log_" + i + "()";
            String on = " on " + table.sql;
            runWithTableLock(
                    table.sql,
                    String.join(
                            "; ",
                            "create function " + function
                                    + " returns trigger language plpgsql security definer set search_path = pg_catalog, pg_temp"
                                    + EXACT_TEXT + " as "
                                    + PostgresDialect.literal(body(schema, table, i, home)),
                            "create trigger ringroute_rows after insert or update or delete" + on
                                    + " for each row when (current_setting('" + PostgresDialect.MOVING
                                    + "', true) is distinct from 'on') execute function " + function,
                            "create trigger ringroute_truncate after truncate" + on + " execute function " + function,
                            "alter table " + table.sql
                                    + " enable always trigger ringroute_rows, enable always trigger ringroute_truncate"));
            // A partition inherits the trigger for rows, but not the other.
            for (String partition : partitionsOf(table)) {
                runWithTableLock(
                        partition,
                        "create trigger ringroute_truncate after truncate on " + partition + " execute function "
                                + function + "; alter table " + partition
                                + " enable always trigger ringroute_truncate");
            }
        }
    }

    private List<String> partitionsOf(DbTable table) {
        db.begin();
        List<String> partitions = db.texts(Sql.of(
                "select relid::text from pg_partition_tree(",
                PostgresDialect.oidOf(table.sql),
                ") where level > 0 and isleaf"));
        db.commit();
        return partitions;
    }

    private static String body(Schema schema, DbTable table, int number, String home) {
        String log = "insert into " + home + "." + ChangeLog.NAME + " values (" + number + ", ";
        StringBuilder body = new StringBuilder(
                "begin if tg_op = 'TRUNCATE' then " + log + ChangeLog.TRUNCATED + ", null); return null; end if; ");
        List<List<Column>> handles = schema.handles(table);
        for (int i = 0; i < handles.size(); i++) {
            body.append("if tg_op <> 'INSERT' then ")
                    .append(log)
                    .append(i)
                    .append(", ")
                    .append(array("old", handles.get(i)))
                    .append("); end if; ");
            body.append(ifNew(handles.get(i), log + i));
        }
        return body + (table.key == null ? "" : ifNew(table.keyColumns, log + ChangeLog.KEY)) + "return null; end";
    }

    private static String ifNew(List<Column> columns, String log) {
        String now = array("new", columns);
        return "if tg_op = 'INSERT' or (tg_op = 'UPDATE' and " + now + " <> " + array("old", columns) + ") then " + log
                + ", " + now + "); end if; ";
    }

    private static String array(String row, List<Column> columns) {
        return "array[" + Sql.list(columns, column -> column.in(row) + "::text") + "]";
    }

    /** The indexes without which each deleted parent, and each freeze, would scan a large table of this shard. */
    List<String> missingIndexes(Schema schema) {
        List<String> ddl = new ArrayList<>();
        db.begin();
        for (DbTable table : schema.parentsFirst) {
            if (db.finds(
                    "pg_class where relkind = 'r' and pg_relation_size(oid) > ",
                    INDEXED_FROM_BYTES,
                    " and oid = ",
                    PostgresDialect.oidOf(table.sql))) {
                Stream.of(
                                Stream.of(table.keyColumns),
                                schema.ownership.owners(table).stream().map(Reference::columns),
                                schema.ownership.dependents(table).stream().map(Reference::toColumns),
                                schema.references.stream()
                                        .filter(reference -> reference.from().equals(table)
                                                && schema.ownership.moves(reference.to()))
                                        .map(Reference::columns))
                        .flatMap(Function.identity())
                        .distinct()
                        .filter(columns -> !columns.isEmpty() && !isIndexed(table, columns))
                        .forEach(columns -> ddl.add("create index concurrently ringroute_move_" + ddl.size() + " on "
                                + table.sql + " (" + Sql.list(columns, Column::sql) + ")"));
            }
        }
        db.commit();
        return ddl;
    }

    private static boolean isIndexed(DbTable table, List<Column> columns) {
        List<Column> needed = table.key != null && columns.equals(table.keyColumns)
                ? columns.subList(0, table.key.parts().size())
                : columns;
        Set<String> names = needed.stream().map(Column::name).collect(Collectors.toSet());
        return table.indexes.stream()
                .anyMatch(index ->
                        names.equals(index.parts().stream().limit(names.size()).collect(Collectors.toSet())));
    }

    void createIndexes(List<String> ddl) {
        ddl.forEach(each -> {
            check.run();
            outsideTransaction(db, each)
                    .ifPresent(
                            reason -> LOG.warn("The move may be slow, because it could not " + each + ". " + reason));
        });
    }

    void remove() {
        db.begin();
        List<Map.Entry<String, String>> triggers = db.list(
                Sql.of(
                        "select tgrelid::regclass::text, quote_ident(tgname) from pg_trigger t join pg_proc p on p.oid = tgfoid where tgparentid = 0 and proname ~ '^ringroute_log_[0-9]+$' and pronamespace = ",
                        OURS),
                row -> Map.entry(row.getString(1), row.getString(2)));
        List<String> functions = db.texts(Sql.of(
                "select oid::regprocedure::text from pg_proc where proname ~ '^ringroute_log_[0-9]+$' and pronamespace = ",
                OURS));
        boolean hasLog = db.finds("pg_class where relname = '", ChangeLog.NAME, "' and relnamespace = ", OURS);
        db.commit();
        triggers.stream()
                .collect(Collectors.groupingBy(
                        Map.Entry::getKey,
                        Collectors.mapping(
                                trigger -> "drop trigger if exists " + trigger.getValue() + " on " + trigger.getKey(),
                                Collectors.joining("; "))))
                .forEach(this::runWithTableLock);
        if (hasLog) {
            db.begin();
            functions.forEach(function -> db.execute("drop function if exists " + function));
            db.execute("drop table if exists " + ChangeLog.NAME);
            db.commit();
        }
        dropIndexes();
    }

    /**
     * Drops the mover's temporary indexes, except those in a schema with its own topology record: that is another
     * shard.
     */
    void dropIndexes() {
        db.begin();
        List<Map.Entry<String, String>> indexes = db.list(
                Sql.of(
                        "select oid::regclass::text, indrelid::regclass::text from pg_class i join pg_index on indexrelid = oid where relkind = 'i' and relname ~ '^ringroute_move_[0-9]+$' and (relnamespace = ",
                        OURS,
                        " or not exists (select from pg_class r where r.relnamespace = i.relnamespace and r.relname = 'ringroute_topology'))"),
                row -> Map.entry(row.getString(1), row.getString(2)));
        db.commit();
        for (Map.Entry<String, String> index : indexes) {
            if (outsideTransaction(db, "drop index concurrently if exists " + index.getKey())
                    .isPresent()) {
                runWithTableLock(index.getValue(), "drop index if exists " + index.getKey());
            }
        }
    }

    private void runWithTableLock(String table, String ddl) {
        db.waitingForLock(table, () -> retryUntilLocked(table, ddl));
    }

    /**
     * Runs the DDL with a short lock timeout, again and again until it gets its lock. A weaker lock is taken first,
     * which blocks no reader or writer and is waited for long enough to make autovacuum give way.
     */
    private void retryUntilLocked(String table, String ddl) {
        long start = System.nanoTime();
        while (true) {
            check.run();
            db.begin();
            try {
                db.execute("set local lock_timeout = '3s'; lock table " + table
                        + " in share update exclusive mode; set local lock_timeout = " + LOCK_MILLIS + "; " + ddl);
                db.commit();
                return;
            } catch (DataMovedException busy) {
                db.rollback();
                if (System.nanoTime() - start > PATIENCE.toNanos()) {
                    throw new RoutingException("Transactions have kept the table " + table + " on shard '" + db.shard
                            + "' busy for " + PATIENCE.toSeconds()
                            + " s, so its triggers cannot be changed. End the longest, and resume.");
                }
                Threads.sleep(PAUSE_MILLIS);
            }
        }
    }

    /**
     * Runs a statement that cannot be in a transaction, and gives the reason if it is refused. Only a session that is this
     * connection's alone can be given the mover's role and no time limits meanwhile.
     */
    static Optional<String> outsideTransaction(Db db, String sql) {
        db.setAutoCommit(true);
        if (!db.ownsSession()) {
            return db.refusalOf(sql);
        }
        String restoring = db.texts(Sql.of(
                        "select 'select ' || string_agg(format('set_config(%L, %L, false)', name, current_setting(name)), ', ')",
                        " from unnest(array['role', 'search_path', 'statement_timeout', 'lock_timeout']) name"))
                .get(0);
        try {
            db.execute("set statement_timeout = 0; set lock_timeout = 0; " + PostgresDialect.takeRole(false));
            return db.refusalOf(sql);
        } finally {
            db.execute(restoring);
        }
    }
}
