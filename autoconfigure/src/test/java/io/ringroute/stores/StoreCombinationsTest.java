package io.ringroute.stores;

import static io.ringroute.stores.RetailAcceptanceTest.countDocuments;
import static io.ringroute.stores.RetailAcceptanceTest.countRows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import de.bwaldvogel.mongo.MongoServer;
import de.bwaldvogel.mongo.backend.memory.MemoryBackend;
import io.ringroute.Partitions;
import io.ringroute.stores.Retail.LineDocument;
import io.ringroute.stores.Retail.LineRow;
import io.ringroute.testing.Http;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.RetailData;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.math.BigDecimal;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.bson.Document;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.boot.WebApplicationType;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** Applications with MongoDB, SQL or both, on embedded stores so that they run everywhere. */
class StoreCombinationsTest {

    /** Customers whom the default ring puts on s0, s1 and s2. */
    private static final List<Integer> CUSTOMERS = List.of(6, 1, 3);

    private final MongoServer server = new MongoServer(new MemoryBackend());
    private final MongoClient client;
    private final List<Mongod.Database> mongo;
    private final List<SqlDatabase> sql =
            Stream.generate(SqlDatabase::h2).limit(3).toList();

    StoreCombinationsTest() {
        server.bind("127.0.0.1", 0);
        client = MongoClients.create(server.getConnectionString());
        mongo = Stream.of("db0", "db1", "db2")
                .map(name -> new Mongod.Database(server.getConnectionString() + "/" + name, client.getDatabase(name)))
                .toList();
    }

    @AfterEach
    void stop() {
        client.close();
        server.shutdownNow();
    }

    @Test
    void mongoAlone() {
        try (var app = application(Retail.InMongo.class).mongoShards(mongo).start()) {
            app.getBean(Retail.Documents.class)
                    .saveAll(lines().map(LineDocument::of).toList());
            assertThat(countDocuments(mongo, new Document())).containsExactly(1L, 2L, 3L);
            assertThat(app.getBeanNamesForType(DataSource.class)).isEmpty();
        }
    }

    @Test
    void sqlAlone() {
        try (var app = application(Retail.InSql.class)
                .sqlShards(sql)
                // Hides this package's document class, as an application without MongoDB has none.
                .with(
                        "spring.autoconfigure.exclude=org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration")
                .start()) {
            app.getBean(Retail.Rows.class).saveAll(lines().map(LineRow::of).toList());
            assertThat(countRows(sql, "true")).containsExactly(1L, 2L, 3L);
            assertThat(app.getBeanNamesForType(MongoClient.class)).isEmpty();
        }
    }

    /** Reads one customer's lines and saves them for another, in one request. */
    @RestController
    record Copier(Retail.Documents documents, Retail.Rows rows) {

        @PostMapping("/copy/{from}/{to}")
        int copy(@PathVariable int from, @PathVariable int to) {
            documents.save(
                    LineDocument.of(line(-documents.findByCustomer(from).get(0).id(), to)));
            return rows.save(LineRow.of(line(-rows.findByCustomer(from).get(0).id, to))).quantity;
        }
    }

    @Test
    void bothStoresPutAKeyOnTheSameShard() {
        try (var app = application(Retail.InMongo.class, Retail.InSql.class, Copier.class)
                .mongoShards(mongo)
                .sqlShards(sql)
                .web(WebApplicationType.SERVLET)
                .start()) {
            app.getBean(Retail.Documents.class)
                    .saveAll(lines().map(LineDocument::of).toList());
            app.getBean(Retail.Rows.class).saveAll(lines().map(LineRow::of).toList());
            assertThat(countDocuments(mongo, new Document()))
                    .containsExactly(1L, 2L, 3L)
                    .isEqualTo(countRows(sql, "true"));
            assertThat(app.getBean(Partitions.class)
                            .call(
                                    CUSTOMERS.get(2).toString(),
                                    () -> app.getBean(JdbcTemplate.class)
                                            .queryForObject("select count(*) from line", Long.class)))
                    .isEqualTo(3);

            assertThat(new Http(app)
                            .post("/copy/" + CUSTOMERS.get(0) + "/" + CUSTOMERS.get(1), "{}")
                            .status())
                    .isEqualTo(200);
            assertThat(countDocuments(mongo, new Document()))
                    .containsExactly(1L, 3L, 3L)
                    .isEqualTo(countRows(sql, "true"));
        }
    }

    @Test
    void aStoreWhoseDataIsSpreadCannotBeLeftToBoot() {
        application(Retail.InMongo.class, Retail.InSql.class)
                .mongoShards(mongo)
                .sqlShards(sql)
                .start()
                .close();
        String quiet = "logging.level.org.springframework.boot=off";
        assertThatThrownBy(application(Retail.InMongo.class, Retail.InSql.class)
                        .mongoShards(mongo)
                        .dataSource(sql.get(0))
                        .with(quiet, "spring.jpa.hibernate.ddl-auto=none")::start)
                .hasStackTraceContaining("is not routed, but LineRow has a @PartitionKey");
        assertThatThrownBy(application(Retail.InMongo.class, Retail.InSql.class)
                        .sqlShards(sql)
                        .with(quiet, "spring.mongodb.uri=" + mongo.get(0).uri())::start)
                .hasStackTraceContaining("LineDocument has a partition key, and the MongoDB data is spread");
        application(Retail.InMongo.class).mongoShards(mongo).start().close();
    }

    private static TestApp application(Class<?>... parts) {
        return TestApp.of(
                        Stream.concat(Stream.of(Retail.class), Stream.of(parts)).toArray(Class<?>[]::new))
                .with(
                        "spring.jpa.hibernate.ddl-auto=create",
                        "spring.data.mongodb.representation.big-decimal=decimal128");
    }

    /** One line for the first customer, two for the second and three for the third. */
    private static Stream<RetailData.Line> lines() {
        List<Integer> shards = List.of(2, 0, 1, 2, 1, 2);
        return IntStream.range(0, shards.size()).mapToObj(i -> line(i + 1, CUSTOMERS.get(shards.get(i))));
    }

    private static RetailData.Line line(long number, int customer) {
        return new RetailData.Line(number, "invoice", "stock", 1, null, BigDecimal.ONE, customer, "country");
    }
}
