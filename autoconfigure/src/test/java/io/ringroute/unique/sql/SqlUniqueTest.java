package io.ringroute.unique.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.ringroute.PartialWriteException;
import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.commit.Coordinator;
import io.ringroute.internal.jdbc.ids.Ids;
import io.ringroute.internal.jdbc.unique.SqlClaims;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Admission;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.TrafficListener;
import io.ringroute.internal.unique.Claims;
import io.ringroute.rebalance.Moves;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import io.ringroute.testing.TestOn;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.hibernate.exception.ConstraintViolationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.dao.DataAccessException;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.data.jdbc.repository.config.EnableJdbcRepositories;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.Query;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.data.relational.core.mapping.Table;
import org.springframework.data.repository.ListCrudRepository;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;

/** An application that has grown from one database to three, beside one database that gets the same statements. */
@ParameterizedClass
@MethodSource("products")
class SqlUniqueTest {

    private static final String A = TestApp.keyOn(0, 0);
    private static final String B = TestApp.keyOn(1, 0);
    private static final String C = TestApp.keyOn(2, 0);

    private static final String SCHEMA = """
            create table account (id {id}, tenant {key}, email {nocase}, name varchar(40), constraint one_email unique (email));
            create table alias (account bigint not null, handle varchar(40) unique, foreign key (account) references account (id) on delete cascade);
            create table device (id {id}, tenant {key}, serial varchar(40) unique);
            create table outbox (body varchar(40));
            create table ticket (code varchar(40) primary key, tenant {key});
            create table note (id {uuid} primary key, tenant {key}, title varchar(40), unique (tenant, title));
            create table item (id int primary key, tenant {key}, sku {nocase} unique, maker int, price decimal(20, 2), tag varchar(40),
              live int, stamp {time} unique, raw {bytes} unique, unique (maker, price))""";

    @Entity(name = "Account")
    static class Account {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;

        @PartitionKey
        String tenant;

        String email;
        String name;

        static Account of(String tenant, String email) {
            Account account = new Account();
            account.tenant = tenant;
            account.email = email;
            return account;
        }
    }

    @Entity(name = "Ticket")
    static class Ticket {
        @Id
        String code;

        @PartitionKey
        String tenant;
    }

    @Entity(name = "Note")
    static class Note {
        @Id
        @GeneratedValue
        UUID id;

        @PartitionKey
        String tenant;

        String title;
    }

    @Table
    record Device(
            @org.springframework.data.annotation.Id Long id,
            @PartitionKey String tenant,
            String serial) {}

    interface Accounts extends JpaRepository<Account, Long> {
        Optional<Account> findByEmail(String email);

        boolean existsByEmail(String email);

        @Query("select a.tenant from Account a where a.email = :email")
        List<String> tenantOf(String email);

        @Transactional
        @Modifying
        @Query("update Account a set a.email = :to where a.tenant = :tenant and a.email = :from")
        int rename(String tenant, String from, String to);

        @Transactional
        @Modifying
        @Query("update Account a set a.email = :to where a.email = :from")
        int renameAnywhere(String from, String to);
    }

    interface Tickets extends JpaRepository<Ticket, String> {}

    interface Notes extends JpaRepository<Note, UUID> {}

    interface Devices extends ListCrudRepository<Device, Long> {
        Optional<Device> findBySerial(String serial);
    }

    @EnableAutoConfiguration
    @EnableJpaRepositories(considerNestedRepositories = true)
    @EnableJdbcRepositories(considerNestedRepositories = true)
    static class App {}

    private static String product;
    private static List<SqlDatabase> shards;
    private static JdbcTemplate one;
    private static ConfigurableApplicationContext app;
    private static JdbcTemplate jdbc;
    private static Accounts accounts;
    private static TransactionTemplate transaction;
    private static Claims<?> claims;

    SqlUniqueTest(String product) {}

