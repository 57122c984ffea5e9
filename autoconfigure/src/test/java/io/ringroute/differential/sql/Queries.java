package io.ringroute.differential.sql;

import static io.ringroute.differential.sql.Relation.*;

import io.ringroute.differential.sql.Case.Expect;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Drafts random selects and their parts. It knows SQL and the test's tables, and nothing of how Ringroute reads them. */
final class Queries {

    /** @param relation null for a subquery or a common table expression */
    record Source(String sql, String name, Relation relation) {

        String column(String column) {
            return name + "." + column;
        }
    }

    record From(String sql, List<Source> sources) {}

    final Random random;
    final String engine;
    final Spelling spelling;

    /** The key that the statement is about: the scope's, or the one that it names most. */
    final List<Object> key;

    private final List<String> commonTables = new ArrayList<>();
    private int aliases;

    /** Set once the draft joins a home table to others, which no shard can answer. */
    boolean readsHome;

    Queries(Random random, String engine, List<Object> key) {
        this.random = random;
        this.engine = engine;
        this.key = key;
        spelling = new Spelling(random, engine);
    }

    /** Any select. In a scope all of them have an answer. */
    Case any(Expect expect) {
        String with = chance(20) ? with() : "";
        String select;
        boolean ordered = false;
        switch (random.nextInt(12)) {
            case 0, 1 -> {
                From from = from(2, List.of());
                select = "select " + aggregates(pick(from.sources)) + " from " + from.sql + where(from.sources, 2);
            }
            case 2 -> {
                From from = from(2, List.of());
                String group = pick(from.sources).column(pick("note", "amount"));
                select = "select " + group + ", " + aggregates(pick(from.sources)) + " from " + from.sql
                        + where(from.sources, 1) + " group by " + group
                        + (chance(40) ? " having count(*) <= " + scalar(List.of(), 1) : "");
            }
            case 3 -> {
                From from = from(1, List.of());
                Source source = pick(from.sources);
                select = "select " + source.column("id") + ", "
                        + pick("count(*) over ()", "rank() over (order by " + source.column("amount") + ")")
                        + " as n from " + from.sql + where(from.sources, 1);
            }
            case 4 -> {
                From from = from(2, List.of());
                select = "select " + pick("*", pick(from.sources).column("*")) + " from " + from.sql
                        + where(from.sources, 1);
            }
            case 5 ->
                select = "select " + scalar(List.of(), 2) + " as n, case when exists (" + rows(1, List.of())
                        + ") then 1 else 0 end as m";
            case 6 -> select = dependentColumns();
            case 7 -> {
                select = rows(2, List.of()) + " order by 2 desc, 1, 3" + limit();
                ordered = true;
            }
            default -> select = rows(2, List.of());
        }
        return spelling.spell(with + select, false, ordered, readsHome ? Expect.ANSWER_OR_REFUSAL : expect);
    }

    /** A select that names the key of each of its tables, or ties them to one that does. */
    Case keyed() {
        From from = tied();
        Source first = from.sources.get(0);
        String where = isKey(first);
        if (chance(50)) {
            String other = condition(from.sources, 0);
            where = chance(50) ? where + " and (" + other + ")" : "(" + other + ") and " + where;
        }
        if (chance(30)) {
            Source inner = table(pick(keyedTables()));
            where += pick(" and exists", " and not exists") + " (select 1 from " + inner.sql + " where "
                    + (chance(50) ? isKey(inner) : sameKey(inner, first)) + " and " + inner.column("amount") + " > "
                    + first.column("amount") + ")";
        }
        String list = pick(
                "*",
                columns(from.sources),
                aggregates(pick(from.sources)),
                first.column("id") + ", count(*) over () as n");
        return spelling.spell("select " + list + " from " + from.sql + " where " + where, false, false, Expect.ANSWER);
    }

