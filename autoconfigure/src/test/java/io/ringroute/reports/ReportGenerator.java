package io.ringroute.reports;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Seeded selects with no key over {@link Sales}. Each has one right answer, up to the order of an unsorted one. */
final class ReportGenerator {

    /** @param sorted whether the order of its rows is part of the answer */
    record Select(String sql, List<Object> arguments, boolean sorted) {}

    private static final List<String> VALUES = List.of(
            "s.name",
            "s.name",
            "s.status",
            "s.qty",
            "s.price",
            "s.paid",
            "s.sold",
            "s.seen",
            "s.ref",
            "s.code",
            "s.tenant",
            "s.ratio",
            "s.note",
            "lower(s.name)",
            "concat(s.name, s.code)",
            "coalesce(s.name, 'none')",
            "s.qty + 1",
            "extract(year from s.sold)",
            "substring(s.name, 1, 1)",
            "case when s.qty > 3 then 'many' else 'Few' end");

    private static final List<String> NUMBERS = List.of("s.qty", "s.price", "s.ratio", "s.id", "s.qty * s.price");

    private static final List<String> ORDERED = List.of("s.name", "s.qty", "s.price", "s.sold", "s.seen", "s.note");

    private final Random random;
    private final String product;
    private final List<Object> arguments = new ArrayList<>();

    ReportGenerator(long seed, String product) {
        random = new Random(seed);
        this.product = product;
    }

    Select next() {
        arguments.clear();
        String sql = switch (random.nextInt(14)) {
            case 0, 1 -> rows();
            case 2 -> distinct();
            case 3 -> "select " + String.join(", ", some(3, chance(3) ? this::ofQuotient : this::computed)) + from();
            case 4 -> union();
            case 5 -> nested();
            case 6 -> byForeignKey();
            case 7 -> onOneShard();
            case 8 -> commonTable();
            case 9 -> Sales.ignoresCase(product) ? havingAlone() : groups();
            default -> groups();
        };
        return new Select(sql, List.copyOf(arguments), sql.contains(" order by "));
    }

    private String rows() {
        String items = pick("*", "s.*", "s.id, s.name as label", String.join(", ", some(3, () -> pick(VALUES))));
        String from = from();
        List<String> order = some(2, () -> (chance(4) ? "1" : pick(VALUES)) + direction());
        if (items.contains("label") && chance(2)) {
            order.add(0, "label" + direction());
        }
        order.add(from.contains(" join ") ? "s.id, i.id" : "s.id");
        return "select " + items + from + (chance(5) ? "" : " order by " + String.join(", ", order) + range());
    }

    private String distinct() {
        List<String> items = some(2, () -> pick(VALUES));
        return "select distinct " + String.join(", ", items) + from() + orderByAll(List.of(), items.size());
    }

    private String groups() {
        List<String> keys = some(2, () -> pick(VALUES));
        List<String> items = new ArrayList<>(keys);
        items.add(aggregate() + " as total");
        items.addAll(some(2, this::computed));
        String sql = "select " + String.join(", ", items) + from() + " group by " + String.join(", ", keys);
        if (chance(3)) {
            sql += " having " + pick("count(*)", "sum(s.qty)", "avg(s.price)", "count(distinct s.name)") + " > "
                    + number(4);
        }
        return sql + orderByAll(chance(2) ? List.of() : List.of(pick("total", aggregate(), keys.get(0))), items.size());
    }

    private String union() {
        String operator = pick(" union ", " union all ", " except ", " intersect ");
        return (chance(2)
                        ? "select s.name, s.qty" + from() + operator + "select r.reason, r.amount from refund r"
                        : "select s.name, count(*)" + from() + " group by s.name" + operator
                                + "select r.reason, count(*) from refund r group by r.reason")
                + orderByAll(List.of(), 2);
    }

    private String nested() {
        return switch (random.nextInt(6)) {
            case 0 ->
                "select s.id, s.name from sale s where s.price > (select avg(s.price)" + from() + ") order by 2, 1";
            case 1 -> "select (select " + computed() + from() + "), (select max(r.reason) from refund r)";
            case 2 ->
                "select s.name, 100.0 * count(*) / (select count(*) from sale)" + from()
                        + " group by s.name order by 2, 1";
            case 3 ->
                "select count(*), max(d.n) from (select " + pick(VALUES) + " as k, count(*) as n" + from()
                        + " group by " + "k) d";
            case 4 -> "select d.name, sum(d.qty) from (select s.name, s.qty" + from() + ") d group by d.name";
            default ->
                "select count(*) from sale s where s.name in (select r.reason from refund r where r.amount > "
                        + number(8) + ")";
        };
    }

    /** Each shard has refunds of no sale, and the outer join gives each shard sales with no item. */
    private String byForeignKey() {
        String rows = pick(
                " from refund r",
                " from refund r left join sale s on s.id = r.sale_id",
                " from refund r join sale s on s.id = r.sale_id",
                " from sale s left join item r on r.sale_id = s.id");
        return within(pick(
                "select distinct r.sale_id as k, 1 as n" + rows,
                "select r.sale_id as k, count(*) as n" + rows + " group by r.sale_id"
                        + pick("", " having count(*) > 1")));
    }

