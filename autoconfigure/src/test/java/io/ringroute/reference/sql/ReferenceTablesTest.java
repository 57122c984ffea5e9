package io.ringroute.reference.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.ReferenceData;
import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.reference.CopyChecks;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.rebalance.Moves;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import io.ringroute.testing.TestOn;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.Inheritance;
import jakarta.persistence.InheritanceType;
import jakarta.persistence.Lob;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.Version;
import java.sql.ResultSet;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.dao.OptimisticLockingFailureException;
import org.springframework.data.jdbc.repository.config.EnableJdbcRepositories;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.Query;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.data.relational.core.mapping.Table;
import org.springframework.data.repository.ListCrudRepository;
import org.springframework.jdbc.core.ConnectionCallback;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * An application that grows from one database to three under writes, and then writes its reference tables in every way.
 * After each test all shards must have the same rows.
 */
@ParameterizedClass
@MethodSource("products")
class ReferenceTablesTest {

    private static final String A = TestApp.keyOn(0, 0);
    private static final String B = TestApp.keyOn(1, 0);
    private static final String C = TestApp.keyOn(2, 0);

    private static final List<String> COPIED = List.of("plan", "plan_features", "org", "member", "country", "tag");

    private static final String SCHEMA = """
            create table plan (id {id}, name varchar(20) not null unique, price int, version int not null default 0, made {time});
            create table plan_features (plan_id bigint not null, features varchar(20), foreign key (plan_id) references plan (id));
            create table org (name varchar(40) primary key, members int not null default 0, token {uuid}, changed {time}, boss bigint);
            create table member (id {id}, email varchar(40) not null unique, org varchar(40), foreign key (org) references org (name));
            alter table org add foreign key (boss) references member (id);
            create table country (id {id}, name varchar(20));
            create table tag (id {uuid} primary key, name varchar(20) not null, uses int);
            create table project (id {id}, tenant varchar(40) not null, plan_id bigint, owner bigint,
              foreign key (plan_id) references plan (id), foreign key (owner) references member (id) on delete cascade);
            create table staff (id {id}, score int not null, photo {blob});
            create table chief (id bigint primary key, grade int not null, foreign key (id) references staff (id));
            create table outbox (id {id}, body varchar(40));
            insert into plan (name, price) values ('free', 0);
            insert into tag (name) values ('seeded')""";

    @Entity(name = "Plan")
    static class Plan {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;

        String name;
        int price;

        @Version
        Integer version;

        @ElementCollection
        List<String> features = new ArrayList<>();
    }

    /** Only the database's foreign key makes this a reference table. */
    @Entity(name = "Member")
    static class Member {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;

        String email;
        String org;
    }

    @Entity(name = "Project")
    static class Project {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;

        @PartitionKey
        String tenant;

        @ManyToOne
        Plan plan;

        Long owner;
    }

    @Entity(name = "Staff")
    @ReferenceData
    @Inheritance(strategy = InheritanceType.JOINED)
    static class Staff {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;

        int score;

        @Lob
        byte[] photo;
    }

    @Entity(name = "Chief")
    static class Chief extends Staff {
        int grade;
    }

    interface Staffs extends JpaRepository<Staff, Long> {
        @Modifying
        @Query("update Chief c set c.grade = c.grade + 1, c.score = c.score + 10 where c.score >= 0")
        int promote();
    }

    @ReferenceData
    @Table
    record Country(@org.springframework.data.annotation.Id Long id, String name) {}

    interface Plans extends JpaRepository<Plan, Long> {
        @Modifying
        @Query("update Plan p set p.price = p.price + 1 where p.price >= :least")
        int raise(int least);
    }

    interface Members extends JpaRepository<Member, Long> {}

    interface Projects extends JpaRepository<Project, Long> {
        @Query("select m.email from Project p join Member m on m.id = p.owner where p.tenant = :tenant")
        List<String> owners(String tenant);
    }

    interface Countries extends ListCrudRepository<Country, Long> {}

    @EnableAutoConfiguration
    @EnableJpaRepositories(considerNestedRepositories = true)
    @EnableJdbcRepositories(considerNestedRepositories = true)
    static class App {}

