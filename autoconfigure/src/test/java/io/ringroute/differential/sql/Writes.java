package io.ringroute.differential.sql;

import static io.ringroute.differential.sql.Relation.*;

import io.ringroute.differential.sql.Case.Expect;
import io.ringroute.differential.sql.Queries.From;
import io.ringroute.differential.sql.Queries.Source;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Drafts random writes. None depends on the order in which the database meets rows. */
final class Writes {

    private final Queries q;
    private final boolean scoped;
    private Expect expect = Expect.ANSWER;

    Writes(Queries queries, boolean scoped) {
        q = queries;
        this.scoped = scoped;
    }

    Case any() {
        String draft = switch (q.random.nextInt(scoped ? 14 : 11)) {
            case 0, 1 -> change();
            case 2 -> joinedChange();
            case 3, 4 -> insert(target(), q.pick(1, 1, 3));
            case 5 -> insertSelect();
            case 6, 7 -> upsert();
            case 8 -> batch();
            case 9 -> q.chance(50) ? home() : changeOwner();
            case 10 -> q.engine.startsWith("m") ? change() : merge();
            case 11 -> q.isPostgres() ? changingCte() : joinedChange();
            case 12 -> changeOwner();
            default -> throughView();
        };
        return q.spelling.spell(draft, true, false, q.readsHome ? atMost(Expect.ANSWER_OR_REFUSAL) : expect);
    }

    private Expect atMost(Expect weaker) {
        expect = weaker.compareTo(expect) > 0 ? weaker : expect;
        return expect;
    }

    /** Without a scope, nothing in a child's row says which shard it belongs on. */
    private Relation target() {
        Relation table = q.pick(q.tables());
        if (!scoped && table.parent != null) {
            atMost(Expect.ANSWER_OR_REFUSAL);
        }
        return table;
    }

    private String change() {
        Relation table = target();
        boolean deletes = q.chance(40);
        // MariaDB's delete from one table takes no alias.
        Source target = q.chance(50) || (deletes && q.engine.startsWith("m"))
                ? new Source("@" + table.table(), table.table(), table)
                : aliased(table);
        String where = where(List.of(target));
        if (deletes) {
            return "delete from " + target.sql() + where + returning();
        }
        // MariaDB's subquery would see the rows that the update has changed so far.
        String amount =
                scoped && q.isPostgres() && q.chance(30) ? q.scalar(List.of(target), 1) : "amount + " + q.value(1);
        String limit = scoped && q.engine.startsWith("m") && q.chance(20) ? " order by id limit 2" : "";
        return "update " + target.sql() + " set amount = " + amount + q.pick("", ", note = " + q.value("z")) + where
                + limit + returning();
    }

    private Source aliased(Relation table) {
        String name = q.alias();
        return new Source("@" + table.table() + " ~ " + name, name, table);
    }

    private String where(List<Source> sources) {
        if (scoped) {
            return q.where(sources, q.isPostgres() || sources.size() == 1 ? 1 : 0);
        } else if (sources.get(0).relation().parent == null && q.chance(75)) {
            return " where " + q.isKey(sources.get(0)) + q.pick("", " and (" + q.condition(sources, 0) + ")");
        }
        atMost(Expect.ANSWER_OR_REFUSAL);
        return q.where(sources, q.pick(0, 1));
    }

    private String returning() {
        return q.isPostgres() && q.chance(20) ? " returning " + q.pick("*", "1 as one") : "";
    }

    private String joinedChange() {
        if (!scoped) {
            atMost(Expect.ANSWER_OR_REFUSAL);
        }
        Source target = aliased(target());
        From other = Queries.single(q.table(q.pick(q.tables())));
        if (q.isPostgres() && q.chance(50)) {
            other = q.from(1, List.of());
        }
        List<Source> all = Queries.both(List.of(target), other.sources());
        String on = target.column("amount") + " = " + q.pick(other.sources()).column("amount");
        if (!q.engine.startsWith("m")) {
            String where = " where " + on + " and (" + q.condition(all, 0) + ")";
            return q.chance(50)
                    ? "update " + target.sql() + " set note = " + q.value("z") + " from " + other.sql() + where
                    : "delete from " + target.sql() + " using " + other.sql() + where;
        }
        String tables = target.sql()
                + q.pick(" join ", " left join ", " right join ")
                + other.sql()
                + (q.chance(25) ? " using (amount)" : " on " + on);
        String where = q.pick("", " where " + other.sources().get(0).column("id") + q.pick(" is null", " > 3"));
        return q.pick(
                "update " + tables + " set " + target.column("note") + " = " + q.value("z") + where,
                "delete " + target.name() + " from " + tables + where,
                "delete from " + target.name() + " using " + tables + where);
    }

