package io.ringroute.reports;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.testing.TestApp;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;

/** Hand-written selects with no key, on three shards and on one plain database. */
@ParameterizedClass
@MethodSource("products")
class MergedSqlTest {

    private static final String OF_JOOQ = "set @t = @@group_concat_max_len; set @@group_concat_max_len = 4294967295;"
            + " select group_concat(id order by id) from sale where %s; set @@group_concat_max_len = @t;";

    private static Sales sales;
    private static JdbcTemplate sharded;
    private static JdbcTemplate plain;

    private final String product;

    MergedSqlTest(String product) {
        this.product = product;
    }

    static List<String> products() {
        return List.of(
                System.getProperty("reports.products", "h2,postgres,mariadb").split(",", -1));
    }

    @BeforeParameterizedClassInvocation
    static void start(String product) {
        sales = Sales.start(
                product,
                "ringroute.limits.merge-memory=600KB",
                "spring.datasource.hikari.maximum-pool-size=2",
                Sales.ignoresCase(product)
                        ? "spring.datasource.hikari.data-source-properties.allowMultiQueries=true"
                        : "spring.application.name=sales");
        sharded = new JdbcTemplate(sales.sharded());
        plain = new JdbcTemplate(sales.one());
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        sales.close();
    }

    @AfterEach
    void everyConnectionIsBack() {
        await().pollInSameThread()
                .pollDelay(Duration.ZERO)
                .until(() -> !sales.context().getBean(SqlRouter.class).holdsConnection());
    }

    private static List<String> answer(JdbcTemplate database, String sql, Object... arguments) {
        List<String> lines = database.query(sql, sales::read, arguments);
        String outermost = sql;
        while (outermost.contains("(")) {
            outermost = outermost.replaceAll("\\([^()]*\\)", "");
        }
        if (!outermost.contains("order by")) {
            Collections.sort(lines);
        }
        return lines;
    }

    private static void same(String... selects) {
        SoftAssertions.assertSoftly(softly -> {
            for (String sql : selects) {
                softly.check(() -> sameWith(sql));
            }
        });
    }

    private static void sameWith(String sql, Object... arguments) {
        List<String> merged;
        try {
            merged = answer(sharded, sql, arguments);
        } catch (RuntimeException failure) {
            throw new AssertionError(sql + " failed: " + failure.getMessage(), failure);
        }
        List<String> expected = answer(plain, sql, arguments);
        String what = sql + " with " + Arrays.toString(arguments);
        for (int line = 0; line < Math.min(merged.size(), expected.size()); line++) {
            assertThat(merged.get(line)).as(what).isEqualTo(expected.get(line));
        }
        assertThat(merged.size()).as(what).isEqualTo(expected.size());
    }

    private static void refused(String words, String sql) {
        assertThatThrownBy(() -> answer(sharded, sql), sql)
                .isInstanceOf(RoutingException.class)
                .hasMessageContaining(words);
    }

    @Test
    void generatedReportsGiveTheAnswerOfOneDatabase() {
        ReportGenerator generator = new ReportGenerator(Long.getLong("differential.seed", 1), product);
        SoftAssertions.assertSoftly(softly -> Stream.generate(generator::next)
                .limit(Integer.getInteger("differential.cases", 60))
                .forEach(select -> softly.check(
                        () -> sameWith(select.sql(), select.arguments().toArray()))));
    }

