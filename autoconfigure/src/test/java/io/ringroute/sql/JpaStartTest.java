package io.ringroute.sql;

import static io.ringroute.sql.SqlApp.B;
import static io.ringroute.sql.SqlApp.counts;
import static io.ringroute.sql.SqlApp.newDatabase;
import static io.ringroute.sql.SqlApp.start;
import static io.ringroute.sql.SqlApp.three;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jpa.mapping.JpaCatalog;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.sql.mappings.Mappings;
import io.ringroute.sql.shop.Country;
import io.ringroute.sql.shop.Invoice;
import io.ringroute.sql.shop.Line;
import io.ringroute.sql.shop.Shop;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JpaStartTest {

    @ParameterizedTest
    @ValueSource(strings = {"h2", "postgres", "mariadb"})
    void ddlAutoCreatesAndDropsOnEveryShard(String product) {
        List<SqlDatabase> shards = three(() -> newDatabase(product));
        try (SqlApp app =
                start(TestApp.of(Shop.class).sqlShards(shards).with("spring.jpa.hibernate.ddl-auto=create-drop"))) {
            app.inTransaction(() -> app.bean(SqlRouter.class)
                    .pinnedTo("s1", () -> app.entities().merge(Invoice.of(B, 2))));
            assertThat(counts(shards, "invoice")).containsExactly(0, 1, 0);
            assertThat(app.query(B, "select count(*) from line", Integer.class)).isEqualTo(2);
            JpaCatalog catalog = app.bean(JpaCatalog.class);
            assertThat(catalog.datasetOf(Invoice.class).key())
                    .hasToString("[tenant (string)] split by region (string)");
            assertThat(Stream.of(Invoice.class, Line.class, Country.class)
                            .map(type -> catalog.datasetOf(type).distribution()))
                    .containsExactly(Distribution.KEYED, Distribution.CHILD, Distribution.HOME);
            assertThat(Stream.of("invoice", "line", "country", "undeclared")
                            .map(table -> app.bean(Catalog.class).distributionOf(Store.JDBC, table)))
                    .containsExactly(Distribution.KEYED, Distribution.CHILD, Distribution.HOME, null);
        }
        shards.forEach(shard -> assertThatThrownBy(() -> shard.direct().execute("select * from invoice"))
                .hasMessageContaining("bad SQL"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"h2", "postgres", "mariadb"})
    void inheritanceElementCollectionsAndIdClassesAreRouted(String product) {
        List<SqlDatabase> shards = three(() -> newDatabase(product));
        try (SqlApp app = start(TestApp.of(Mappings.class)
                .sqlShards(shards)
                .with("entity=Payment,Refund,Booking", "spring.jpa.hibernate.ddl-auto=create"))) {
            Mappings.Refund refund = new Mappings.Refund();
            refund.id = "r";
            refund.tenant = B;
            Mappings.Booking booking = new Mappings.Booking();
            booking.tenant = B;
            app.inTransaction(() -> Stream.of(refund, booking).forEach(app.entities()::merge));
            app.inTransaction(
                    () -> app.entities().find(Mappings.Payment.class, "r").tags.add("late"));
            for (String table : List.of("refund", "payment_tags", "booking")) {
                assertThat(counts(shards, table)).containsExactly(0, 1, 0);
            }
            assertThat(app.entities().find(Mappings.Booking.class, new Mappings.SeatId(B, 0)))
                    .isNotNull();

            // A bulk statement on joined tables goes through a temporary table on some databases.
            app.partitions()
                    .run(
                            B,
                            () -> app.inTransaction(() -> app.entities()
                                    .createQuery("delete from Refund where amount = 0")
                                    .executeUpdate()));
            assertThat(counts(shards, "payment")).containsOnly(0);
        }
    }

    @Test
    void theApplicationsOwnDatabaseIsTheOneShard() {
        SqlDatabase database = SqlDatabase.h2();
        try (SqlApp app = start(TestApp.of(Shop.class).dataSource(database))) {
            app.inTransaction(() -> app.entities().persist(Invoice.of(B, 2)));
            assertThat(app.jdbc().queryForObject("select count(*) from line", Integer.class))
                    .isEqualTo(2);
            assertThat(app.bean(TopologyKeeper.class).current().home()).isEqualTo("default");
        }
    }
}
