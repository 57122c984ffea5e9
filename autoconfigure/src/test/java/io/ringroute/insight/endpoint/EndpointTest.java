package io.ringroute.insight.endpoint;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.springframework.data.mongodb.core.query.Criteria.where;
import static org.springframework.data.mongodb.core.query.Query.query;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.SplitKey;
import io.ringroute.testing.Http;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.Embeddable;
import jakarta.persistence.Entity;
import java.time.LocalDate;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.mapping.Document;
import org.springframework.data.mongodb.core.mapping.Field;
import org.springframework.jdbc.core.JdbcTemplate;
import reactor.core.publisher.Hooks;
import tools.jackson.databind.JsonNode;

/** Every route of the endpoint over HTTP, in both web stacks, on both stores and behind a tenant source. */
@ParameterizedClass
@EnumSource(names = {"SERVLET", "REACTIVE"})
class EndpointTest {

    private static final String BASE = "/actuator/partitions";
    private static final String SECRET = "pw-never-shown";

    private static ConfigurableApplicationContext app;
    private static Http http;
    private static List<SqlDatabase> sql;

    @Parameter
    WebApplicationType stack;

    @EnableAutoConfiguration
    static class App {}

    @Document("orders")
    record Order(String id, @PartitionKey @Field("t") String tenant, int amount, Address address, List<String> tags) {}

    record Address(@Field("c") String city) {}

    @Document("pages")
    record Page(
            String id,
            @PartitionKey(scoped = false) String domain,
            @SplitKey String url) {}

    @Entity(name = "Invoice")
    static class Invoice {
        @jakarta.persistence.Id
        UUID id;

        @PartitionKey
        String tenant;

        Terms terms;
    }

    @Embeddable
    record Terms(LocalDate dueOn) {}

    @BeforeParameterizedClassInvocation
    static void start(WebApplicationType stack) {
        sql = IntStream.range(0, 3)
                .mapToObj(i -> new SqlDatabase(SqlDatabase.h2().url(), "sa", SECRET))
                .toList();
        app = TestApp.of(App.class)
                .web(stack)
                .mongoShards(IntStream.range(0, 3)
                        .mapToObj(i -> Mongod.shared(i).newDatabase())
                        .toList())
                .sqlShards(sql)
                .with(
                        "ringroute.tenant.header=X-Tenant-Id",
                        "spring.jpa.hibernate.ddl-auto=create",
                        "ringroute.pins[0].key=pinned",
                        "ringroute.pins[0].shard=s1",
                        "ringroute.splits[0].key=big.example",
                        "ringroute.splits[0].shards=3",
                        "management.endpoint.health.show-details=always")
                .start();
        http = new Http(app);
        Partitions partitions = app.getBean(Partitions.class);
        MongoTemplate mongo = app.getBean(MongoTemplate.class);
        for (int i = 0; i < 400; i++) {
            String tenant = i % 4 == 0 ? "tenant-" + i % 40 : "acme";
            Order order = new Order(null, tenant, i, new Address("city-" + i * 7 % 100), List.of());
            partitions.run(tenant, () -> mongo.insert(order));
            partitions.run(
                    tenant,
                    () -> app.getBean(JdbcTemplate.class)
                            .update(
                                    "insert into invoice (id, tenant, due_on) values (?, ?, ?)",
                                    UUID.randomUUID(),
                                    tenant,
                                    LocalDate.of(2026, 1, 1).plusDays(order.amount())));
        }
        mongo.insertAll(IntStream.range(0, 300)
                .mapToObj(i -> new Page(null, i % 3 == 0 ? "site" + i : "big.example", "/" + i))
                .toList());
        for (int i = 0; i < 30; i++) {
            partitions.run("acme", () -> mongo.findAll(Order.class));
            if (i < 10) {
                partitions.acrossTenants(
                        () -> mongo.find(query(where("address.city").is("city-7")), Order.class));
            }
        }
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        if (app != null) {
            app.close();
        }
        Hooks.disableAutomaticContextPropagation();
    }

