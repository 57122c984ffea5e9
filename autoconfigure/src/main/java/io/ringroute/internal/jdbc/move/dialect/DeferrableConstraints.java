package io.ringroute.internal.jdbc.move.dialect;

import io.ringroute.DataMovedException;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Selection;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.topology.Threads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Checks deferrable unique, primary key and exclusion constraints on PostgreSQL. The server enforces those by triggers,
 * which are off while the mover passes the application's triggers by.
 */
record DeferrableConstraints(Db db, int lockSeconds) {

    private static final long POLL_MILLIS = 5;

    private static final String OF_TABLE = """
select conname, conrelid::regclass::text, coalesce(pg_get_expr(indpred, indrelid), 'true'), \
coalesce((to_jsonb(i) ->> 'indnullsnotdistinct')::boolean, false), \
array(select pg_get_indexdef(indexrelid, k, false) from generate_series(1, indnkeyatts) k order by k), \
array(select coalesce((select format('operator(%%s.%%s)', oprnamespace::regnamespace, oprname) from pg_operator \
where oid = conexclop[k]), '=') from generate_series(1, indnkeyatts) k order by k) \
from pg_constraint join pg_index i on indexrelid = conindid where condeferrable and contype in ('p', 'u', 'x') \
and conparentid = 0 and conrelid in (%s)""";

    /** Two rows of the relation conflict if both meet the predicate, and each operator holds between their parts. */
    private record Constraint(
            String name,
            String relation,
            String predicate,
            boolean nullsConflict,
            List<String> parts,
            List<String> operators) {}

    /** Throws if one of the selected rows conflicts with any other row. */
    void check(DbTable table, Selection rows) {
        List<Constraint> constraints = db.list(
                Sql.of(OF_TABLE.formatted(PostgresDialect.withPartitions(table))),
                row -> new Constraint(
                        row.getString(1),
                        row.getString(2),
                        row.getString(3),
                        row.getBoolean(4),
                        List.of((String[]) row.getArray(5).getArray()),
                        List.of((String[]) row.getArray(6).getArray())));
        if (!constraints.isEmpty()) {
            awaitWriters(table);
        }
        for (Constraint constraint : constraints) {
            if (db.finds(conflicts(constraint, rows.of(table, "t")))) {
                throw new Db.Violation("Rows of " + table + " cannot be copied. On shard '" + db.shard
                        + "' they would violate the constraint " + KeyText.quote(constraint.name()) + ".");
            }
        }
    }

    /**
     * Waits for the transactions that have written to the table so far, whose rows show only once they commit. A later
     * writer finds the copied rows by its own constraint check.
     */
    private void awaitWriters(DbTable table) {
        Sql writers = Sql.of(
                "select virtualtransaction from pg_locks where mode = 'RowExclusiveLock' and granted and pid is distinct from pg_backend_pid()",
                " and database = (select oid from pg_database where datname = current_database()) and relation in (",
                PostgresDialect.withPartitions(table),
                ")");
        long start = System.nanoTime();
        List<String> earlier = new ArrayList<>(db.texts(writers));
        db.waitingForLock(table.toString(), () -> {
            while (!earlier.isEmpty()) {
                if (System.nanoTime() - start > TimeUnit.SECONDS.toNanos(lockSeconds)) {
                    throw new DataMovedException("An open transaction that has written to " + table + " on shard '"
                            + db.shard + "' keeps its deferrable constraints from being checked.");
                }
                Threads.sleep(POLL_MILLIS);
                earlier.retainAll(db.texts(writers));
            }
        });
    }

    private static Sql conflicts(Constraint constraint, Sql selected) {
        List<Integer> slots =
                IntStream.range(0, constraint.parts().size()).boxed().toList();
        String rows = "(select tableoid as part, ctid as place, "
                + Sql.list(slots, i -> constraint.parts().get(i) + " as v" + i) + " from " + constraint.relation()
                + " t where (" + constraint.predicate() + ")";
        String conflict = slots.stream()
                .map(i -> "(a.v" + i + " " + constraint.operators().get(i).replace("?", "??") + " b.v" + i
                        + (constraint.nullsConflict() ? " or (a.v" + i + " is null and b.v" + i + " is null))" : ")"))
                .collect(Collectors.joining(" and "));
        return Sql.of(
                rows,
                " and ",
                selected,
                ") a join ",
                rows,
                ") b on ",
                conflict,
                " and (a.part, a.place) <> (b.part, b.place)");
    }
}
