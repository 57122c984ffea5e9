package io.ringroute.differential;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.EntityManager;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.hibernate.query.criteria.HibernateCriteriaBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * In a scope, every statement does what it does on a plain database that holds that tenant alone. No refusal is tolerated.
 * A longer run takes {@code -Ddifferential.cases=3000 -Ddifferential.seed=1000 -Ddifferential.engines=mysql}.
 */
@ParameterizedClass
@MethodSource("engines")
class TenantAloneTest {

    private record Case(String label, Function<EntityManager, List<?>> run) {}

    private static final int CASES = Integer.getInteger("differential.cases", 150);
    private static final int FIRST_SEED = Integer.getInteger("differential.seed", 0);
    private static final String A = TestApp.keyOn(0, 0);

    private static ConfigurableApplicationContext sharded;
    private static ConfigurableApplicationContext alone;

    /** The rows that share the tenant's shard. */
    private static List<String> neighbours;

    private final String engine;

    TenantAloneTest(String engine) {
        this.engine = engine;
    }

    static String[] engines() {
        return System.getProperty("differential.engines", "h2,postgres,mariadb").split(",", -1);
    }

    @BeforeParameterizedClassInvocation
    static void start(String engine) {
        alone = Market.app()
                .dataSource(SqlDatabase.of(engine))
                .with("ringroute.enabled=false")
                .start();
        sharded = Market.app()
                .sqlShards(List.of(SqlDatabase.of(engine), SqlDatabase.of(engine)))
                .start();
        transaction(alone).executeWithoutResult(status -> {
            Market.addCurrencies(entities(alone));
            Market.addTenant(entities(alone), A);
        });
        Partitions partitions = sharded.getBean(Partitions.class);
        partitions.onEachShard(() -> transaction(sharded).execute(status -> {
            Market.addCurrencies(entities(sharded));
            return true;
        }));
        for (String tenant : List.of(TestApp.keyOn(0, 1), A, TestApp.keyOn(0, 2), TestApp.keyOn(1, 0))) {
            partitions.run(
                    tenant,
                    () -> transaction(sharded)
                            .executeWithoutResult(status -> Market.addTenant(entities(sharded), tenant)));
        }
        neighbours = new ArrayList<>(partitions.call(A, () -> stored(entities(sharded))));
        stored(entities(alone)).forEach(neighbours::remove);
        assertThat(neighbours).hasSizeGreaterThan(60);
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        Stream.of(sharded, alone).filter(Objects::nonNull).forEach(ConfigurableApplicationContext::close);
    }

    @Test
    void outerJoinsOfAReferenceTable() {
        List<String> queries = List.of(
                "select o.id from Currency c right join Order o on o.currency = c",
                "select o.id, c.id from Currency c full join Order o on o.currency = c",
                "select sum(o.amount) from Currency c right join Order o on o.currency = c",
                "select l.id from Currency c right join Line l on l.currency = c",
                "select o.id, c.id from Order o right join o.currency c",
                "select c.id, count(o) from Order o right join o.currency c group by c.id",
                "select o.id, t from Order o right join o.tags t",
                "select o.id, l.id from Order o full join o.items l on l.amount > 1");
        compare(queries.size(), 100, seed -> select(queries.get(seed - FIRST_SEED)));
    }

    /** MariaDB and H2 have no lateral join, and Hibernate's emulation compares values, which neighbours share. */
    @Test
    void subqueriesInTheFromClause() {
        List<String> queries = List.of(
                "select c.id, x.amount from Currency c join lateral (select o.amount as amount from Order o where o.amount >= c.amount) x on 1 = 1",
                "select c.id, x.amount from Currency c left join lateral (select l.amount as amount from Line l where l.amount = c.amount) x on 1 = 1",
                "with shared as (select o.amount as amount from Order o) select x.amount from (select s.amount as amount from shared s) x",
                "with shared as (select o.amount as amount from Order o) select c.id, (select count(*) from shared s) from Currency c",
                "with shared as (select a.id as id, a.amount as amount from Address a right join Order o on a.amount = o.amount) select x.id from (select s.id as id from shared s) x");
        compare(queries.size(), 100, seed -> select(queries.get(seed - FIRST_SEED)));
    }

    @Test
    void aSubqueryInEveryPlace() {
        String orders = "(select cast(count(*) as Integer) from Order o where o.amount <= c.amount)";
        List<String> queries = Stream.of(
                        "select c.id, case when ## > 1 then ## else -## end from Currency c",
                        "select c.id, cast(## as String) || 'x', mod(##, 3) from Currency c",
                        "select c.id from Currency c where (c.amount, 1) = (##, 1) or c.amount in (7, ## + 1)",
                        "select c.id from Currency c where 2 between ## - 1 and ##",
                        "select c.id from Currency c order by abs(## - 3), c.id limit 1",
                        "select c.amount from Currency c group by c.amount having count(*) < ##",
                        "select count(*) filter (where ## > 2) from Currency c",
                        "select c.id, sum(c.amount) over (partition by ##) from Currency c",
                        "select c.id, rank() over (order by ##) from Currency c",
                        "select listagg(c.id, ',') within group (order by abs(## - 3), c.id) from Currency c",
                        "select c.id, d.id from Currency c left join Currency d on d.amount = ##",
                        "with steps as (select min(o.amount) as n from Order o union all select s.n + 1 as n from steps s join Order p on p.amount = s.n) select t.n from steps t")
                .map(query -> query.replace("##", orders))
                .toList();
        compare(queries.size(), 100, seed -> select(queries.get(seed - FIRST_SEED)));
    }

