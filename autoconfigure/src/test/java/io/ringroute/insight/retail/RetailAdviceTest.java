package io.ringroute.insight.retail;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.ringroute.PartitionKey;
import io.ringroute.PartitionResolver;
import io.ringroute.testing.Http;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.RetailData;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.DriverManager;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.Date;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.bson.Document;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import tools.jackson.databind.JsonNode;

/** The advisor on real sales: unsharded in one PostgreSQL database, and keyed on invoice over three MongoDB shards. */
class RetailAdviceTest {

    private static final Map<String, ConfigurableApplicationContext> APPS = new HashMap<>();

    @EnableAutoConfiguration(excludeName = "org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration")
    static class App {}

    @org.springframework.data.mongodb.core.mapping.Document("lines")
    record Line(
            Long id,
            @PartitionKey String invoice,
            String country,
            String stockCode,
            Integer customer,
            LocalDateTime placed) {}

    @Entity(name = "line")
    static class LineRow {
        @Id
        Long id;

        String country;
        String stockCode;
        Integer customer;
        LocalDateTime placed;
    }

    @BeforeAll
    static void load() throws Exception {
        List<RetailData.Line> lines = RetailData.lines();

        SqlDatabase postgres = Postgres.shared().newDatabase();
        APPS.put(
                "LineRow",
                TestApp.of(App.class)
                        .web(WebApplicationType.SERVLET)
                        .dataSource(postgres)
                        .with("spring.jpa.hibernate.ddl-auto=create")
                        .start());
        String rows = lines.stream()
                .map(line -> line.number() + "|" + line.country() + "|" + line.stockCode() + "|"
                        + Objects.toString(line.customer(), "") + "|" + line.time())
                .collect(Collectors.joining("\n"));
        try (Connection connection =
                DriverManager.getConnection(postgres.url(), postgres.username(), postgres.password())) {
            connection
                    .unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyIn(
                            "copy line (id, country, stock_code, customer, placed) from stdin (format csv, delimiter '|')",
                            new StringReader(rows));
        }

        List<Mongod.Database> shards = IntStream.range(0, 3)
                .mapToObj(i -> Mongod.shared(i).newDatabase())
                .toList();
        APPS.put(
                "Line",
                TestApp.of(App.class)
                        .web(WebApplicationType.SERVLET)
                        .mongoShards(shards)
                        .start());
        PartitionResolver ring = APPS.get("Line").getBean(PartitionResolver.class);
        lines.stream()
                .collect(Collectors.groupingBy(line -> ring.resolveForCreate(line.invoice())))
                .forEach((shard, its) -> shards.get(shard.charAt(1) - '0')
                        .direct()
                        .getCollection("lines")
                        .insertMany(its.stream()
                                .map(line -> new Document("_id", line.number())
                                        .append("invoice", line.invoice())
                                        .append("country", line.country())
                                        .append("stockCode", line.stockCode())
                                        .append("customer", line.customer())
                                        .append(
                                                "placed",
                                                Date.from(line.time()
                                                        .atZone(ZoneId.systemDefault())
                                                        .toInstant())))
                                .toList()));
    }

    @AfterAll
    static void stop() {
        APPS.values().forEach(ConfigurableApplicationContext::close);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            country            |    38 | 0.914 | 3.67 | poor | hot-partition
            country,placed:day |  1716 | 0.010 | 1.15 | poor | uneven-writes
            country,stockCode  | 19839 | 0.004 | 1.08 | good |
            customer           |  4372 | 0.020 | 1.06 | poor | missing
            placed             | 23260 | 0.002 | 1.04 | fair | ascending
            """)
    void aFullScanGivesTheReferenceFiguresAndASampleTheSameVerdict(
            String key, int distinct, double topShare, double imbalance, String verdict, String finding) {
        for (String entity : APPS.keySet()) {
            JsonNode full = advice(entity, key + "&sample=all");
            JsonNode sampled = advice(entity, key);

            assertThat(full.get("sampled").asInt()).isEqualTo(541_909);
            assertThat(full.get("distinct").asInt()).isEqualTo(distinct);
            assertThat(full.get("topShare").asDouble()).isCloseTo(topShare, within(0.00051));
            assertThat(full.get("imbalance").asDouble()).isCloseTo(imbalance, within(0.0051));
            assertThat(full.get("missingShare").asDouble())
                    .isCloseTo(key.equals("customer") ? 135_080.0 / 541_909 : 0, within(0.0001));
            assertThat(sampled.get("sampled").asInt()).isCloseTo(50_000, within(1000));
            for (JsonNode advice : List.of(full, sampled)) {
                assertThat(advice.get("verdict").asString())
                        .as(advice.toString())
                        .isEqualTo(verdict);
                assertThat(advice.at("/findings/0/code").asString(null))
                        .as(advice.toString())
                        .isIn(finding, key.equals("country") ? "few-values" : finding);
            }
        }
    }

    /** Under a twentieth of the records, the database draws the sample. */
    @ParameterizedTest
    @ValueSource(strings = {"Line", "LineRow"})
    void aSmallSampleIsFairAndKeepsTheStoredOrder(String entity) {
        JsonNode country = advice(entity, "country&sample=10000");
        assertThat(country.get("sampled").asInt()).isCloseTo(10_000, within(700));
        assertThat(country.get("topShare").asDouble()).isCloseTo(0.914, within(0.03));

        JsonNode placed = advice(entity, "placed&sample=10000");
        assertThat(placed.get("monotonicity").asDouble()).isGreaterThan(0.99);
        assertThat(placed.at("/range/stored").asDouble()).isLessThan(1.05);
        assertThat(placed.at("/range/writes").asDouble()).isGreaterThan(3.9);

        assertThat(advice(entity, "customer&sample=10000&time=placed")
                        .get("monotonicity")
                        .asDouble())
                .isCloseTo(0, within(0.1));
    }

    private static JsonNode advice(String entity, String question) {
        Http.Reply reply = new Http(APPS.get(entity))
                .get("/actuator/partitions/advice?shards=4&entity=" + entity + "&key=" + question);
        assertThat(reply.status()).as(reply.body()).isEqualTo(200);
        return reply.json();
    }
}
