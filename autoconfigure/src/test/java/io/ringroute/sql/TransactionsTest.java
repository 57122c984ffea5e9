package io.ringroute.sql;

import static io.ringroute.sql.SqlApp.A;
import static io.ringroute.sql.SqlApp.B;
import static io.ringroute.sql.SqlApp.C;
import static io.ringroute.sql.SqlApp.NO_JPA;
import static io.ringroute.sql.SqlApp.counts;
import static io.ringroute.sql.SqlApp.newDatabase;
import static io.ringroute.sql.SqlApp.refusal;
import static io.ringroute.sql.SqlApp.start;
import static io.ringroute.sql.SqlApp.three;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.springframework.transaction.TransactionDefinition.ISOLATION_SERIALIZABLE;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_NESTED;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_NOT_SUPPORTED;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_REQUIRED;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_REQUIRES_NEW;

import com.zaxxer.hikari.HikariDataSource;
import io.ringroute.CrossShardException;
import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Admission;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.TrafficListener;
import io.ringroute.sql.shop.Shop;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.jdbc.core.ConnectionCallback;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Plain SQL under both of Spring's transaction managers, on pools of two connections. */
@ParameterizedClass
@CsvSource({"h2, Jdbc", "postgres, Jdbc", "postgres, Jpa", "mariadb, Jpa"})
class TransactionsTest {

    private static List<SqlDatabase> shards;
    private static SqlApp app;

    private final String product;
    private final String manager;

    TransactionsTest(String product, String manager) {
        this.product = product;
        this.manager = manager;
    }