    @Test
    void namesAndPositionsMeanWhatTheyDoOnOneDatabase() {
        same(
                "select * from sale order by 3 desc, 1 limit 7",
                "select s.* from sale s join item i on i.sale_id = s.id order by id, i.id",
                "select qty as price, price as qty from sale order by qty, price, -id",
                "select *, -qty as less from sale order by less, id",
                "select distinct s.* from sale s join item i on i.sale_id = s.id order by s.id",
                "select status, count(*) from sale group by status order by 1",
                "select lower(note) as n, count(*) c from sale group by n order by c desc, n",
                "select tenant, max(name), count(distinct qty) from sale group by tenant order by sum(price), tenant",
                "select paid, count(distinct tenant) from sale group by paid",
                "select exists (select 1" + PAIRS + "), exists (select 1 from refund where amount > 99)",
                "select count(distinct tenant), count(distinct (qty + 1)), 7 from sale",
                "select qty + 1, count(*) from sale group by qty + 1 having count(*) > 9 and max(price) > 0 order by 1",
                "select upper(code), length(code) * count(*) from sale where code > 'b' group by code",
                "select count(*), sum(qty), avg(qty), min(name), count(distinct name) from sale where id < 0",
                "select count(*) from sale having count(*) > 1000",
                "select distinct count(*) from sale group by qty order by 1",
                "select 'sale' as kind, null as reason, id from sale where id < 5 union all select 'refund', reason, id from refund order by kind, id",
                "(select name from sale order by id limit 3) union (select reason from refund order by id desc limit 2) order by 1",
                "select 'n', count(*), null from sale union all select 'm', count(*), max(amount) from refund order by 1",
                "select count(*) from (select * from sale order by price desc, id limit 10) top10 where qty > 2",
                "select s.id from sale s join (select qty, max(price) as most from sale group by qty) m on m.qty = s.qty and m.most = s.price order by s.id",
                "select id from sale where id in (select sale_id from item) and qty >= (select max(amount) from refund) order by id",
                "select d.status, d.code, count(*) from (select * from sale) d group by d.status, d.code order by 1, 2",
                "select state, id from (select status as state, id from sale) d order by state, id",
                "with paid as (select * from sale where paid) select qty, sum(price) from paid group by qty order by qty",
                "select /* ? */ count(*) -- order\n from sale where name <> 'order by ?' group by paid order by 1;");
    }

    /** MySQL's default mode rejects these. */
    @Test
    void columnsThatAreNotGroupedComeFromOneRow() {
        if (product.equals("mariadb")) {
            List<Map<String, Object>> rows = new ArrayList<>(
                    sharded.queryForList("select id, -id as less, name, count(*) from sale group by qty"));
            rows.addAll(sharded.queryForList("select id, -id as less, name, count(*) from sale where id in (4, 5)"));
            assertThat(rows)
                    .hasSize(11)
                    .allSatisfy(row -> assertThat(row)
                            .containsAllEntriesOf(plain.queryForMap(
                                    "select id, -id as less, name from sale where id = ?", row.get("id"))));
            assertThat(answer(plain, "select * from refund"))
                    .containsAll(answer(sharded, "select * from refund group by amount"));
        }
    }

    @Test
    void theNullsOfAForeignKeyAreOneGroup() {
        same(
                "select count(*) from (select distinct sale_id from refund) d",
                "with t as (select sale_id, count(*) n from refund group by sale_id) select * from t",
                "select * from (select sale_id from refund group by sale_id having count(*) > 9) d",
                "select s.id, d.n from sale s left join (select sale_id, count(*) n from refund group by sale_id) d on d.sale_id = s.id");
    }

    @Test
    void viewsAndCommonTablesAreGathered() {
        same(
                "select * from by_qty order by qty",
                "select count(*) from dearest_ids",
                "with unused as (select id from sale) select 1 as n",
                "select * from refund_view",
                "select sum(third), avg(third) from thirds",
                "select id from dearest where tenant = '" + TestApp.keyOn(1, 0) + "'",
                "select count(*) from (with t as (select qty from sale group by qty) select * from t) d",
                "with recursive q (n) as (select 1 union all select n + 1 from q where n < 12), t (qty, c) as (select qty, count(*) from sale group by qty) select n, c from q left join t on t.qty = q.n order by n");
    }

