package io.ringroute.sql;

import static io.ringroute.sql.Moves.LEAVING;
import static io.ringroute.sql.Moves.STAYING;
import static io.ringroute.sql.Moves.plain;
import static io.ringroute.sql.Moves.rebalance;
import static io.ringroute.sql.Moves.run;
import static io.ringroute.sql.Moves.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.DataMovedException;
import io.ringroute.internal.jdbc.routing.Access;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.shard.PostgresMembershipTable;
import io.ringroute.internal.jdbc.shard.SqlFence;
import io.ringroute.testing.PgBouncer;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.SqlDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.JdbcTemplate;

/** Behind PgBouncer in transaction mode, where clients take turns on the server's sessions. */
class PoolerTest {

    private static final String KEY = STAYING.get(0);

    /** All that one client could leave for the next. */
    private static final String SESSION = """
select concat_ws(' ', current_user, current_setting('statement_timeout'), \
nullif(current_setting('transaction_isolation'), 'read committed'), nullif(current_setting('app.tenant', true), ''), \
(select string_agg(name, ',') from pg_settings where source = 'session' \
and name not in ('application_name', 'client_encoding', 'DateStyle', 'TimeZone', 'standard_conforming_strings', 'transaction_isolation')), \
(select 'locked' from pg_locks where locktype = 'advisory' and pid = pg_backend_pid() limit 1))""";

    private static final String SALE = "create table sale (id int primary key, tenant text not null)";

    private static Postgres server;
    private static PgBouncer pooler;
    private static List<SqlDatabase> owners;
    private static List<SqlDatabase> pooled;
    private static SqlApp app;

    @BeforeAll
    static void startApplication() {
        server = Postgres.dedicated();
        pooler = PgBouncer.before(server, 4, "app");
        owners = List.of(server.newDatabase(), server.newDatabase());
        run(owners.get(0), """
create role ringroute_mover bypassrls;
create role app login noinherit in role ringroute_mover;
alter role app set statement_timeout = '30s'""");
        owners.forEach(shard -> run(shard, SALE + """
;
grant create on schema public to app, ringroute_mover;
alter table sale owner to ringroute_mover;
grant all on sale to app;
create table memo (id int);
grant all on memo to app;
alter table sale enable row level security;
create policy own on sale using (tenant = current_setting('app.tenant', true))"""));
        fill(owners.get(0));
        pooled = Moves.as("app", owners).stream().map(pooler::through).toList();
        app = start(plain(pooled).with("ringroute.jdbc.tenant-setting=app.tenant"), "sale");
    }

    /** Enough for the mover to want an index on the key. */
    private static void fill(SqlDatabase shard) {
        shard.direct()
                .update(
                        "insert into sale select g, case when g <= 3 then ? else ? end from generate_series(1, 4000) g",
                        KEY,
                        LEAVING.get(0));
    }

    @AfterAll
    static void stop() throws Exception {
        for (AutoCloseable each : new AutoCloseable[] {app, pooler, server}) {
            if (each != null) {
                each.close();
            }
        }
    }

    @Test
    void neitherTheMoverNorATenantLeavesAnythingInASession() {
        Set<String> seen = ConcurrentHashMap.newKeySet();
        Runnable look = () -> {
            pooled.forEach(shard -> seen.add(shard.direct().queryForObject(SESSION, String.class)));
            seen.add(app.query(
                    KEY,
                    "select current_user || ' sees ' || string_agg(distinct tenant, ',') from sale",
                    String.class));
        };
        AtomicBoolean moving = new AtomicBoolean(true);
        CompletableFuture<Void> watcher = CompletableFuture.runAsync(() -> {
            while (moving.get()) {
                look.run();
            }
        });
        try {
            rebalance(app);
        } finally {
            moving.set(false);
        }
        watcher.join();
        for (int i = 0; i < 8; i++) {
            look.run();
        }
        assertThat(seen).containsExactlyInAnyOrder("app 30s", "app sees " + KEY);
        assertThat(SqlApp.counts(owners, "sale")).containsExactly(3, 3997);
    }