    @Test
    void theOverviewIsJsonUnlessHtmlIsPreferred() {
        for (String[] headers : new String[][] {{}, {"Accept", "*/*"}, {"Accept", "application/json"}}) {
            assertThat(http.get(BASE, headers).contentType()).contains("json");
        }
        Http.Reply page = http.get(BASE, "Accept", "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8");
        assertThat(page.contentType()).startsWith("text/html");
        assertThat(page.body()).startsWith("<!DOCTYPE html>");

        JsonNode overview = get("");
        assertThat(overview.get("hash").asString()).isEqualTo("md5");
        assertThat(overview.get("virtualNodes").asInt()).isEqualTo(1024);
        assertThat(overview.get("shards").findValuesAsString("status")).containsExactly("UP", "UP", "UP");
        assertThat(sum(overview.get("shards"), "share")).isCloseTo(1, within(1e-9));
        assertThat(overview.get("entities").findValuesAsString("name"))
                .containsExactlyInAnyOrder("Order", "Page", "Invoice");
        assertThat(overview.at("/pins/0/shard").asString()).isEqualTo("s1");
        assertThat(overview.at("/rebalance/state").asString()).isEqualTo("balanced");
        assertThat(overview.toString()).doesNotContain(SECRET, "127.0.0.1", "jdbc:");
        assertThat(http.get(BASE + "/nothing").status()).isEqualTo(404);
        assertThat(http.post(BASE, "{}").status()).isEqualTo(405);
    }

    @Test
    void theRingAndLocateAgree() {
        JsonNode arcs = get("/ring").get("arcs");
        JsonNode acme = get("/locate?key=acme");
        String position = acme.get("position").asString();

        assertThat(sum(arcs, "share")).isCloseTo(1, within(1e-9));
        assertThat(position).isEqualTo("0x53bce4f1dfa0fe8e");
        assertThat(acme.get("shard").asString()).isEqualTo("s2");
        assertThat(arcs.valueStream()
                        .filter(arc -> arc.get("end").asString().compareTo(position) >= 0)
                        .findFirst()
                        .orElseThrow()
                        .get("shard")
                        .asString())
                .isEqualTo("s2");
        assertThat(get("/locate?key=17841").get("shard").asString()).isEqualTo("s0");
        assertThat(get("/locate?key=a,b%20%C3%BC").get("key").asString()).isEqualTo("a,b ü");
        assertThat(get("/locate?key=pinned").get("reason").asString()).isEqualTo("pin");
        assertThat(get("/locate?key=big.example").get("shards")).hasSize(3);
    }

    @Test
    void hotNamesTheBusyKeyAndTheShapesThatScatter() {
        JsonNode hot = get("/hot");

        assertThat(hot.at("/keys/0/key").asString()).isEqualTo("acme");
        assertThat(hot.at("/keys/0/shard").asString()).isEqualTo("s2");
        assertThat(hot.at("/keys/0/calls").asInt()).isEqualTo(630);
        assertThat(hot.at("/shards/2/reads").asInt()).isGreaterThanOrEqualTo(40);
        assertThat(hot.at("/scatters/0/fields/0").asString()).isEqualTo("address.c");
        assertThat(hot.at("/scatters/0/calls").asInt()).isEqualTo(10);
        assertThat(hot.get("findings").findValuesAsString("code")).contains("hot-key", "hot-shard");
        assertThat(hot.toString()).contains("this instance").doesNotContain("city-7");
    }

    @Test
    void sizeAgreesWithTheShards() {
        JsonNode invoices = get("/size?entity=Invoice").at("/entities/0");
        for (int i = 0; i < 3; i++) {
            assertThat(invoices.at("/shards/" + i + "/records").asInt())
                    .isEqualTo(sql.get(i).direct().queryForObject("select count(*) from invoice", Integer.class));
        }
        JsonNode all = get("/size");
        assertThat(all.get("complete").asBoolean()).isTrue();
        assertThat(all.get("entities")
                        .valueStream()
                        .map(each -> each.get("records").asInt()))
                .containsExactly(400, 400, 300);
        for (JsonNode entity : List.of(invoices, all.at("/entities/1"))) {
            assertThat(entity.at("/largest/0").toString())
                    .isEqualTo("{\"key\":\"acme\",\"shard\":\"s2\",\"records\":300}");
        }
    }