    @Test
    void tablesThatNothingTiesAreGathered() {
        same(
                "select z.label, count(s.id), sum(s.price) from grade z left join sale s on s.qty = z.id group by z.label order by 2, 1",
                "select label from grade z where not exists (select 1 from sale s where s.qty = z.id and s.paid and price > 15)",
                "select id, (select count(*) from sale where qty = grade.id) from grade order by id",
                "select z.id, count(distinct s.name), max(s.note), min(seen), sum(i.units) from grade z left join sale s on s.qty = z.id left join item i on i.sale_id = s.id group by z.id",
                "select z.id, count(s.id) from sale as s right join grade z on s.name = z.label group by z.id",
                "select z.id, s.* from grade z left join sale s on s.id = z.id * 9",
                "select * from grade left join refund using (id)",
                "select count(*) from grade left join refund on 1 = 1",
                "select z.id, v.n, (select max(amount) from refund r where r.amount < z.id) as less from grade z left join by_qty v on v.qty = z.id",
                "select z.id, count(t.id) from grade z left join thirds t on t.id = z.id group by z.id",
                "select s.id, r.id from sale s join refund r on r.amount = s.qty order by s.name, s.id, r.id limit 20",
                "select id from sale s where not exists (select 1 from refund r where r.reason = s.name)",
                "select count(*) from sale a join sale b on a.price < b.price union all select count(*) from refund");
        sameWith(
                "select z.id + ? as n, count(s.id) from grade z left join sale s on s.qty = z.id and s.price > ? where z.id > ? group by z.id order by 1 limit ?",
                100,
                5,
                2,
                8);
        if (product.equals("postgres")) {
            same(
                    "select n from generate_series(1, 12) n where not exists (select 1 from sale where qty = n)",
                    "select s.id, s.name, count(z.id) from grade z left join sale s on s.qty = z.id group by s.id",
                    "select z.id, to_json(r)::text from grade z left join refund r on r.amount = z.id",
                    "select label, count(public.sale.id) from grade left join public.sale on public.sale.qty = grade.id group by label");
        } else if (product.equals("mariadb")) {
            // This foreign key refers to a column that is not unique.
            same("select t.number, count(*) from settings t join sale s on s.code = t.code group by t.number");
        }
    }

    @Test
    void theKeywordsOfOtherDatabasesAreNames() {
        same(
                "select number, sample from settings where number > 0 order by number",
                "select max(number) as output, sum(sample) from settings final group by final.sample",
                "select distinct settings.* from settings",
                product.equals("h2") ? "select prior from settings" : "select minus, prior from settings");
    }

    @Test
    void eachServersOwnFormsMerge() {
        switch (product) {
            case "postgres" ->
                same(
                        "select paid, count(*) filter (where qty > 2), avg(qty) filter (where qty < 5), count(distinct name) filter (where paid) from sale group by paid order by count(*), 1",
                        "select qty, count(*), bool_or(paid) from sale group by qty order by count, qty",
                        "select id from sale order by name collate \"C\" desc, id",
                        "select s.*, count(i.id) from sale s left join item i on i.sale_id = s.id group by s.id order by s.id",
                        "select array[qty, 1], note::bytea, avg(ratio::real), avg(seen - sold), count(distinct (qty, paid)) from sale where note not like '%\\\\' group by 1, 2 order by 1, 2",
                        "select date_trunc('hour', seen::timestamptz) as h, sum(qty)::numeric / sum(id + 1) from sale group by 1 order by 1",
                        "select id, nullif(qty, 3) * case when qty = 4 then 'NaN'::numeric else 1 end from sale order by 2, 1 limit all");
            case "h2" ->
                same("select qty, sum(price) as total from sale group by qty having total > 100 order by total desc");
            default ->
                same(
                        "select qty, sum(price) as total from sale group by qty having total > 100 order by total desc",
                        "select status, count(*) from sale group by status limit 2",
                        "select id, qty * 2 as twice from sale order by twice + 1, id limit 3, 4",
                        "select count(distinct qty, paid), sum(qty > 3) from sale",
                        "select id from sale having id > 80",
                        "select id, concat(name, id) as t from sale having t > 'b' order by t, id",
                        "select id, sqrt(qty * qty) as distance from sale having distance < 3 order by distance, id limit 20",
                        "select sum(qty / 3), avg(qty / 3), avg(price / qty), avg(qty / price), max(qty / 7) * 7, max(floor(id / 2)), avg(ratio / 2) from sale",
                        "select id from sale where qty mod 2 = 1 and binary name <> 'apple' order by binary name, id",
                        "select id from sale order by name collate utf8mb4_bin, id");
        }
        if (Sales.ignoresCase(product)) {
            String key = TestApp.keyOn(1, 0);
            assertThat(lastRows(OF_JOOQ.formatted("tenant = '" + key + "'")))
                    .isEqualTo(answer(plain, "select group_concat(id order by id) from sale where tenant = ?", key));
        }
    }