    private static boolean postgres;
    private static boolean h2;
    private static boolean mysql;
    private static List<SqlDatabase> shards;
    private static ConfigurableApplicationContext app;
    private static JdbcTemplate jdbc;
    private static Partitions partitions;
    private static TransactionTemplate transaction;

    ReferenceTablesTest(String product) {}

    static String[] products() {
        return System.getProperty("reference.products", "postgres,mariadb,h2").split(",", -1);
    }

    @BeforeParameterizedClassInvocation
    static void growFromOneDatabase(String product) throws Exception {
        postgres = product.equals("postgres");
        h2 = product.equals("h2");
        mysql = product.equals("mysql");
        shards = Stream.generate(() -> SqlDatabase.of(product)).limit(3).toList();
        String schema = SCHEMA.replace("{blob}", postgres ? "oid" : "blob")
                .replace(
                        "{id}",
                        postgres || h2
                                ? "bigint generated always as identity primary key"
                                : "bigint auto_increment primary key")
                .replace(
                        "{time}",
                        postgres
                                ? "timestamptz default now()"
                                : h2 ? "timestamp default localtimestamp" : "datetime(6) default now(6)")
                .replace(
                        "{uuid}",
                        postgres
                                ? "uuid default gen_random_uuid()"
                                : mysql ? "char(36) default (uuid())" : "uuid default uuid()");
        shards.forEach(shard -> Stream.of(schema.split(";")).forEach(shard.direct()::execute));
        JdbcTemplate first = shards.get(0).direct();
        first.update("insert into plan (name, price) values ('old', 1)");
        first.update("insert into org (name) values ('cycle')");
        first.update("insert into member (email, org) values ('boss', 'cycle')");
        first.update("update org set boss = 1");
        for (String tenant : List.of(A, B, C)) {
            first.update("insert into project (tenant, plan_id) values (?, 2)", tenant);
        }
        if (postgres) {
            first.update("insert into staff (score, photo) values (-1, lo_from_bytea(0, 'old'))");
        }
        shards.get(1).direct().update("insert into plan (name, price) values ('stray', 9)");
        settings(shards.subList(0, 1)).start().close();

        app = settings(shards).start();
        jdbc = app.getBean(JdbcTemplate.class);
        partitions = app.getBean(Partitions.class);
        transaction = new TransactionTemplate(app.getBean(PlatformTransactionManager.class));
        CompletableFuture<Void> move = CompletableFuture.runAsync(() -> Moves.rebalance(app));
        for (int i = 0; !move.isDone(); i++) {
            jdbc.update("insert into member (email) values (?)", "early" + i);
            Thread.sleep(20);
        }
        move.get();
        assertThat(onEach("select plan_id from project")).allMatch(rows -> rows.size() == 1);
        assertThat(shards.get(1).direct().queryForList("select name from plan order by id", String.class))
                .containsExactly("free", "old");

        for (SqlDatabase shard : shards) {
            List<String> triggers = h2
                    ? List.of()
                    : postgres
                            ? List.of(
                                    "create function stamp() returns trigger language plpgsql as 'begin new.changed = now(); return new; end'",
                                    "create trigger stamp before update on org for each row execute function stamp()",
                                    "create function tally() returns trigger language plpgsql as 'begin update org set members = members + 1 where name = new.org; return new; end'",
                                    "create trigger tally after insert on member for each row execute function tally()")
                            : List.of(
                                    "create trigger stamp before update on org for each row set new.changed = now(6)",
                                    "create trigger tally after insert on member for each row update org set members = members + 1 where name = new.org");
            triggers.forEach(shard.direct()::execute);
        }
        app.getBean(SqlCatalog.class).schemaChanged();
    }