    private String onOneShard() {
        String same = pick("s.tenant", "s.id", "i.sale_id");
        String rows = " from sale s join item i on i.sale_id = s.id";
        return within(pick(
                "select i.id as k, " + pick("row_number()", "sum(s.qty)", "lag(i.units)") + " over (partition by "
                        + same + " order by i.id) as n" + rows,
                "select " + same + " as k, "
                        + (Sales.ignoresCase(product)
                                ? "group_concat(i.id order by i.id)"
                                : "string_agg(concat(i.id, ''), ',' order by i.id)")
                        + " as n" + rows + " group by " + same,
                "select " + (Sales.ignoresCase(product) ? "" : "distinct on (" + same + ") ") + "i.id as k, s.qty as n"
                        + rows + " order by " + same + ", i.id desc"));
    }

    private String havingAlone() {
        return within("select s.id as k, "
                + pick("s.qty * 2", "abs(s.price)", "(select count(*) from item u where u.sale_id = s.id)") + " as n"
                + from() + " having " + pick("n", "k", "n + k", "abs(n)") + pick(" > ", " < ") + number(9));
    }

    private String commonTable() {
        String groups = "(select s.qty as k, count(*) as n" + from() + " group by s.qty)";
        return switch (random.nextInt(3)) {
            case 0 ->
                "with t as " + groups + " select a.k, b.n from t a join t b on b.k = a.k + " + number(2)
                        + " order by 1";
            case 1 ->
                "with t (q, c) as " + groups + ", u as (select * from t where c > " + number(9)
                        + ") select sale.id, u.c from sale join u on u.q = sale.qty order by 1";
            default ->
                "with t as " + groups + " select t.n, v.total from t join by_qty v on v.qty = t.k where t.n > "
                        + number(9);
        };
    }

    /** A select of the columns k and n, by itself or within another. */
    private String within(String select) {
        return pick(
                select,
                "select count(*), max(n) from (" + select + ") d",
                "with d as (" + select + ") select * from d order by n, k",
                select.contains("order by") ? select : select + " order by n desc, k limit 20");
    }

    private String computed() {
        return switch (random.nextInt(7)) {
            case 0 -> "sum(s.qty) / count(*)";
            case 1 -> "coalesce(sum(s.price), 0) * 2 - count(s.name)";
            case 2 -> "round(avg(s.price), 1)";
            default -> aggregate();
        };
    }

    private String ofQuotient() {
        return pick("sum(", "avg(", "max(") + pick("s.qty / 3", "s.price / (s.qty + 1)", "s.qty / (s.price + 0.01)")
                + ")" + pick("", " * 1000");
    }

    private String aggregate() {
        return switch (random.nextInt(7)) {
            case 0 -> "count(*)";
            case 1 -> "count(" + pick("", "distinct ") + pick(VALUES) + ")";
            case 2 -> "sum(" + pick("", "", "distinct ") + pick(NUMBERS) + ")";
            case 3 -> "avg(" + pick("", "", "distinct ") + pick(NUMBERS) + ")";
            case 4 -> "sum(case when s.paid then s.price else 0.00 end)";
            default -> pick("min(", "max(") + pick(ORDERED) + ")";
        };
    }

    private String from() {
        String from = " from sale s" + (chance(4) ? pick("", " left") + " join item i on i.sale_id = s.id" : "");
        return from
                + switch (random.nextInt(8)) {
                    case 0 -> " where s.qty > " + number(8);
                    case 1 -> " where s.name is not null or s.price < " + number(20);
                    case 2 ->
                        " where exists (select 1 from item x where x.sale_id = s.id and x.units > " + number(3) + ")";
                    case 3 -> " where s.id < " + number(4);
                    default -> "";
                };
    }

    private String orderByAll(List<String> first, int width) {
        if (chance(4)) {
            return "";
        }
        return Stream.concat(first.stream(), IntStream.rangeClosed(1, width).mapToObj(String::valueOf))
                        .map(term -> term + direction())
                        .collect(Collectors.joining(", ", " order by ", ""))
                + range();
    }

    private String range() {
        return switch (random.nextInt(6)) {
            case 0 -> " limit " + number(9);
            case 1 -> " limit " + number(30) + " offset " + number(6);
            case 2 ->
                product.equals("mysql") ? "" : " offset " + number(5) + " rows fetch first " + number(9) + " rows only";
            default -> "";
        };
    }

    private String direction() {
        return pick("", "", " desc") + (Sales.ignoresCase(product) ? "" : pick("", "", " nulls first", " nulls last"));
    }

    private String number(int bound) {
        int value = 1 + random.nextInt(bound);
        if (chance(2)) {
            return String.valueOf(value);
        }
        arguments.add(value);
        return "?";
    }

    private List<String> some(int most, Supplier<String> each) {
        return new ArrayList<>(
                Stream.generate(each).limit(1 + random.nextInt(most)).distinct().toList());
    }

    private boolean chance(int oneIn) {
        return random.nextInt(oneIn) == 0;
    }

    private String pick(String... choices) {
        return pick(List.of(choices));
    }

    private String pick(List<String> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