    private static List<String> lastRows(String statements) {
        return sharded.execute((Statement statement) -> {
            assertThat(List.of(statement.execute(statements), statement.getMoreResults(), statement.getMoreResults()))
                    .containsExactly(false, false, true);
            return sales.read(statement.getResultSet()).stream().sorted().toList();
        });
    }

    /** PostgreSQL's driver turns to binary values at a statement's fifth run. */
    @Test
    void aStatementThatIsRunOftenKeepsItsAnswer() {
        for (int qty = 0; qty < 8; qty++) {
            sameWith(
                    "select seen, sold, ref, ratio, paid, sum(price), max(seen) from sale where qty > ? group by seen, sold, ref, ratio, paid",
                    qty);
        }
    }

    @Test
    void whatCannotBeMergedIsRefusedWithTheReason() {
        refused("window function", "select id, row_number() over (order by id) from sale");
        refused("ties", "select id from sale order by qty fetch first 2 rows with ties");
        assertThatThrownBy(() -> answer(sharded, "select stddev_pop(qty) from sale join refund on amount = qty"))
                .hasMessageFindingMatch("(?i)for 'sale', 'refund'");
        refused("aggregate stddev_pop", "select stddev_pop(qty) from sale");
        refused(
                "is recursive",
                "with recursive n (i) as (select qty from sale union all select i + 9 from n where i < 9) select max(i) from n");
        refused("used twice", "with n as (select id from sale limit 3) select a.id from n a, n b");
        refused("window function", "select count(*) over (partition by sale_id) from refund");
        refused("window function", "select max(n) from (select count(*) over (partition by qty) as n from sale) d");
        if (Sales.ignoresCase(product)) {
            refused("withRenderGroupConcatMaxLenSessionVariable", OF_JOOQ.formatted("id > 0"));
            refused("assigns a variable", "select max(n) from (select @n := coalesce(@n, 0) + 1 as n from sale) d");
        }
        refused("locks", "select id from sale for update");
        refused("does not select", "select distinct name from sale order by qty");
        refused("no count of rows", "select id from sale order by id limit 1 + 1");
        refused(
                "merge-memory",
                "select count(distinct a.id * 1000 + b.id) from sale a join sale b on b.tenant = a.tenant");
        if (!Sales.ignoresCase(product)) {
            refused("aggregate other than", "select corr(qty, price) from sale");
            refused("aggregate other than", "select paid, corr(qty, price) from sale group by paid");
            refused("DISTINCT ON", "select distinct on (qty) id from sale");
        }
    }

    @Test
    void aMistakeInTheSelectIsTheDatabasesOwnError() {
        assertThatThrownBy(() -> answer(sharded, "select nothing, count(*) from sale group by nothing"))
                .isInstanceOf(DataAccessException.class)
                .rootCause()
                .hasMessageFindingMatch("(?i)nothing");
    }

    @Test
    void addedColumnsAreHidden() throws SQLException {
        try (Connection connection = sales.sharded().getConnection();
                Statement statement = connection.createStatement()) {
            statement.setMaxRows(2);
            ResultSet rows = statement.executeQuery("select id as n from sale where id in (3, 4, 5) order by -id");
            assertThat(rows.getStatement().getMaxRows()).isEqualTo(2);
            assertThat(rows.next()).isTrue();
            assertThat(rows.getInt("N")).isEqualTo(5);
            assertThat(rows.getMetaData().getColumnCount()).isEqualTo(1);
            assertThatThrownBy(() -> rows.getObject(2)).isInstanceOf(SQLException.class);
            assertThatThrownBy(() -> rows.getMetaData().getColumnLabel(2)).isInstanceOf(SQLException.class);
            assertThatThrownBy(() -> rows.findColumn("rr_added1")).isInstanceOf(SQLException.class);
            assertThatThrownBy(rows::previous).isInstanceOf(SQLFeatureNotSupportedException.class);
            assertThat(List.of(rows.next(), rows.next())).containsExactly(true, false);
            assertThat(sales.read(statement.executeQuery("select qty, count(*) from sale group by qty")))
                    .hasSize(1 + 2);
        }
    }

