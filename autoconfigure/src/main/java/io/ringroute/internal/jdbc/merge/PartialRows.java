package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.relational.merge.Unmergeable;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What each shard selects for a {@link GroupPlanner}, and how the finishing select combines those columns. */
final class PartialRows implements Fragment {

    private static final String SHIFT = "1" + "0".repeat(18);

    private final List<Fragment> columns = new ArrayList<>();
    private final List<String> keys = new ArrayList<>();
    private final Map<Integer, @Nullable Origin> origins = new HashMap<>();
    private Fragment statement = Fragment.EMPTY;
    private boolean hasDependents;

    /** One of the columns, as the finishing select names it. */
    final class Column implements Fragment {

        private final int index;
        private final Use use;

        private Column(int index, Use use) {
            this.index = index;
            this.use = use;
        }

        /** The columns of a star come first, and only the shards know how many those are. */
        private int position(BoundRows rows) {
            return rows.labels().size() - columns.size() + index + 1;
        }

        private ValueType type(BoundSql sql) throws SQLException {
            BoundRows rows = rows(sql);
            return rows.type(position(rows));
        }

        private int scale(BoundSql sql) throws SQLException {
            BoundRows rows = rows(sql);
            return rows.scale(position(rows));
        }

        @Override
        public void appendTo(BoundSql sql) throws SQLException {
            if (use == Use.KEY && type(sql).isRounded()) {
                throw Unmergeable.because(
                        "groups by a float, of which the server sends six digits, where it could cast it to double");
            }
            append(sql, BoundRows.name(position(rows(sql))));
        }

        /** As a term of an order by clause. */
        Fragment sorted() {
            return sql -> append(sql, rows(sql).sortExpression(position(rows(sql))));
        }

        /** See {@link BoundRows#output}. */
        Fragment unlessEnum() {
            return sql -> append(sql, rows(sql).output(position(rows(sql)), true));
        }

        private void append(BoundSql sql, String value) throws SQLException {
            sql.add(use == Use.DEPENDENT ? anyOf(sql.run.engine, value, type(sql)) : value);
        }
    }

    private enum Use {
        KEY,
        DEPENDENT,
        AGGREGATE
    }

    /** Adds a value that the shards group by. */
    Column addKey(Fragment value, @Nullable Origin origin) {
        origins.put(-(columns.size() + 1), origin);
        keys.add(SortKey.ADDED + (columns.size() + 1));
        return add(value, Use.KEY);
    }

    /** Adds a value that is the same in all rows of a group. */
    Column addDependent(Fragment value, @Nullable Origin origin) {
        hasDependents = true;
        origins.put(-(columns.size() + 1), origin);
        return add(value, Use.DEPENDENT);
    }

    Column add(Fragment aggregate) {
        return add(aggregate, Use.AGGREGATE);
    }

    private Column add(Fragment value, Use use) {
        columns.add(Fragment.of(value, " as ", SortKey.ADDED, columns.size() + 1));
        return new Column(columns.size() - 1, use);
    }

    Fragment count(Fragment call) {
        Column counts = add(call);
        return sql ->
                sql.add("cast(coalesce(sum(", counts, "), 0) as ", sql.run.isMySqlFamily() ? "signed)" : "bigint)");
    }

    /** A sum of sums has a wider type, which would change what a division by it gives. */
    Fragment sum(Fragment call) {
        Column sums = add(call);
        return sql -> sql.add(
                sql.run.isMySqlFamily()
                        ? Fragment.of("sum(", sums, ")")
                        : Fragment.of("cast(sum(", sums, ") as ", sums.type(sql).sql(), ")"));
    }

