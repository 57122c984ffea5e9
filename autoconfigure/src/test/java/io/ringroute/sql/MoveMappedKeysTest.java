package io.ringroute.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.insight.DataReader;
import io.ringroute.internal.insight.Deadline;
import io.ringroute.internal.jdbc.catalog.KeyColumn;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.insight.SqlReader;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jpa.mapping.JpaCatalog;
import io.ringroute.internal.jpa.mapping.JpaMapping;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.rebalance.Verification;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.sql.moving.conversions.Almanac;
import io.ringroute.sql.moving.converted.Converted;
import io.ringroute.sql.moving.lossy.Lossy;
import io.ringroute.sql.moving.oneway.OneWay;
import io.ringroute.sql.moving.referring.Referring;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.EntityManagerFactory;
import java.time.LocalDate;
import java.time.Month;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.data.jdbc.core.JdbcAggregateOperations;

/** A move, verify and the advisor give a stored key the text that a call gives it. */
class MoveMappedKeysTest {

    private static TestApp jpa(Class<?> application, List<SqlDatabase> shards) {
        return TestApp.of(application)
                .sqlShards(shards)
                .with("spring.jpa.hibernate.ddl-auto=update", "ringroute.rebalance.single-instance=true");
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgres", "h2", "mariadb"})
    void everyJpaMappingIsFoundAfterAMove(String product) {
        List<SqlDatabase> shards = List.of(SqlDatabase.of(product), SqlDatabase.of(product));
        try (SqlApp app = SqlApp.start(jpa(Converted.class, shards).with("ringroute.shards.s1.weight=0"))) {
            Converted.KINDS.forEach(kind -> IntStream.range(0, Converted.KEYS)
                    .forEach(number -> app.inTransaction(() -> app.entities().persist(kind.row(number)))));
        }
        try (SqlApp app = SqlApp.start(jpa(Converted.class, shards))) {
            Moves.rebalance(app);
            for (Converted.Kind kind : Converted.KINDS) {
                List<Object> keys =
                        IntStream.range(0, Converted.KEYS).mapToObj(kind.key()).toList();
                assertThat(keys)
                        .as(kind.entity())
                        .allSatisfy(key -> assertThat(app.entities()
                                        .createQuery(
                                                "select e.tenant from " + kind.entity() + " e where e.tenant = :key",
                                                Object.class)
                                        .setParameter("key", key)
                                        .getResultList())
                                .containsExactly(key));
                assertPlainSqlAgrees(app, shards, kind.entity(), keys);
                assertThat(advisorsKeys(app, kind.entity(), "tenant", "s1"))
                        .as(kind.entity())
                        .isNotEmpty()
                        .containsExactlyInAnyOrderElementsOf(keys.stream()
                                .filter(key -> Moves.RING.resolveForCreate(key).equals("s1"))
                                .toList());
            }
            Verification found = app.bean(Rebalancer.class).verify();
            assertThat(List.of(found.checked(), found.misplaced(), found.keyless()))
                    .containsExactly((long) Converted.KEYS * Converted.KINDS.size(), 0L, 0L);

            // Where 0.1.0 left a row, going by the column's own text.
            shards.get(0)
                    .direct()
                    .update(
                            "update prefixed set tenant = ? where tenant = ?",
                            "org:" + Moves.LEAVING.get(0),
                            "org:" + Moves.STAYING.get(1));
            assertThat(app.bean(Rebalancer.class).verify().misplaced()).isEqualTo(1);
            Moves.rebalance(app);
            assertThat(SqlApp.counts(shards, "prefixed where tenant = 'org:" + Moves.LEAVING.get(0) + "'"))
                    .containsExactly(0, 2);

            // The converter reads this as "t1" too, but a query for "t1" does not find it.
            shards.get(0)
                    .direct()
                    .update("update prefixed set tenant = 'old:t1' where tenant = ?", "org:" + Moves.STAYING.get(0));
            assertThat(app.bean(Rebalancer.class).verify().keyless()).isEqualTo(1);
        }
    }

    /** Each key selects its one row, and that row's column gives the key again unless only SQL can decode it. */
    private static void assertPlainSqlAgrees(SqlApp app, List<SqlDatabase> shards, String entity, List<Object> keys) {
        String table = entryOf(app, entity).dataset().name();
        KeyColumn column = app.bean(SqlCatalog.class).find(List.of(table)).key().get(0);
        boolean bare = column.comparedAs("t").equals("t." + column.column().sql());
        for (Object key : keys.subList(0, 3)) {
            String text = KeyText.of(key);
            List<Object> stored = shards.get(Moves.RING.resolveForCreate(key).equals("s0") ? 0 : 1)
                    .direct()
                    .query(
                            "select t.tenant from " + table + " t where " + column.comparedAs("t") + " = ?",
                            statement -> column.bind(statement, 1, text),
                            (row, number) -> row.getObject(1));
            assertThat(stored.stream().map(column::textOf)).as(entity).containsExactly(bare ? text : null);
        }
    }

    private static Catalog.Entry entryOf(SqlApp app, String entity) {
        return app.bean(JpaCatalog.class).entries().stream()
                .filter(each -> each.dataset().label().equals(entity))
                .findFirst()
                .orElseThrow();
    }

    @Test
    void aKeyOnAnAssociationMovesWithItsTarget() {
        List<SqlDatabase> shards = List.of(SqlDatabase.of("postgres"), SqlDatabase.of("postgres"));
        List<Long> owners = LongStream.range(0, 12).boxed().toList();
        List<Long> leaving = owners.stream()
                .filter(owner -> Moves.RING.resolveForCreate(owner).equals("s1"))
                .toList();
        try (SqlApp app = SqlApp.start(jpa(Referring.class, shards).with("ringroute.shards.s1.weight=0"))) {
            owners.forEach(owner -> app.inTransaction(() -> app.entities().persist(Referring.dogOf(owner))));
        }
        try (SqlApp app = SqlApp.start(jpa(Referring.class, shards))) {
            Moves.rebalance(app);

            assertThat(shards.get(1).direct().queryForList("select owner_id from dog order by 1", Long.class))
                    .isNotEmpty()
                    .isEqualTo(leaving);
            assertThat(advisorsKeys(app, "Dog", "owner", "s1")).containsExactlyInAnyOrderElementsOf(leaving);
            assertThat(owners)
                    .allSatisfy(owner -> assertThat(app.partitions()
                                    .call(
                                            owner,
                                            () -> app.entities()
                                                    .createQuery("select d.owner.id from Dog d", Long.class)
                                                    .getResultList()))
                            .containsExactly(owner));
        }
    }

    private static List<Object> advisorsKeys(SqlApp app, String entity, String name, String shard) {
        SqlReader reader = new SqlReader(
                app.bean(SqlRouter.class),
                () -> Stream.of(new JpaMapping(() -> Stream.of(app.bean(EntityManagerFactory.class)))));
        Catalog.Entry entry = entryOf(app, entity);
        List<DataReader.Field> key = reader.fields(entry).stream()
                .filter(field -> field.name().equals(name))
                .toList();
        return reader
                .largest(
                        shard,
                        entry.dataset(),
                        key,
                        100,
                        new Deadline(Moves.PATIENCE, System.nanoTime() + Moves.PATIENCE.toNanos()))
                .stream()
                .map(group -> group.values().get(0))
                .toList();
    }

    @Test
    void theAdviceForAKeyThatItsMappingChangesLeadsToItsRows() {
        List<SqlDatabase> shards = List.of(SqlDatabase.h2(), SqlDatabase.h2());
        String loaded = Moves.LEAVING.stream()
                .filter(key -> Moves.RING
                        .resolveForCreate(key.toUpperCase(Locale.ROOT))
                        .equals("s0"))
                .findFirst()
                .orElseThrow();
        String given = loaded.toUpperCase(Locale.ROOT);
        try (SqlApp app = SqlApp.start(jpa(Lossy.class, shards))) {
            // 0.1.0 placed this row by the text that its call gave.
            shards.get(0).direct().update("insert into lowered (id, tenant) values (random_uuid(), ?)", loaded);
            Lossy.Lowered row = new Lossy.Lowered();
            row.tenant = given;
            assertThatThrownBy(() -> app.inTransaction(() -> app.entities().persist(row)))
                    .hasMessageContaining("Lowered.tenant is saved as '%s' but loaded as '%s'", given, loaded)
                    .hasMessageContaining("run a rebalance and then use '%s'", loaded);
            assertThatThrownBy(() -> app.partitions()
                            .run(
                                    "acme",
                                    () -> app.entities()
                                            .createQuery("from Raised", Object.class)
                                            .getResultList()))
                    .hasMessageContaining("Raised.tenant is saved as 'acme' but loaded as 'ACME'");

            Moves.rebalance(app);
            assertThat(app.entities()
                            .createQuery("select e.tenant from Lowered e where e.tenant = :key", String.class)
                            .setParameter("key", loaded)
                            .getResultList())
                    .containsExactly(loaded);
        }
    }

    @Test
    void aMappingThatChangesEveryKeyIsAnObstacle() {
        List<SqlDatabase> shards = List.of(SqlDatabase.h2(), SqlDatabase.h2());
        try (SqlApp app = SqlApp.start(jpa(OneWay.class, shards))) {
            assertThatThrownBy(() -> app.inTransaction(() -> app.entities().persist(new OneWay.Stamped())))
                    .hasMessageContaining("loaded as 'org:acme'")
                    .hasMessageNotContaining("use 'org:acme'");
            assertThat(app.bean(MovableStore.class).obstacles("s0", "s1"))
                    .singleElement()
                    .asString()
                    .contains("cannot be inverted");
        }
    }

    @Test
    void aDateKeyThatH2StoresAsAnotherDayIsAnObstacle() {
        List<SqlDatabase> shards = List.of(SqlDatabase.h2(), SqlDatabase.h2());
        try (SqlApp app = SqlApp.start(jpa(Converted.class, shards).with("ringroute.shards.s1.weight=0"))) {
            Converted.Daily row = new Converted.Daily();
            new DirectFieldAccessor(row).setPropertyValue("tenant", LocalDate.of(1582, 10, 4));
            app.inTransaction(() -> app.entities().persist(row));
        }
        assertThat(Moves.rows("select tenant from daily", shards.get(0))).containsExactly("[1582-10-14]");
        try (SqlApp app = SqlApp.start(jpa(Converted.class, shards))) {
            assertThat(app.bean(Rebalancer.class).plan().obstacles())
                    .singleElement()
                    .asString()
                    .containsIgnoringCase("daily");
        }
    }

    @Test
    void springDataJdbcConversionsAreFollowed() {
        List<SqlDatabase> shards =
                Moves.two("postgres", "create table harvest (id text primary key, season int, sown date)");
        TestApp settings = TestApp.of(Almanac.class).with(SqlApp.NO_JPA);
        List<Almanac.Harvest> all = Stream.of(Month.values())
                .map(month -> new Almanac.Harvest(month.name(), month, LocalDate.of(2026, month, 9)))
                .toList();
        try (SqlApp app = SqlApp.start(settings.sqlShards(shards.subList(0, 1)))) {
            all.forEach(app.bean(JdbcAggregateOperations.class)::insert);
        }
        try (SqlApp app = SqlApp.start(settings.sqlShards(shards))) {
            Moves.rebalance(app);
            assertThat(all)
                    .allSatisfy(harvest -> assertThat(app.partitions()
                                    .call(
                                            List.of(harvest.season(), harvest.sown()),
                                            () -> app.bean(JdbcAggregateOperations.class)
                                                    .findAll(Almanac.Harvest.class)))
                            .containsExactly(harvest));
            assertThat(SqlApp.counts(shards, "harvest")).allMatch(count -> count > 0);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgres", "h2", "mariadb"})
    void aKeyWithTheSeparatorOrHalfASurrogatePairMoves(String product) {
        List<SqlDatabase> shards = Moves.two(product, "create table sale (id int primary key, tenant varchar(20))");
        List<String> keys = IntStream.range(0, 8)
                .boxed()
                .flatMap(i -> Stream.of(i + "\u001Fx", i + "\uD800x", i + "y\uDC00"))
                .toList();
        IntStream.range(0, keys.size())
                .forEach(i -> shards.get(0).direct().update("insert into sale values (?, ?)", i, keys.get(i)));
        try (SqlApp app = Moves.start(Moves.plain(shards), "sale")) {
            Moves.rebalance(app);
            assertThat(keys)
                    .allSatisfy(key -> assertThat(app.partitions()
                                    .call(
                                            key,
                                            () -> app.jdbc()
                                                    .queryForList(
                                                            "select id from sale where tenant = ?",
                                                            Integer.class,
                                                            key)))
                            .containsExactly(keys.indexOf(key)));
            assertThat(Moves.rows("select id from sale", shards.get(0), shards.get(1)))
                    .hasSameSizeAs(keys);
            if (product.equals("mariadb")) {
                // Its driver sends another character for a first half that ends the text.
                Dataset sale = new Dataset(
                        Store.JDBC,
                        "sale",
                        "sale",
                        app.bean(TopologyKeeper.class).current().keyOf(Store.JDBC, "sale"),
                        true);
                assertThatThrownBy(() -> app.bean(Router.class).routeRecord(sale, new RecordKey("z\uD83D", null), null))
                        .hasMessageContaining("but loaded as 'zc'");
            }
        }
    }
}
