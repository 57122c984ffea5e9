package io.ringroute.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.bson.Document;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.http.HttpMethod;
import org.springframework.http.MediaType;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.web.client.RestClient;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Uses the store over HTTP as a visitor would, and looks in the shards. */
@SpringBootTest(
        webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
        useMainMethod = SpringBootTest.UseMainMethod.ALWAYS)
class StoreApplicationTest {

    private record Reply(int status, JsonNode json) {}

    @LocalServerPort
    private int port;

    @Value("${demo.mongodb}")
    private String mongodb;

    @Test
    void anOrderAndItsInvoiceLandOnTheTenantsShardAndNoOneElseSeesThem() {
        Reply placed = send(HttpMethod.POST, "/orders", "17841", "{\"product\":\"piano\",\"amount\":9.5}");
        String order = placed.json().get("id").asString();
        String invoice = get("/invoices", "17841").json().at("/0/id").asString();

        assertThat(placed.status()).isEqualTo(201);
        assertThat(get("/actuator/partitions/locate?key=17841", null)
                        .json()
                        .get("shard")
                        .asString())
                .isEqualTo("s0");
        assertThat(documentsOnEachShard("orders", "tenant", "17841")).containsExactly(1L, 0L, 0L);
        assertThat(Stream.of("s0", "s1", "s2")
                        .map(shard -> new JdbcTemplate(new DriverManagerDataSource("jdbc:h2:mem:" + shard))
                                .queryForObject("select count(*) from invoice where tenant = '17841'", Long.class)))
                .containsExactly(1L, 0L, 0L);

        assertThat(get("/orders", "17841").json().findValuesAsString("id")).containsExactly(order);
        for (String other : List.of("acme", "birch", "cobalt", "dune", "ember", "fjord")) {
            assertThat(get("/orders", other).json().findValuesAsString("tenant"))
                    .containsOnly(other);
            assertThat(get("/invoices", other).json().findValuesAsString("tenant"))
                    .containsOnly(other);
            assertThat(get("/orders/" + order, other).status()).isEqualTo(404);
            assertThat(send(HttpMethod.POST, "/invoices/" + invoice + "/payment", other, "")
                            .status())
                    .isEqualTo(404);
        }
        assertThat(send(HttpMethod.POST, "/invoices/" + invoice + "/payment", "17841", "")
                        .status())
                .isEqualTo(200);
        assertThat(get("/invoices", "17841").json()).isEmpty();
        assertThat(get("/reports/orders?product=piano", null)
                        .json()
                        .get("orders")
                        .asInt())
                .isEqualTo(1);
    }

    @Test
    void badRequestsAreRejected() {
        assertThat(get("/orders", null).json().get("detail").asString()).contains("X-Tenant-Id");
        assertThat(send(HttpMethod.POST, "/orders", "acme", "{}").status()).isEqualTo(400);
        assertThat(send(HttpMethod.POST, "/demo/load?seconds=601", null, "").status())
                .isEqualTo(400);
    }

    @Test
    void reportsUseACompositeKeyAndASplit() {
        assertThat(get("/reports/sales?region=eu&category=toys", null).json().findValuesAsString("category"))
                .containsOnly("toys");
        assertThat(get("/reports/pages?domain=example.org", null)
                        .json()
                        .valueStream()
                        .map(page -> -page.get("views").asLong())
                        .toList())
                .hasSize(20)
                .isSorted();
        assertThat(get("/reports/pages?domain=example.org&url=/page/7", null).json())
                .hasSize(3);
        assertThat(documentsOnEachShard("pageStats", "domain", "example.org")).doesNotContain(0L);
        assertThat(documentsOnEachShard("pageStats", "domain", "example.com")).containsExactlyInAnyOrder(30L, 0L, 0L);
    }

    @Test
    void theEndpointWorksOnTheEmbeddedStores() {
        assertThat(get("/actuator/health", null).status()).isEqualTo(200);
        assertThat(get("/actuator/partitions/size", null).json().get("complete").asBoolean())
                .isTrue();
        assertThat(get("/actuator/partitions/advice?entity=Sale&key=region", null)
                        .json()
                        .get("verdict")
                        .asString())
                .isEqualTo("poor");
        assertThat(get("/actuator/partitions/advice?entity=Sale", null)
                        .json()
                        .get("distinct")
                        .asInt())
                .isEqualTo(40);
        assertThat(get("/actuator/partitions/advice?entity=Sale&sample=30", null)
                        .json()
                        .get("sampled")
                        .asInt())
                .isBetween(10, 60);
    }

    @Test
    void theLoadGeneratorMakesOneTenantHot() {
        send(HttpMethod.POST, "/demo/load", null, "");
        await().atMost(Duration.ofMinutes(2))
                .untilAsserted(() -> assertThat(get("/actuator/partitions/hot", null)
                                .json()
                                .at("/findings/0/message")
                                .asString(""))
                        .contains("'acme'"));
        send(HttpMethod.POST, "/demo/load?seconds=0", null, "");
    }

    private List<Long> documentsOnEachShard(String collection, String field, String value) {
        try (MongoClient client = MongoClients.create(mongodb)) {
            return Stream.of("s0", "s1", "s2")
                    .map(shard -> client.getDatabase(shard)
                            .getCollection(collection)
                            .countDocuments(new Document(field, value)))
                    .toList();
        }
    }

    private Reply get(String path, String tenant) {
        return send(HttpMethod.GET, path, tenant, "");
    }

    private Reply send(HttpMethod method, String path, String tenant, String body) {
        RestClient.RequestBodySpec request =
                RestClient.create("http://127.0.0.1:" + port).method(method).uri(path);
        if (tenant != null) {
            request.header("X-Tenant-Id", tenant);
        }
        if (!body.isEmpty()) {
            request.contentType(MediaType.APPLICATION_JSON).body(body);
        }
        return request.exchange((sent, response) ->
                new Reply(response.getStatusCode().value(), JsonMapper.shared().readTree(response.getBody())));
    }
}