    /** A select with no key, or with several, of a kind that shards can answer in parts. */
    Case mergeable() {
        From from = chance(30) ? tied() : single(table(pick(tables())));
        Source first = from.sources.get(0);
        String rest = " from " + from.sql
                + (first.relation.key.size() == 1 && chance(25)
                        ? " where " + first.column("tenant") + " in (" + value(anyKey().get(0)) + ", "
                                + value(anyKey().get(0)) + ")"
                        : where(from.sources, 0));
        String keyColumns = first.relation.key.stream().map(first::column).collect(Collectors.joining(", "));
        int shape = random.nextInt(7);
        String select = switch (shape) {
            case 0 -> "select " + aggregates(first) + rest;
            case 1 ->
                "select " + pick("", "distinct ") + columns(from.sources) + rest + " order by "
                        + pick("3, 2 desc, 1", "amount, id desc, note", "note desc, id, amount") + limit();
            case 2 ->
                keyColumns.isEmpty()
                        ? "select distinct " + first.column("note") + rest
                        : "select " + keyColumns + ", " + aggregates(first) + rest + " group by " + keyColumns;
            case 3 -> "select " + first.column("*") + rest;
            case 4 ->
                "select " + first.column("id") + ", " + first.column("amount") + " * 2 as twice"
                        + (keyColumns.isEmpty() ? "" : ", count(*) over (partition by " + keyColumns + ") as n") + rest
                        + (engine.startsWith("m") ? " having twice > " + value(2) : "");
            case 5 ->
                "with w1 as (select " + first.column("amount") + " as amount, count(*) as n" + rest + " group by "
                        + first.column("amount") + ") select " + pick("*", "max(n) as m") + " from w1";
            default -> "select " + columns(from.sources) + rest;
        };
        return spelling.spell(select, false, shape == 1, Expect.ANSWER);
    }

    /** A select of tables that have no key. */
    Case shared() {
        Source source = table(pick(USERS, CURRENCIES));
        From from = single(source);
        if (chance(40)) {
            Source other = table(pick(USERS, CURRENCIES));
            from = new From(
                    source.sql + " left join " + other.sql + " on " + source.column("id") + " = "
                            + other.column("amount"),
                    List.of(source, other));
        }
        return spelling.spell(
                "select " + pick("*", aggregates(source)) + " from " + from.sql + where(from.sources, 0),
                false,
                false,
                Expect.ANSWER);
    }

    /** What works on a table and not on a subquery of it. */
    private String dependentColumns() {
        Relation relation = key.size() == 1 ? pick(ORDERS, ITEMS) : pick(STOCK, BINS);
        Source source = table(relation);
        Source other = table(pick(tables()));
        String join = " from " + other.sql + pick(" right join ", " join ", " left join ") + source.sql
                + (chance(50) ? " using (amount)" : " on " + other.column("id") + " = " + source.column("amount"));
        return switch (random.nextInt(4)) {
            case 0 ->
                "select " + source.column("*") + " from " + source.sql + where(List.of(source), 1) + " for update";
            case 1 ->
                "select " + (isPostgres() ? "public." : "") + relation.table() + ".id from " + relation.table()
                        + (isPostgres() ? " where ctid is not null" : "");
            default ->
                "select " + source.column("note") + ", count(*) as n" + join + " group by " + source.column("id");
        };
    }

    private String with() {
        if (chance(30)) {
            Source step = table(pick(tables()));
            commonTables.add("w1");
            return "with recursive w1 (id, amount, note) as (select 1, 0, cast(null as char(1)) union "
                    + "select w1.id + 1, " + step.column("amount") + ", w1.note from w1 join " + step.sql + " on "
                    + step.column("amount") + " >= w1.amount where w1.id < 4) ";
        }
        String first = "with w1 as (" + rows(1, List.of()) + ")";
        commonTables.add("w1");
        if (chance(60)) {
            return first + " ";
        }
        // The second has the name of the home table, which it hides.
        String second = ", users as (" + rows(0, List.of()) + ") ";
        commonTables.add("users");
        return first + second;
    }

    /** A query with the columns id, amount and note. */
    String rows(int depth, List<Source> outer) {
        From from = from(depth, outer);
        String select = "select " + (chance(10) ? "distinct " : "") + columns(from.sources) + " from " + from.sql
                + where(both(from.sources, outer), depth);
        return depth > 0 && chance(15)
                ? select + pick(" union ", " union all ", " except ", " intersect ") + rows(0, outer)
                : select;
    }

    private String columns(List<Source> sources) {
        return pick(sources).column("id") + " as id, " + pick(sources).column("amount") + " as amount, "
                + pick(sources).column("note") + " as note";
    }

    private String aggregates(Source source) {
        String amount = source.column("amount");
        return pick("count(*)", "count(" + amount + ")", "sum(" + amount + ")") + " as n, "
                + pick("min(" + amount + ")", "max(" + source.column("note") + ")", "avg(" + amount + ")") + " as m";
    }

