package io.ringroute.mappedsql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.Id;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.hibernate.annotations.Formula;
import org.hibernate.annotations.Immutable;
import org.hibernate.annotations.SQLRestriction;
import org.hibernate.annotations.SQLSelect;
import org.hibernate.annotations.SQLUpdate;
import org.hibernate.annotations.Subselect;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;

/** Hand-written SQL inside Hibernate's statements is limited to the scope. Two tenants share a shard that is not home. */
class MappedSqlTest {

    @EnableAutoConfiguration(excludeName = "org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration")
    static class App {}

    @Entity(name = "Sale")
    @SQLUpdate(sql = "update sale set amount = ?, tenant = ? where id = ? or amount = 20")
    static class Sale {
        @Id
        String id;

        @PartitionKey
        String tenant;

        int amount;

        @Formula("(select sum(s.amount) from sale s)")
        int total;
    }

    @Entity(name = "Prize")
    @SQLRestriction("amount >= (select max(s.amount) from sale s)")
    static class Prize {
        @Id
        String id;

        @PartitionKey
        String tenant;

        int amount;
    }

    @Entity(name = "Report")
    @SQLSelect(sql = "select id, tenant, (select count(*) from sale) as sales from report where id = ?")
    static class Report {
        @Id
        String id;

        @PartitionKey
        String tenant;

        long sales;
    }

    @Entity(name = "Summary")
    @Immutable
    @Subselect("select 1 as id, sum(amount) as total from sale")
    static class Summary {
        @Id
        int id;

        long total;
    }

    /** Its SQL is much like that by which Hibernate reads one class of a hierarchy. */
    @Entity(name = "Large")
    @Immutable
    @Subselect("select * from sale t where t.amount > 1")
    static class Large {
        @Id
        String id;
    }

    /** On a view that has no key. */
    @Entity(name = "Amounts")
    @Immutable
    static class Amounts {
        @Id
        String id;

        int amount;
    }

    /** Of the home shard. */
    @Entity(name = "Board")
    static class Board {
        @Id
        String id;

        @Formula("(select count(*) from sale s)")
        int sales;
    }

    @Entity(name = "Notice")
    static class Notice {
        @Id
        String id;

        @PartitionKey(scoped = false)
        String tenant;
    }

    private static final String OWN = TestApp.keyOn(1, 0);
    private static final String NEIGHBOUR = TestApp.keyOn(1, 1);

    private static List<SqlDatabase> shards;
    private static ConfigurableApplicationContext application;

    @BeforeAll
    static void start() {
        shards = Stream.generate(SqlDatabase::h2).limit(3).toList();
        String keyed = " (id varchar(9) primary key, tenant varchar(40)";
        for (SqlDatabase shard : shards) {
            shard.direct()
                    .batchUpdate(
                            "create table sale" + keyed + ", amount int)",
                            "create table prize" + keyed + ", amount int)",
                            "create table report" + keyed + ", sales bigint)",
                            "create table notice" + keyed + ")",
                            "create table board (id varchar(9) primary key)",
                            "create view amounts as select id, amount from sale");
        }
        application = TestApp.of(App.class)
                .sqlShards(shards)
                .with("ringroute.jdbc.confine=true", "spring.jpa.hibernate.ddl-auto=none")
                .start();
        JdbcTemplate shard = shards.get(1).direct();
        shard.update("insert into sale values ('a', ?, 1), ('b', ?, 2), ('c', ?, 20)", OWN, OWN, NEIGHBOUR);
        shard.update("insert into prize values ('a', ?, 5)", OWN);
        shard.update("insert into report values ('a', ?, 0)", OWN);
        shard.update("insert into notice values ('a', ?), ('c', ?)", OWN, NEIGHBOUR);
        shards.get(0).direct().update("insert into board values ('a')");
    }

    @AfterAll
    static void stop() {
        application.close();
    }

    @Test
    void formulas() {
        assertThat(in(OWN, entities -> entities.find(Sale.class, "a").total)).isEqualTo(3);
        assertThat(in(NEIGHBOUR, entities -> entities.find(Sale.class, "c").total))
                .isEqualTo(20);
        assertThat(query("select s.total from Sale s")).containsExactly(3, 3);
    }

    @Test
    void restrictionsAndCustomLoads() {
        assertThat(query("select p.id from Prize p")).containsExactly("a");
        assertThat(in(OWN, entities -> entities.find(Report.class, "a").sales)).isEqualTo(2L);
    }

    @Test
    void subselectsAndViews() {
        assertThat(query("select s.total from Summary s")).containsExactly(3L);
        assertThat(query("select l.id from Large l")).containsExactly("b");
        assertThat(query("select a.id from Amounts a order by a.id")).containsExactly("a", "b");
        assertThat(in(OWN, entities -> entities.find(Amounts.class, "c") == null))
                .isEqualTo(true);
    }

    @Test
    void theSqlFunction() {
        assertThat(query("select cast(sql('(select max(amount) from sale)') as Integer) from Report r"))
                .containsExactly(2);
        assertThatThrownBy(() -> query("select sql('(select max(amount) from sale s1_0)') from Sale s"))
                .isInstanceOf(RoutingException.class);
    }

    @Test
    void customWrites() {
        in(OWN, entities -> {
            entities.find(Sale.class, "a").amount = 4;
            entities.flush();
            assertThat(application
                            .getBean(JdbcTemplate.class)
                            .queryForList("select amount from sale order by id", Integer.class))
                    .containsExactly(4, 2);
            entities.find(Sale.class, "a").amount = 1;
            return null;
        });
        assertThat(shards.get(1).direct().queryForList("select amount from sale order by id", Integer.class))
                .containsExactly(1, 2, 20);
    }

    @Test
    void aHomeEntityThatReadsAnotherShardsRowsIsRefused() {
        assertThatThrownBy(() -> query("select b.sales from Board b")).isInstanceOf(RoutingException.class);
        assertThat(query("select b.id from Board b")).containsExactly("a");
    }

    @Test
    void aTableThatNoScopeLimitsIsNotFiltered() {
        String sql = "select id from notice where tenant = ?";
        assertThat(in(
                        OWN,
                        entities -> entities.createNativeQuery(sql)
                                .setParameter(1, NEIGHBOUR)
                                .getSingleResult()))
                .isEqualTo("c");
    }

    private static List<Object> query(String jpql) {
        return List.copyOf((List<?>)
                in(OWN, entities -> entities.createQuery(jpql, Object.class).getResultList()));
    }

    private static Object in(String key, Function<EntityManager, Object> work) {
        return application
                .getBean(Partitions.class)
                .call(
                        key,
                        () -> application
                                .getBean(TransactionTemplate.class)
                                .execute(status -> work.apply(application.getBean(EntityManager.class))));
    }
}
