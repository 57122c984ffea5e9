package io.ringroute.insight.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.awaitility.Awaitility.await;

import io.ringroute.PartitionKey;
import io.ringroute.testing.Http;
import io.ringroute.testing.MariaDb;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import java.sql.Connection;
import java.time.Instant;
import java.time.LocalDate;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ConfigurableApplicationContext;
import tools.jackson.databind.JsonNode;

/** The advisor on each kind of SQL database, its limits, and what the actuator says of a shard that is slow or down. */
@ExtendWith(OutputCaptureExtension.class)
class SqlInsightTest {

    private static final String BASE = "/actuator/partitions";

    @EnableAutoConfiguration(excludeName = "org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration")
    static class App {}

    enum Kind {
        CLICK,
        VIEW
    }

    @Entity(name = "visit")
    static class Visit {
        @Id
        Long id;

        @PartitionKey
        Integer shop;

        Kind kind;
        Instant seen;
    }

    @Entity(name = "note")
    static class Note {
        @Id
        UUID id;

        @ManyToOne
        Visit visit;
    }

    @ParameterizedTest
    @ValueSource(strings = {"h2", "mariadb"})
    void advisesBeforeSharding(String kind) {
        SqlDatabase database =
                kind.equals("h2") ? SqlDatabase.h2() : MariaDb.shared().newDatabase();
        try (var app = start(
                TestApp.of(App.class).dataSource(database),
                "ringroute.insight.live-load=false",
                "ringroute.insight.max-sample-size=10000")) {
            Random random = new Random(1);
            database.direct().execute("create index by_shop on visit (shop)");
            database.direct()
                    .execute(IntStream.range(0, 20_000)
                            .mapToObj(i -> "(" + i + "," + random.nextInt(2000) + "," + (i % 4 == 0 ? 0 : 1) + ",'"
                                    + LocalDate.of(2026, 1, 1).plusDays(i / 200) + " 12:00:00')")
                            .collect(Collectors.joining(",", "insert into visit (id, shop, kind, seen) values ", "")));
            Http http = new Http(app);

            JsonNode shop = http.get(BASE + "/advice?entity=Visit&sample=5000").json();
            assertThat(shop.get("verdict").asString()).as(shop.toString()).isEqualTo("good");
            assertThat(shop.get("shards").asInt()).isEqualTo(4);
            assertThat(shop.get("estimatedDistinct").asInt()).isCloseTo(2000, within(200));
            assertThat(shop.get("monotonicity").asDouble())
                    .as("not the order of the index")
                    .isCloseTo(0, within(0.1));

            JsonNode days = http.get(BASE + "/advice?entity=Visit&key=seen:day&sample=800")
                    .json();
            assertThat(days.get("sampled").asInt()).isCloseTo(800, within(200));
            assertThat(days.get("monotonicity").asDouble()).isGreaterThan(0.99);

            assertThat(http.get(BASE + "/advice?entity=Visit&key=kind")
                            .json()
                            .at("/top/0/value")
                            .asString())
                    .isEqualTo("VIEW");
            assertThat(http.get(BASE + "/advice?entity=Note&key=visit")
                            .json()
                            .at("/findings/0/code")
                            .asString())
                    .isEqualTo("little-data");
            Http.Reply tooMany = http.get(BASE + "/advice?entity=Visit&sample=all");
            assertThat(tooMany.status()).isEqualTo(400);
            assertThat(tooMany.body()).contains("max-sample-size");
            assertThat(http.get(BASE + "/advice?entity=Visit")
                            .json()
                            .get("sampled")
                            .asInt())
                    .as("the default, cut to the limit")
                    .isCloseTo(10_000, within(500));
            assertThat(http.get(BASE + "/hot").json().get("note").asString()).contains("Live load is off");
        }
    }

    @Test
    void aSlowOrDeadShardIsNamedAndLeavesTheInstanceReady(CapturedOutput output) throws Exception {
        try (Postgres doomed = Postgres.dedicated()) {
            List<SqlDatabase> shards = List.of(Postgres.shared().newDatabase(), doomed.newDatabase());
            try (var app = start(
                    TestApp.of(App.class).sqlShards(shards),
                    "ringroute.shards.s1.jdbc.url=" + shards.get(1).url() + "?password=hunter2",
                    "ringroute.insight.time-limit=2s",
                    "ringroute.insight.mask-keys=true",
                    "ringroute.limits.check-interval=100ms",
                    "ringroute.limits.shard-timeout=1s",
                    "ringroute.pins[0].key=987654",
                    "ringroute.pins[0].shard=s1",
                    "management.endpoint.health.show-details=always",
                    "management.endpoint.health.group.strict.include=readinessState,db")) {
                Http http = new Http(app);
                shards.get(1)
                        .direct()
                        .execute(
                                "insert into visit (id, shop) values (1, 987654); insert into note (id, visit_id) values (gen_random_uuid(), 1)");
                assertThat(http.get(BASE + "/size?entity=Note")
                                .json()
                                .at("/entities/0/shards/1/records")
                                .asInt())
                        .isEqualTo(1);
                for (String route : List.of("", "/size", "/advice?entity=Visit")) {
                    assertThat(http.get(BASE + route).body()).contains("\"#").doesNotContain("\"987654");
                }

                try (Connection locker = shards.get(1).direct().getDataSource().getConnection()) {
                    locker.setAutoCommit(false);
                    locker.createStatement().execute("lock table visit");
                    assertOnlyS1IsMissing(http, "time-limit");
                }

                doomed.kill();
                await().until(() -> http.get("/actuator/health/db/s1").status() == 503);
                assertThat(http.get("/actuator/health/db/s0").status()).isEqualTo(200);
                assertThat(http.get("/actuator/health/readiness").status()).isEqualTo(200);
                assertThat(http.get("/actuator/health/strict").status()).isEqualTo(503);
                assertThat(http.get(BASE).json().get("shards").findValuesAsString("status"))
                        .containsExactly("UP", "DOWN");
                assertOnlyS1IsMissing(http, "could not be read");
                for (String path : List.of("/actuator/health", BASE, BASE + "/size", BASE + "/verify")) {
                    assertThat(http.get(path).body()).as(path).contains("s1").doesNotContain("hunter2");
                }
                assertThat(output).doesNotContain("hunter2");
            }
        }
    }

    private static void assertOnlyS1IsMissing(Http http, String reason) {
        JsonNode size = http.get(BASE + "/size?entity=Visit").json();
        assertThat(size.get("complete").asBoolean()).isFalse();
        assertThat(size.at("/entities/0/records").isNull()).isTrue();
        assertThat(size.at("/entities/0/shards/0/records").isNumber()).isTrue();
        assertThat(size.at("/entities/0/problems/0").asString())
                .contains("'s1'", reason)
                .doesNotContain("127.0.0.1");
        Http.Reply advice = http.get(BASE + "/advice?entity=Visit");
        assertThat(advice.status()).isEqualTo(503);
        assertThat(advice.body()).contains("'s1'", reason);
    }

    private static ConfigurableApplicationContext start(TestApp app, String... settings) {
        return app.web(WebApplicationType.SERVLET)
                .with("spring.jpa.hibernate.ddl-auto=create")
                .with(settings)
                .start();
    }
}