    private static TestApp settings(List<SqlDatabase> databases) {
        return TestApp.of(App.class)
                .sqlShards(databases)
                .with(
                        "spring.jpa.properties.hibernate.jdbc.batch_size=10",
                        "spring.data.mongodb.repositories.type=none",
                        "spring.jpa.hibernate.ddl-auto=none",
                        "ringroute.rebalance.single-instance=true",
                        "ringroute.jdbc.confine=true",
                        "ringroute.jdbc.tables[0].name=outbox",
                        "ringroute.jdbc.tables[0].place=home",
                        "ringroute.jdbc.tables[1].name=tag",
                        "ringroute.jdbc.tables[1].place=reference");
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    private static List<List<Map<String, Object>>> onEach(String query) {
        return shards.stream().map(shard -> shard.direct().queryForList(query)).toList();
    }

    private static List<Integer> counts(String from) {
        return onEach("select 1 from " + from).stream().map(List::size).toList();
    }

    @AfterEach
    void allShardsHaveTheSameRows() {
        for (String table : COPIED) {
            List<List<Map<String, Object>>> rows = onEach("select * from " + table + " order by 1, 2");
            assertThat(rows).as(table).containsOnly(rows.get(0));
        }
    }

    private static Plan plan(String name, int price) {
        Plan plan = new Plan();
        plan.name = name;
        plan.price = price;
        plan.features.add("sso");
        return app.getBean(Plans.class).save(plan);
    }

    private static Project signUp(String tenant, String email) {
        jdbc.update("insert into org (name) values (?)", email);
        Member member = new Member();
        member.email = email;
        member.org = email;
        Project project = new Project();
        project.tenant = tenant;
        project.owner = app.getBean(Members.class).save(member).id;
        project.plan = plan(email, 0);
        app.getBean(Projects.class).save(project);
        jdbc.update("insert into outbox (body) values (?)", email);
        assertThat(app.getBean(Projects.class).owners(tenant)).contains(email);
        return project;
    }

    @Test
    void aSignUpIsOneTransactionThatSeesItsOwnWrites() {
        partitions.run(B, () -> transaction.execute(status -> signUp(B, "ann")));
        transaction.execute(status -> signUp(C, "bob"));
        transaction.executeWithoutResult(status -> {
            signUp(C, "cat");
            status.setRollbackOnly();
        });

        assertThat(counts("org where name in ('ann', 'bob', 'cat') and members = " + (h2 ? 0 : 1)))
                .containsExactly(2, 2, 2);
        assertThat(counts("project p join member m on m.id = p.owner where email in ('ann', 'bob', 'cat')"))
                .containsExactly(0, 1, 1);
        assertThat(counts("outbox where body in ('ann', 'bob', 'cat')")).containsExactly(2, 0, 0);
    }

    @Test
    void repositoriesKeepVersionsCollectionsAndBulkUpdates() {
        Plans plans = app.getBean(Plans.class);
        Plan gold = plan("gold", 1000);
        gold.features.add("audit");
        partitions.run(C, () -> plans.save(gold));
        assertThatThrownBy(() -> plans.save(gold)).isInstanceOf(OptimisticLockingFailureException.class);
        transaction.executeWithoutResult(status -> assertThat(plans.raise(1000)).isOne());
        assertThat(counts("plan join plan_features on plan_id = id where price = 1001 and version = 1"))
                .containsOnly(2);
        plans.deleteById(gold.id);
        assertThat(counts("plan where name = 'gold'")).containsOnly(0);

        Countries countries = app.getBean(Countries.class);
        List<Country> saved = countries.saveAll(List.of(new Country(null, "Peru"), new Country(null, "Fiji")));
        partitions.run(B, () -> countries.save(new Country(saved.get(0).id(), "Chad")));
        countries.deleteById(saved.get(1).id());
        assertThat(shards.get(2).direct().queryForList("select name from country", String.class))
                .containsExactly("Chad");
    }

    @Test
    void handWrittenSqlOfEveryShape() {
        jdbc.update("insert into tag (name, uses) values ('a', 1), ('b', null)");
        jdbc.batchUpdate(
                "insert into tag (name, uses) values (?, ?)", List.of(new Object[] {"c", 3}, new Object[] {"c", null}));
        jdbc.update("insert into tag (name) select name from plan where name = 'free'");
        jdbc.update("insert into tag (name, uses) values (?, ?)", 7, 7);
        jdbc.batchUpdate("update tag t set uses = 5 where t.name = 'b'", "insert into outbox (body) values ('tagged')");
        assertThat(jdbc.update("update tag set uses = uses + " + (postgres ? "random()" : "rand()")
                        + " * 1000 where uses is not null"))
                .isEqualTo(4);
        String delete = "delete from tag where name = ?";
        assertThat(
                        h2 || mysql
                                ? jdbc.update(delete, "c")
                                : jdbc.queryForList(delete + " returning name", String.class, "c")
                                        .size())
                .isEqualTo(2);
        String upsert = h2
                ? "merge into plan p using (values (cast(? as varchar), cast(? as int))) n (name, price) on p.name = n.name when matched then update set price = n.price when not matched then insert (name, price) values (n.name, n.price)"
                : "insert into plan (name, price) values (?, ?) on "
                        + (postgres
                                ? "conflict (name) do update set price = excluded.price"
                                : "duplicate key update price = values(price)");
        jdbc.update(upsert, "team", 5);
        jdbc.update(upsert, "team", 6);

        assertThat(counts("tag")).containsOnly(5);
        assertThat(counts("plan where name = 'team' and price = 6")).containsOnly(1);
        assertThatThrownBy(() -> jdbc.update("insert into plan (name) values ('team')"))
                .isInstanceOf(DuplicateKeyException.class);
    }

    @Test
    void eachShardsForeignKeysForbidOrCascadeADelete() {
        Project project = transaction.execute(status -> signUp(C, "dan"));
        jdbc.update("delete from plan_features where plan_id = ?", project.plan.id);
        assertThatThrownBy(() -> app.getBean(Plans.class).deleteById(project.plan.id))
                .isInstanceOf(DataIntegrityViolationException.class);
        transaction.executeWithoutResult(
                status -> assertThat(catchThrowable(() -> jdbc.update("delete from plan where name = 'dan'")))
                        .isInstanceOf(DataIntegrityViolationException.class));
        assertThat(counts("plan where name = 'dan'")).containsOnly(1);

        app.getBean(Members.class).deleteById(project.owner);
        assertThat(counts("project where id = " + project.id)).containsOnly(0);
    }

    @Test
    void concurrentWritersLoseNoUpdate() {
        long id = plan("busy", 0).id;
        Stream.of(A, B, C)
                .map(tenant -> CompletableFuture.runAsync(
                        () -> IntStream.range(0, 5)
                                .forEach(i -> partitions.run(
                                        tenant,
                                        () -> transaction.executeWithoutResult(status -> {
                                            jdbc.update("update project set owner = owner where tenant = ?", tenant);
                                            int price = jdbc.queryForObject(
                                                    "select price from plan where id = ? for update",
                                                    Integer.class,
                                                    id);
                                            jdbc.update("update plan set price = ? where id = ?", price + 1, id);
                                        }))),
                        work -> new Thread(work).start()))
                .toList()
                .forEach(CompletableFuture::join);
        assertThat(counts("plan where name = 'busy' and price = 15")).containsOnly(1);
    }

    @Test
    void moreSignUpsAtOnceThanAPoolHasConnections() {
        List<String> tenants = List.of(A, B, C);
        IntStream.range(0, 15)
                .mapToObj(i -> CompletableFuture.runAsync(
                        () -> transaction.executeWithoutResult(status -> {
                            assertThat(app.getBean(Projects.class).owners(tenants.get(i % 3)))
                                    .doesNotContain("crowd" + i);
                            signUp(tenants.get(i % 3), "crowd" + i);
                        }),
                        work -> new Thread(work).start()))
                .toList()
                .forEach(CompletableFuture::join);
        assertThat(counts("member where email like 'crowd%'")).containsOnly(15);
    }

    @Test
    void onEachShardStillWritesEachCopyOnce() {
        partitions.onEachShard(() -> jdbc.update("insert into org (name, token) values ('each', null)"));
        assertThat(counts("org where name = 'each'")).containsOnly(1);
        jdbc.update("update org set members = 3 where name = 'each'");
        if (!h2) {
            Countries countries = app.getBean(Countries.class);
            countries.delete(countries.save(new Country(null, "Mali")));
            Map<String, Country> saved = partitions.onEachShard(() -> countries.save(new Country(null, "Togo")));
            assertThat(saved.values()).containsOnly(saved.get("s0"));
            countries.delete(saved.get("s0"));
        }
    }

    @TestOn("postgres")
    void whileAShardIsDownNoCopyIsWrittenAndTheOthersAreRead() {
        String database = shards.get(2).direct().queryForObject("select current_database()", String.class);
        JdbcTemplate server = shards.get(0).direct();
        server.execute("alter database " + database + " allow_connections false");
        try {
            server.queryForList(
                    "select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = ?", database);
            assertThatThrownBy(() -> plan("lost", 1)).hasStackTraceContaining("ShardUnavailableException");
            assertThat(partitions.call(B, () -> jdbc.queryForList("select name from plan", String.class)))
                    .contains("free")
                    .doesNotContain("lost");
            // A check that ended only after the shard's return would fail the next test's first write.
            await().atMost(Duration.ofMinutes(1))
                    .until(() ->
                            !app.getBean(TopologyKeeper.class).availability().isUp("s2"));
        } finally {
            server.execute("alter database " + database + " allow_connections true");
        }
        await().atMost(Duration.ofMinutes(1)).ignoreExceptions().until(() -> plan("found", 1) != null);
        assertThat(counts("plan where name in ('lost', 'found')")).containsOnly(1);
    }

    @Test
    void aCopyThatWasChangedAloneIsReportedAndNotOverwritten() {
        Plans plans = app.getBean(Plans.class);
        CopyChecks checks = app.getBean(CopyChecks.class);
        long id = plan("apart", 1).id;
        partitions.onShard("s1", () -> jdbc.update("update plan set price = 2 where name = 'apart'"));

        assertThatThrownBy(() -> jdbc.update("update plan set price = 3 where id = ?", id))
                .isInstanceOf(RoutingException.class)
                .hasMessageContaining("on shard 's1' has 0 rows that the home shard lacks, and 1 with other values");
        assertThat(counts("plan where name = 'apart' and price = 2")).containsExactly(0, 1, 0);
        checks.watch();
        assertThat(checks.differences()).singleElement().asString().containsIgnoringCase("'plan' on shard 's1'");

        partitions.onShard("s1", () -> jdbc.update("update plan set price = 1 where name = 'apart'"));
        plans.deleteById(id);
        checks.watch();
        assertThat(checks.differences()).isEmpty();
    }

    @TestOn("postgres")
    void staffHaveTheirLargeObjectsOnEveryShard() {
        Staffs staffs = app.getBean(Staffs.class);
        Staff staff = new Staff();
        for (byte[] photo : new byte[][] {{0, 1, -1}, {}, null, {7}}) {
            staff.photo = photo;
            staffs.save(staff);
            for (String tenant : List.of(A, B, C)) {
                partitions.run(
                        tenant,
                        () -> transaction.executeWithoutResult(
                                status -> assertThat(staffs.findById(staff.id).orElseThrow().photo)
                                        .isEqualTo(photo)));
            }
        }
        assertThat(onEach("select encode(lo_get(photo), 'hex') photo from staff where photo is not null order by id"))
                .containsOnly(List.of(Map.of("photo", "6f6c64"), Map.of("photo", "07")));
        CopyChecks checks = app.getBean(CopyChecks.class);
        checks.watch();
        assertThat(checks.differences()).isEmpty();
        staffs.deleteById(staff.id);
    }

    @Test
    void staffOverSeveralTablesAreChangedInBulk() {
        Staffs staffs = app.getBean(Staffs.class);
        EntityManager entities = app.getBean(EntityManager.class);
        staffs.saveAll(List.of(new Chief(), new Chief()));
        Runnable promote = () -> assertThat(staffs.promote()).isEqualTo(2);
        transaction.executeWithoutResult(status -> promote.run());
        partitions.run(B, () -> transaction.executeWithoutResult(status -> promote.run()));
        transaction.executeWithoutResult(status -> {
            jdbc.update("update project set owner = owner where tenant = ?", C);
            assertThat(entities.createQuery("update Chief c set c.grade = c.grade + 1, c.score = c.score + 10")
                            .executeUpdate())
                    .isEqualTo(2);
        });
        for (String tenant : List.of(A, B)) {
            assertThatThrownBy(() -> transaction.executeWithoutResult(status -> entities.createQuery(
                                    "update Chief c set c.grade = 0, c.score = 0 where exists (select 1 from Project p where p.tenant = :tenant)")
                            .setParameter("tenant", tenant)
                            .executeUpdate()))
                    .hasMessageContaining("only one shard has");
        }
        assertThat(counts("chief c join staff s on s.id = c.id where grade = 3 and score = 30"))
                .containsOnly(2);
        transaction.executeWithoutResult(
                status -> assertThat(entities.createQuery("delete from Chief c where c.grade = 3")
                                .executeUpdate())
                        .isEqualTo(2));
        assertThat(counts("staff where score = 30")).containsOnly(0);
    }

    @Test
    void whatCannotBeCopiedIsRefusedAndUndone() {
        jdbc.update("insert into org (name) values ('before')");
        Map.of(
                        "update org set name = 'after' where name = 'before'", "changes primary keys",
                        "delete from plan where id not in (select plan_id from project)", "only one shard has",
                        "truncate table tag", "Use delete")
                .forEach((sql, message) -> assertThatThrownBy(() -> jdbc.update(sql))
                        .isInstanceOf(RoutingException.class)
                        .hasMessageContaining(message));
        assertThatThrownBy(() -> jdbc.execute((ConnectionCallback<ResultSet>) connection -> connection
                        .createStatement(ResultSet.TYPE_FORWARD_ONLY, ResultSet.CONCUR_UPDATABLE)
                        .executeQuery("select * from org")))
                .hasMessageContaining("Use an update statement");
        assertThat(counts("org where name = 'before'")).containsOnly(1);
    }

    @TestOn("postgres")
    void aWriterInsideAnotherIsToldWhyItWaited() {
        TransactionTemplate inner = new TransactionTemplate(app.getBean(PlatformTransactionManager.class));
        inner.setPropagationBehavior(TransactionTemplate.PROPAGATION_REQUIRES_NEW);
        assertThatThrownBy(() -> transaction.executeWithoutResult(outer -> {
                    jdbc.update("insert into country (name) values ('outer')");
                    inner.executeWithoutResult(status -> partitions.run(A, () -> {
                        jdbc.execute("set local lock_timeout = 50");
                        jdbc.update("insert into tag (name) values ('inner')");
                    }));
                }))
                .hasMessageContainingAll("one writer at a time", "REQUIRES_NEW");
    }

    @Test
    void aTransactionThatTextBeginsStaysOnItsShard() {
        for (String write :
                List.of("insert into country (name) values ('text')", "insert into outbox (body) values ('text')")) {
            partitions.run(
                    B,
                    () -> jdbc.execute((ConnectionCallback<Integer>) connection -> {
                        try (Statement statement = connection.createStatement()) {
                            statement.execute("begin");
                            assertThatThrownBy(() -> statement.execute(write))
                                    .hasMessageContaining("SQL text has begun");
                            statement.execute("rollback");
                            return statement.executeUpdate(write);
                        }
                    }));
        }
        assertThat(jdbc.update("delete from country where name = 'text'")).isOne();
        assertThat(jdbc.update("delete from outbox where body = 'text'")).isOne();
    }

    @TestOn("postgres")
    void aWriteThatCommitsAtOnceGivesAllOfItsRows() {
        JdbcTemplate fetching = new JdbcTemplate(jdbc.getDataSource());
        fetching.setFetchSize(1);
        assertThat(fetching.queryForList("insert into country (name) values ('r'), ('r'), ('r') returning id"))
                .hasSize(3);
        jdbc.update("delete from country where name = 'r'");
    }

    @TestOn({"mariadb", "mysql"})
    void anImplicitCommitOfOnePartIsRefused() {
        assertThatThrownBy(() -> transaction.executeWithoutResult(status -> partitions.run(B, () -> {
                    jdbc.update("insert into project (tenant) values (?)", B);
                    jdbc.update("insert into outbox (body) values ('half')");
                    jdbc.execute("start transaction");
                })))
                .hasMessageContaining("would commit only the part");
    }

    @TestOn({"mariadb", "mysql"})
    void aTableThatAHomeTablesTriggerWritesIsReported() {
        CopyChecks checks = app.getBean(CopyChecks.class);
        shards.get(0)
                .direct()
                .execute("create trigger counts after insert on outbox for each row update tag set uses = 1");
        try {
            checks.watch();
            assertThat(checks.differences()).anyMatch(each -> each.contains("a trigger of") && each.contains("outbox"));
        } finally {
            shards.get(0).direct().execute("drop trigger counts");
            checks.watch();
        }
    }
}
