package io.ringroute.sql;

import static io.ringroute.sql.Moves.LEAVING;
import static io.ringroute.sql.Moves.PATIENCE;
import static io.ringroute.sql.Moves.STAYING;
import static io.ringroute.sql.Moves.outcome;
import static io.ringroute.sql.Moves.plain;
import static io.ringroute.sql.Moves.rebalance;
import static io.ringroute.sql.Moves.rows;
import static io.ringroute.sql.Moves.run;
import static io.ringroute.sql.Moves.start;
import static io.ringroute.sql.Moves.two;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.ringroute.DataMovedException;
import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.rebalance.store.Membership;
import io.ringroute.internal.rebalance.store.MembershipTable;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.topology.Threads;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.transaction.support.TransactionTemplate;

/** Plain SQL and transactions while their keys move. */
class CutOverTest {

    private static final String SALE =
            "create table sale (id bigint primary key, tenant varchar(20), amount int);\ncreate table line (sale bigint not null references sale (id) on delete cascade, amount int)";
    private static final String KEY = LEAVING.get(0);

    private static List<SqlDatabase> oneSale(String product) {
        List<SqlDatabase> shards = two(product, SALE);
        shards.get(0).direct().update("insert into sale values (0, ?, 0)", KEY);
        return shards;
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgres", "h2", "mariadb"})
    void writesAndScattersDuringAMoveMatchALedger(String product) {
        List<SqlDatabase> shards = two(product, SALE);
        List<String> keys = Stream.concat(
                        LEAVING.stream().limit(60), STAYING.stream().limit(10))
                .toList();
        int fixed = 6000;
        shards.get(0)
                .direct()
                .batchUpdate(
                        "insert into sale values (?, ?, -1)",
                        IntStream.range(0, fixed)
                                .mapToObj(i -> new Object[] {-1 - i, keys.get(i % 40)})
                                .toList());
        run(shards.get(0), "insert into line select id, -1 from sale");
        TestApp settings = plain(shards).with("ringroute.rebalance.unit-records=1500", "ringroute.rebalance.lease=60s");

        Map<Long, String> ledger = new ConcurrentHashMap<>();
        AtomicBoolean moving = new AtomicBoolean(true);
        ExecutorService threads = Executors.newCachedThreadPool();
        try (SqlApp app = start(settings, "sale");
                SqlApp second = product.equals("postgres") ? start(settings) : null) {
            SqlApp other = second == null ? app : second;
            List<CompletableFuture<Void>> load = List.of(
                    CompletableFuture.runAsync(() -> write(app, 1, keys, ledger, moving), threads),
                    CompletableFuture.runAsync(() -> write(other, 2, keys, ledger, moving), threads),
                    CompletableFuture.runAsync(
                            () -> {
                                while (moving.get()) {
                                    assertThat(other
                                                    .partitions()
                                                    .onEachShard(() -> other.jdbc()
                                                            .queryForObject(
                                                                    "select count(*) from sale where id < 0",
                                                                    Integer.class))
                                                    .values()
                                                    .stream()
                                                    .mapToInt(count -> count)
                                                    .sum())
                                            .isEqualTo(fixed);
                                    assertThat(app.jdbc()
                                                    .queryForObject(
                                                            "select count(*) from sale where id < 0", Integer.class))
                                            .isEqualTo(fixed);
                                    Threads.sleep(5);
                                }
                            },
                            threads));
            try {
                rebalance(app);
            } finally {
                moving.set(false);
            }
            load.forEach(CompletableFuture::join);
            assertThat(app.bean(Rebalancer.class).verify().misplaced()).isZero();
        } finally {
            threads.shutdown();
        }
        assertThat(rows(
                        "select id, tenant, s.amount, l.amount from sale s left join line l on l.sale = id where id > 0",
                        shards.get(0),
                        shards.get(1)))
                .isNotEmpty()
                .containsExactlyElementsOf(ledger.values().stream().sorted().toList());
        assertThat(rows("select sale from line where sale < 0", shards.get(0), shards.get(1)))
                .hasSize(fixed)
                .doesNotHaveDuplicates();
        if (product.equals("postgres")) {
            assertThat(rows(
                            "select relname from pg_class where relname ~ '^ringroute_(move|changes)' union select tgname from pg_trigger where not tgisinternal",
                            shards.get(0),
                            shards.get(1)))
                    .isEmpty();
        }
    }

    /** Any failure ends the test: a cut-over is to cost a caller only a wait. */
    private static void write(
            SqlApp app, int writer, List<String> keys, Map<Long, String> ledger, AtomicBoolean moving) {
        Random random = new Random(writer);
        for (int step = 1; moving.get(); step++) {
            int slot = random.nextInt(300);
            long id = writer * 1000L + slot;
            String key = keys.get(slot % keys.size());
            int amount = step;
            String known = ledger.get(id);
            assertThat(app.query(key, "select count(*) from sale where id = " + id, Integer.class))
                    .isEqualTo(known == null ? 0 : 1);
            assertThat(app.jdbc()
                            .queryForObject(
                                    "select count(*) from sale where tenant = ? and id = ?", Integer.class, key, id))
                    .as("routed by its text")
                    .isEqualTo(known == null ? 0 : 1);
            if (known != null && random.nextInt(4) == 0) {
                assertThat(app.update(key, "delete from sale where id = ?", id)).isOne();
                ledger.remove(id);
                continue;
            }
            app.inTransaction(() -> {
                assertThat(app.update(
                                key,
                                known == null
                                        ? "insert into sale (amount, tenant, id) values (?, ?, ?)"
                                        : "update sale set amount = ?, tenant = ? where id = ?",
                                amount,
                                key,
                                id))
                        .isOne();
                assertThat(app.update(
                                key,
                                known == null
                                        ? "insert into line (amount, sale) values (?, ?)"
                                        : "update line set amount = ? where sale = ?",
                                amount,
                                id))
                        .isOne();
            });
            ledger.put(id, List.of(id, key, amount, amount).toString());
            Threads.sleep(2);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgres", "h2"})
    void aTransactionKeepsItsKeyInPlaceUntilItCommits(String product) {
        List<SqlDatabase> shards = oneSale(product);
        try (SqlApp app = start(plain(shards), "sale")) {
            app.inTransaction(() -> {
                // It touches no table yet, so only its hold keeps the mover back.
                app.query(KEY, "select 1", Integer.class);
                CompletableFuture.runAsync(() -> app.bean(Rebalancer.class).start(null))
                        .join();
                TopologyKeeper keeper = app.bean(TopologyKeeper.class);
                await().atMost(PATIENCE)
                        .until(() -> keeper.current().move() != null
                                && !keeper.current().move().keys().isEmpty());
                await().during(Duration.ofMillis(300))
                        .until(() ->
                                keeper.current().placement().ownerOf(KEY, null).equals("s0"));
                app.update(KEY, "update sale set amount = 5");
            });
            assertThat(outcome(app)).isEqualTo("balanced");
            assertThat(rows("select amount from sale", shards.get(1))).containsExactly("[5]");
        }
    }

    @Test
    void deletingMovedRowsDoesNotWaitForAnotherKeysRowInMariaDb() {
        List<SqlDatabase> shards = two("mariadb", SALE);
        shards.get(0).direct().update("insert into sale select seq, ?, 0 from seq_1_to_1000", KEY);
        shards.get(0).direct().update("insert into sale values (0, ?, 0)", STAYING.get(0));
        run(shards.get(0), "insert into line select id, 0 from sale");
        try (SqlApp app = start(plain(shards), "sale")) {
            app.inTransaction(() -> {
                app.update(STAYING.get(0), "update sale set amount = 5 where id = 0");
                app.update(STAYING.get(0), "update line set amount = 5 where sale = 0");
                CompletableFuture.runAsync(() -> rebalance(app)).join();
            });
        }
        assertThat(rows("select sale, amount from line", shards.get(0))).containsExactly("[0, 5]");
        assertThat(rows("select id from sale", shards.get(1))).hasSize(1000);
    }

    @Test
    void whatWasBegunBeforeAMoveDoesNotBlockItAndGivesNoStaleAnswer() throws SQLException {
        List<SqlDatabase> shards = oneSale("postgres");
        try (SqlApp app = start(
                        plain(shards).with("ringroute.rebalance.lease=400ms", "ringroute.limits.check-interval=200ms"),
                        "sale");
                Connection idle = app.bean(DataSource.class).getConnection()) {
            PreparedStatement used = prepare(app, idle);
            app.partitions().run(KEY, () -> execute(used));
            PreparedStatement unused = prepare(app, idle);
            rebalance(app);
            for (PreparedStatement early : List.of(used, unused)) {
                app.partitions().run(KEY, () -> execute(early));
            }
            assertThat(rows("select amount from sale", shards.get(0))).isEmpty();
            assertThat(rows("select amount from sale", shards.get(1))).containsExactly("[3]");
        }
    }

    @Test
    void aSnapshotFromBeforeAKeyArrivedIsRefusedThatKey() {
        List<SqlDatabase> shards = two("postgres", SALE);
        try (SqlApp app = start(
                plain(shards)
                        .with("ringroute.home-shard=s1", "ringroute.pins[0].key=" + KEY, "ringroute.pins[0].shard=s0"),
                "sale")) {
            app.update(KEY, "insert into sale values (0, ?, 0)", KEY);
        }
        try (SqlApp app = start(plain(shards).with("ringroute.jdbc.unkeyed=home"), "sale")) {
            TransactionTemplate snapshot = app.transaction(TransactionTemplate.PROPAGATION_REQUIRED);
            snapshot.setIsolationLevel(TransactionTemplate.ISOLATION_REPEATABLE_READ);
            assertThatThrownBy(() -> snapshot.executeWithoutResult(status -> {
                        app.jdbc().execute("select 1");
                        CompletableFuture.runAsync(() -> rebalance(app)).join();
                        app.query(KEY, "select count(*) from sale", Integer.class);
                    }))
                    .isInstanceOf(DataMovedException.class);
        }
    }

    private static PreparedStatement prepare(SqlApp app, Connection connection) {
        return app.partitions().call(KEY, () -> {
            try {
                return connection.prepareStatement("update sale set amount = amount + 1");
            } catch (SQLException failure) {
                throw new IllegalStateException(failure);
            }
        });
    }

    private static void execute(PreparedStatement statement) {
        try {
            statement.execute();
        } catch (SQLException failure) {
            throw new IllegalStateException(failure);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anEvictedInstanceCannotCommitAndThenJoinsAgain(boolean listed) {
        List<SqlDatabase> shards = oneSale("postgres");
        String shard = listed ? "s0" : "default";
        TestApp settings = listed
                ? plain(shards)
                : TestApp.of(io.ringroute.sql.shop.Shop.class)
                        .dataSource(shards.get(0))
                        .with(SqlApp.NO_JPA);
        try (SqlApp app = start(settings, "sale")) {
            Membership membership = app.bean(MovableStore.class).membership();
            long seat = membership.member(shard);
            assertThatThrownBy(() -> app.inTransaction(() -> {
                        app.update(KEY, "update sale set amount = 5");
                        app.bean(MembershipTable.class).evict(shard, seat);
                    }))
                    .isInstanceOf(RoutingException.class);

            await().atMost(PATIENCE)
                    .ignoreExceptionsInstanceOf(RoutingException.class)
                    .until(() -> app.query(KEY, "select amount from sale", Integer.class) == 0);
            assertThat(app.bean(MembershipTable.class).members(shard))
                    .extracting(MembershipTable.Member::id)
                    .containsExactly(membership.member(shard))
                    .doesNotContain(seat);
        }
    }

    @Test
    void aWriteThatWasGivenUpCannotLandLater() throws SQLException {
        List<SqlDatabase> shards = oneSale("postgres");
        SqlDatabase first = shards.get(0);
        try (SqlApp app = start(
                        plain(shards).with("spring.datasource.hikari.data-source-properties.socketTimeout=2"), "sale");
                Connection blocker =
                        java.sql.DriverManager.getConnection(first.url(), first.username(), first.password());
                Statement lock = blocker.createStatement()) {
            blocker.setAutoCommit(false);
            lock.execute("select * from sale for update");
            assertThatThrownBy(() -> app.update(KEY, "update sale set amount = 5"))
                    .isInstanceOf(ShardUnavailableException.class);
            app.bean(MembershipTable.class).settle("s0");
            assertThat(rows(
                            "select pid from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'",
                            first))
                    .isEmpty();
            blocker.commit();
            assertThat(rows("select amount from sale", first)).containsExactly("[0]");
        }
    }
}