    /** The SQL tree does not show what the function reads, but the statement's text does. */
    @Test
    void aTableThatTheFilterDidNotMeetIsRefused() {
        Case hidden = select("select sql('(select count(*) from orders o9_0)') from Coupon c");
        assertThatThrownBy(() -> sharded.getBean(Partitions.class).call(A, () -> answer(sharded, hidden)))
                .isInstanceOf(RoutingException.class)
                .hasMessageContaining("does not recognise the expression that reads the table orders");
    }

    @Test
    void anUpsertOfANeighboursRowIsRefused() {
        String id = TestApp.keyOn(0, 1) + "o0l0";
        for (String entity : List.of("Line", "Memo")) {
            String jpql = "insert into " + entity + " (id, amount) values ('" + id
                    + "', 1) on conflict (id) do update set amount = 7";
            Case upsert = new Case(
                    jpql, entities -> List.of(entities.createQuery(jpql).executeUpdate()));
            assertThatThrownBy(() -> sharded.getBean(Partitions.class).call(A, () -> answer(sharded, upsert)))
                    .isInstanceOf(RoutingException.class)
                    .hasMessageContaining(entity);
        }
    }

    @Test
    void generatedJpql() {
        compare(CASES, 90, seed -> select(jpql(seed).select()));
    }

    @Test
    void generatedCriteria() {
        compare(
                CASES / 3,
                80,
                seed -> new Case(
                        "criteria",
                        entities -> entities.createQuery(new CriteriaGenerator(
                                                random(seed), (HibernateCriteriaBuilder) entities.getCriteriaBuilder())
                                        .select())
                                .getResultList()));
    }

    @Test
    void generatedBulkChanges() {
        compare(CASES / 3, 70, seed -> {
            String jpql = jpql(seed).change();
            return new Case(jpql, entities -> {
                int count = entities.createQuery(jpql).executeUpdate();
                List<String> rows = new ArrayList<>(stored(entities));
                if (entities.equals(entities(alone))) {
                    rows.addAll(neighbours);
                }
                rows.add(count + " changed");
                return rows;
            });
        });
    }

    /** @param leastPercent how many of the statements Hibernate and the plain database must be able to run */
    private void compare(int count, int leastPercent, IntFunction<Case> cases) {
        List<String> faults = new ArrayList<>();
        int compared = 0;
        for (int seed = FIRST_SEED; seed < FIRST_SEED + count; seed++) {
            Case each = cases.apply(seed);
            List<String> expected;
            try {
                expected = answer(alone, each);
            } catch (RuntimeException | AssertionError unsupported) {
                continue;
            }
            compared++;
            String fault;
            try {
                fault = difference(expected, sharded.getBean(Partitions.class).call(A, () -> answer(sharded, each)));
            } catch (RuntimeException failure) {
                fault = NestedExceptionUtils.getMostSpecificCause(failure).toString();
            }
            if (!fault.isEmpty()) {
                faults.add("\nseed " + seed + ": " + each.label() + "\n    " + fault);
            }
        }
        System.out.println(engine + ": compared " + compared + " of " + count + ", " + faults.size() + " differ");
        assertThat(faults).isEmpty();
        assertThat(compared * 100).isGreaterThanOrEqualTo(count * leastPercent);
    }

    private static String difference(List<String> expected, List<String> actual) {
        List<String> missing = new ArrayList<>(expected);
        List<String> extra = new ArrayList<>(actual);
        extra.removeIf(missing::remove);
        return missing.isEmpty() && extra.isEmpty()
                ? ""
                : "missing " + missing.stream().limit(3).toList() + ", extra "
                        + extra.stream().limit(3).toList();
    }

    private static List<String> answer(ConfigurableApplicationContext application, Case each) {
        return transaction(application).execute(status -> {
            status.setRollbackOnly();
            return each.run().apply(entities(application)).stream()
                    .map(TenantAloneTest::text)
                    .sorted()
                    .toList();
        });
    }

    private static Case select(String jpql) {
        return new Case(jpql, entities -> entities.createQuery(jpql).getResultList());
    }

    /** Every row of the present shard, read without the filter. */
    private static List<String> stored(EntityManager entities) {
        List<String> rows = new ArrayList<>();
        for (String table : Market.TABLES) {
            for (Object row :
                    entities.createNativeQuery("select * from " + table).getResultList()) {
                rows.add(table + text(row));
            }
        }
        return rows;
    }

    private static String text(Object row) {
        return row instanceof Object[] columns ? Arrays.toString(columns) : String.valueOf(row);
    }

    private static JpqlGenerator jpql(int seed) {
        return new JpqlGenerator(random(seed));
    }

    /** Neighbouring seeds would otherwise begin with like numbers. */
    private static Random random(int seed) {
        return new Random(seed * 0x9E3779B97F4A7C15L);
    }

    private static EntityManager entities(ConfigurableApplicationContext application) {
        return application.getBean(EntityManager.class);
    }

    private static TransactionTemplate transaction(ConfigurableApplicationContext application) {
        return new TransactionTemplate(application.getBean(PlatformTransactionManager.class));
    }
}