    /** Each shard has about 300 of these rows, and holds at most 200 of them. */
    private static final String PAIRS = " from sale a join sale b on b.tenant = a.tenant";

    @Test
    void answersThatOutgrowTheMemoryAreStreamed() {
        same(
                "select a.id, b.id" + PAIRS,
                "select a.id, b.id" + PAIRS + " order by concat(a.name, b.id) desc, a.status, b.ref, a.id, b.id",
                "select a.id, b.id" + PAIRS + " order by a.seen, a.id, b.id limit 5 offset 700",
                "select distinct concat(a.name, '/', a.id, '/', b.qty)" + PAIRS + " order by 1");
    }

    @Test
    void closingEarlyGivesBackEveryConnection() {
        for (int i = 0; i < 5; i++) {
            try (Stream<Long> ids = sharded.queryForStream(
                    "select a.id" + PAIRS + " order by a.note, a.id", (row, number) -> row.getLong(1))) {
                assertThat(ids.findFirst()).isPresent();
                assertThat(sales.context().getBean(SqlRouter.class).holdsConnection())
                        .isTrue();
            }
            assertThat(sales.context().getBean(SqlRouter.class).holdsConnection())
                    .isFalse();
        }
    }

    @Test
    void manyCallersShareSmallPools() {
        String sql = "select a.id, b.id" + PAIRS + " order by a.note, a.id, b.id";
        List<String> expected = answer(plain, sql);
        List<CompletableFuture<List<String>>> calls = Stream.generate(() ->
                        CompletableFuture.supplyAsync(() -> answer(sharded, sql), work -> new Thread(work).start()))
                .limit(6)
                .toList();
        assertThat(calls).extracting(CompletableFuture::join).containsOnly(expected);
    }

    @Test
    void aTransactionSeesItsOwnWrites() {
        String report = "select name, count(*) from sale where name like 'Z%' or qty = 77 group by name order by 1";
        String export = "select a.id, b.qty" + PAIRS + " order by a.name, a.id, b.id";
        String change = "update sale set qty = 77, name = 'Zoo' where tenant = ?";
        Function<JdbcTemplate, List<List<String>>> work = database -> new TransactionTemplate(
                        new org.springframework.jdbc.support.JdbcTransactionManager(database.getDataSource()))
                .execute(status -> {
                    status.setRollbackOnly();
                    assertThat(database.update(change, TestApp.keyOn(1, 0))).isPositive();
                    return List.of(answer(database, report), answer(database, export));
                });
        assertThat(work.apply(sharded)).isEqualTo(work.apply(plain));
    }

    private String slowSelect() {
        return switch (product) {
            case "postgres" -> "select pg_sleep(9) from sale";
            case "h2" -> "select (select count(*) from system_range(1, 9000000000) where mod(x, 7) = id) from sale";
            default -> "select id from sale where sleep(9) = 0";
        };
    }

    @Test
    void aTimeoutEndsEveryShardsStatement() throws SQLException {
        try (Connection connection = sales.sharded().getConnection();
                Statement statement = connection.createStatement()) {
            statement.setQueryTimeout(1);
            assertThatThrownBy(() -> statement.executeQuery(slowSelect())).isInstanceOf(SQLException.class);
        }
    }

    @Test
    void cancellingEndsEveryShardsStatement() throws SQLException {
        try (Connection connection = sales.sharded().getConnection();
                Statement statement = connection.createStatement()) {
            CompletableFuture<Void> run =
                    CompletableFuture.runAsync(() -> assertThatThrownBy(() -> statement.executeQuery(slowSelect()))
                            .isInstanceOf(SQLException.class));
            await().pollInterval(Duration.ofMillis(100)).until(() -> {
                statement.cancel();
                return run.isDone();
            });
            run.join();
        }
    }
}