    @Test
    void anOpenTransactionIsCutOffWithItsInstance() {
        assertThatThrownBy(() -> app.inTransaction(() -> {
                    app.update(KEY, "insert into sale values (-1, ?)", KEY);
                    evict();
                    assertThat(owners.get(0)
                                    .direct()
                                    .queryForObject(
                                            "select count(*) from pg_stat_activity where datname = current_database() and state = 'idle in transaction'",
                                            Integer.class))
                            .isZero();
                }))
                .isNotInstanceOf(AssertionError.class);
        assertThat(SqlApp.counts(owners, "sale where id = -1")).containsExactly(0, 0);
        rejoin();
    }

    @Test
    void aStatementMadeBeforeTheCutOffCannotWriteAfterIt() {
        assertThatThrownBy(() -> onConnection(statement -> {
                    evict();
                    statement.execute("insert into sale values (-2, '" + KEY + "')");
                }))
                .isInstanceOf(DataMovedException.class);
        assertThat(SqlApp.counts(owners, "sale where id = -2")).containsExactly(0, 0);
        rejoin();
    }

    @Test
    void twoDatabasesCommitTogetherUnderTheirPolicies() {
        app.partitions()
                .run(
                        KEY,
                        () -> app.inTransaction(() -> {
                            app.jdbc().update("insert into sale values (-3, ?)", KEY);
                            app.bean(SqlRouter.class)
                                    .pinnedTo(
                                            "s1",
                                            Access.REFERENCE,
                                            () -> app.jdbc().update("insert into memo values (1)"));
                        }));
        assertThat(owners.get(0).direct().update("delete from sale where id = -3"))
                .isOne();
        assertThat(owners.get(1).direct().update("delete from memo")).isOne();
        assertThat(pooled)
                .map(shard -> shard.direct().queryForObject(SESSION, String.class))
                .containsOnly("app 30s");
    }

    private static void evict() {
        app.bean(PostgresMembershipTable.class)
                .evict("s0", app.bean(SqlFence.class).membership().member("s0"));
    }

    private static void rejoin() {
        app.bean(SqlFence.class).membership().renew("s0");
    }

    @Test
    void ordinaryStatementsWorkAsOnADirectConnection() {
        JdbcTemplate streaming = new JdbcTemplate(app.bean(DataSource.class));
        streaming.setFetchSize(1);
        app.partitions().run(KEY, () -> {
            assertThat(streaming.queryForList("select id from sale order by id", Integer.class))
                    .containsExactly(1, 2, 3);
            app.jdbc().execute("vacuum ringroute_topology");
            assertThatThrownBy(() -> app.jdbc().execute("select 1 / 0")).hasStackTraceContaining("division by zero");
            assertThatThrownBy(() -> app.jdbc().execute("begin")).hasMessageContaining("Use @Transactional");
            app.inTransaction(() -> {
                app.jdbc().execute("set transaction isolation level serializable");
                assertThat(app.jdbc()
                                .queryForObject(
                                        "select current_setting('transaction_isolation') || count(*) from sale",
                                        String.class))
                        .isEqualTo("serializable3");
            });
        });
    }

    @Test
    void aRoleFromConnectionInitSqlSurvivesAMove() {
        List<SqlDatabase> shards = List.of(server.newDatabase(), server.newDatabase());
        run(shards.get(0), "create role keeper;\ncreate role visitor login noinherit in role keeper");
        shards.forEach(shard -> run(shard, "grant create on schema public to keeper;\nset role keeper;\n" + SALE));
        fill(shards.get(0));
        try (SqlApp direct = start(
                plain(Moves.as("visitor", shards)).with("spring.datasource.hikari.connection-init-sql=set role keeper"),
                "sale")) {
            rebalance(direct);
        }
        assertThat(SqlApp.counts(shards, "sale")).containsExactly(3, 3997);
    }

    private interface Work {
        void on(Statement statement) throws SQLException;
    }

    private static void onConnection(Work work) {
        app.partitions().run(KEY, () -> {
            try (Connection connection = app.bean(DataSource.class).getConnection();
                    Statement statement = connection.createStatement()) {
                work.on(statement);
            } catch (SQLException failure) {
                throw new IllegalStateException(failure);
            }
        });
    }
}
