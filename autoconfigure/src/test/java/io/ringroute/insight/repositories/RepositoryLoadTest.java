package io.ringroute.insight.repositories;

import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.MeterRegistry;
import io.ringroute.PartitionKey;
import io.ringroute.SplitKey;
import io.ringroute.mongo.Cluster;
import io.ringroute.testing.Http;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.Entity;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.annotation.Id;
import org.springframework.data.annotation.Version;
import org.springframework.data.jdbc.repository.config.EnableJdbcRepositories;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.data.mongodb.core.mapping.Document;
import org.springframework.data.mongodb.repository.config.EnableMongoRepositories;
import org.springframework.data.relational.core.mapping.Table;
import org.springframework.data.repository.CrudRepository;
import org.springframework.data.repository.NoRepositoryBean;
import tools.jackson.databind.JsonNode;

/** Splits and ranges from YAML in all three kinds of repository, seen in the shards, the meters and the live load. */
class RepositoryLoadTest {

    @EnableAutoConfiguration
    @EnableMongoRepositories(considerNestedRepositories = true)
    @EnableJpaRepositories(considerNestedRepositories = true)
    @EnableJdbcRepositories(considerNestedRepositories = true)
    static class App {}

    @Document("mongo_page")
    record MongoPage(
            String id, @PartitionKey Integer site, @SplitKey String url, String pageTitle) {}

    @Table("JDBC_PAGE")
    record JdbcPage(
            @Id UUID id,
            @Version Long version,
            @PartitionKey Integer site,
            @SplitKey String url,
            String pageTitle) {}

    @Entity(name = "JpaPage")
    static class JpaPage {
        @jakarta.persistence.Id
        UUID id = UUID.randomUUID();

        @PartitionKey
        Integer site;

        @SplitKey
        String url;

        String pageTitle = "hidden";
    }

    @NoRepositoryBean
    interface Pages<T, I> extends CrudRepository<T, I> {
        List<T> findBySite(Integer site);

        List<T> findBySiteAndUrl(Integer site, String url);

        List<T> findBySiteGreaterThanEqual(Integer site);

        List<T> findByPageTitle(String title);
    }

    interface MongoPages extends Pages<MongoPage, String> {}

    interface JpaPages extends Pages<JpaPage, UUID> {}

    interface JdbcPages extends Pages<JdbcPage, UUID> {}

    private final List<Mongod.Database> mongo = Cluster.newShards(3);
    private final List<SqlDatabase> sql =
            Stream.generate(SqlDatabase::h2).limit(3).toList();

    @TempDir
    Path folder;

    private ConfigurableApplicationContext start(String yaml) throws IOException {
        sql.forEach(
                shard -> shard.direct()
                        .execute(
                                "create table jdbc_page (id uuid primary key, version bigint, site int, url varchar(9), page_title varchar(9))"));
        return TestApp.of(App.class)
                .web(WebApplicationType.SERVLET)
                .mongoShards(mongo)
                .sqlShards(sql)
                .with(
                        "spring.jpa.hibernate.ddl-auto=create",
                        "spring.config.additional-location="
                                + Files.writeString(folder.resolve("placement.yaml"), yaml)
                                        .toUri())
                .start();
    }

    private static void save(ConfigurableApplicationContext app, int site, String url) {
        JpaPage page = new JpaPage();
        page.site = site;
        page.url = url;
        app.getBean(JpaPages.class).save(page);
        app.getBean(MongoPages.class).save(new MongoPage(null, site, url, "hidden"));
        app.getBean(JdbcPages.class).save(new JdbcPage(UUID.randomUUID(), null, site, url, "hidden"));
    }

    private static List<Pages<?, ?>> repositories(ConfigurableApplicationContext app) {
        return List.of(app.getBean(MongoPages.class), app.getBean(JpaPages.class), app.getBean(JdbcPages.class));
    }

