package io.ringroute.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.catalog.KeyColumn;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.Relation.Kind;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.catalog.Syntax;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.Date;
import java.sql.SQLException;
import java.time.LocalDate;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;

/** What names and key values mean on each server, in an application without entities. */
@ParameterizedClass
@ValueSource(strings = {"h2", "postgres", "mariadb"})
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class CatalogTest {

    private static final UUID ID = UUID.fromString("0a1b2c3d-0000-4000-8000-00000000000f");

    @EnableAutoConfiguration
    static class Plain {}

    @Parameter
    String product;

    private List<SqlDatabase> shards;
    private SqlApp app;
    private SqlCatalog catalog;

    @BeforeParameterizedClassInvocation(injectArguments = false)
    void start() {
        shards = SqlApp.three(() -> SqlDatabase.of(product));
        createTables();
        app = SqlApp.start(TestApp.of(Plain.class)
                .sqlShards(shards)
                .with(
                        SqlApp.NO_JPA,
                        "spring.datasource.hikari.maximum-pool-size=1",
                        "ringroute.jdbc.tables[0].name=orders",
                        "ringroute.jdbc.tables[0].key=tenant",
                        "ringroute.jdbc.tables[1].name=typed",
                        "ringroute.jdbc.tables[1].key=n,u,d",
                        "ringroute.jdbc.tables[2].name=packed",
                        "ringroute.jdbc.tables[2].key=b,c",
                        "ringroute.jdbc.tables[3].name=rate",
                        "ringroute.jdbc.tables[3].place=home"));
        catalog = app.bean(SqlCatalog.class);
    }

    private void createTables() {
        boolean postgres = product.equals("postgres");
        everywhere(
                "create table plan (id int primary key)",
                "create table orders (id int primary key, tenant varchar(12) not null, plan int references plan (id), code varchar(9), unique (tenant, code))",
                "create table line (id int primary key, orders int not null references orders (id))",
                "create table remark (id int primary key, line int not null references line (id))",
                "create table typed (n bigint, u uuid, d date)" + (postgres ? " partition by hash (n)" : ""),
                "create table packed (b " + (postgres ? "bytea" : "binary(16)") + ", c "
                        + (postgres ? "varchar" : "char") + "(5))",
                "create table rate (id int, amount int, made timestamp(6) default current_timestamp(6))",
                "create view big as select id, tenant from orders where code <> 'x'");
        if (postgres) {
            everywhere(
                    "create table typed_all partition of typed for values with (modulus 1, remainder 0)",
                    "create table old_orders () inherits (orders)",
                    "create materialized view totals as select count(*) from orders",
                    "create schema other",
                    "create table other.orders (id int)");
        }
    }

    @AfterParameterizedClassInvocation(injectArguments = false)
    void stop() {
        app.close();
    }

    private void everywhere(String... statements) {
        shards.forEach(shard -> shard.direct().batchUpdate(statements));
    }

    private Relation find(String name) {
        return catalog.find(List.of(name.split("\\.")));
    }

    @Test
    void foreignKeysMakeChildrenAndReferenceTables() {
        assertThat(Stream.of("orders", "line", "remark", "plan", "rate")
                        .map(name -> find(name).distribution()))
                .containsExactly(
                        Distribution.KEYED,
                        Distribution.CHILD,
                        Distribution.CHILD,
                        Distribution.REFERENCE,
                        Distribution.HOME);
        Relation.Path path = find("remark").paths().get(0);
        assertThat(path.links())
                .map(link -> link.parent().toLowerCase(Locale.ROOT))
                .containsExactly("line", "orders");
        assertThat(find("remark").foreignKeys()).containsExactly(path.links().get(0));
        assertThat(find("orders").foreignKeys()).isEmpty();
        assertThat(path.keyed()).isEqualTo(find("orders"));
        assertThat(find("remark").dataset().scoped()).isTrue();
        Syntax.Folding columns = catalog.syntax().columns();
        assertThat(find("orders").slotOf(columns.ofWritten("TeNaNt"))).isZero();
        assertThat(find("orders").uniqueIndexes())
                .containsExactlyInAnyOrder(
                        Set.of(columns.ofWritten("id")),
                        Set.of(columns.ofWritten("tenant"), columns.ofWritten("code")));
    }

    @Test
    void aUniqueIndexOnAGeneratedColumnIsMarked() {
        everywhere("create table mail (sent varchar(9), folded varchar(9) generated always as (lower(sent))"
                + (product.equals("h2") ? "" : " stored") + ", unique (folded))");
        assertThat(find("mail").uniqueIndexes())
                .containsExactly(Set.of(catalog.syntax().columns().ofWritten("folded"), ""));
    }

    @Test
    void namesResolveAsOnTheServer() {
        for (String name : List.of(
                "orders",
                "ORDERS",
                "\"orders\"",
                "\"ORDERS\"",
                "public.orders",
                "PUBLIC.\"ORDERS\"",
                "nosuch.orders")) {
            String written = product.equals("mariadb") ? name.replace('"', '`') : name;
            boolean exists =
                    catchThrowable(() -> shards.get(0).direct().queryForList("select tenant from " + written)) == null;
            assertThat(find(written).distribution()).as(written).isEqualTo(exists ? Distribution.KEYED : null);
        }
        assertThat(find("information_schema.tables").kind()).isEqualTo(Kind.SYSTEM);
        assertThat(find("ringroute_topology").kind()).isEqualTo(Kind.SYSTEM);
        assertThat(find(product.equals("postgres") ? "pg_class" : "dual").kind())
                .isEqualTo(Kind.SYSTEM);
        if (product.equals("postgres")) {
            assertThat(find("other.orders").isUndeclared()).isTrue();
            assertThat(find("typed_all").key()).isEqualTo(find("typed").key()).hasSize(3);
            assertThat(find("old_orders").distribution()).isEqualTo(Distribution.KEYED);
            assertThat(find("totals").kind()).isEqualTo(Kind.MATERIALIZED_VIEW);
        }
    }

    @Test
    void oneShardsDatabaseIsNamedInNoDefinitionAndIsNotRouted() {
        String database = shards.get(0).direct().execute(Connection::getCatalog);
        assertThat(find("big").definition()).containsIgnoringCase("orders").doesNotContain(database);
        assertThat(shards.get(1).direct().queryForList(find("big").definition()))
                .isEmpty();
        Relation named = find(product.equals("mariadb") ? database + ".orders" : '"' + database + "\".public.orders");
        assertThat(named.kind()).isEqualTo(Kind.VIEW);
        assertThat(named.definition()).isNull();
    }

    @Test
    void aNewTableIsFoundWhileThePoolIsFull() {
        long before = catalog.version();
        everywhere("create table later (id int, orders int not null references orders (id))");
        app.partitions()
                .run(
                        SqlApp.A,
                        () -> app.inTransaction(() -> {
                            app.jdbc().queryForList("select id from orders");
                            assertThat(find("later").distribution()).isEqualTo(Distribution.CHILD);
                        }));
        assertThat(catalog.version()).isNotEqualTo(before);

        long after = catalog.version();
        assertThat(find("never").kind()).isEqualTo(Kind.MISSING);
        assertThat(catalog.version()).isEqualTo(after);
    }

    @Test
    void aLockInTheCallersTransactionHoldsUpNoLookUp() throws SQLException {
        everywhere("create table scratch (id int default 1)", "create view scratched as select id from scratch");
        Relation scratch = find("scratch");
        try (Connection home = shards.get(0).direct().getDataSource().getConnection();
                Connection other = shards.get(1).direct().getDataSource().getConnection()) {
            for (Connection connection : List.of(home, other)) {
                connection.setAutoCommit(false);
                connection.createStatement().execute("truncate table scratch");
            }
            catalog.schemaChanged();
            assertThat(find("scratch")).isEqualTo(scratch);
            assertThat(catalog.placeOf(scratch, "s1", true)).isEqualTo(Distribution.LOCAL);
        }
    }

    @Test
    void aValueIsAKeyOnlyIfTheColumnLeavesNoDoubt() {
        KeyColumn text = find("orders").key().get(0);
        List<KeyColumn> typed = find("typed").key();
        assertThat(Stream.of("007", 7, "longer than twelve").map(text::textOf)).containsExactly("007", null, null);
        assertThat(Stream.of(7, "007", new BigDecimal("7.0"), 7.0, "7x", new BigDecimal("7.5"), true)
                        .map(typed.get(0)::textOf))
                .containsExactly("7", "7", "7", "7", null, null, null);
        assertThat(Stream.of(ID, ID.toString().toUpperCase(Locale.ROOT), "0a1b").map(typed.get(1)::textOf))
                .containsExactly(ID.toString(), ID.toString(), null);
        LocalDate day = LocalDate.of(2024, 3, 17);
        assertThat(Stream.of(day, Date.valueOf(day), "2024-03-17", "2024-3-17", day.atTime(1, 0))
                        .map(typed.get(2)::textOf))
                .containsExactly("2024-03-17", "2024-03-17", "2024-03-17", null, null);
        assertThat(find("packed").key().get(1).textOf("ab ")).isEqualTo(product.equals("postgres") ? "ab " : "ab");
    }

    @Test
    void aKeyIsBoundToReachItsOwnRowsAndNoOthers() {
        byte[] bytes = HexFormat.of().parseHex(ID.toString().replace("-", ""));
        shards.get(0).direct().update("insert into typed values (7, '" + ID + "', '2024-03-17')");
        shards.get(0).direct().update("insert into packed values (?, 'ab')", bytes);
        assertThat(find("packed").key().get(0).textOf(bytes)).isEqualTo(ID.toString());

        assertThat(matches("typed", 0, "7", "007", "7x", "99999999999999999999"))
                .containsExactly(1, 0, 0, 0);
        assertThat(matches("typed", 1, ID.toString(), ID.toString().toUpperCase(Locale.ROOT), "x"))
                .containsExactly(1, 0, 0);
        assertThat(matches("typed", 2, "2024-03-17", "2024-3-17")).containsExactly(1, 0);
        assertThat(matches("packed", 0, ID.toString(), "x")).containsExactly(1, 0);
        assertThat(matches("packed", 1, "ab", "ab ")).containsExactly(1, 0);
    }

    private Stream<Integer> matches(String table, int slot, String... keys) {
        KeyColumn column = find(table).key().get(slot);
        return Stream.of(keys)
                .map(key -> shards.get(0)
                        .direct()
                        .query(
                                "select 1 from " + table + " t where " + column.comparedAs("t") + " = ?",
                                statement -> column.bind(statement, 1, key),
                                (row, number) -> number)
                        .size());
    }

    @Test
    void copiesCountOnlyWhileTheyAreEqual() {
        List<String> all = List.of("s0", "s1", "s2");
        everywhere("insert into rate (id, amount) values (1, 10), (2, null)");
        catalog.requireCopies(find("rate"), all);

        shards.get(0).direct().update("update rate set amount = 11 where id = 1");
        catalog.requireCopies(find("rate"), List.of("s0"));
        assertThatThrownBy(() -> catalog.requireCopies(find("rate"), all))
                .hasMessageContaining("other rows on shard 's1'");
    }

    @Test
    void theFirstWritePlacesAnUndeclaredTable() {
        everywhere("create table locks (id int)", "create table journal (id int)", "create table filled (id int)");
        shards.get(0).direct().execute("create table alone (id int)");
        shards.get(2).direct().update("insert into filled values (1)");

        assertThat(catalog.placeOf(find("locks"), "s1", false)).isEqualTo(Distribution.LOCAL);
        assertThat(catalog.placeOf(find("locks"), null, true)).isEqualTo(Distribution.HOME);
        assertThat(catalog.placeOf(find("locks"), "s1", false)).isEqualTo(Distribution.HOME);

        assertThat(catalog.placeOf(find("journal"), null, false)).isEqualTo(Distribution.HOME);
        assertThat(catalog.placeOf(find("journal"), "s1", true)).isEqualTo(Distribution.LOCAL);
        for (String table : List.of("journal", "filled")) {
            assertThatThrownBy(() -> catalog.placeOf(find(table), null, false))
                    .hasMessageContaining("ringroute.jdbc.tables[].place");
        }
        assertThat(catalog.placeOf(find("alone"), "s2", false)).isEqualTo(Distribution.HOME);
    }
}
