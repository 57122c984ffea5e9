package io.ringroute.differential;

import io.ringroute.differential.Kind.Association;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;

/** Writes one random JPQL statement over the {@link Market}. */
final class JpqlGenerator {

    private record Alias(String name, Kind kind) {
        String id() {
            return kind == Kind.ELEMENT ? name : name + ".id";
        }
    }

    private static final List<String> JOINS = List.of("join", "left join", "right join", "right join", "full join");

    private final Random random;

    private int aliases;
    private boolean hasCte;

    JpqlGenerator(Random random) {
        this.random = random;
    }

    String select() {
        String with = "";
        if (random.nextInt(8) == 0) {
            with = "with shared as (" + pairs(List.of(), 1) + ") ";
            hasCte = true;
        }
        if (random.nextInt(7) == 0) {
            return with
                    + pairs(List.of(), 1)
                    + pick(List.of(" union ", " union all ", " except ", " intersect "))
                    + pairs(List.of(), 1);
        } else if (random.nextInt(12) == 0) {
            return with + fetching();
        }
        List<Alias> seen = new ArrayList<>();
        String rest = from(seen, List.of(), 2) + where(seen, 2);
        String ids = seen.stream().map(Alias::id).collect(Collectors.joining(", "));
        String group = pick(seen).id();
        return with
                + switch (random.nextInt(7)) {
                    case 0 -> "select count(*), sum(" + number(seen) + ")" + rest;
                    case 1 -> "select " + group + ", count(*), max(" + number(seen) + ")" + rest + " group by " + group;
                    case 2 -> "select distinct " + number(seen) + rest;
                    case 3 -> "select " + ids + ", " + scalar(seen, 1) + rest;
                    default -> "select " + ids + ", " + number(seen) + rest;
                };
    }

    String change() {
        Alias target = alias(pick(Kind.entities().subList(1, Kind.entities().size())));
        List<Alias> seen = List.of(target);
        String entity = target.kind.entity() + " " + target.name;
        String where = random.nextInt(6) == 0 ? "" : " where " + condition(seen, 2);
        return switch (random.nextInt(5)) {
            case 0, 1 -> "delete from " + entity + where;
            case 2 -> "update " + entity + " set " + number(seen) + " = 9" + where;
            case 3 -> "update " + entity + " set " + number(seen) + " = " + scalar(seen, 1) + where;
            default -> {
                List<Alias> source = new ArrayList<>();
                String from = from(source, List.of(), 1);
                yield "insert into Total (id, amount) select 'all', cast(count(*) as Integer)" + from;
            }
        };
    }

    private String fetching() {
        Alias root = alias(pick(List.of(Kind.ORDER, Kind.RUSH, Kind.LINE, Kind.COUPON, Kind.PAPER)));
        return "select " + root.name + " from " + root.kind.entity() + " " + root.name
                + pick(List.of(" join fetch ", " left join fetch ")) + root.name + "."
                + pick(root.kind.associations()).name() + where(List.of(root), 1) + " order by " + root.id()
                + pick(List.of("", " limit 2"));
    }

    /** A select of the columns id and amount. */
    private String pairs(List<Alias> outer, int depth) {
        List<Alias> seen = new ArrayList<>();
        String from = from(seen, outer, depth);
        String where = outer.isEmpty() ? where(seen, depth) : " where " + number(seen) + " >= " + number(outer);
        return "select " + seen.get(0).id() + " as id, " + number(seen) + " as amount" + from + where;
    }

    private String from(List<Alias> seen, List<Alias> outer, int depth) {
        StringBuilder from = new StringBuilder(" from ").append(source(seen, depth));
        for (int joins = random.nextInt(depth + 2); joins > 0; joins--) {
            from.append(' ').append(join(seen, depth));
        }
        if (outer.isEmpty() && random.nextInt(12) == 0) {
            from.append(", ").append(source(seen, 0));
        }
        return from.toString();
    }

    private String source(List<Alias> seen, int depth) {
        boolean derived = depth > 0 && random.nextInt(8) == 0;
        boolean shared = hasCte && random.nextInt(3) == 0;
        Alias alias = alias(derived || shared ? Kind.DERIVED : pick(Kind.entities()));
        seen.add(alias);
        return (derived ? "(" + pairs(List.of(), depth - 1) + ")" : shared ? "shared" : alias.kind.entity()) + " "
                + alias.name;
    }

