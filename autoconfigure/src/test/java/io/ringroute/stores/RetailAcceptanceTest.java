package io.ringroute.stores;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.RoutingException;
import io.ringroute.mongo.Cluster;
import io.ringroute.stores.Retail.LineDocument;
import io.ringroute.stores.Retail.LineRow;
import io.ringroute.testing.Http;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.RetailData;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.bson.Document;
import org.junit.jupiter.api.Test;
import org.springframework.boot.WebApplicationType;

/** Real sales, through repositories into three MongoDB shards and three PostgreSQL databases. */
class RetailAcceptanceTest {

    private static final int BATCH = 10_000;
    private static final int BUSIEST = 17841;

    @Test
    void eachShardHoldsTheLinesOfItsCustomers() {
        Map<Boolean, List<RetailData.Line>> hasCustomer =
                RetailData.lines().stream().collect(Collectors.partitioningBy(line -> line.customer() != null));
        List<RetailData.Line> lines = hasCustomer.get(true);
        List<Mongod.Database> mongo = Cluster.newShards(3);
        List<SqlDatabase> sql =
                Stream.generate(Postgres.shared()::newDatabase).limit(3).toList();
        try (var app = TestApp.of(Retail.class, Retail.InMongo.class, Retail.InSql.class)
                .mongoShards(mongo)
                .sqlShards(sql)
                .web(WebApplicationType.SERVLET)
                .with(
                        "spring.jpa.hibernate.ddl-auto=create",
                        "spring.jpa.properties.hibernate.jdbc.batch_size=1000",
                        "spring.datasource.hikari.data-source-properties.reWriteBatchedInserts=true",
                        "spring.data.mongodb.representation.big-decimal=decimal128")
                .start()) {
            Retail.Documents documents = app.getBean(Retail.Documents.class);
            Retail.Rows rows = app.getBean(Retail.Rows.class);
            for (int from = 0; from < lines.size(); from += BATCH) {
                List<RetailData.Line> batch = lines.subList(from, Math.min(from + BATCH, lines.size()));
                documents.insert(batch.stream().map(LineDocument::of).toList());
                rows.saveAll(batch.stream().map(LineRow::of).toList());
            }

            RetailData.Line anonymous = hasCustomer.get(false).get(0);
            assertThatThrownBy(() -> documents.save(LineDocument.of(anonymous)))
                    .isInstanceOf(RoutingException.class)
                    .hasMessageContainingAll("LineDocument", "'customer'");
            assertThatThrownBy(() -> rows.save(LineRow.of(anonymous)))
                    .isInstanceOf(RoutingException.class)
                    .hasMessageContainingAll("LineRow", "'customer'");

            assertThat(countDocuments(mongo, new Document())).containsExactly(141_400L, 144_081L, 121_348L);
            assertThat(countRows(sql, "true")).containsExactly(141_400L, 144_081L, 121_348L);
            assertThat(countDocuments(mongo, new Document("customer", BUSIEST))).containsExactly(7_983L, 0L, 0L);
            assertThat(countRows(sql, "customer = " + BUSIEST)).containsExactly(7_983L, 0L, 0L);
            assertThat(new Http(app)
                            .get("/actuator/partitions/locate?key=" + BUSIEST)
                            .json()
                            .get("shard")
                            .asString())
                    .isEqualTo("s0");

            // Decoys, which a read that asked more than s0 would bring back.
            for (int shard = 1; shard < 3; shard++) {
                mongo.get(shard)
                        .direct()
                        .getCollection("lines")
                        .insertOne(new Document("_id", -1L)
                                .append("customer", BUSIEST)
                                .append("quantity", 0));
                sql.get(shard)
                        .direct()
                        .update("insert into line (id, customer, quantity, version) values (-1, ?, 0, 0)", BUSIEST);
            }
            List<Long> expected = lines.stream()
                    .filter(line -> line.customer() == BUSIEST)
                    .map(RetailData.Line::number)
                    .toList();
            assertThat(documents.findByCustomer(BUSIEST).stream()
                            .map(LineDocument::id)
                            .sorted()
                            .toList())
                    .hasSize(7_983)
                    .isEqualTo(expected);
            assertThat(rows.findByCustomer(BUSIEST).stream()
                            .map(row -> row.id)
                            .sorted()
                            .toList())
                    .isEqualTo(expected);
        } finally {
            mongo.forEach(shard -> shard.direct().drop());
        }
    }

    static List<Long> countDocuments(List<Mongod.Database> shards, Document filter) {
        return shards.stream()
                .map(shard -> shard.direct().getCollection("lines").countDocuments(filter))
                .toList();
    }

    static List<Long> countRows(List<SqlDatabase> shards, String condition) {
        return shards.stream()
                .map(shard -> shard.direct().queryForObject("select count(*) from line where " + condition, Long.class))
                .toList();
    }
}
