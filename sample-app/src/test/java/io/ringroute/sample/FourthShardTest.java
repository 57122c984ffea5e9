package io.ringroute.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.http.MediaType;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.web.client.RestClient;
import tools.jackson.databind.JsonNode;

class FourthShardTest {

    private static final String REBALANCE = "/actuator/partitions/rebalance";

    @Test
    void takesItsShareAndEveryAnswerStaysTheSame() {
        try (var store = StoreApplication.builder().run("--spring.profiles.active=grow", "--server.port=0");
                MongoClient mongo = MongoClients.create(store.getEnvironment().getRequiredProperty("demo.mongodb"))) {
            RestClient http = RestClient.create(
                    "http://127.0.0.1:" + store.getEnvironment().getProperty("local.server.port"));
            List<JsonNode> before = answers(http);
            assertThat(state(http)).isEqualTo("pending");
            assertThat(recordsOnTheFourth(mongo)).containsOnly(0L);

            http.post()
                    .uri(REBALANCE)
                    .contentType(MediaType.APPLICATION_JSON)
                    .body("{}")
                    .retrieve()
                    .toBodilessEntity();
            await().atMost(Duration.ofMinutes(4))
                    .pollInterval(Duration.ofMillis(500))
                    .until(() -> !state(http).equals("running"));

            assertThat(state(http)).as("%s", get(http, REBALANCE, "")).isEqualTo("balanced");
            assertThat(recordsOnTheFourth(mongo)).doesNotContain(0L);
            assertThat(answers(http)).hasSize(240).isEqualTo(before);
        }
    }

    private static List<Long> recordsOnTheFourth(MongoClient mongo) {
        return List.of(
                mongo.getDatabase("s3").getCollection("orders").countDocuments(),
                mongo.getDatabase("s3").getCollection("sales").countDocuments(),
                new JdbcTemplate(new DriverManagerDataSource("jdbc:h2:mem:s3"))
                        .queryForObject("select count(*) from invoice", Long.class));
    }

    /** Sorted, because not every query has an order. */
    private static List<JsonNode> answers(RestClient http) {
        return Stream.of(
                        "acme", "birch", "cobalt", "dune", "ember", "fjord", "garnet", "harbor", "iris", "juniper",
                        "kestrel", "lumen")
                .flatMap(tenant -> Stream.of("/orders", "/invoices")
                        .flatMap(path -> get(http, path, tenant).valueStream()))
                .sorted(Comparator.comparing(JsonNode::toString))
                .toList();
    }

    private static String state(RestClient http) {
        return get(http, REBALANCE, "").get("state").asString();
    }

    private static JsonNode get(RestClient http, String path, String tenant) {
        return http.get().uri(path).header("X-Tenant-Id", tenant).retrieve().body(JsonNode.class);
    }
}
