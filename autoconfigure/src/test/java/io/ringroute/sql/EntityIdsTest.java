package io.ringroute.sql;

import static io.ringroute.sql.SqlApp.A;
import static io.ringroute.sql.SqlApp.B;
import static io.ringroute.sql.SqlApp.C;
import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.PartitionResolver;
import io.ringroute.sql.ids.Vets;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.data.jdbc.core.JdbcAggregateOperations;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.support.GeneratedKeyHolder;

/** The generated ids of JPA and Spring Data JDBC. */
class EntityIdsTest {

    /** The ids that the application was told, by table. */
    private final Map<String, List<Long>> told = new TreeMap<>();

    private static List<SqlDatabase> shards(String product) {
        List<SqlDatabase> shards = SqlApp.three(() -> SqlDatabase.of(product));
        String id = NumberedSqlTest.identity(product);
        shards.forEach(shard -> Moves.run(
                shard,
                "create table basket (id " + id + ", tenant varchar(20));\ncreate table treat (id " + id
                        + ", name varchar(20), basket bigint references basket (id));\ncreate table farm (id " + id
                        + ", name varchar(20));\ncreate table kennel (id bigint primary key, name varchar(20))"
                        + (product.equals("mysql")
                                ? ""
                                : ";\ncreate sequence " + (product.equals("h2") ? "\"kennel_ids\"" : "kennel_ids"))));
        return shards;
    }

    private static TestApp settings(List<SqlDatabase> shards) {
        return TestApp.of(Vets.class)
                .sqlShards(shards)
                .with(
                        "spring.jpa.hibernate.ddl-auto=update",
                        "ringroute.rebalance.single-instance="
                                + !shards.get(0).url().contains("postgresql"));
    }

    private void note(String table, Number id) {
        told.computeIfAbsent(table, name -> new ArrayList<>()).add(id.longValue());
    }

    private void saveOfEachKind(SqlApp app, String product) {
        JdbcAggregateOperations aggregates = app.bean(JdbcAggregateOperations.class);
        for (String tenant : List.of(A, B, C, A, B, C)) {
            Vets.Visit visit = new Vets.Visit();
            Vets.Bill bill = new Vets.Bill();
            Vets.Recall recall = new Vets.Recall();
            visit.tenant = tenant;
            bill.tenant = tenant;
            recall.tenant = tenant;
            app.inTransaction(() -> {
                app.entities().persist(visit);
                // An identity row is inserted at once, as on one database.
                assertThat(app.query(tenant, "select count(*) from visit where id = " + visit.id, Long.class))
                        .isOne();
                app.entities().persist(bill);
                app.entities().persist(recall);
                Vets.Basket basket = aggregates.save(
                        new Vets.Basket(null, tenant, Set.of(new Vets.Treat(null, "a"), new Vets.Treat(null, "b"))));
                note("basket", basket.id());
                basket.treats().forEach(treat -> note("treat", treat.id()));
                // This deletes the children, and inserts them with the ids that they have.
                aggregates.save(basket);
            });
            note("visit", visit.id);
            note("bill", bill.id);
            note("recall", recall.id);

            note("clinic", app.bean(Vets.Clinics.class).save(new Vets.Clinic()).id);
            note("farm", aggregates.save(new Vets.Farm(null, "f")).id());
            if (!product.equals("mysql")) {
                note("kennel", aggregates.save(new Vets.Kennel(null, "k")).id());
            }
        }
        GeneratedKeyHolder key = new GeneratedKeyHolder();
        app.bean(JdbcClient.class)
                .sql("insert into farm (name) values ('by hand')")
                .update(key, "id");
        note("farm", key.getKey());
        Vets.Owners owners = app.bean(Vets.Owners.class);
        List<Vets.Owner> saved = new ArrayList<>(
                owners.saveAll(Stream.generate(Vets.Owner::withPet).limit(7).toList()));
        saved.add(owners.save(Vets.Owner.withPet()));
        for (Vets.Owner owner : saved) {
            note("owner", owner.id);
            note("pet", owner.pets.get(0).id);
            assertThat(owners.findById(owner.id)).isPresent();
        }
    }