    private String insert(Relation table, int rows) {
        List<Integer> order = order(table);
        boolean named = q.chance(80);
        List<String> tuples = new ArrayList<>();
        for (int i = 0; i < rows; i++) {
            List<String> values = row(table, 9000 + i, scoped && q.chance(92) ? q.key : anyKey());
            tuples.add("(" + (named ? arranged(values, order) : String.join(", ", values)) + ")");
        }
        if (!scoped && rows > 1) {
            atMost(Expect.ANSWER_OR_REFUSAL);
        }
        return "insert into @" + table.table() + (named ? " (" + arranged(table.columns(), order) + ")" : "")
                + " values " + String.join(", ", tuples) + returning();
    }

    private List<Object> anyKey() {
        List<Object> key = q.anyKey();
        if (scoped && !key.equals(q.key)) {
            atMost(Expect.FAILURE);
        }
        return key;
    }

    private List<String> row(Relation table, int id, List<Object> key) {
        List<String> values = new ArrayList<>(List.of(q.value(id), q.value(q.random.nextInt(5)), q.value("new")));
        owner(table, key).forEach(part -> values.add(q.value(part)));
        return values;
    }

    /** The key's parts, or the id of one of its rows in the parent table. */
    private List<Object> owner(Relation table, List<Object> key) {
        return table.parent == null
                ? key
                : List.of(q.pick(Tenants.of(table.parent, key)).id());
    }

    private List<Integer> order(Relation table) {
        List<Integer> order = new ArrayList<>(
                IntStream.range(0, table.columns().size()).boxed().toList());
        Collections.shuffle(order, q.random);
        return order;
    }

    private static String arranged(List<String> items, List<Integer> order) {
        return order.stream().map(items::get).collect(Collectors.joining(", "));
    }

    private static String into(Relation table) {
        return " into @" + table.table() + " (" + String.join(", ", table.columns()) + ")";
    }

    private String insertSelect() {
        Relation table = target();
        if (!scoped) {
            atMost(Expect.ANSWER_OR_REFUSAL);
        }
        Source source = aliased(table.parent != null && q.chance(60) ? table.parent : table);
        List<String> owner;
        if (source.relation() == table.parent) {
            owner = List.of(source.column("id"));
        } else if (q.chance(60)) {
            owner = table.ownerColumns().stream().map(source::column).toList();
        } else {
            owner = owner(table, q.chance(75) ? q.key : anyKey()).stream()
                    .map(q::value)
                    .toList();
        }
        String select = "select " + source.column("id") + " + 9000 as id, " + source.column("amount") + ", "
                + q.pick(source.column("note"), q.value("new")) + " as note, "
                + IntStream.range(0, owner.size())
                        .mapToObj(i -> owner.get(i) + " as o" + i)
                        .collect(Collectors.joining(", "))
                + " from " + source.sql() + (expect == Expect.FAILURE ? "" : where(List.of(source)));
        return "insert" + into(table) + " " + (q.chance(20) ? "select * from (" + select + ") s1" : select);
    }

    /** An id that is new, the key's own, or in a scope that of a neighbour on the same shard. */
    private int conflictingId(Relation table) {
        if (scoped && q.chance(30)) {
            List<Row> neighbours = Tenants.ofShard(Tenants.shardOf(q.key), Tenants.ROWS).stream()
                    .filter(row ->
                            row.table() == table && !Tenants.of(table, q.key).contains(row))
                    .toList();
            atMost(table == PROJECTS ? Expect.ANSWER : Expect.FAILURE);
            return q.pick(neighbours).id();
        }
        return q.chance(30) ? 9000 : q.pick(Tenants.of(table, q.key)).id();
    }

    private String upsert() {
        Relation table = target();
        String values = String.join(", ", row(table, conflictingId(table), q.key));
        String rows = into(table) + (scoped && q.chance(20) ? " select " + values : " values (" + values + ")");
        String unique = table == PROJECTS ? "(tenant, id)" : "(id)";
        if (q.isPostgres()) {
            String target = q.pick(unique, "on constraint " + table.table() + "_pkey");
            return "insert" + rows + " on conflict "
                    + q.pick(
                            "do nothing",
                            target + " do nothing",
                            target + " do update set amount = excluded.amount",
                            target + " do update set "
                                    + table.columns().stream()
                                            .skip(1)
                                            .map(column -> column + " = excluded." + column)
                                            .collect(Collectors.joining(", ")),
                            target + " do update set note = " + q.value("z") + " where " + table.table()
                                    + ".amount > 2")
                    + returning();
        } else if (q.engine.equals("h2")) {
            return "merge" + into(table) + " key " + unique + " values (" + values + ")";
        }
        return q.pick(
                "insert ignore" + rows,
                "replace" + rows,
                "insert" + rows + " on duplicate key update "
                        + table.columns().stream()
                                .skip(1)
                                .map(column -> column + " = values(" + column + ")")
                                .collect(Collectors.joining(", ")),
                "insert" + rows + " on duplicate key update amount = values(amount)",
                "insert" + rows + " on duplicate key update note = " + q.value("z") + ", amount = 7");
    }

