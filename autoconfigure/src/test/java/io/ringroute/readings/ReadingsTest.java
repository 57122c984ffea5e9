package io.ringroute.readings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_NOT_SUPPORTED;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_REQUIRED;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_REQUIRES_NEW;

import com.querydsl.jpa.JPAExpressions;
import io.ringroute.CrossShardException;
import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.hibernate.LazyInitializationException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.domain.ScrollPosition;
import org.springframework.data.domain.Window;
import org.springframework.orm.jpa.SharedEntityManagerCreator;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Transactions of two stores, repositories' own methods, scrolling and column types, beside one PostgreSQL database. */
class ReadingsTest {

    private static final String SQL = "transactionManager";
    private static final String MONGO = "mongoTransactions";
    private static final List<String> LABELS = List.of("a", "B", "A_", "b", "Aa", "c", "_x", "C", "ab", "Z", "z", "AB");
    private static final int ROWS = 12;

    private static List<SqlDatabase> shards;
    private static SqlDatabase whole;
    private static ConfigurableApplicationContext app;
    private static Station.Readings readings;
    private static EntityManager entities;

    @BeforeAll
    static void start() {
        shards = Stream.generate(ReadingsTest::newDatabase).limit(3).toList();
        whole = newDatabase();
        app = TestApp.of(Station.class)
                .sqlShards(shards)
                .mongoShards(
                        Stream.generate(Mongod.shared(0)::newDatabase).limit(3).toList())
                .with("spring.data.jdbc.repositories.enabled=false")
                .start();
        readings = app.getBean(Station.Readings.class);
        entities = SharedEntityManagerCreator.createSharedEntityManager(app.getBean(EntityManagerFactory.class));
    }

    @AfterAll
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    private static SqlDatabase newDatabase() {
        SqlDatabase database = Postgres.shared().newDatabase();
        database.direct().execute("""
                create extension citext;
                create table reading (id text primary key, tenant text, label citext collate "C", code char(4), level real,
                    price real, nanos bigint, floor varchar(4), heat int, serial uuid);
                create table reading_tags (reading_id text references reading on delete cascade, tags text)""");
        return database;
    }

    @BeforeEach
    void fill() {
        everywhere("delete from reading");
        for (int shard = 0; shard < 3; shard++) {
            List<Object[]> rows = new ArrayList<>();
            for (int i = shard; i < ROWS; i += 3) {
                rows.add(new Object[] {
                    "r%02d".formatted(i), TestApp.keyOn(shard, 0), LABELS.get(i), LABELS.get(i), "" + i * 3
                });
            }
            String insert = "insert into reading values (?, ?, ?, ?, 1, 1, 4000000000000000000, ?, 300)";
            shards.get(shard).direct().batchUpdate(insert, rows);
            whole.direct().batchUpdate(insert, rows);
        }
        everywhere("insert into reading_tags select id, 'tag' from reading");
    }

    private static void everywhere(String sql) {
        Stream.concat(shards.stream(), Stream.of(whole))
                .forEach(database -> database.direct().execute(sql));
    }

    private static List<Integer> counts(String where) {
        return shards.stream()
                .map(shard ->
                        shard.direct().queryForObject("select count(*) from reading where " + where, Integer.class))
                .toList();
    }

    private static <T> T in(String manager, int propagation, boolean readOnly, Supplier<T> work) {
        TransactionTemplate transaction =
                new TransactionTemplate(app.getBean(manager, PlatformTransactionManager.class));
        transaction.setPropagationBehavior(propagation);
        transaction.setReadOnly(readOnly);
        return transaction.execute(status -> work.get());
    }

    /** Runs the work while a transaction holds a connection of the first shard. */
    private static <T> T whileBound(Supplier<T> work) {
        return in(SQL, PROPAGATION_REQUIRED, false, () -> {
            assertThat(readings.findById("r00")).isPresent();
            return work.get();
        });
    }

