package io.ringroute.sql;

import static io.ringroute.sql.SqlApp.A;
import static io.ringroute.sql.SqlApp.B;
import static io.ringroute.sql.SqlApp.C;
import static io.ringroute.sql.SqlApp.NO_JPA;
import static io.ringroute.sql.SqlApp.counts;
import static io.ringroute.sql.SqlApp.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.sql.shop.Invoice;
import io.ringroute.sql.shop.Shop;
import io.ringroute.testing.MariaDb;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.ServerProcess;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Shard s2 is on a PostgreSQL server of its own, which is killed and suspended. */
class OutageTest {

    private static final String INSERT = "insert into note values ('x')";
    private static final String[] QUICK = {"ringroute.limits.shard-timeout=2s", "ringroute.limits.check-interval=100ms"
    };
    private static final Duration PATIENCE = Duration.ofSeconds(25);
    private static Postgres server;

    @BeforeAll
    static void startServer() {
        server = Postgres.dedicated();
    }

    @AfterAll
    static void stopServer() {
        if (server != null) {
            server.close();
        }
    }

    private final List<SqlDatabase> shards =
            List.of(Postgres.shared().newDatabase(), Postgres.shared().newDatabase(), server.newDatabase());

    private TestApp settings() {
        return TestApp.of(Shop.class).sqlShards(shards).with(QUICK).with("logging.level.com.zaxxer=error");
    }

    private static void assertNamesTheShard(Throwable failure) {
        assertThat(failure)
                .isInstanceOfSatisfying(
                        ShardUnavailableException.class,
                        down -> assertThat(down.getShard()).isEqualTo("s2"));
    }

    private static void awaitRecovery(SqlApp app) {
        await().atMost(PATIENCE)
                .ignoreExceptionsInstanceOf(ShardUnavailableException.class)
                .until(() -> app.query(C, "select 1", Integer.class) == 1);
    }

    @Test
    void aShardThatIsDownAtTheStartIsMigratedBeforeItTakesTraffic() {
        start(settings().with(NO_JPA)).close();
        server.kill();
        try (SqlApp app = start(settings().with(SchemaTest.FLYWAY).with("spring.jpa.hibernate.ddl-auto=create"))) {
            app.update(B, INSERT);
            assertNamesTheShard(catchThrowable(() -> app.update(C, INSERT)));

            server.start();
            awaitRecovery(app);
            app.update(C, INSERT);
            app.inTransaction(() -> app.entities().persist(Invoice.of(C, 1)));

            // A second outage must not run ddl-auto=create again.
            server.kill();
            assertNamesTheShard(catchThrowable(() -> app.update(C, INSERT)));
            await().atMost(PATIENCE)
                    .until(() -> !app.bean(TopologyKeeper.class).availability().isUp("s2"));
            server.start();
            awaitRecovery(app);
            assertThat(counts(shards, "note")).containsExactly(0, 1, 1);
            assertThat(counts(shards, "invoice")).containsExactly(0, 0, 1);
        }
    }

    @Test
    void aSuspendedPostgresFreesTheThreadsThatWaitForIt() {
        assertSurvivesSuspension(settings(), server, shards);
    }

    @Test
    void aSuspendedMariaDbFreesTheThreadsThatWaitForIt() {
        try (MariaDb own = MariaDb.dedicated()) {
            List<SqlDatabase> databases =
                    List.of(MariaDb.shared().newDatabase(), MariaDb.shared().newDatabase(), own.newDatabase());
            assertSurvivesSuspension(settings().sqlShards(databases).with(NO_JPA), own, databases);
        }
    }

    @Test
    void theApplicationsOwnDatabaseFreesThemToo() {
        try (SqlApp app = start(TestApp.of(Shop.class)
                .dataSource(shards.get(2))
                .with(QUICK)
                .with(NO_JPA, "spring.datasource.hikari.maximum-pool-size=1"))) {
            CompletableFuture<Throwable> caught =
                    CompletableFuture.supplyAsync(() -> catchThrowable(() -> app.inTransaction(() -> {
                        app.query(C, "select 1", Integer.class);
                        server.suspend();
                        app.query(C, "select 2", Integer.class);
                    })));
            try {
                assertThat(caught.orTimeout(PATIENCE.toSeconds(), TimeUnit.SECONDS)
                                .join())
                        .isInstanceOf(ShardUnavailableException.class)
                        .hasMessageContaining("'default'");
            } finally {
                server.resume();
            }
            awaitRecovery(app);
        }
    }

    private static void assertSurvivesSuspension(TestApp settings, ServerProcess server, List<SqlDatabase> shards) {
        try (SqlApp app = start(settings.with(SchemaTest.FLYWAY))) {
            CompletableFuture<Throwable> caught =
                    CompletableFuture.supplyAsync(() -> catchThrowable(() -> app.inTransaction(() -> {
                        app.update(C, INSERT);
                        server.suspend();
                        app.update(C, INSERT);
                    })));
            try {
                assertNamesTheShard(
                        caught.orTimeout(PATIENCE.toSeconds(), TimeUnit.SECONDS).join());
                // Were each of these to wait for its timeout, they would take minutes.
                assertThat(CompletableFuture.runAsync(() -> {
                            for (int call = 0; call < 400; call++) {
                                assertNamesTheShard(catchThrowable(() -> app.update(C, INSERT)));
                            }
                        }))
                        .succeedsWithin(PATIENCE);
                app.update(A, INSERT);
            } finally {
                server.resume();
            }
            awaitRecovery(app);
            assertThat(counts(shards, "note")).containsExactly(1, 0, 0);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aBusyPoolIsNoOutage(boolean listed) {
        TestApp settings = listed
                ? settings()
                : TestApp.of(Shop.class).dataSource(shards.get(0)).with(QUICK);
        try (SqlApp app = start(settings.with(NO_JPA, "spring.datasource.hikari.maximum-pool-size=1"))) {
            SqlShardStore store = app.bean(SqlShardStore.class);
            app.inTransaction(() -> {
                app.query(A, "select 1", Integer.class);
                assertThat(store.readRecord(listed ? "s0" : "default")).isNotBlank();
                assertThat(app.query(A, "select 2", Integer.class)).isEqualTo(2);
            });
        }
    }

    @Test
    void shutdownClosesEveryConnection() {
        try (SqlApp app = start(settings().with(NO_JPA, "spring.datasource.hikari.maximum-pool-size=1"))) {
            app.inTransaction(() -> {
                app.query(C, "select 1", Integer.class);
                app.inNewTransaction(() -> app.query(C, "select 1", Integer.class));
            });
        }
        String others =
                "pg_stat_activity where datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()";
        await().atMost(PATIENCE)
                .untilAsserted(() -> assertThat(counts(shards, others)).containsOnly(0));
    }
}