    static Stream<String> products() {
        return Stream.of(
                System.getProperty("unique.products", "postgres,mariadb,h2").split(","));
    }

    private static String by(String postgres, String mariaDb, String mySql, String h2) {
        return List.of(postgres, mariaDb, mySql, h2)
                .get(List.of("postgres", "mariadb", "mysql", "h2").indexOf(product));
    }

    private static SqlDatabase database() {
        SqlDatabase database = SqlDatabase.of(product);
        String identity = "bigint generated by default as identity primary key";
        String counted = "bigint auto_increment primary key";
        String extra = by(
                ";create unique index live_tag on item (lower(tag)) where live = 1",
                ";alter table item add live_tag varchar(40) as (if(live = 1, lower(tag), null)) unique",
                ";create unique index live_tag on item ((if(live = 1 and tag <> 'none', lower(tag), null)))",
                ";alter table item add live_tag varchar(40) generated always as (case when live = 1 then lower(tag) end) unique");
        String first = by(
                "create collation nocase (provider = icu, locale = 'und-u-ks-level1', deterministic = false);",
                "",
                "",
                "");
        String schema = (first + SCHEMA + extra)
                .replace("{id}", by(identity, counted, counted, identity))
                .replace(
                        "{key}",
                        "varchar(40) " + by("", "collate utf8mb4_nopad_bin", "collate utf8mb4_0900_bin", "")
                                + " not null")
                .replace(
                        "{nocase}",
                        by(
                                "varchar(40) collate nocase",
                                "varchar(40) collate utf8mb4_unicode_ci",
                                "varchar(40) collate utf8mb4_0900_ai_ci",
                                "varchar_ignorecase(40)"))
                .replace("{uuid}", by("uuid", "uuid", "binary(16)", "uuid"))
                .replace("{time}", by("timestamptz", "timestamp null", "timestamp null", "timestamp with time zone"))
                .replace("{bytes}", by("bytea", "varbinary(8)", "varbinary(8)", "varbinary(8)"));
        Stream.of(schema.split(";")).forEach(database.direct()::execute);
        return database;
    }

    private static TestApp settings(List<SqlDatabase> databases) {
        return TestApp.of(App.class)
                .sqlShards(databases)
                .with(
                        "spring.jpa.properties.hibernate.jdbc.batch_size=10",
                        "spring.data.mongodb.repositories.type=none",
                        "spring.jpa.hibernate.ddl-auto=none",
                        "ringroute.limits.check-interval=100ms",
                        "ringroute.rebalance.single-instance=" + !product.equals("postgres"),
                        "ringroute.jdbc.tables[0].name=item",
                        "ringroute.jdbc.tables[0].key=tenant",
                        "ringroute.jdbc.tables[1].name=outbox",
                        "ringroute.jdbc.tables[1].place=home");
    }