    @Test
    void adviceJudgesTheCurrentKeyAndCandidates() {
        JsonNode current = get("/advice?entity=Order");
        assertThat(current.get("verdict").asString()).isEqualTo("poor");
        assertThat(current.get("distinct").asInt()).isEqualTo(11);
        assertThat(current.get("topShare").asDouble()).isEqualTo(0.75);
        assertThat(current.at("/locality/share").asDouble()).isEqualTo(0.75);

        JsonNode city = get("/advice?entity=Order&key=address.city");
        assertThat(city.get("distinct").asInt()).isEqualTo(100);
        assertThat(city.at("/locality/share").asDouble()).isEqualTo(0.25);
        assertThat(city.get("findings").findValuesAsString("code")).contains("scatters");

        assertThat(get("/advice?entity=Order&key=id").get("findings").findValuesAsString("code"))
                .contains("no-locality", "ascending");
        assertThat(get("/advice?entity=Invoice&key=terms.dueOn:month")
                        .get("distinct")
                        .asInt())
                .isEqualTo(14);

        JsonNode pages = get("/advice?entity=Page");
        assertThat(pages.at("/largestUnsplittable/records").asInt()).isEqualTo(1);
        assertThat(pages.get("imbalance").asDouble()).isLessThan(1.25);
        assertThat(pages.get("findings").findValuesAsString("code"))
                .contains("splittable-partition")
                .doesNotContain("hot-partition");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/locate",
                "/advice",
                "/advice?entity=Nothing",
                "/size?entity=Nothing",
                "/advice?entity=Order&store=jdbc",
                "/advice?entity=Order&key=colour",
                "/advice?entity=Order&key=$where",
                "/advice?entity=Order&key=tags",
                "/advice?entity=Invoice&key=tenant%20from%20invoice--",
                "/advice?entity=Invoice&time=tenant",
                "/advice?entity=Order&key=amount:day",
                "/advice?entity=Invoice&key=terms.dueOn:week",
                "/advice?entity=Order&key=id,tenant,amount,address.city",
                "/advice?entity=Order&key=tenant,",
                "/advice?entity=Order&shards=0",
                "/advice?entity=Order&shards=99999999999",
                "/advice?entity=Order&sample=1000001"
            })
    void aBadQuestionIsA400(String route) {
        Http.Reply reply = http.get(BASE + route);
        assertThat(reply.status()).isEqualTo(400);
        assertThat(reply.json().get("error").asString()).endsWith(".");
    }

    @Test
    void metersAreByShardAndNeverByTenant() {
        MeterRegistry meters = app.getBean(MeterRegistry.class);

        assertThat(meters.get("ringroute.calls")
                        .tags("shard", "s2", "store", "mongodb", "operation", "find", "targeting", "keyed")
                        .functionTimer()
                        .count())
                .isEqualTo(30);
        for (String shard : List.of("s0", "s1", "s2")) {
            assertThat(meters.get("ringroute.calls")
                            .tags("shard", shard, "targeting", "scatter")
                            .functionTimer()
                            .count())
                    .isEqualTo(10);
            assertThat(meters.get("ringroute.shard.up")
                            .tags("shard", shard, "store", "jdbc")
                            .gauge()
                            .value())
                    .isEqualTo(1);
            assertThat(meters.get("hikaricp.connections").meters())
                    .anyMatch(pool -> pool.getId().getTag("pool").contains(shard));
        }
        for (int i = 0; i < 3; i++) {
            String server = "127.0.0.1:" + Mongod.shared(i).port();
            assertThat(meters.find("mongodb.driver.commands")
                            .tags("server.address", server, "shard", "s" + i)
                            .timers())
                    .isNotEmpty();
            assertThat(meters.find("mongodb.driver.pool.size")
                            .tags("server.address", server, "shard", "s" + i)
                            .gauges())
                    .isNotEmpty();
        }
        assertThat(meters.getMeters().stream()
                        .flatMap(meter -> meter.getId().getTags().stream())
                        .map(Tag::getValue))
                .noneMatch(value -> value.contains("acme") || value.contains(SECRET));
    }

    @Test
    void healthHasAComponentForEachShardAndStore() {
        JsonNode health = http.get("/actuator/health").json();
        for (String store : List.of("db", "mongo")) {
            assertThat(health.at("/components/" + store + "/components").propertyNames())
                    .containsExactly("s0", "s1", "s2");
        }
        assertThat(health.get("status").asString()).isEqualTo("UP");
    }

    private static JsonNode get(String route) {
        Http.Reply reply = http.get(BASE + route);
        assertThat(reply.status()).as(reply.body()).isEqualTo(200);
        return reply.json();
    }

    private static double sum(JsonNode list, String field) {
        return list.valueStream()
                .mapToDouble(each -> each.get(field).asDouble())
                .sum();
    }
}
