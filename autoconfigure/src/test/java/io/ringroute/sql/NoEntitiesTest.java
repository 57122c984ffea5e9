package io.ringroute.sql;

import static io.ringroute.sql.SqlApp.A;
import static io.ringroute.sql.SqlApp.B;
import static io.ringroute.sql.SqlApp.C;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.internal.actuate.PartitionsEndpoint;
import io.ringroute.internal.insight.advisor.Advice;
import io.ringroute.internal.insight.advisor.Advisor;
import io.ringroute.internal.insight.advisor.StoredSize;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.stream.Stream;
import org.example.jobs.JobStore;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.dao.DuplicateKeyException;

/** An application with only hand-written SQL, which began on one shard and has been rebalanced to three. */
class NoEntitiesTest {

    @EnableAutoConfiguration
    static class Plain {}

    private static final List<SqlDatabase> SHARDS = SqlApp.three(SqlDatabase::h2);
    private static SqlApp app;

    /** An installation that began on three shards, with a program that 0.1.0 could run. */
    private static final List<SqlDatabase> OF_FIRST_RELEASE = SqlApp.three(SqlDatabase::h2);

    private static SqlApp first;

    /** Another instance of that program, which has only the shards to learn from. */
    private static SqlApp other;

    private static TestApp unfiltered(List<SqlDatabase> shards) {
        return TestApp.of(Plain.class).sqlShards(shards).with(SqlApp.NO_JPA);
    }

    private static TestApp settings() {
        return TestApp.of(Plain.class)
                .sqlShards(SHARDS)
                .with(
                        SqlApp.NO_JPA,
                        "ringroute.jdbc.confine=true",
                        "ringroute.jdbc.tables[0].name=orders",
                        "ringroute.jdbc.tables[0].key=tenant");
    }

    @BeforeAll
    static void start() {
        SHARDS.forEach(shard -> shard.direct()
                .batchUpdate(
                        "create table orders (id int primary key, tenant varchar(20) not null, region varchar(9))",
                        "create table line (id int primary key, orders int not null references orders (id))",
                        "create table users (email varchar(20) primary key)",
                        "create table flags (state int)"));
        OF_FIRST_RELEASE.forEach(shard -> shard.direct()
                .batchUpdate(
                        "create table shedlock (name varchar(9))",
                        "create table journal (id int)",
                        "create table job (id int)",
                        "create sequence job_ids"));
        try (SqlApp alone =
                SqlApp.start(settings().with("ringroute.shards.s1.weight=0", "ringroute.shards.s2.weight=0"))) {
            List<String> tenants = List.of(A, TestApp.keyOn(0, 1), B, B, B, C);
            for (int id = 0; id < tenants.size(); id++) {
                alone.jdbc().update("insert into orders values (?, ?, 'north')", id, tenants.get(id));
                alone.update(tenants.get(id), "insert into line values (?, ?)", id, id);
            }
            alone.update(B, "insert into users values ('bob@x')");
            // As a migration does.
            SHARDS.forEach(shard -> shard.direct().update("insert into flags values (0)"));
            alone.update(B, "update flags set state = 1");
        }
        try (SqlApp mover = SqlApp.start(settings().with("ringroute.rebalance.single-instance=true"))) {
            Moves.rebalance(mover);
        }
        app = SqlApp.start(settings().web(WebApplicationType.SERVLET));
        first = SqlApp.start(unfiltered(OF_FIRST_RELEASE));
        other = SqlApp.start(unfiltered(OF_FIRST_RELEASE));
    }

    @AfterAll
    static void stop() {
        Stream.of(app, first, other).filter(Objects::nonNull).forEach(SqlApp::close);
    }

    @Test
    void aDeclaredKeyMovesRoutesAndLimits() {
        assertThat(SqlApp.counts(SHARDS, "orders")).containsExactly(2, 3, 1);
        assertThat(SqlApp.counts(SHARDS, "line")).containsExactly(2, 3, 1);
        assertThat(app.jdbc().queryForList("select id from orders where tenant = ?", Integer.class, C))
                .containsExactly(5);
        assertThat(app.query(A, "select count(*) from line", Integer.class)).isEqualTo(1);
    }

    @Test
    void theEndpointKnowsADeclaredTable() {
        PartitionsEndpoint endpoint = app.bean(PartitionsEndpoint.class);
        StoredSize.EntitySize size =
                endpoint.size().report("orders", null).entities().get(0);
        assertThat(size.shards()).map(StoredSize.ShardSize::records).containsExactly(2L, 3L, 1L);
        assertThat(size.largest().get(0).records()).isEqualTo(3);

        assertThat(Stream.of(null, "region")
                        .map(key -> endpoint.advisor()
                                .advise(new Advisor.Question("orders", null, key, null, null, null, null)))
                        .map(Advice::distinct))
                .containsExactly(4, 1);
        assertThat(endpoint.section("locate", B, null, null, null, null, null, null)
                        .getBody())
                .asString()
                .contains("shard=s1");
    }

    @Test
    void aTableThatHadOneCopyStaysOneTable() {
        assertThat(app.query(B, "select email from users", String.class)).isEqualTo("bob@x");
        assertThatThrownBy(() -> app.update(C, "insert into users values ('bob@x')"))
                .isInstanceOf(DuplicateKeyException.class);
        assertThat(app.update(B, "update flags set state = state + 1")).isEqualTo(1);
        assertThat(app.query(C, "select state from flags", Integer.class)).isEqualTo(2);

        SHARDS.forEach(shard -> shard.direct().execute("create table outbox (id int)"));
        app.update(B, "insert into outbox values (7)");
        assertThat(app.jdbc().queryForList("select id from outbox", Integer.class))
                .containsExactly(7);
        assertThat(SqlApp.counts(SHARDS, "outbox")).containsExactly(1, 0, 0);
    }