    private String limit() {
        return pick("", " limit " + value(3), " limit " + value(4) + " offset " + value(2));
    }

    From from(int depth, List<Source> outer) {
        From from = single(source(depth));
        for (int joins = depth == 0 ? pick(0, 0, 1) : pick(0, 1, 1, 2); joins > 0; joins--) {
            From right = single(source(depth - 1));
            if (chance(12)) {
                From nested = join(right, single(source(0)), 0);
                right = new From("(" + nested.sql + ")", nested.sources);
            } else if (isPostgres() && depth > 0 && chance(10)) {
                String name = alias();
                String lateral = "lateral (" + rows(0, both(from.sources, outer)) + ") ~ " + name;
                from = new From(
                        from.sql + pick(" left join ", " join ") + lateral + " on true",
                        both(from.sources, List.of(new Source(lateral, name, null))));
                continue;
            }
            from = join(from, right, depth);
        }
        if (from.sources.size() < 3 && chance(12)) {
            From last = single(source(0));
            last = chance(40) ? join(last, single(source(0)), 0) : last;
            return new From(from.sql + ", " + last.sql, both(from.sources, last.sources));
        }
        return from;
    }

    private From join(From left, From right, int depth) {
        List<Source> sources = both(left.sources, right.sources);
        String kind = pick(
                "join",
                "inner join",
                "left join",
                "left outer join",
                "right join",
                isPostgres() ? "full join" : "join");
        int form = random.nextInt(10);
        if (form == 0) {
            return new From(left.sql + " cross join " + right.sql, sources);
        } else if (form == 1 && sources.size() == 2) {
            return new From(left.sql + " natural " + kind + " " + right.sql, sources);
        } else if (form <= 3 && sources.size() == 2) {
            return new From(
                    left.sql + " " + kind + " " + right.sql + " using (" + pick("amount", "note", "id") + ")", sources);
        }
        Source one = pick(left.sources);
        Source other = pick(right.sources);
        String tie = tie(one, other);
        String on = tie != null && chance(60)
                ? tie
                : one.column(pick("amount", "id")) + " = " + other.column(pick("amount", "id"));
        if (chance(30)) {
            on += (kind.startsWith("full") ? " and " : pick(" and ", " or ")) + "(" + condition(sources, depth - 1)
                    + ")";
        }
        return new From(left.sql + " " + kind + " " + right.sql + " on " + on, sources);
    }

    /** A keyed table, joined to tables that a key or a link keeps in its partition. */
    From tied() {
        Source first = table(pick(keyedTables()));
        From from = single(first);
        for (int joins = random.nextInt(3); joins > 0; joins--) {
            Source next = table(chance(20) ? CURRENCIES : pick(tables()));
            String on = next.relation == CURRENCIES ? next.column("id") + " = " + first.column("amount") : null;
            for (Source earlier : from.sources) {
                on = on == null ? tie(earlier, next) : on;
            }
            if (on != null) {
                from = new From(
                        from.sql + pick(" join ", " left join ") + next.sql + " on " + on,
                        both(from.sources, List.of(next)));
            }
        }
        return from;
    }

    private String tie(Source one, Source other) {
        if (one.relation == null || other.relation == null) {
            return null;
        } else if (other.relation.parent == one.relation) {
            return other.column(other.relation.link()) + " = " + one.column("id");
        } else if (one.relation.parent == other.relation) {
            return one.column(one.relation.link()) + " = " + other.column("id");
        }
        return one.relation.key.isEmpty() || other.relation.key.isEmpty() ? null : sameKey(one, other);
    }

    private String sameKey(Source one, Source other) {
        return one.relation.key.stream()
                .map(column -> one.column(column) + " = " + other.column(column))
                .collect(Collectors.joining(" and "));
    }