    private String merge() {
        if (!scoped) {
            atMost(Expect.ANSWER_OR_REFUSAL);
        }
        Relation table = target();
        Source target = aliased(table);
        boolean fromTable = q.chance(50);
        String source = fromTable
                ? "@" + q.pick(q.tables()).table() + " ~ s1"
                : "(select " + conflictingId(table) + " as id, 3 as amount) ~ s1";
        String owner = owner(table, q.key).stream().map(q::value).collect(Collectors.joining(", "));
        return "merge into " + target.sql() + " using " + source + " on " + target.column("id") + " = s1.id"
                + (fromTable ? q.pick("", " or 1 = 0") : "")
                + q.pick("", " when matched and " + target.column("amount") + " > 2 then delete")
                + " when matched then update set amount = s1.amount when not matched then insert ("
                + String.join(", ", table.columns()) + ") values (s1.id" + (fromTable ? " + 9000" : "")
                + ", s1.amount, "
                + q.value("new") + ", " + owner + ")";
    }

    private String batch() {
        Relation table = scoped ? target() : q.pick(q.keyedTables());
        List<List<Object>> owners = IntStream.range(0, 4)
                .mapToObj(i -> owner(table, scoped ? q.key : q.anyKey()))
                .toList();
        List<String> owner = IntStream.range(0, table.ownerColumns().size())
                .mapToObj(part -> q.spelling.values(
                        owners.stream().map(each -> each.get(part)).toList()))
                .toList();
        if (q.chance(50)) {
            return "insert" + into(table) + " values (" + q.spelling.values(List.of(9003, 9001, 9002, 9000)) + ", "
                    + q.value(1) + ", " + q.value("new") + ", " + String.join(", ", owner) + ")";
        }
        String where = " where amount >= " + q.spelling.values(List.of(3, 1, 2, 0))
                + (scoped && q.chance(50) ? "" : " and " + equalities(table, owner, " and "));
        return q.pick("delete from @" + table.table(), "update @" + table.table() + " set amount = amount + 1") + where;
    }

    private static String equalities(Relation table, List<String> owner, String separator) {
        return IntStream.range(0, owner.size())
                .mapToObj(i -> table.ownerColumns().get(i) + " = " + owner.get(i))
                .collect(Collectors.joining(separator));
    }

    /** Gives a row another key or another parent. Only a parent of the same key is allowed. */
    private String changeOwner() {
        Relation table = q.pick(q.tables());
        List<Object> key = q.chance(50) ? q.key : q.anyKey();
        boolean crosses = !key.equals(q.key) && (scoped || Tenants.shardOf(key) != Tenants.shardOf(q.key));
        atMost(crosses ? Expect.FAILURE : scoped && table.parent != null ? Expect.ANSWER : Expect.ANSWER_OR_REFUSAL);
        Row row = q.pick(Tenants.of(table, q.key));
        return "update @" + table.table() + " set "
                + equalities(table, owner(table, key).stream().map(q::value).toList(), ", ") + " where id = "
                + q.value(row.id()) + " and "
                + equalities(table, row.owner().stream().map(q::value).toList(), " and ");
    }

    private String home() {
        return q.pick(
                "insert" + into(USERS) + " values (" + String.join(", ", row(USERS, 9000, List.of())) + ")",
                "update @users set amount = " + q.value(9) + " where id > " + q.value(2),
                "delete from @users where amount < " + q.value(3));
    }

    private String changingCte() {
        Relation child = q.key.size() == 1 ? ITEMS : BINS;
        if (q.chance(40)) {
            return "with w1 as (insert" + into(child.parent) + " values ("
                    + String.join(", ", row(child.parent, 9000, q.key)) + ") returning id) insert" + into(child)
                    + " select 9000, 1, " + q.value("new") + ", id from w1";
        }
        Source target = aliased(target());
        return "with w1 as (" + q.pick("delete from " + target.sql(), "update " + target.sql() + " set amount = 8")
                + where(List.of(target)) + " returning id, amount) select * from w1";
    }

    private String throughView() {
        Relation view = q.key.size() == 1 ? q.pick(BIG_ORDERS, ORDER_NOTES) : STOCK_NOTES;

        return q.pick("delete from @" + view.table(), "update @" + view.table() + " set note = " + q.value("z"))
                + q.pick("", " where amount < " + q.value(4));
    }
}