    /** Looks in each shard, where the three stores must agree. */
    private List<Long> counts() {
        List<Long> documents = mongo.stream()
                .map(shard -> shard.direct().getCollection("mongo_page").countDocuments())
                .toList();
        for (String table : List.of("jpa_page", "jdbc_page")) {
            assertThat(sql.stream()
                            .map(shard -> shard.direct().queryForObject("select count(*) from " + table, Long.class)))
                    .containsExactlyElementsOf(documents);
        }
        return documents;
    }

    /** The calls that the meters count on each shard while the work runs. */
    private static List<Integer> callsDuring(ConfigurableApplicationContext app, Runnable work) {
        List<Integer> before = calls(app);
        work.run();
        List<Integer> after = calls(app);
        return IntStream.range(0, 3).mapToObj(i -> after.get(i) - before.get(i)).toList();
    }

    private static List<Integer> calls(ConfigurableApplicationContext app) {
        return Stream.of("s0", "s1", "s2")
                .map(
                        shard -> (int) app
                                .getBean(MeterRegistry.class)
                                .find("ringroute.calls")
                                .tag("shard", shard)
                                .functionTimers()
                                .stream()
                                .mapToDouble(FunctionTimer::count)
                                .sum())
                .toList();
    }

    @Test
    void aSplitSpreadsOneKeyAndEveryQueryIsCountedOnceWithItsShape() throws IOException {
        try (var app = start("ringroute.splits: [{ key: 7, shards: 2 }]")) {
            IntStream.range(0, 20).forEach(i -> save(app, 7, "/" + i));
            List<Integer> owners = counts().stream().map(Long::signum).toList();
            assertThat(owners).containsExactlyInAnyOrder(1, 1, 0);

            for (Pages<?, ?> pages : repositories(app)) {
                assertThat(callsDuring(
                                app, () -> assertThat(pages.findBySite(7)).hasSize(20)))
                        .isEqualTo(owners);
                assertThat(callsDuring(
                                app,
                                () -> assertThat(pages.findBySiteAndUrl(7, "/3"))
                                        .hasSize(1)))
                        .containsExactlyInAnyOrder(1, 0, 0);
                for (int i = 0; i < 2; i++) {
                    assertThat(callsDuring(
                                    app,
                                    () -> assertThat(pages.findByPageTitle("hidden"))
                                            .hasSize(20)))
                            .containsExactly(1, 1, 1);
                }
            }

            Http http = new Http(app);
            JsonNode hot = http.get("/actuator/partitions/hot").json();
            assertThat(hot.at("/keys/0/calls").asInt()).isEqualTo(3 * 22);
            assertThat(hot.get("scatters")
                            .valueStream()
                            .map(shape -> shape.get("entity").asString() + shape.get("fields") + shape.get("calls")))
                    .containsExactlyInAnyOrder(
                            "MongoPage[\"pageTitle\"]2", "JpaPage[\"page_title\"]2", "JdbcPage[\"PAGE_TITLE\"]2");
            assertThat(hot.toString()).doesNotContain("hidden");
            for (String entity : List.of("MongoPage", "JpaPage", "JdbcPage")) {
                assertThat(Stream.of("site", "url", "pageTitle")
                                .map(key -> http.get("/actuator/partitions/advice?entity=" + entity + "&key=" + key)
                                        .json()
                                        .at("/locality/share")
                                        .asDouble()))
                        .as(entity)
                        .containsExactly(0.5, 0.25, 0.5);
            }
        }
    }

    @Test
    void rangesPlaceByTheKeysOwnOrderAndNarrowQueries() throws IOException {
        try (var app = start("""
                ringroute.ranges:
                  type: integer
                  list:
                    - { to: 9, shard: s0 }
                    - { from: 9, to: 100, shard: s1 }
                    - { from: 100, shard: s2 }
                """)) {
            Stream.of(-5, 9, 10, 100).forEach(site -> save(app, site, "/"));
            assertThat(counts()).containsExactly(1L, 2L, 1L);

            for (Pages<?, ?> pages : repositories(app)) {
                assertThat(callsDuring(
                                app,
                                () -> assertThat(pages.findBySiteGreaterThanEqual(10))
                                        .hasSize(2)))
                        .containsExactly(0, 1, 1);
            }
        }
    }
}
