package io.ringroute.sql.generated;

import static io.ringroute.sql.generated.Table.names;
import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.Partitions;
import io.ringroute.sql.generated.Table.Column;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.beans.BeanUtils;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.context.ApplicationContext;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.orm.jpa.SharedEntityManagerCreator;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Random writes through the application, and the oracle: each transaction of a tenant must begin by reading what the
 * tenant's last committed transaction read at its end.
 */
public final class Workload {

    private static final int TENANTS_OF_AN_ENTITY = 6;

    private record Tenant(int number, Class<?> entity, List<Table> family, List<Object> parts) {
        Object key() {
            return parts.size() == 1 ? parts.get(0) : parts;
        }
    }

    private final GeneratedSchema schema;
    private final Dice dice;
    private final List<Tenant> tenants = new ArrayList<>();
    private final Map<Tenant, Snapshot> committed = new HashMap<>();
    private long lastMark = 1L << 62;
    private Partitions partitions;
    private TransactionTemplate transaction;
    private EntityManager entities;
    private JdbcTemplate jdbc;

    public Workload(GeneratedSchema schema, List<Class<?>> classes, Dice dice) {
        this.schema = schema;
        this.dice = dice;
        for (List<Table> family : schema.families) {
            Stream.generate(() -> family.get(0).keyMappings.stream()
                            .<Object>map(mapping -> dice.pick(mapping.values()))
                            .toList())
                    .limit(50)
                    .distinct()
                    .limit(TENANTS_OF_AN_ENTITY)
                    .forEach(parts -> tenants.add(
                            new Tenant(tenants.size(), classes.get(schema.families.indexOf(family)), family, parts)));
        }
        tenants.forEach(tenant -> committed.put(tenant, new Snapshot(Map.of())));
    }

    public void use(ApplicationContext app) {
        partitions = app.getBean(Partitions.class);
        transaction = new TransactionTemplate(app.getBean(PlatformTransactionManager.class));
        entities = SharedEntityManagerCreator.createSharedEntityManager(app.getBean(EntityManagerFactory.class));
        jdbc = app.getBean(JdbcTemplate.class);
    }

    /** Leaves some tenants to write their first rows during the move. */
    public void populate() {
        for (Tenant tenant : tenants) {
            if (!dice.oneIn(TENANTS_OF_AN_ENTITY)) {
                for (Table table : tenant.family()) {
                    IntStream.range(0, 3).forEach(i -> commit(tenant, () -> insert(tenant, table)));
                }
            }
        }
    }

    /** Whether the write was committed. */
    public boolean write() {
        Tenant tenant = dice.pick(tenants);
        Table table = dice.pick(tenant.family());
        return commit(tenant, () -> change(tenant, table));
    }

    public void checkEveryTenant() {
        tenants.forEach(tenant -> inTransaction(tenant, () -> check(tenant)));
    }

    /** The database must hold the rows of the keys that it owns, and no others. */
    public void checkShard(JdbcTemplate direct, Predicate<Object> owns) {
        Map<Long, Snapshot.Row> expected = new TreeMap<>();
        tenants.stream()
                .filter(tenant -> owns.test(tenant.key()))
                .forEach(tenant -> expected.putAll(committed.get(tenant).rows()));
        List<Table> tables = schema.families.stream().flatMap(List::stream).toList();
        assertThat(Snapshot.read(direct, schema.product, tables, "1 = 1").differencesFrom(new Snapshot(expected)))
                .isEmpty();
    }

    private boolean commit(Tenant tenant, Runnable write) {
        try {
            committed.put(tenant, inTransaction(tenant, () -> {
                check(tenant);
                write.run();
                return read(tenant);
            }));
            return true;
        } catch (RuntimeException failure) {
            // A random write may break a constraint, and on MariaDB and MySQL it may deadlock with the copy.
            if (NestedExceptionUtils.getMostSpecificCause(failure) instanceof SQLException cause
                    && String.valueOf(cause.getSQLState()).matches("23...|40001")) {
                return false;
            }
            throw failure;
        }
    }

    private Snapshot inTransaction(Tenant tenant, Supplier<Snapshot> work) {
        return partitions.call(tenant.key(), () -> transaction.execute(status -> work.get()));
    }