    private String join(List<Alias> seen, int depth) {
        List<Alias> before = List.copyOf(seen);
        Alias owner = pick(seen);
        int form = random.nextInt(12);
        if (form < 6 && !owner.kind.associations().isEmpty()) {
            Association association = pick(owner.kind.associations());
            boolean treat = association.target() == Kind.ORDER && form == 0;
            Alias joined = alias(treat ? Kind.RUSH : association.target());
            String path = owner.name + "." + association.name();
            seen.add(joined);
            return pick(JOINS) + " " + (treat ? "treat(" + path + " as Rush)" : path) + " " + joined.name
                    + (random.nextInt(4) == 0 ? " on " + joinNumber(joined) + " > 1" : "");
        } else if (form == 6) {
            Alias joined = alias(pick(Kind.entities()));
            seen.add(joined);
            return "cross join " + joined.kind.entity() + " " + joined.name;
        } else if (form == 7 && depth > 0) {
            Alias joined = alias(Kind.DERIVED);
            seen.add(joined);
            return pick(List.of("join", "left join")) + " lateral (" + pairs(before, depth - 1) + ") " + joined.name
                    + " on 1 = 1";
        }
        String source = source(seen, depth);
        return pick(JOINS) + " " + source + " on " + number(before) + " = "
                + joinNumber(seen.get(before.size()))
                + (random.nextInt(6) == 0 ? " and " + comparison(seen) : "");
    }

    private String where(List<Alias> seen, int depth) {
        return random.nextBoolean() ? "" : " where " + condition(seen, depth);
    }

    private String condition(List<Alias> seen, int depth) {
        Alias alias = pick(seen);
        List<Association> associations = alias.kind.associations();
        Association association = associations.isEmpty() ? null : pick(associations);
        int form = random.nextInt(depth == 0 ? 4 : 10);
        if (form < 2 && association != null) {
            String path = alias.name + "." + association.name();
            if (!association.plural()) {
                return path + pick(List.of(".amount > 1", " is null"));
            }
            return pick(List.of(
                    path + " is empty",
                    "size(" + path + ") > 1",
                    association.target() == Kind.ELEMENT
                            ? "2 member of " + path
                            : "exists (select 1 from " + path + " own)"));
        } else if (form < 4) {
            return random.nextInt(4) == 0 ? alias.id() + " is null" : comparison(seen);
        } else if (form == 4) {
            return "(" + condition(seen, depth - 1) + pick(List.of(" or ", " and ")) + condition(seen, depth - 1) + ")";
        } else if (form == 5) {
            return "coalesce(" + scalar(seen, depth) + ", 0) > " + number(seen);
        }
        List<Alias> inner = new ArrayList<>();
        String from = from(inner, seen, depth - 1);
        return form < 8
                ? pick(List.of("", "not ")) + "exists (select 1" + from + " where " + number(inner) + " = "
                        + number(seen) + ")"
                : number(seen) + pick(List.of(" in", " not in", " >= all", " < any")) + " (select " + number(inner)
                        + from + where(inner, depth - 1) + ")";
    }

    private String scalar(List<Alias> outer, int depth) {
        List<Alias> inner = new ArrayList<>();
        String from = from(inner, outer, depth - 1);
        return "(select cast(" + pick(List.of("count", "sum", "max")) + "(" + number(inner) + ") as Integer)" + from
                + (random.nextBoolean() ? "" : " where " + number(inner) + " <= " + number(outer)) + ")";
    }

    private String comparison(List<Alias> seen) {
        return number(seen) + pick(List.of(" > ", " <> ", " <= ")) + random.nextInt(Market.AMOUNTS);
    }

    private String number(List<Alias> seen) {
        Alias alias = pick(seen);
        return alias.kind == Kind.ELEMENT ? alias.name : alias.name + "." + pick(alias.kind.numbers());
    }

    private String joinNumber(Alias joined) {
        return joined.kind == Kind.ELEMENT ? joined.name : joined.name + "." + pick(joined.kind.joinNumbers());
    }

    private Alias alias(Kind kind) {
        return new Alias("x" + aliases++, kind);
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