    private void assertStoredOnce(SqlApp app, List<SqlDatabase> shards) {
        told.forEach((table, ids) -> {
            assertThat(ids).as(table).doesNotHaveDuplicates();
            assertThat(NumberedSqlTest.stored(shards, "select id from " + table))
                    .as(table)
                    .containsExactlyInAnyOrderElementsOf(ids);
        });
        PartitionResolver ring = app.bean(PartitionResolver.class);
        for (int i = 0; i < shards.size(); i++) {
            assertThat(NumberedSqlTest.stored(
                            shards.subList(i, i + 1),
                            "select id from owner union all select owner_id from pet union all select id from clinic"
                                    + " union all select id from farm union all select id from kennel"))
                    .map(ring::resolveForCreate)
                    .containsOnly("s" + i);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"h2", "mysql"})
    void idsAreUniqueAndMayBeTheKey(String product) {
        List<SqlDatabase> shards = shards(product);
        try (SqlApp app = SqlApp.start(settings(shards))) {
            saveOfEachKind(app, product);
            assertStoredOnce(app, shards);
            assertThat(told.get("bill")).containsExactly(1L, 2L, 3L, 4L, 5L, 6L);

            // An id that SQL assigns is passed over, although the column itself has no counter.
            app.update(B, "insert into bill (id, tenant) values (7, ?)", B);
            Vets.Bill bill = new Vets.Bill();
            Vets.Chart scan = new Vets.Scan();
            Vets.Chart xray = new Vets.Xray();
            app.partitions()
                    .run(
                            C,
                            () -> app.inTransaction(() -> {
                                Stream.of(bill, scan, xray).forEach(app.entities()::persist);
                                app.entities()
                                        .createNativeQuery(
                                                "insert into visit (tenant) select tenant from visit where tenant = ?")
                                        .setParameter(1, C)
                                        .executeUpdate();
                            }));
            assertThat(List.of(bill.id, scan.id, xray.id)).containsExactly(8L, 1L, 2L);
            assertThat(NumberedSqlTest.stored(shards, "select id from visit"))
                    .containsExactlyInAnyOrder(1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L);

            Vets.Vet vet = new Vets.Vet();
            app.inTransaction(() -> app.entities().persist(vet));
            assertThat(vet.id).isOne();
            assertThat(shards.get(0).direct().queryForList("select name from ringroute_ids", String.class))
                    .isNotEmpty()
                    .noneMatch(name -> name.contains("vet"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgres", "mariadb"})
    void oneShardKeepsItsOwnIdsAndThenGrows(String product) {
        List<SqlDatabase> shards = shards(product);
        try (SqlApp app = SqlApp.start(settings(shards.subList(0, 1)))) {
            saveOfEachKind(app, product);
        }
        told.forEach((table, ids) -> assertThat(ids).as(table).allMatch(id -> id <= ids.size()));
        assertThat(NumberedSqlTest.stored(
                        shards.subList(0, 1),
                        "select count(*) from information_schema.tables where table_name = 'ringroute_ids' and table_schema = "
                                + (product.equals("postgres") ? "current_schema" : "database()")))
                .containsExactly(0L);

        try (SqlApp app = SqlApp.start(settings(shards))) {
            // Hibernate's optimizers now hold blocks of the home shard's own sequences.
            saveOfEachKind(app, product);
            assertThat(told.get("visit")).last().isEqualTo(12L);
            Moves.rebalance(app);
            saveOfEachKind(app, product);
            assertStoredOnce(app, shards);
            told.forEach((table, ids) ->
                    assertThat(ids.get(ids.size() - 1)).as(table).isBetween(100_000L, 110_000L));
        }
    }
}
