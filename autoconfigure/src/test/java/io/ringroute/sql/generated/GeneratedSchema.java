package io.ringroute.sql.generated;

import static io.ringroute.sql.generated.Table.MARK;
import static io.ringroute.sql.generated.Table.names;

import io.ringroute.sql.generated.Table.Column;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A random schema that a move must be able to carry: a few entities, each with a key and a tree of child tables. */
public final class GeneratedSchema {

    private static final List<String> ODD_NAMES =
            List.of("order", "Mixed Case", "a?b", "it's", "a.b", "\u00e9%s", "$$");

    final String product;

    /** Each entity's table, followed by its children. */
    final List<List<Table>> families;

    private final Dice dice;
    private final List<ColumnType> types;
    private final List<String> alterations = new ArrayList<>();

    public GeneratedSchema(String product, Dice dice) {
        this.product = product;
        this.dice = dice;
        this.types = ColumnType.of(product);
        this.families = dice.several(4, 4, number -> family("e" + number));
    }

    public String ddl() {
        return Stream.of(
                        Stream.of(ColumnType.POSTGRES_TYPES).filter(unused -> isPostgres()),
                        Stream.of("create table unit (code varchar(5) primary key)"),
                        families.stream().flatMap(List::stream).map(Table::create),
                        alterations.stream())
                .flatMap(part -> part)
                .collect(Collectors.joining(";\n"));
    }

    /** What every shard needs after the first start. */
    public String referenceRows() {
        return "insert into unit values ('kg'), ('KG')";
    }

    private List<Table> family(String name) {
        List<Table> family = new ArrayList<>(List.of(entity(name)));
        for (int i = dice.between(0, 3); i > 0; i--) {
            Table parent = dice.pick(withPrimaryKey(family));
            family.add(child(name + "_c" + family.size(), parent));
        }
        family.stream()
                .filter(table -> !table.primaryKey.isEmpty() && dice.oneIn(3))
                .forEach(table -> {
                    // To itself, to an ancestor, or to a descendant, which makes a cycle.
                    table.related = dice.pick(withPrimaryKey(family));
                    alterations.add("alter table %s add foreign key (related) references %s (mark)%s%s"
                            .formatted(
                                    table.name,
                                    table.related.name,
                                    dice.pick("", " on delete set null"),
                                    deferrable()));
                });
        return family;
    }

    private static List<Table> withPrimaryKey(List<Table> tables) {
        return tables.stream().filter(table -> !table.primaryKey.isEmpty()).toList();
    }

    private Table entity(String name) {
        Table table = new Table(name, null);
        for (int i = dice.oneIn(2) ? 1 : dice.between(2, 3); i > 0; i--) {
            KeyMapping mapping = dice.pick(KeyMapping.of(product));
            table.keyMappings.add(mapping);
            table.link.add(new Column("k" + table.link.size(), ColumnType.named(dice.pick(mapping.columns()))));
        }
        table.primaryKey.add(MARK);
        if (dice.oneIn(2)) {
            table.primaryKey.addAll(dice.between(0, 1), table.link);
        }
        return fill(table);
    }

    private Table child(String name, Table parent) {
        Table table = new Table(name, parent);
        parent.primaryKey.forEach(column -> table.link.add(new Column(
                "p" + table.link.size(),
                ColumnType.named(column.type().sql().replace(" not null", "") + " not null"))));
        Column value = new Column(
                "v", dice.pick(types.stream().filter(ColumnType::identifying).toList()));
        table.data.add(value);
        switch (dice.between(0, 5)) {
            case 0 -> {}
            case 1 -> table.primaryKey.add(MARK);
            case 2 -> table.primaryKey.addAll(List.of(value, MARK));
            case 3 -> table.primaryKey.addAll(table.link);
            default -> {
                table.primaryKey.addAll(table.link);
                table.primaryKey.add(dice.between(0, table.link.size()), value);
            }
        }
        table.constraints.add("foreign key (%s) references %s (%s)%s%s%s"
                .formatted(
                        names(table.link),
                        parent.name,
                        names(parent.primaryKey),
                        dice.pick("", " on delete cascade"),
                        dice.pick("", " on update cascade"),
                        deferrable()));
        return fill(table);
    }

    private Table fill(Table table) {
        List<String> odd = new ArrayList<>(ODD_NAMES);
        Collections.shuffle(odd, dice.random());
        table.data.addAll(dice.several(
                2, 6, i -> new Column(dice.oneIn(4) ? quote(odd.get(i)) : "c" + i, dice.pick(types))));
        if (!table.primaryKey.equals(List.of(MARK))) {
            table.constraints.add("unique (mark)");
        }
        if (dice.oneIn(2)) {
            table.constraints.add("unique (" + names(table.link) + ", pos)" + deferrable());
        }
        if (dice.oneIn(3)) {
            table.computed.add(new Column(
                    "twice",
                    ColumnType.named("int generated always as (pos * 2)"
                            + (product.equals("h2")
                                    ? ""
                                    : isPostgres() ? " stored" : dice.pick(" stored", " virtual")))));
        }
        if (dice.oneIn(3)) {
            table.data.add(new Column("unit", new ColumnType("varchar(5)", false, List.of("'kg'", "'KG'"))));
            table.constraints.add("foreign key (unit) references unit (code)");
        }
        if (isPostgres() && dice.oneIn(8)) {
            alterations.add(
                    "create function count_%1$s() returns trigger language plpgsql as 'begin new.touched := coalesce(new.touched, 0) + 1; return new; end'"
                            .formatted(table.name));
            alterations.add(
                    "create trigger counting before insert or update on %1$s for each row execute function count_%1$s()"
                            .formatted(table.name));
            table.computed.add(new Column("touched", ColumnType.named("int")));
        }
        return table;
    }

    private String deferrable() {
        return isPostgres() ? dice.pick("", "", " deferrable", " deferrable initially deferred") : "";
    }

    private String quote(String name) {
        return product.startsWith("m") ? "`" + name + "`" : '"' + name + '"';
    }

    private boolean isPostgres() {
        return product.equals("postgres");
    }
}
