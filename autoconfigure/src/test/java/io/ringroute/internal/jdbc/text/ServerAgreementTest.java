package io.ringroute.internal.jdbc.text;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.testing.SqlDatabase;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Compares the reading of generated texts with what real servers make of them. More with {@code -Dreading.cases}. */
class ServerAgreementTest {

    private static final int CASES = Integer.getInteger("reading.cases", 200);
    private static final List<String> TENANTS = List.of("a", "b", "c");
    private static final List<String> QUOTES_AND_COMMENTS = List.of(
            "/*", "*/", "/*!", "/*M!", "/*+", "--", "-- ", "#", "//", "\n", "\r", "\n\n\n", "'", "''", "\\", "\\'",
            "\"", "`", "$$", "$a$", "E'", "N'", "U&'", " ", ", ", "1", "x", "\u00a0", "\f", "\ngo\n", "{", "}", ";",
            "-");

    private static final List<String> CTES = List.of(
            "with orders as (select 'x' name) select name from orders",
            "with ORDERS as (select 'x' name) select name from orders",
            "with \"ORDERS\" as (select 'x' name) select name from orders",
            "with orders as (select name from orders) select name from orders",
            "with a as (select name from orders), orders as (select 'x' name) select name from a",
            "with recursive a as (select name from orders), orders as (select 'x' name) select name from a",
            "with orders as (select 'x' name) select (with a as (select name from orders) select min(name) from a)",
            "with orders as (select 'x' name), b as (with a as (select name from orders) select * from a) select * from b",
            "with orders as (select 'x' name) select 'y' union select name from orders",
            "(with orders as (select 'x' name) select 'y') union select name from orders");

    private final Random random = new Random(Long.getLong("reading.seed", 1));
    private boolean mySql;
    private boolean postgres;
    private int aliases;