    @Test
    void aScatterRunsBesideASuspendedTransactionWhateverManagersThereAre() {
        long count = whileBound(() -> in(SQL, PROPAGATION_NOT_SUPPORTED, false, readings::count));
        assertThat(count).isEqualTo(ROWS);
        List<Reading> all = whileBound(() -> in(SQL, PROPAGATION_REQUIRES_NEW, true, readings::findAll));
        assertThat(all).hasSize(ROWS);
        int updated = whileBound(() -> in(SQL, PROPAGATION_NOT_SUPPORTED, false, () -> readings.relabel("new")));
        assertThat(updated).isEqualTo(ROWS);
        assertThat(counts("label = 'new'")).containsExactly(4, 4, 4);
    }

    @Test
    void aMongoDbTransactionIsNoSqlTransaction() {
        in(MONGO, PROPAGATION_REQUIRED, false, () -> {
            assertThat(readings.count()).isEqualTo(ROWS);
            assertThat(entities.createQuery("from Reading", Reading.class).getResultList())
                    .hasSize(ROWS);
            assertThat(readings.findById("r01")).isPresent();
            assertThat(readings.findById("r02")).isPresent();
            return readings.relabel("new");
        });
        assertThat(counts("label = 'new'")).containsExactly(4, 4, 4);
    }

    @Test
    void aSqlTransactionKeepsItsShardInsideAMongoDbOne() {
        long seen = whileBound(() -> {
            readings.deleteById("r00");
            return in(MONGO, PROPAGATION_REQUIRED, true, () -> readings.count() + readings.count());
        });
        assertThat(seen).isEqualTo(2 * (ROWS - 1));
        assertThatThrownBy(() -> in(SQL, PROPAGATION_REQUIRED, false, () -> {
                    readings.deleteById("r01");
                    return in(MONGO, PROPAGATION_REQUIRED, true, () -> readings.relabel("new"));
                }))
                .isInstanceOf(CrossShardException.class);
    }

    @Test
    void aKeyParameterOfAMongoDbRepositoryOpensAScope() {
        Station.Alerts alerts = app.getBean(Station.Alerts.class);
        alerts.save(new Station.Alert("a", TestApp.keyOn(0, 0), 1));
        alerts.save(new Station.Alert("n", TestApp.keyOn(0, 1), 1));
        assertThat(alerts.countOf(TestApp.keyOn(0, 0))).isEqualTo(1);
    }

    @Test
    void aRepositorysOwnMethodsMayHaveTheNamesOfBuiltInOnes() {
        assertThat(readings.delete("four")).isEqualTo(4);
        assertThat(readings.save("this")).isEqualTo("saved this");
        assertThat(readings.deleteAll(List.of(1, 2))).isEqualTo(2);
    }

    @Test
    void querydslDeletesInTheScopeOrOnEveryShard() {
        assertThat(app.getBean(Partitions.class)
                        .call(TestApp.keyOn(0, 1), () -> readings.delete(QReading.reading.label.isNotNull())))
                .isZero();
        assertThat(readings.delete(QReading.reading.label.in("a", "B", "c"))).isEqualTo(3);
        assertThat(counts("true")).containsExactly(3, 3, 3);
    }

    @Test
    void querydslDeletesNothingIfEachShardWouldAnswerASubqueryAlone() {
        QReading other = new QReading("other");
        var last = QReading.reading.label.eq(
                JPAExpressions.select(other.label.max()).from(other));
        assertThatThrownBy(() -> readings.delete(last)).isInstanceOf(RoutingException.class);
        assertThat(counts("true")).containsExactly(4, 4, 4);
    }

    @Test
    void deletingANewEntityDoesNothing() {
        readings.delete(new Reading());
        readings.deleteAll(List.of(new Reading(), readings.findById("r01").orElseThrow()));
        in(SQL, PROPAGATION_REQUIRED, false, () -> {
            readings.deleteAll(List.of(new Reading(), readings.findById("r02").orElseThrow()));
            return null;
        });
        assertThat(counts("true")).containsExactly(4, 3, 3);
    }

