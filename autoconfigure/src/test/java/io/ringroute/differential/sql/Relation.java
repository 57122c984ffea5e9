package io.ringroute.differential.sql;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;

/** The tables and views of the differential test. Each has the columns id, amount and note, so any can stand in any query. */
enum Relation {
    CURRENCIES(List.of(), null, "primary key (id)"),
    USERS(List.of(), null, "primary key (id)"),
    ORDERS(List.of("tenant"), null, "tenant varchar(40) not null, primary key (id)"),
    /** Tenants share its ids. */
    PROJECTS(List.of("tenant"), null, "tenant varchar(40) not null, primary key (tenant, id)"),
    ITEMS(List.of(), ORDERS, "primary key (id)"),
    MARKS(List.of(), ITEMS, "primary key (id)"),
    STOCK(List.of("region", "site"), null, "region varchar(40) not null, site int not null, primary key (id)"),
    BINS(List.of(), STOCK, "primary key (id)"),

    BIG_ORDERS(List.of("tenant"), null, "select id, amount, note, tenant from orders where amount > 1"),
    ORDER_NOTES(List.of(), null, "select id, amount, note from orders"),
    ORDER_TOTALS(
            List.of("tenant"),
            null,
            "select min(id) as id, sum(amount) as amount, max(note) as note, tenant from orders group by tenant"),
    NOTE_TOTALS(List.of(), null, "select min(id) as id, count(*) as amount, note from big_orders group by note"),
    ORDER_ITEMS(
            List.of("tenant"),
            null,
            "select i.id, i.amount, o.note, o.tenant from orders o join items i on i.orders_id = o.id"),
    /** These two show the key, but a condition on it does not give what the tenant alone would see. */
    TOP_ORDERS(List.of("tenant"), null, "select id, amount, note, tenant from orders order by id desc limit 3"),
    ORDER_SHARES(
            List.of("tenant"), null, "select id, (select count(*) from projects) as amount, note, tenant from orders"),
    STOCK_NOTES(List.of(), null, "select id, amount, note from stock");

    /** The key's columns, if the relation shows them. */
    @SuppressWarnings("ImmutableEnumChecker") // Each is made by List.of.
    final List<String> key;

    final Relation parent;
    private final String definition;

    Relation(List<String> key, Relation parent, String definition) {
        this.key = key;
        this.parent = parent;
        this.definition = definition;
    }

    static List<Relation> tables() {
        return List.copyOf(EnumSet.range(CURRENCIES, BINS));
    }

    String table() {
        return name().toLowerCase(Locale.ROOT);
    }

    String link() {
        return parent.table() + "_id";
    }

    /** The columns that say whose a row is. */
    List<String> ownerColumns() {
        return parent == null ? key : List.of(link());
    }

    List<String> columns() {
        List<String> columns = new ArrayList<>(List.of("id", "amount", "note"));
        columns.addAll(ownerColumns());
        return columns;
    }

    String creation() {
        if (!tables().contains(this)) {
            return "create view " + table() + " as " + definition;
        }
        String link = parent == null
                ? ""
                : ", %1$s int not null, foreign key (%1$s) references %2$s (id) on delete cascade"
                        .formatted(link(), parent.table());
        return "create table " + table() + " (id int not null, amount int, note varchar(20), " + definition + link
                + ")";
    }
}