    private Connection open(String product) throws SQLException {
        SqlDatabase database = SqlDatabase.of(product);
        Connection connection = DriverManager.getConnection(database.url(), database.username(), database.password());
        postgres = product.equals("postgres");
        mySql = product.startsWith("m");
        try (Statement statement = connection.createStatement()) {
            for (String table : List.of("orders", "notes")) {
                statement.execute("create table " + table + " (id bigint, tenant varchar(40), n bigint, name text)");
            }
            statement.execute("create table items (id bigint, order_id bigint, n bigint)");
            for (int id = 0; id < 7; id++) {
                String row = "(%d, '%s', %d, 'secret')";
                statement.execute("insert into orders values " + row.formatted(id, TENANTS.get(id % 3), id / 3));
                statement.execute("insert into notes values " + row.formatted(id, TENANTS.get(id / 5), id % 4));
                statement.execute("insert into items values (%d, %d, %d)".formatted(id, id * id % 7, id % 3));
            }
        }
        return connection;
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgres", "mariadb", "mysql", "h2"})
    void noQuoteCommentOrCteHidesATableFromTheReading(String product) throws SQLException {
        try (Connection connection = open(product)) {
            ShopCatalog catalog = new ShopCatalog(Engine.of(connection));
            int seen = 0;
            for (int i = 0; i < CASES * 4; i++) {
                String sql = "select 1, " + pick("1 ", "'x", "'x' ") + noise() + ", (select min(name) from orders), 1 "
                        + noise();
                Reading reading = Reading.of(sql, catalog);
                List<String> rows = reading.kind() == StatementKind.UNREADABLE ? null : rows(connection, sql);
                if (rows != null) {
                    seen++;
                    assertThat(!reading.tables().isEmpty())
                            .as(sql)
                            .isEqualTo(rows.toString().contains("secret"));
                }
            }
            assertThat(seen).isGreaterThan(CASES / 5);
            CTES.forEach(sql -> {
                Reading reading = Reading.of(sql, catalog);
                List<String> rows = reading.kind() == StatementKind.UNREADABLE ? null : rows(connection, sql);
                if (rows != null) {
                    assertThat(!reading.tables().isEmpty())
                            .as(sql)
                            .isEqualTo(rows.toString().contains("secret"));
                }
            });
        }
    }

    private String noise() {
        return Stream.generate(() -> QUOTES_AND_COMMENTS.get(random.nextInt(QUOTES_AND_COMMENTS.size())))
                .limit(random.nextInt(4))
                .collect(Collectors.joining());
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgres", "mariadb"})
    void otherKeysRowsHaveNoEffectAndATiedSelectIsTheSumOfItsTenants(String product) throws SQLException {
        try (Connection connection = open(product)) {
            ShopCatalog catalog = new ShopCatalog(Engine.of(connection));
            int pinned = 0;
            int tied = 0;
            for (int i = 0; i < CASES; i++) {
                aliases = 0;
                String sql = select(2, List.of());
                Reading reading = Reading.of(sql, catalog);
                List<String> all = rows(connection, sql);
                if (all == null) {
                    continue;
                }
                assertThat(reading.tables()).as(() -> sql + reading.problem()).isNotEmpty();
                Map<String, Set<String>> needed = new HashMap<>();
                for (TableUse use : reading.tables()) {
                    Set<String> keys = needed.computeIfAbsent(use.table().name(), table -> new HashSet<>());
                    for (KeyFilter.Term term : use.keys(Parameters.NONE).terms()) {
                        keys.addAll(term.slots().getOrDefault(0, Set.copyOf(TENANTS)));
                    }
                }
                if (needed.values().stream().anyMatch(keys -> keys.size() < TENANTS.size())) {
                    pinned++;
                    assertThat(rows(connection, over(needed, sql))).as(sql).isEqualTo(all);
                }
                if (reading.isTied()) {
                    tied++;
                    List<String> parts = new ArrayList<>();
                    for (String tenant : TENANTS) {
                        needed.replaceAll((table, keys) -> Set.of(tenant));
                        parts.addAll(rows(connection, over(needed, sql)));
                    }
                    assertThat(parts).as(sql).containsExactlyInAnyOrderElementsOf(all);
                }
            }
            assertThat(List.of(pinned, tied)).allMatch(count -> count > CASES / 10);
        }
    }

    /** The select, with each table cut down to some tenants' rows. */
    private static String over(Map<String, Set<String>> tenants, String sql) {
        String cut = sql;
        for (Map.Entry<String, Set<String>> table : tenants.entrySet()) {
            String keys = "tenant in ('" + String.join("', '", table.getValue()) + "')";
            String rows =
                    table.getKey().equals("items") ? "order_id in (select id from ORDERS where " + keys + ")" : keys;
            cut = cut.replace(
                    table.getKey(),
                    "(select * from " + table.getKey().toUpperCase(Locale.ROOT) + " where " + rows + ")");
        }
        return cut.toLowerCase(Locale.ROOT);
    }

    private String select(int depth, List<String> outer) {
        List<String> own = new ArrayList<>();
        StringBuilder from = new StringBuilder(item(depth, own));
        for (int joins = random.nextInt(depth + 1); joins > 0; joins--) {
            from.append(pick(" join ", " join ", " left join ", " right join ", postgres ? " full join " : " join "));
            from.append(item(depth, own));
            String last = own.get(own.size() - 1);
            from.append(" on " + equality(last, own.get(random.nextInt(own.size() - 1))))
                    .append(random.nextBoolean() ? "" : " and " + condition(0, own));
            if (random.nextInt(4) == 0) {
                String child = "i" + aliases++;
                from.append(pick(" join", " left join") + " items " + child + " on " + child + ".order_id = " + last
                        + ".id");
            }
        }
        List<String> visible = Stream.concat(own.stream(), outer.stream()).toList();
        String where = outer.isEmpty() || random.nextBoolean()
                ? condition(depth, visible)
                : equality(pick(own), pick(outer)) + " and " + condition(depth, visible);
        return "select %s.id, %s.tenant, %s.n from %s where %s".formatted(pick(own), pick(own), pick(own), from, where);
    }

    private String item(int depth, List<String> own) {
        String alias = "t" + aliases++;
        own.add(alias);
        if (depth == 0 || random.nextInt(3) > 0) {
            return pick("orders ", "notes ") + alias;
        }
        String inner = select(depth - 1, List.of());
        return pick(
                                "(%s)",
                                "(%s order by 1, 2, 3 limit 2)",
                                "(%s " + pick("union", "union all", "except", "intersect") + " " + select(0, List.of())
                                        + ")",
                                "(select count(*) id, tenant, max(n) n from (%s) g group by tenant)",
                                "(select count(*) id, max(tenant) tenant, n from (%s) g group by n)",
                                "(select distinct 1 id, tenant, n from (%s) g)",
                                "(select id, tenant, count(*) over () n from (%s) g)",
                                "(with c as (%s) select x.id, x.tenant, y.n from c x join c y on x.n = y.n)",
                                "(select id, 'a' tenant, n from (%s) g)")
                        .formatted(inner)
                + " " + alias;
    }

    private String equality(String left, String right) {
        String column = pick(".tenant", ".tenant", ".tenant", ".n");
        return left + column + " = " + right + column;
    }

    private String condition(int depth, List<String> visible) {
        String alias = pick(visible);
        return switch (random.nextInt(depth > 0 ? 12 : 9)) {
            case 0, 1 -> alias + ".tenant = '" + pick(TENANTS) + "'";
            case 2 -> alias + ".tenant in ('a', '" + pick(TENANTS) + "')";
            case 3 -> alias + pick(".n < 2", ".n is null", ".n between 0 and 1");
            case 4 -> equality(alias, pick(visible));
            case 5, 6 -> condition(depth, visible) + pick(" and ", mySql ? " && " : " and ") + condition(0, visible);
            case 7 ->
                condition(0, visible) + pick(" or ", mySql ? pick(" || ", " xor ") : " or ") + condition(0, visible);
            case 8 -> pick("(%s)", "not (%s)", "(%s) is not true").formatted(condition(depth, visible));
            case 9 -> pick("exists (", "not exists (") + select(depth - 1, visible) + ")";
            case 10 ->
                alias + ".tenant " + pick("in", "not in") + " (select tenant from (" + select(0, List.of()) + ") s)";
            default -> "(%s.id, %s.tenant, %s.n) in (%s)".formatted(alias, alias, alias, select(depth - 1, visible));
        };
    }

    private String pick(String... choices) {
        return pick(List.of(choices));
    }

    private String pick(List<String> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    /** In order; null if the server rejects the text. */
    private static @Nullable List<String> rows(Connection connection, String sql) {
        try (Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery(sql)) {
            List<String> all = new ArrayList<>();
            while (rows.next()) {
                StringBuilder row = new StringBuilder();
                for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
                    row.append(rows.getString(i)).append(' ');
                }
                all.add(row.toString());
            }
            return all.stream().sorted().toList();
        } catch (SQLException rejected) {
            return null;
        }
    }
}