    @BeforeParameterizedClassInvocation
    static void growFromOneDatabase(String name) throws Exception {
        product = name;
        shards = Stream.generate(SqlUniqueTest::database).limit(3).toList();
        one = database().direct();
        for (String tenant : List.of(A, B, C)) {
            shards.get(0).direct().update("insert into account (tenant, email) values (?, ?)", tenant, "old" + tenant);
        }
        settings(shards.subList(0, 1)).start().close();
        app = settings(shards).with("ringroute.unique=global").start();
        jdbc = app.getBean(JdbcTemplate.class);
        accounts = app.getBean(Accounts.class);
        transaction = new TransactionTemplate(app.getBean(PlatformTransactionManager.class));
        claims = app.getBean(SqlClaims.class).claims();
        CompletableFuture<Void> move = CompletableFuture.runAsync(() -> Moves.rebalance(app));
        while (!app.getBean(Ids.class).isLeasing() && !move.isDone()) {
            Thread.sleep(5);
        }
        do {
            assertDuplicate(() -> accounts.save(Account.of(A, "old" + B)));
            assertDuplicate(() -> accounts.save(Account.of(B, "old" + C)));
            Thread.sleep(20);
        } while (!move.isDone());
        move.get();
        assertThat(holders("old" + C)).containsExactly(2);
        assertThat(claims.count()).isEmpty();
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    private static List<Integer> holders(String email) {
        return IntStream.range(0, 3)
                .filter(i -> !shards.get(i)
                        .direct()
                        .queryForList("select 1 from account where email = ?", email)
                        .isEmpty())
                .boxed()
                .toList();
    }

    private static void assertDuplicate(Runnable write) {
        assertThatThrownBy(write::run).isInstanceOf(DataIntegrityViolationException.class);
    }

    private static int countClaims() {
        return shards.get(0).direct().queryForObject("select count(*) from ringroute_unique", Integer.class);
    }

    /** Runs the work on one database and on the shards, and compares the outcomes and the rows. */
    private static void assertAsOne(String what, Function<JdbcTemplate, Object> work) {
        Function<JdbcTemplate, Object> outcome = database -> {
            try {
                return work.apply(database);
            } catch (DataAccessException failure) {
                assertThat(failure).as(what).isInstanceOf(DuplicateKeyException.class);
                return failure.getClass();
            }
        };
        assertThat(outcome.apply(jdbc)).as(what).isEqualTo(outcome.apply(one));
        String rows = "select id, tenant, sku, maker, price, tag, live from item order by id";
        assertThat(jdbc.queryForList(rows)).as(what).isEqualTo(one.queryForList(rows));
    }

    private static void assertAsOne(String sql, Object... values) {
        assertAsOne(
                sql + List.of(String.valueOf(java.util.Arrays.deepToString(values))),
                database -> database.update(sql, values));
    }

    @Test
    void aDuplicateInAWriteOverSeveralShardsIsAFailedPartUnlessTheCallerHasATransaction() {
        Runnable rename = () -> accounts.renameAnywhere("old" + B, "old" + C);
        assertThatThrownBy(rename::run)
                .isInstanceOf(PartialWriteException.class)
                .hasCauseInstanceOf(ConstraintViolationException.class);
        assertDuplicate(() -> transaction.executeWithoutResult(status -> rename.run()));
        assertThatThrownBy(() -> accounts.saveAll(List.of(Account.of(A, "old" + C), Account.of(B, "unsent"))))
                .hasCauseInstanceOf(DataIntegrityViolationException.class)
                .isInstanceOfSatisfying(
                        PartialWriteException.class,
                        failure -> assertThat(failure.getNotWritten()).containsExactly(0, 1));
        assertThat(holders("old" + B)).containsExactly(1);
        assertThat(holders("old" + C)).containsExactly(2);
        assertThat(holders("unsent")).isEmpty();
    }

    @Test
    void jpaFailsAsOnOneShard() {
        accounts.save(Account.of(B, "ann@x"));
        Throwable local = catchThrowable(() -> accounts.save(Account.of(B, "ann@x")));
        for (String tenant : List.of(A, C)) {
            Throwable global = catchThrowable(() -> accounts.save(Account.of(tenant, "ANN@x")));
            assertThat(global).hasSameClassAs(local);
            ConstraintViolationException cause = (ConstraintViolationException) global.getCause();
            ConstraintViolationException expected = (ConstraintViolationException) local.getCause();
            assertThat(cause.getConstraintName()).containsIgnoringCase("one_email");
            assertThat(List.of(cause.getKind(), cause.getSQLState(), cause.getErrorCode()))
                    .isEqualTo(List.of(expected.getKind(), expected.getSQLState(), expected.getErrorCode()));
        }
        Account other = accounts.save(Account.of(C, "bob@x"));
        other.email = "ann@x";
        assertDuplicate(() -> accounts.save(other));
        assertDuplicate(() -> accounts.rename(C, "bob@x", "ann@x"));
        assertThat(accounts.rename(B, "ann@x", "anne@x")).isOne();
        accounts.save(other);
        accounts.save(Account.of(A, "bob@x"));
        assertThat(List.of(holders("ann@x"), holders("bob@x"))).containsExactly(List.of(2), List.of(0));
    }

    @Test
    void springDataJdbcAndAssignedIds() {
        Devices devices = app.getBean(Devices.class);
        devices.save(new Device(null, B, "d1"));
        Throwable local = catchThrowable(() -> devices.save(new Device(null, B, "d1")));
        assertThatThrownBy(() -> devices.save(new Device(null, C, "d1"))).hasSameClassAs(local);
        Device second = devices.save(new Device(null, C, "d2"));
        assertThatThrownBy(() -> devices.save(new Device(second.id(), C, "d1"))).hasSameClassAs(local);
        assertThatThrownBy(() -> devices.saveAll(List.of(new Device(null, C, "d3"), new Device(null, C, "d1"))))
                .isInstanceOf(DuplicateKeyException.class);
        assertThat(devices.findAll()).hasSize(2);

        jdbc.update("insert into ticket (code, tenant) values ('t1', ?)", B);
        Ticket moved = new Ticket();
        moved.code = "t1";
        moved.tenant = C;
        assertDuplicate(() -> app.getBean(Tickets.class).save(moved));
    }

    @Test
    void aFinderAsksOneShard() {
        accounts.save(Account.of(C, "find@x"));
        app.getBean(Devices.class).save(new Device(null, B, "find"));
        jdbc.update("insert into ticket (code, tenant) values ('find', ?)", C);
        List<List<String>> routes = new CopyOnWriteArrayList<>();
        AtomicBoolean listens = new AtomicBoolean(true);
        app.getBean(Admission.class).addListener(new TrafficListener() {
            @Override
            public void executed(Call call, Route.Targeting targeting, String shard, long nanos, boolean failed) {}

            @Override
            public void routed(Call call, Route route) {
                if (listens.get() && !call.write()) {
                    routes.add(route.shards());
                }
            }
        });
        assertThat(accounts.findByEmail("FIND@x")).map(found -> found.tenant).contains(C);
        assertThat(accounts.tenantOf("old" + B)).containsExactly(B);
        assertThat(accounts.existsByEmail("nobody@x")).isFalse();
        assertThat(app.getBean(Devices.class).findBySerial("find"))
                .map(Device::tenant)
                .contains(B);
        assertThat(jdbc.queryForList(
                        "select tenant from account a where a.email = ? and id > 0", String.class, "Find@x"))
                .containsExactly(C);
        assertThat(app.getBean(Tickets.class).findById("find")).isPresent();
        listens.set(false);
        assertThat(routes)
                .containsExactly(
                        List.of("s2"), List.of("s1"), List.of("s0"), List.of("s1"), List.of("s2"), List.of("s2"));

        assertThat(jdbc.queryForList(
                        "select tenant from account where email = ? or email = ?", String.class, "find@x", "old" + B))
                .containsExactlyInAnyOrder(B, C);
        transaction.executeWithoutResult(status -> {
            assertThat(accounts.existsByEmail("find@x")).isTrue();
            assertThat(accounts.existsByEmail("mine@x")).isFalse();
            accounts.save(Account.of(B, "mine@x"));
            assertThat(accounts.findByEmail("mine@x")).isPresent();
            assertThat(accounts.findByEmail("find@x")).isPresent();
            assertThat(jdbc.queryForList("select 1 from account where email = 'mine@x'"))
                    .hasSize(1);
        });
        transaction.executeWithoutResult(
                status -> accounts.findByEmail("find@x").orElseThrow().name = "Edited");
        assertThat(accounts.findByEmail("find@x")).map(found -> found.name).contains("Edited");
    }

    @Test
    void generatedIdsAndUnchangedValuesLeaveTheHomeShardAlone() {
        Account account = accounts.save(Account.of(B, "quiet@x"));
        long commits = app.getBean(Coordinator.class).commits();
        Note note = new Note();
        note.tenant = B;
        note.title = "one";
        app.getBean(Notes.class).save(note);
        accounts.save(Account.of(B, null));
        account.name = "Renamed";
        accounts.save(account);
        assertThat(app.getBean(Coordinator.class).commits()).isEqualTo(commits);
    }

    @Test
    void aValueIsFreeAfterARollbackOrACascade() {
        transaction.executeWithoutResult(status -> {
            accounts.saveAndFlush(Account.of(B, "undone@x"));
            status.setRollbackOnly();
        });
        Account first = accounts.save(Account.of(C, "undone@x"));
        Account second = accounts.save(Account.of(B, "second@x"));
        String alias = "insert into alias (account, handle) values (?, 'nick')";
        var partitions = app.getBean(Partitions.class);
        partitions.run(C, () -> jdbc.update(alias, first.id));
        assertDuplicate(() -> partitions.run(B, () -> jdbc.update(alias, second.id)));
        accounts.delete(first);
        partitions.run(B, () -> jdbc.update(alias, second.id));

        claims.count();
        int before = countClaims();
        accounts.delete(second);
        claims.count();
        assertThat(countClaims()).isEqualTo(before - 2);
    }

    @Test
    void aCaughtDuplicateLeavesTheTransactionAsOneDatabaseDoes() {
        accounts.save(Account.of(C, "taken@x"));
        String insert = "insert into account (tenant, email) values (?, ?)";
        transaction.executeWithoutResult(status -> {
            jdbc.update(insert, B, "before@x");
            jdbc.execute((java.sql.Connection connection) -> {
                var savepoint = connection.setSavepoint();
                assertDuplicate(() -> jdbc.update(insert, B, "taken@x"));
                if (product.equals("postgres")) {
                    assertThatThrownBy(() -> jdbc.update(insert, B, "after@x")).hasMessageContaining("aborted");
                    connection.rollback(savepoint);
                }
                return true;
            });
            jdbc.update(insert, B, "after@x");
        });
        assertThat(Stream.of("before@x", "taken@x", "after@x").map(SqlUniqueTest::holders))
                .containsExactly(List.of(1), List.of(2), List.of(1));
        assertDuplicate(() -> jdbc.update(insert, A, "before@x"));
    }

    @Test
    void handWrittenSqlAgreesWithOneDatabase() {
        Random random = new Random(Long.getLong("unique.seed", 1));
        Function<List<?>, Object> any = values -> values.get(random.nextInt(values.size()));
        List<String> skus = java.util.Arrays.asList("strasse", "STRASSE", "straße", "é", "e", "e ", "it's", "z", null);
        List<String> tags = java.util.Arrays.asList("a", "A", "b", null);
        String insert = "insert into item (id, tenant, sku, maker, price, tag, live) values ";
        for (int step = 0; step < Integer.getInteger("unique.steps", 120); step++) {
            Object tenant = any.apply(List.of(A, B, C));
            int id = random.nextInt(12);
            Object sku = any.apply(skus);
            Object tag = any.apply(tags);
            Object price =
                    any.apply(List.of("1", "1.001", "2", "123456789012345678.01", "123456789012345678.02", "null"));
            String row = "(?, ?, ?, " + random.nextInt(2) + ", " + price + ", ?, " + random.nextInt(2) + ")";
            switch (random.nextInt(11)) {
                case 0, 1, 2 -> assertAsOne(insert + row, id, tenant, sku, tag);
                case 3 ->
                    assertAsOne(
                            insert + row + ", (?, ?, ?, null, null, null, 0)",
                            id,
                            tenant,
                            sku,
                            tag,
                            id + 1,
                            tenant,
                            any.apply(skus));
                case 4 -> assertAsOne("update item set sku = ? where tenant = ? and id < ?", sku, tenant, id);
                case 5 -> assertAsOne("update item set sku = ? where sku = ?", sku, any.apply(skus));
                case 6 ->
                    assertAsOne(
                            "update item i set live = 1 - live where i.tenant = ? and (tag = ? or id = ?)",
                            tenant,
                            tag,
                            id);
                case 7 ->
                    assertAsOne(
                            "update item set price = " + price + ", tag = upper(?) where id = " + id,
                            String.valueOf(tag));
                case 8 ->
                    assertAsOne(
                            "insert into item (id, tenant, tag, live) select id + 1, tenant, tag, 1 - live from item where tenant = ? and id = ?",
                            tenant,
                            id);
                case 9 -> assertAsOne("delete from item where id in (?, ?)", id, id + 1);
                default -> {
                    String text = "update item set maker = 1 - maker where tenant = '" + tenant + "' and id = " + id;
                    assertAsOne(
                            text,
                            database -> database.batchUpdate(
                                            text, "delete from item where id = -1 and tenant = '" + tenant + "'")[0]);
                }
            }
        }
        assertAsOne("delete from item");
        for (String tenant : List.of(B, C)) {
            int id = tenant.equals(B) ? 1 : 2;
            assertAsOne("insert into item (id, tenant, raw) values (?, ?, ?)", id, tenant, new byte[] {0, -1});
            assertAsOne(
                    "insert into item (id, tenant, stamp) values (?, ?, ?)",
                    id + 2,
                    tenant,
                    java.sql.Timestamp.valueOf("2020-01-02 03:04:05"));
        }
        assertAsOne("delete from item");
    }

    @TestOn("postgres")
    void whatCannotBeCheckedIsRefused() {
        JdbcTemplate home = shards.get(0).direct();
        assertThatThrownBy(() -> app.getBean(Partitions.class)
                        .onShard("s1", () -> jdbc.update("do $$ begin update account set email = 'x'; end $$")))
                .isInstanceOf(RoutingException.class)
                .hasMessageContaining("Account");
        home.execute("create procedure anonymise() language sql as $$ update account set email = name $$");
        try {
            assertThatThrownBy(claims::count).hasMessageContainingAll("Account", "one_email", "anonymise");
        } finally {
            home.execute("drop procedure anonymise");
        }
    }

    @Test
    void anIndexThatIsAddedLaterHoldsToo() {
        Stream.of(B, C)
                .forEach(tenant -> jdbc.update(
                        "insert into note (id, tenant, title) values (?, ?, ?)",
                        product.equals("mysql") ? tenant.getBytes(UTF_8) : UUID.randomUUID(),
                        tenant,
                        "later" + tenant));
        app.getBean(Partitions.class).onEachShard(() -> jdbc.update("create unique index one_title on note (title)"));
        try {
            Note note = new Note();
            note.tenant = A;
            note.title = "later" + C;
            assertDuplicate(() -> app.getBean(Notes.class).save(note));
        } finally {
            app.getBean(Partitions.class)
                    .onEachShard(() -> jdbc.update("drop index one_title" + by("", " on note", " on note", "")));
        }
    }

    @TestOn({"postgres", "mariadb", "mysql"})
    void upserts() {
        boolean postgres = product.equals("postgres");
        String into = "into item (id, tenant, sku) values (?, ?, ?)";
        String skipping = postgres ? "insert " + into + " on conflict do nothing" : "insert ignore " + into;
        String updating = "insert " + into
                + (postgres
                        ? " on conflict (id) do update set sku = excluded.sku"
                        : " on duplicate key update sku = values(sku)");
        assertAsOne(skipping, 1, B, "one");
        assertAsOne(skipping, 2, C, "ONE");
        assertAsOne(skipping, 1, C, "two");
        assertAsOne(updating, 2, C, "two");
        assertAsOne(updating, 2, C, "three");
        assertAsOne("insert " + into, 3, B, "three");
        assertAsOne("insert " + into, 3, B, "two");
        if (postgres) {
            assertAsOne(updating, 2, C, "one");
            assertAsOne("returning", database -> database.queryForList(skipping + " returning id", 9, C, "one"));
        }
        assertThatThrownBy(() -> jdbc.update(updating, 1, C, "four"))
                .isInstanceOf(RoutingException.class)
                .hasMessageContainingAll("item", "another shard");
        assertAsOne("delete from item");
    }

    @Test
    void oneOfManyWritersOnTwoInstancesGetsEachValue() throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(7);
        // The second instance does not have the setting.
        try (var second = settings(shards).start()) {
            for (int round = 0; round < Integer.getInteger("unique.rounds", 8); round++) {
                String email = "race" + round % 4;
                jdbc.update("delete from account where email = ?", email);
                AtomicInteger won = new AtomicInteger();
                List<CompletableFuture<Void>> writers = new ArrayList<>();
                for (String tenant : List.of(A, B, B, B, C, C, C)) {
                    Accounts own = (tenant.equals(B) ? app : second).getBean(Accounts.class);
                    writers.add(CompletableFuture.runAsync(
                            () -> {
                                try {
                                    own.save(Account.of(tenant, email));
                                    won.incrementAndGet();
                                } catch (DataIntegrityViolationException lost) {
                                    assertThat(lost).hasMessageContaining(email);
                                }
                            },
                            threads));
                }
                writers.forEach(CompletableFuture::join);
                assertThat(won).hasValue(1);
                assertThat(holders(email)).hasSize(1);
            }
        } finally {
            threads.shutdown();
        }
    }