    private Source source(int depth) {
        if (depth > 0 && chance(15)) {
            String name = alias();
            return new Source("(" + rows(depth - 1, List.of()) + ") ~ " + name, name, null);
        } else if (!commonTables.isEmpty() && chance(40)) {
            String name = alias();
            return new Source(pick(commonTables) + " ~ " + name, name, null);
        } else if (chance(1) && commonTables.isEmpty()) {
            readsHome = true;
            return table(USERS);
        } else if (chance(22)) {
            return table(
                    key.size() == 2
                            ? STOCK_NOTES
                            : pick(
                                    BIG_ORDERS,
                                    ORDER_NOTES,
                                    ORDER_TOTALS,
                                    NOTE_TOTALS,
                                    ORDER_ITEMS,
                                    TOP_ORDERS,
                                    ORDER_SHARES));
        }
        return table(chance(15) ? CURRENCIES : pick(tables()));
    }

    Source table(Relation relation) {
        String name = alias();
        boolean hint = engine.startsWith("m") && Relation.tables().contains(relation) && chance(8);
        return new Source("@" + relation.table() + " ~ " + name + (hint ? " use index (primary)" : ""), name, relation);
    }

    static From single(Source source) {
        return new From(source.sql, List.of(source));
    }

    String where(List<Source> sources, int depth) {
        return chance(30) ? "" : " where " + condition(sources, depth);
    }

    /** Has subqueries and keys only if the depth is positive. */
    String condition(List<Source> sources, int depth) {
        Source source = pick(sources);
        String amount = source.column("amount");
        return switch (random.nextInt(depth > 0 ? 13 : 8)) {
            case 0 -> condition(sources, depth) + " or " + condition(sources, 0);
            case 1 -> "(" + condition(sources, 0) + ") and " + pick("", "not ") + "(" + condition(sources, depth) + ")";
            case 2 -> source.column(pick("note", "amount", "id")) + pick(" is null", " is not null");
            case 3 -> source.column("note") + pick(" = ", " <> ", " like ") + value(pick("a", "b", "it's ?"));
            case 4 -> amount + pick(" in (", " not in (") + value(random.nextInt(5)) + ", " + value(2) + ")";
            case 5 -> amount + " between " + value(1) + " and " + value(random.nextInt(5));
            case 6 -> amount + " <= " + pick(sources).column("id");
            case 8 -> pick("exists (", "not exists (") + rows(depth - 1, sources) + ")";
            case 9 -> {
                From from = from(depth - 1, sources);
                yield amount + pick(" in", " not in", " >= all", " < any") + " (select "
                        + pick(from.sources).column("amount") + " from " + from.sql
                        + where(both(from.sources, sources), depth - 1) + ")";
            }
            case 10 -> "coalesce(" + scalar(sources, depth) + ", 0) > " + amount;
            case 11, 12 ->
                source.relation == null || source.relation.key.isEmpty()
                        ? "1 = 1"
                        : chance(70) ? isKey(source) : "not (" + isKey(source) + ")";
            default -> amount + pick(" > ", " = ", " <> ", " < ") + value(random.nextInt(4));
        };
    }

    String scalar(List<Source> outer, int depth) {
        From from = from(depth - 1, outer);
        return "(select " + pick("count(*)", "max(" + pick(from.sources).column("amount") + ")") + " from " + from.sql
                + where(both(from.sources, outer), depth - 1) + ")";
    }

    String isKey(Source source) {
        return IntStream.range(0, key.size())
                .mapToObj(part -> {
                    String column = source.column(source.relation.key.get(part));
                    String value = value(key.get(part));
                    return pick(column + " = " + value, value + " = " + column, column + " in (" + value + ")");
                })
                .collect(Collectors.joining(" and "));
    }

    /** The tables that this key's scope can address. */
    List<Relation> tables() {
        return key.size() == 1 ? List.of(ORDERS, ORDERS, PROJECTS, ITEMS, MARKS) : List.of(STOCK, BINS);
    }

    List<Relation> keyedTables() {
        return tables().stream().filter(table -> table.parent == null).toList();
    }

    List<Object> anyKey() {
        return pick(key.size() == 1 ? Tenants.SIMPLE : Tenants.COMPOSITE);
    }

    String alias() {
        return "t" + ++aliases;
    }

    String value(Object value) {
        return spelling.value(value);
    }

    boolean isPostgres() {
        return engine.equals("postgres");
    }

    boolean chance(int percent) {
        return random.nextInt(100) < percent;
    }

    @SafeVarargs
    final <T> T pick(T... choices) {
        return choices[random.nextInt(choices.length)];
    }

    <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    static List<Source> both(List<Source> first, List<Source> second) {
        List<Source> both = new ArrayList<>(first);
        both.addAll(second);
        return both;
    }
}
