package io.ringroute.sql;

import static io.ringroute.sql.SqlApp.A;
import static io.ringroute.sql.SqlApp.B;
import static io.ringroute.sql.SqlApp.C;
import static io.ringroute.sql.SqlApp.NO_JPA;
import static io.ringroute.sql.SqlApp.counts;
import static io.ringroute.sql.SqlApp.refusal;
import static io.ringroute.sql.SqlApp.start;
import static io.ringroute.sql.SqlApp.three;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.sql.mappings.Mappings;
import io.ringroute.sql.shop.Shop;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;

/** The stored topology, on PostgreSQL. */
class StoredRecordTest {

    private final List<SqlDatabase> shards = three(Postgres.shared()::newDatabase);

    private static TestApp notes() {
        return TestApp.of(Mappings.class).with("entity=Keyed", "spring.jpa.hibernate.ddl-auto=update");
    }

    private static void fill(SqlDatabase database, String... tenants) {
        database.direct().execute("create table note (id varchar(255) primary key, tenant varchar(255))");
        Stream.of(tenants)
                .forEach(tenant -> database.direct().update("insert into note values (?, ?)", tenant, tenant));
    }

    private static void assertNothingHidden(SqlApp app) {
        for (String tenant : List.of(A, B, C)) {
            assertThat(app.query(tenant, "select count(*) from note where tenant = '" + tenant + "'", Integer.class))
                    .isEqualTo(1);
            assertThat(app.entities().find(Mappings.Keyed.class, tenant)).isNotNull();
        }
    }

    @Test
    void aFirstStartOnAPopulatedDatabaseHidesNothing() {
        fill(shards.get(1), A, B, C);
        try (SqlApp app = start(notes().sqlShards(shards))) {
            assertNothingHidden(app);
            assertThat(app.bean(TopologyKeeper.class).isPending()).isTrue();
        }
    }

    @Test
    void theStepFromTheDefaultShardToThreeHidesNothing() {
        fill(shards.get(2), A, B, C);
        try (SqlApp app = start(notes().dataSource(shards.get(2)))) {
            assertNothingHidden(app);
        }
        try (SqlApp app = start(notes().sqlShards(shards))) {
            assertNothingHidden(app);
            assertThat(app.bean(TopologyKeeper.class).current().home()).isEqualTo("s2");
        }
    }

    @Test
    void spreadDataIsAdoptedOnlyOnRequestAndOnlyIfWellPlaced() {
        fill(shards.get(0), A);
        fill(shards.get(1), B, C);
        fill(shards.get(2));
        assertThat(refusal(notes().sqlShards(shards))).contains("ringroute.adopt");
        TestApp adopting = notes().sqlShards(shards).with("ringroute.adopt=true");
        assertThat(refusal(adopting)).contains(C, "belongs on 's2'");
        shards.get(1).direct().update("delete from note where tenant = ?", C);
        shards.get(2).direct().update("insert into note values (?, ?)", C, C);
        try (SqlApp app = start(adopting)) {
            assertNothingHidden(app);
        }
    }

    @Test
    void rowsThatAPolicyHidesAreNotAdoptedUnseen() {
        fill(shards.get(0), A);
        fill(shards.get(1), B, C);
        fill(shards.get(2));
        shards.get(0).direct().execute("create role adopter login");
        shards.forEach(
                shard -> shard.direct()
                        .execute(
                                "grant create on schema public to adopter; grant all on note to adopter; alter table note enable row level security"));
        List<SqlDatabase> confined = shards.stream()
                .map(shard -> new SqlDatabase(shard.url(), "adopter", ""))
                .toList();
        assertThat(refusal(notes().sqlShards(confined).with("ringroute.adopt=true")))
                .contains("row-level security hides its rows");
    }

    /** Two applications cannot set up a JVM's logging at once, so they do that in turn and then go on together. */
    static class StartingLine implements BeanFactoryPostProcessor {
        static final Semaphore LOGGING = new Semaphore(1);
        private static final CountDownLatch BOTH = new CountDownLatch(2);

        @Override
        public void postProcessBeanFactory(ConfigurableListableBeanFactory beans) {
            LOGGING.release();
            BOTH.countDown();
            assertThatCode(() -> assertThat(BOTH.await(2, TimeUnit.MINUTES)).isTrue())
                    .doesNotThrowAnyException();
        }
    }

    @Test
    void instancesThatStartAtOnceAgreeAndSwappedUrlsAreRefused() {
        Callable<String> instance = () -> {
            assertThat(StartingLine.LOGGING.tryAcquire(2, TimeUnit.MINUTES)).isTrue();
            try (SqlApp app = start(TestApp.of(Shop.class, StartingLine.class)
                    .sqlShards(shards)
                    .with(NO_JPA)
                    .with(SchemaTest.FLYWAY))) {
                return app.bean(TopologyKeeper.class).current().record().id();
            }
        };
        ExecutorService threads = Executors.newFixedThreadPool(2);
        try {
            Future<String> first = threads.submit(instance);
            Future<String> second = threads.submit(instance);
            assertThatCode(() -> assertThat(first.get()).isEqualTo(second.get()))
                    .doesNotThrowAnyException();
        } finally {
            threads.shutdown();
        }
        assertThat(counts(shards, "colour")).containsOnly(1);
        assertThat(refusal(TestApp.of(Shop.class).sqlShards(List.of(shards.get(1), shards.get(0), shards.get(2)))))
                .contains("swapped");
    }

    @Test
    void shardsMayBeSchemasOfOneDatabase() {
        SqlDatabase database = shards.get(0);
        List<SqlDatabase> schemas = Stream.of("shard_a", "shard_b", "shard_c")
                .map(name -> new SqlDatabase(database.url() + "?currentSchema=" + name, database.username(), ""))
                .toList();
        database.direct().execute("create schema shard_a; create schema shard_b; create schema shard_c");
        try (SqlApp app = start(notes().sqlShards(schemas))) {
            app.update(B, "insert into note (id, tenant) values ('1', ?)", B);
            assertThat(counts(schemas, "note")).containsExactly(0, 1, 0);
        }
    }
}