    @TestOn({"postgres", "mariadb", "mysql"})
    void aCommitThatItsInstanceDidNotFinishKeepsItsValue() {
        Coordinator coordinator = app.getBean(Coordinator.class);
        for (Coordinator.Step last : List.of(Coordinator.Step.BRANCH_PREPARED, Coordinator.Step.DECIDED)) {
            String email = "crash" + last;
            coordinator.watch(step -> {
                if (step == last) {
                    throw new IllegalStateException("The instance stops here.");
                }
            });
            Throwable stopped = catchThrowable(() -> transaction.executeWithoutResult(status -> {
                // Under XA this makes the home shard decide, so the claim is released before the row is there.
                jdbc.update("insert into outbox (body) values (?)", email);
                accounts.saveAndFlush(Account.of(B, email));
            }));
            coordinator.watch(step -> {});
            assertThat(stopped == null).isEqualTo(last == Coordinator.Step.DECIDED);
            Throwable refused = catchThrowable(() -> accounts.save(Account.of(C, email)));
            assertThat(refused != null).isEqualTo(last == Coordinator.Step.DECIDED);
            assertThat(holders(email)).containsExactly(refused != null ? 1 : 2);
        }
    }

    @Test
    void rowsOfOtherProgramsAreTakenInAndTheirClashesListed() {
        String insert = "insert into account (id, tenant, email) values (?, ?, ?)";
        shards.get(1).direct().update(insert, -1, B, "twice@x");
        shards.get(2).direct().update(insert, -2, C, "TWICE@x");
        shards.get(2).direct().update(insert, -3, C, "once@x");
        assertThat(accounts.tenantOf("once@x")).as("before any census").containsExactly(C);
        assertThat(claims.count())
                .singleElement()
                .asString()
                .containsIgnoringCase("twice@x")
                .contains("Account", "[s1, s2]");
        assertDuplicate(() -> accounts.save(Account.of(A, "once@x")));
        assertThat(accounts.tenantOf("twice@x")).containsExactlyInAnyOrder(B, C);
        Account clashing = accounts.findById(-1L).orElseThrow();
        clashing.name = "Still editable";
        accounts.save(clashing);
        accounts.deleteById(-2L);
        assertThat(claims.count()).isEmpty();
    }
}