    @BeforeParameterizedClassInvocation
    static void startApplication(String product, String manager) {
        shards = three(() -> newDatabase(product));
        shards.forEach(shard -> shard.direct().execute("create table note (tenant varchar(40))"));
        TestApp settings =
                TestApp.of(Shop.class).sqlShards(shards).with("spring.datasource.hikari.maximum-pool-size=2");
        app = start(manager.equals("Jpa") ? settings : settings.with(NO_JPA));
        assertThat(app.bean(PlatformTransactionManager.class).getClass().getSimpleName())
                .isEqualTo(manager + "TransactionManager");
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    @AfterEach
    void nothingIsLeaked() {
        shards.forEach(shard -> shard.direct().execute("delete from note"));
        assertThat(app.bean(SqlRouter.class).holdsConnection()).isFalse();
        assertThat(app.bean(AbstractRoutingDataSource.class)
                        .getResolvedDataSources()
                        .values())
                .allSatisfy(pool -> assertThat(
                                ((HikariDataSource) pool).getHikariPoolMXBean().getActiveConnections())
                        .isZero());
    }

    private static void write(String tenant) {
        app.update(tenant, "insert into note values (?)", tenant);
    }

    private static List<Integer> notes() {
        return counts(shards, "note");
    }

    @Test
    void theScopeRoutesPlainSqlAndNoScopeIsRefused() {
        write(B);
        app.partitions()
                .run(
                        C,
                        () -> app.bean(JdbcClient.class)
                                .sql("insert into note values (?)")
                                .param(C)
                                .update());
        assertThat(notes()).containsExactly(0, 1, 1);
        assertThat(app.partitions().onEachShard(() -> app.jdbc().queryForList("select tenant from note", String.class)))
                .isEqualTo(Map.of("s0", List.of(), "s1", List.of(B), "s2", List.of(C)));
        assertThatThrownBy(() -> app.jdbc().execute("delete from note"))
                .isInstanceOf(RoutingException.class)
                .hasMessageContaining("ringroute.jdbc.unkeyed=home");
    }

    @Test
    void aTransactionBindsToItsFirstKey() {
        app.inTransaction(() -> {
            write(C);
            assertThat(app.jdbc().queryForObject("select count(*) from note", Integer.class))
                    .isEqualTo(1);
            assertThat(notes()).containsOnly(0);
        });
        assertThat(notes()).containsExactly(0, 0, 1);
    }

    @Test
    void aSecondShardRollsBackEvenIfTheRefusalIsCaught() {
        assertThatThrownBy(() -> app.inTransaction(() -> {
                    write(A);
                    assertThatThrownBy(() -> write(B))
                            .isInstanceOf(CrossShardException.class)
                            .hasMessageContainingAll("s0", "s1");
                    write(A);
                }))
                .isInstanceOf(CrossShardException.class);
        assertThat(notes()).containsOnly(0);
    }

    @Test
    void suspendedTransactionsKeepTheirShard() {
        app.transaction(PROPAGATION_REQUIRED).executeWithoutResult(status -> {
            write(A);
            app.inNewTransaction(() -> write(B));
            app.transaction(PROPAGATION_NOT_SUPPORTED).executeWithoutResult(none -> {
                write(B);
                write(C);
                assertThatThrownBy(() -> app.jdbc().execute("delete from note")).isInstanceOf(RoutingException.class);
            });
            assertThat(app.jdbc().queryForObject("select tenant from note", String.class))
                    .isEqualTo(A);
            status.setRollbackOnly();
        });
        assertThat(notes()).containsExactly(0, 2, 1);
    }

    @Test
    void aListenerAfterTheCommitMayUseAnotherShard() {
        app.inTransaction(() -> {
            write(A);
            TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                @Override
                public void afterCompletion(int status) {
                    app.inNewTransaction(() -> write(B));
                }
            });
        });
        assertThat(notes()).containsExactly(1, 1, 0);
    }

    @Test
    void isolationAndReadOnlyReachTheShardAndDoNotStay() {
        TransactionTemplate strict = app.transaction(PROPAGATION_REQUIRED);
        strict.setIsolationLevel(ISOLATION_SERIALIZABLE);
        strict.setReadOnly(true);
        Supplier<Integer> isolation = () -> app.partitions()
                .call(
                        B,
                        () -> app.jdbc().execute((ConnectionCallback<Integer>) connection ->
                                connection.getMetaData().getConnection().getTransactionIsolation()));
        assertThat(strict.<Integer>execute(status -> isolation.get())).isEqualTo(Connection.TRANSACTION_SERIALIZABLE);
        assertThat(isolation.get()).isNotEqualTo(Connection.TRANSACTION_SERIALIZABLE);
        if (product.equals("postgres")) {
            assertThatThrownBy(() -> strict.executeWithoutResult(status -> write(B)))
                    .hasStackTraceContaining("read-only transaction");
        }
        write(B);
        assertThat(notes()).containsExactly(0, 1, 0);
    }

    @Test
    void savepointsWorkBeforeAndAfterTheShardIsKnown() throws SQLException {
        Runnable undone = () -> app.transaction(manager.equals("Jdbc") ? PROPAGATION_NESTED : PROPAGATION_REQUIRES_NEW)
                .executeWithoutResult(nested -> {
                    write(C);
                    nested.setRollbackOnly();
                });
        app.inTransaction(() -> {
            undone.run();
            write(C);
            undone.run();
        });
        assertThat(notes()).containsExactly(0, 0, 1);
    }

    @Test
    void whatHasEndedCannotBeRolledBackToOrCommitted() throws SQLException {
        Connection connection = app.bean(DataSource.class).getConnection();
        try (connection) {
            connection.setAutoCommit(false);
            Savepoint early = connection.setSavepoint();
            PreparedStatement insert = app.partitions()
                    .call(A, () -> unchecked(() -> connection.prepareStatement("insert into note values ('x')")));
            insert.executeUpdate();
            connection.commit();
            insert.executeUpdate();
            assertThatThrownBy(() -> connection.rollback(early)).hasMessageContaining("has ended");
        }
        assertThatThrownBy(connection::commit).hasMessageContaining("closed");
        assertThatThrownBy(() -> connection.setAutoCommit(true)).hasMessageContaining("closed");
        assertThat(notes()).containsExactly(1, 0, 0);
    }

    @Test
    void aConnectionThatTheApplicationHoldsIsGuardedToo() throws SQLException {
        try (Connection connection = app.bean(DataSource.class).getConnection()) {
            connection.setAutoCommit(false);
            PreparedStatement insert = app.partitions()
                    .call(A, () -> unchecked(() -> connection.prepareStatement("insert into note values ('x')")));
            insert.executeUpdate();
            assertThatThrownBy(() -> app.partitions().call(B, () -> unchecked(insert::executeUpdate)))
                    .isInstanceOf(RoutingException.class);
            assertThatThrownBy(() -> app.partitions()
                            .call(
                                    B,
                                    () -> unchecked(
                                            () -> connection.createStatement().execute("delete from note"))))
                    .isInstanceOf(CrossShardException.class);
            assertThatThrownBy(connection::commit).isInstanceOf(CrossShardException.class);
        }
        assertThat(notes()).containsOnly(0);
    }

    @Test
    void nestedTransactionsInEveryOrderDoNotDeadlockSmallPools() throws Exception {
        List<String> keys = List.of(A, B, C);
        ExecutorService threads = Executors.newFixedThreadPool(27);
        List<Callable<Object>> work = IntStream.range(0, 54)
                .mapToObj(i -> Executors.callable(() -> app.inTransaction(() -> {
                    write(keys.get(i % 3));
                    app.inNewTransaction(() -> {
                        write(keys.get(i / 3 % 3));
                        app.inNewTransaction(() -> write(keys.get(i / 9 % 3)));
                    });
                })))
                .toList();
        try {
            for (Future<Object> done : threads.invokeAll(work)) {
                done.get();
            }
        } finally {
            threads.shutdown();
        }
        for (int i = 0; i < 3; i++) {
            assertThat(shards.get(i).direct().queryForList("select tenant from note", String.class))
                    .hasSize(54)
                    .containsOnly(keys.get(i));
        }
    }

    @Test
    void adaptersPinAShardAndReachOthersDirectly() {
        SqlRouter router = app.bean(SqlRouter.class);
        app.partitions()
                .run(
                        A,
                        () -> app.inTransaction(() -> {
                            router.pinnedTo("s1", () -> app.jdbc().update("insert into note values ('pinned')"));
                            assertThat(router.transactions().boundShard()).isEqualTo("s1");
                            router.direct(
                                    "s2",
                                    connection -> unchecked(() -> connection
                                            .createStatement()
                                            .executeUpdate("insert into note values ('direct')")));
                            assertThat(notes()).containsExactly(0, 0, 1);
                        }));
        router.pinnedTo("s1", () -> app.update(A, "insert into note values ('called back')"));
        assertThat(notes()).containsExactly(1, 1, 1);
    }

    @Test
    void plainSqlIsReportedOnce() {
        List<String> heard = new CopyOnWriteArrayList<>();
        app.bean(Admission.class).addListener(new TrafficListener() {
            @Override
            public void routed(Call call, Route route) {
                heard.add(call + " " + route.key());
            }

            @Override
            public void executed(Call call, Route.Targeting targeting, String shard, long nanos, boolean failed) {
                heard.add(shard + " " + failed);
            }
        });
        write(B);
        assertThat(heard).containsExactly("update " + B, "s1 false");
    }

    private static <T> T unchecked(Callable<T> work) {
        try {
            return work.call();
        } catch (RuntimeException refusal) {
            throw refusal;
        } catch (Exception failure) {
            throw new IllegalStateException(failure);
        }
    }
}