    /**
     * MariaDB and MySQL keep more digits of a quotient than they show, and aggregate those too. So the shards send the digits,
     * and a division hides them again.
     *
     * @param function what combines the shards' results of the call
     */
    Fragment withHiddenDigits(String function, Fragment call) {
        Column shown = add(call);
        Column digits = add(Fragment.of(call, " * ", SHIFT, ".0"));
        Column quotient = add(Fragment.of("1 / 1"));
        return sql -> {
            int scale = shown.scale(sql) - quotient.scale(sql);
            if (scale < 0 || scale >= SHIFT.length() || shown.type(sql).kind() != ValueType.Kind.DECIMAL) {
                sql.add(function, "(", shown, ")");
            } else {
                sql.add(
                        "(cast(",
                        function,
                        "(",
                        digits,
                        ") as decimal(65, ",
                        scale,
                        ")) / ",
                        SHIFT,
                        ".",
                        SHIFT.substring(1),
                        ")");
            }
        };
    }

    /** Divides as the engine's own {@code avg} does, to the same scale. */
    Fragment average(Engine engine, Fragment value, Fragment filter) {
        // PostgreSQL sums a real in single precision, and averages it in double.
        String widened = engine == Engine.POSTGRESQL ? " * cast(1 as bigint)" : "";
        Column sums = add(Fragment.of("sum((", value, ")", widened, ")", filter));
        Column counts = add(Fragment.of("count(", value, ")", filter));
        if (engine != Engine.H2) {
            return Fragment.of("(sum(", sums, ") / nullif(sum(", counts, "), 0))");
        }
        Column typed = add(Fragment.of("avg(", value, ")", filter));
        return sql -> sql.add(
                "cast(cast(sum(",
                sums,
                ") as decfloat(100)) / nullif(sum(",
                counts,
                "), 0) as ",
                typed.type(sql).sql(),
                ")");
    }

    /** The columns that the select's stars stand for. */
    Fragment starColumns() {
        hasDependents = true;
        return sql -> {
            BoundRows rows = rows(sql);
            for (int column = 1; column <= rows.labels().size() - columns.size(); column++) {
                sql.add(column == 1 ? "" : ", ", anyOf(sql.run.engine, BoundRows.name(column), rows.type(column)));
                sql.add(" as ", rows.label(column));
            }
        };
    }

    /** PostgreSQL has no {@code min} of some types, and no {@code any_value} before version 16. */
    private static String anyOf(Engine engine, String value, ValueType type) {
        if (engine == Engine.MARIADB || engine == Engine.MYSQL) {
            return "min(case when rr_place = 1 then " + value + " end)";
        }
        return engine == Engine.POSTGRESQL && !type.isArray() ? "(array_agg(" + value + "))[1]" : "min(" + value + ")";
    }

    /** To be called once every column has been added. */
    void complete(Fragment prefix, List<Fragment> stars, Fragment fromAndWhere) {
        if (columns.isEmpty()) {
            add(Fragment.of("count(*)"));
        }
        List<Fragment> all = Stream.concat(stars.stream(), columns.stream()).toList();
        statement = Fragment.of(
                prefix,
                Origin.noting(origins),
                "select ",
                Fragment.join(", ", all),
                " ",
                fromAndWhere,
                Fragment.clause("group by", keys));
    }

    /**
     * MariaDB and MySQL allow columns that are neither grouped nor aggregated, and take them all from one row. So there the
     * partial rows of each group are numbered, those that stand for any rows first. To be called before {@link #complete}.
     */
    Fragment table(boolean mySqlFamily, List<Column> groups) {
        Fragment table = sql -> sql.add(rows(sql).table());
        return !mySqlFamily || !hasDependents
                ? table
                : Fragment.of(
                        "(select rr_rows.*, row_number() over (",
                        Fragment.clause("partition by", groups),
                        " order by ",
                        add(Fragment.of("count(*)")),
                        " desc) as rr_place from ",
                        table,
                        ") rr_placed");
    }

    private BoundRows rows(BoundSql sql) throws SQLException {
        return sql.run.gather(this);
    }

    @Override
    public void appendTo(BoundSql sql) throws SQLException {
        statement.appendTo(sql);
    }
}