    @Test
    void theFilterRefusesAnUndeclaredTableThatLooksKeyed() {
        SHARDS.forEach(shard -> shard.direct().execute("create table event (tenant_id varchar(20))"));
        app.update(B, "insert into event values (?)", B);
        assertThatThrownBy(() -> app.query(C, "select count(*) from event", Integer.class))
                .hasMessageContaining("named like the key");
    }

    @Test
    void declaringATableLateHidesNoRows() {
        List<SqlDatabase> shards = SqlApp.three(SqlDatabase::h2);
        shards.forEach(shard -> shard.direct()
                .batchUpdate(
                        "create table event (id int primary key, tenant varchar(20))", "create table outbox (id int)"));
        try (SqlApp before = SqlApp.start(unfiltered(shards))) {
            before.jdbc().update("insert into event values (1, ?)", B);
            before.update(B, "insert into outbox values (1)");
        }
        TestApp declared = unfiltered(shards)
                .with(
                        "ringroute.rebalance.single-instance=true",
                        "ringroute.jdbc.tables[0].name=event",
                        "ringroute.jdbc.tables[0].key=tenant",
                        "ringroute.jdbc.tables[1].name=outbox",
                        "ringroute.jdbc.tables[1].place=home");
        assertThat(SqlApp.refusal(declared)).containsIgnoringCase("'outbox'").contains("rows on shard 's1'");
        shards.get(1).direct().update("delete from outbox");
        try (SqlApp after = SqlApp.start(declared)) {
            assertThat(Moves.outcome(after)).isEqualTo("pending");
            after.update(B, "insert into event values (2, ?)", B);
            assertThatThrownBy(() -> after.query(B, "select count(*) from event", Integer.class))
                    .hasMessageContaining("/actuator/partitions/rebalance");
            assertThat(after.jdbc().queryForList("select id from event")).hasSize(2);
            Moves.rebalance(after);
            assertThat(after.query(B, "select count(*) from event", Integer.class))
                    .isEqualTo(2);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theTenantFilterKeepsTablesHomeOnlyWhileTheOtherShardsAreUnused(boolean used) {
        List<SqlDatabase> shards = SqlApp.three(SqlDatabase::h2);
        shards.forEach(shard -> shard.direct().execute("create table outbox (id int)"));
        if (used) {
            SqlApp.start(unfiltered(shards)).close();
            shards.get(1).direct().update("insert into outbox values (1)");
        }
        try (SqlApp filtered = SqlApp.start(unfiltered(shards).with("ringroute.jdbc.confine=true"))) {
            filtered.update(B, "insert into outbox values (2)");
        }
        assertThat(SqlApp.counts(shards, "outbox")).isEqualTo(used ? List.of(0, 2, 0) : List.of(1, 0, 0));
    }

    @Test
    void aTableThatIsWrittenWithNoScopeIsOneTableForEveryInstance() {
        assertThat(other.query(B, "select count(*) from shedlock", Integer.class))
                .isZero();
        first.jdbc().update("insert into shedlock values ('poll')");
        assertThat(other.query(B, "select count(*) from shedlock", Integer.class))
                .isEqualTo(1);
        other.update(C, "insert into shedlock values ('report')");
        assertThat(SqlApp.counts(OF_FIRST_RELEASE, "shedlock")).containsExactly(2, 0, 0);
    }

    @Test
    void aTableThatScopesWriteStaysOnEachShard() {
        assertThat(first.jdbc().queryForList("select id from journal")).isEmpty();
        Stream.of(A, B, B, C).forEach(tenant -> first.update(tenant, "insert into journal values (1)"));
        assertThat(first.partitions()
                        .onEachShard(() -> first.jdbc().queryForObject("select count(*) from journal", Integer.class)))
                .isEqualTo(Map.of("s0", 1, "s1", 2, "s2", 1));
        for (SqlApp instance : List.of(first, other)) {
            assertThatThrownBy(() -> instance.jdbc().update("delete from journal"))
                    .hasMessageContaining("ringroute.jdbc.tables[].place");
        }
    }

    @Test
    void aLibrarysOwnTablesAreAtHomeFromTheirFirstUseInAScope(@TempDir Path folder) throws Exception {
        Path jar = folder.resolve("jobs.jar");
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar));
                InputStream store = JobStore.class.getResourceAsStream("JobStore.class")) {
            out.putNextEntry(new JarEntry("org/example/jobs/"));
            out.putNextEntry(new JarEntry("org/example/jobs/JobStore.class"));
            store.transferTo(out);
            out.putNextEntry(new JarEntry("org/example/jobs/schema-h2.sql"));
            out.write("CREATE TABLE JOB (ID INT); CREATE TABLE JOB_LOG (ID INT); CREATE SEQUENCE JOB_IDS;"
                    .getBytes(StandardCharsets.UTF_8));
        }
        try (URLClassLoader loader = new URLClassLoader(new URL[] {jar.toUri().toURL()}, null)) {
            Executor library = (Executor)
                    loader.loadClass(JobStore.class.getName()).getConstructor().newInstance();
            library.execute(() -> {
                first.jdbc().execute("create table if not exists job_log (id int)");
                for (String tenant : List.of(B, C)) {
                    int id = first.query(tenant, "values next value for job_ids", Integer.class);
                    first.update(tenant, "insert into job values (?)", id);
                }
            });
        }
        other.update(C, "insert into job_log values (1)");
        assertThat(Moves.rows("select id from job", OF_FIRST_RELEASE.get(0))).containsExactly("[1]", "[2]");
        assertThat(Moves.rows("select id from job_log", OF_FIRST_RELEASE.get(0)))
                .containsExactly("[1]");
    }
}