    @Test
    void clearingTheEntityManagerReleasesWhatAScatterHasLoaded() {
        in(SQL, PROPAGATION_REQUIRED, true, () -> {
            List<WeakReference<Reading>> seen = scroll();
            assertThat(seen).hasSize(ROWS);
            await().pollInSameThread().until(() -> {
                System.gc();
                return seen.stream().allMatch(reading -> reading.get() == null);
            });
            return seen;
        });
    }

    private static List<WeakReference<Reading>> scroll() {
        List<WeakReference<Reading>> seen = new ArrayList<>();
        ScrollPosition position = ScrollPosition.keyset();
        while (position != null) {
            Window<Reading> page = readings.findFirst4ByOrderById(position);
            assertThat(page.getContent().get(0).tags()).containsExactly("tag");
            page.forEach(reading -> seen.add(new WeakReference<>(reading)));
            position = page.hasNext() ? page.positionAt(page.size() - 1) : null;
            entities.clear();
        }
        return seen;
    }

    @Test
    void aScatteredEntityCanBeDetached() {
        in(SQL, PROPAGATION_REQUIRED, true, () -> {
            List<Reading> all = readings.findAll();
            entities.detach(all.get(0));
            assertThatThrownBy(() -> all.get(0).tags().size()).isInstanceOf(LazyInitializationException.class);
            assertThat(all.get(1).tags()).containsExactly("tag");
            return all;
        });
    }

    private static Object one(String selection) {
        return entities.createQuery("select " + selection + " from Reading", Object.class)
                .getSingleResult();
    }

    @Test
    void anAverageIsNotTakenInTheColumnsOwnNarrowType() {
        // In single precision, adding 1 to 2^24 changes nothing.
        everywhere("update reading set level = 16777216, price = 16777216 where id < 'r03';"
                + " update reading set level = 1, price = 1 where id >= 'r03'");
        for (String column : List.of("level", "price", "nanos")) {
            assertThat(one("avg(" + column + ")"))
                    .as(column)
                    .isEqualTo(whole.direct().queryForObject("select avg(" + column + ") from reading", Double.class));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"'NaN', 1", "'Infinity', 1", "'Infinity', '-Infinity'"})
    void sumsAndAveragesNeedNotBeFinite(String values) {
        everywhere("update reading set level = (array[" + values
                + "]::real[])[right(id, 1)::int] where id in ('r01', 'r02')");
        for (String selection : List.of("sum(level)", "avg(level)", "max(level)")) {
            assertThat(one(selection))
                    .as(selection)
                    .hasToString(
                            "" + whole.direct().queryForObject("select " + selection + " from reading", Double.class));
        }
    }

    @Test
    void theLeastAndGreatestUuidAreTheDatabases() {
        everywhere("update reading set serial = md5(id)::uuid");
        List<UUID> sorted = whole.direct().queryForList("select serial from reading order by serial", UUID.class);
        assertThat(one("min(serial)")).isEqualTo(sorted.get(0));
        assertThat(one("max(serial)")).isEqualTo(sorted.get(ROWS - 1));
    }

    @Test
    void aSumOfConvertedValuesIsOfTheStoredOnesAsInOneDatabase() {
        everywhere("update reading set heat = 300");
        Object unmerged = app.getBean(Partitions.class).onShard("s0", () -> one("sum(heat)"));
        assertThat(unmerged)
                .isEqualTo(shards.get(0).direct().queryForObject("select sum(heat) from reading", Long.class));
        assertThat(one("sum(heat)")).isEqualTo(300L * ROWS);
    }

    @ParameterizedTest
    @ValueSource(strings = {"label", "upper(label)", "code", "floor"})
    void rowsAreMergedInTheOrderOfTheColumnsOwnType(String sorted) {
        String query = "select id from Reading order by " + sorted + ", id";
        assertThat(entities.createQuery(query, String.class).getResultList())
                .isEqualTo(whole.direct().queryForList(query, String.class));
        String greatest = "max(" + sorted + ")";
        assertThat(one(greatest).toString())
                .isEqualToIgnoringCase(
                        whole.direct().queryForObject("select " + greatest + " from reading", String.class));
    }
}
