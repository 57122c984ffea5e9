package io.ringroute.sql;

import static io.ringroute.sql.SqlApp.A;
import static io.ringroute.sql.SqlApp.refusal;
import static io.ringroute.sql.SqlApp.start;
import static io.ringroute.sql.SqlApp.three;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.sql.shop.Invoice;
import io.ringroute.sql.shop.Shop;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.List;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.transaction.TransactionDefinition;

/** Two tenants share s0 and its one connection, under a real policy and a role that it binds. */
class RowLevelSecurityTest {

    private static final String NEIGHBOUR = TestApp.keyOn(0, 1);
    private static final String ALL = "select string_agg(tenant, ',') from invoice";
    private static SqlApp app;
    private static List<SqlDatabase> owners;

    @BeforeAll
    static void startApplication() {
        owners = three(Postgres.shared()::newDatabase);
        start(TestApp.of(Shop.class).sqlShards(owners).with("spring.jpa.hibernate.ddl-auto=create"))
                .close();
        owners.get(0).direct().execute("create role confined login");
        owners.forEach(shard -> shard.direct()
                .batchUpdate(
                        "grant select, insert, update, delete on all tables in schema public to confined",
                        "alter table invoice enable row level security",
                        "create policy own on invoice using (tenant = current_setting('app.tenant', true))"));
        app = start(TestApp.of(Shop.class)
                .sqlShards(owners.stream()
                        .map(shard -> new SqlDatabase(shard.url(), "confined", ""))
                        .toList())
                .with("ringroute.jdbc.tenant-setting=app.tenant", "spring.datasource.hikari.maximum-pool-size=1"));
        // The flush comes after the scope has ended.
        Stream.of(A, NEIGHBOUR)
                .forEach(tenant -> app.inTransaction(() ->
                        app.partitions().run(tenant, () -> app.entities().persist(Invoice.of(tenant, 0)))));
    }

    @AfterAll
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    @AfterEach
    void thePoolKeepsNoTenant() {
        DataSource pool = app.bean(AbstractRoutingDataSource.class)
                .getResolvedDataSources()
                .get("s0");
        assertThat(new JdbcTemplate(pool).queryForObject("select current_setting('app.tenant', true)", String.class))
                .isNullOrEmpty();
    }

    @Test
    void handWrittenSqlSeesOnlyItsTenant() {
        assertThat(app.query(A, ALL, String.class)).isEqualTo(A);
        assertThat(app.query(NEIGHBOUR, ALL, String.class)).isEqualTo(NEIGHBOUR);
        assertThat(app.partitions().onShard("s0", () -> app.jdbc().queryForObject(ALL, String.class)))
                .isNull();
        assertThatThrownBy(() -> app.update(
                        A,
                        "insert into invoice (id, amount, region, tenant) values (gen_random_uuid(), 0, 'north', ?)",
                        NEIGHBOUR))
                .hasStackTraceContaining("row-level security");
    }

    @Test
    void theSettingFollowsTheScopeWithinOneConnection() {
        for (int propagation :
                List.of(TransactionDefinition.PROPAGATION_REQUIRED, TransactionDefinition.PROPAGATION_SUPPORTS)) {
            app.transaction(propagation).executeWithoutResult(status -> {
                assertThat(app.query(A, ALL, String.class)).isEqualTo(A);
                assertThat(app.query(NEIGHBOUR, ALL, String.class)).isEqualTo(NEIGHBOUR);
                assertThat(app.partitions().onShard("s0", () -> app.jdbc().queryForObject(ALL, String.class)))
                        .isNull();
                assertThat(app.query(A, ALL, String.class)).isEqualTo(A);
                status.setRollbackOnly();
            });
        }
    }

    @Test
    void aKeyStaysText() {
        String key = "x'; reset all; --";
        assertThat(app.query(key, "select current_setting('app.tenant')", String.class))
                .isEqualTo(key);
    }

    @Test
    void rowsThatThePolicyHidesStillCountAsData() {
        SqlShardStore store = app.bean(SqlShardStore.class);
        assertThat(store.holdsData("s0", "invoice")).isTrue();
        assertThat(store.holdsData("s1", "invoice")).isFalse();
    }

    @Test
    void otherDatabasesAreRefused() {
        assertThat(refusal(TestApp.of(Shop.class)
                        .sqlShards(three(SqlDatabase::h2))
                        .with("ringroute.jdbc.tenant-setting=app.tenant")))
                .contains("needs PostgreSQL");
    }
}