    private Snapshot check(Tenant tenant) {
        Snapshot found = read(tenant);
        assertThat(found.differencesFrom(committed.get(tenant)))
                .as("The rows of %s", tenant.parts())
                .isEmpty();
        Table root = tenant.family().get(0);
        assertThat(entities.createQuery("select e.mark from " + root.name + " e", Long.class)
                        .getResultList())
                .as("The entities %s of %s", root.name, tenant.parts())
                .containsExactlyInAnyOrderElementsOf(found.marks(root));
        return found;
    }

    private Snapshot read(Tenant tenant) {
        return Snapshot.read(jdbc, schema.product, tenant.family(), "written_by = " + tenant.number());
    }

    private void change(Tenant tenant, Table table) {
        List<Long> marks = committed.get(tenant).marks(table);
        if (marks.isEmpty() || dice.oneIn(4)) {
            insert(tenant, table);
            return;
        }
        long mark = dice.pick(marks);
        switch (dice.between(0, 5)) {
            case 0 -> jdbc.update("delete from " + table.name + " where mark = " + mark);
            case 1 -> swapPositions(table, mark, dice.pick(marks));
            case 2 -> changeParent(tenant, table, mark);
            case 3 -> update(table, mark, "related = " + anyMark(tenant, table.related));
            default -> {
                Column column = dice.pick(table.data);
                update(table, mark, column.name() + " = " + value(table, column));
            }
        }
    }

    private void insert(Tenant tenant, Table table) {
        long mark = ++lastMark;
        String rest = "written_by = %d, related = %s, pos = %d"
                .formatted(tenant.number(), anyMark(tenant, table.related), dice.between(0, 20));
        if (table.parent == null) {
            persist(tenant, mark);
            update(
                    table,
                    mark,
                    table.data.stream()
                            .map(column -> ", " + column.name() + " = " + value(table, column))
                            .collect(Collectors.joining("", rest, "")));
        } else if (!committed.get(tenant).marks(table.parent).isEmpty()) {
            jdbc.update("insert into %s (mark, %s, %s) values (%d, %s, %s)"
                    .formatted(
                            table.name,
                            names(table.link),
                            names(table.data),
                            mark,
                            String.join(", ", linkTo(table.parent, anyMark(tenant, table.parent))),
                            table.data.stream()
                                    .map(column -> value(table, column))
                                    .collect(Collectors.joining(", "))));
            update(table, mark, rest);
        }
    }

    private void persist(Tenant tenant, long mark) {
        Object entity = BeanUtils.instantiateClass(tenant.entity());
        DirectFieldAccessor fields = new DirectFieldAccessor(entity);
        fields.setPropertyValue("mark", mark);
        IntStream.range(0, tenant.parts().size())
                .forEach(i -> fields.setPropertyValue("k" + i, tenant.parts().get(i)));
        entities.persist(entity);
        entities.flush();
    }

    /** Under a unique constraint the copy cannot follow this with two updates. */
    private void swapPositions(Table table, long one, long other) {
        List<Integer> positions = Stream.of(one, other)
                .map(mark ->
                        jdbc.queryForObject("select pos from " + table.name + " where mark = " + mark, Integer.class))
                .toList();
        update(table, one, "pos = null");
        update(table, other, "pos = " + positions.get(0));
        update(table, one, "pos = " + positions.get(1));
    }

    private void changeParent(Tenant tenant, Table table, long mark) {
        if (table.parent != null) {
            List<String> link = linkTo(table.parent, anyMark(tenant, table.parent));
            update(
                    table,
                    mark,
                    IntStream.range(0, link.size())
                            .mapToObj(i -> table.link.get(i).name() + " = " + link.get(i))
                            .collect(Collectors.joining(", ")));
        }
    }

    private static List<String> linkTo(Table parent, long mark) {
        return parent.primaryKey.stream()
                .map(column -> "(select " + column.name() + " from " + parent.name + " where mark = " + mark + ")")
                .toList();
    }

    private void update(Table table, long mark, String assignments) {
        jdbc.update("update " + table.name + " set " + assignments + " where mark = " + mark);
    }

    /** Null if there is no such table, or the tenant has no row in it. */
    private Long anyMark(Tenant tenant, Table table) {
        List<Long> marks = table == null ? List.of() : committed.get(tenant).marks(table);
        return marks.isEmpty() ? null : dice.pick(marks);
    }

    private String value(Table table, Column column) {
        return column.type().takesNull() && !table.primaryKey.contains(column) && dice.oneIn(6)
                ? "null"
                : column.type().value(dice, schema.product);
    }
}
