package io.ringroute.placed;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.SplitKey;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Admission;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.TrafficListener;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Transient;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.data.jdbc.autoconfigure.DataJdbcRepositoriesAutoConfiguration;
import org.springframework.boot.data.jpa.autoconfigure.DataJpaRepositoriesAutoConfiguration;
import org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.domain.Persistable;
import org.springframework.data.jdbc.repository.config.EnableJdbcRepositories;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.data.relational.core.mapping.Table;
import org.springframework.data.repository.ListCrudRepository;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;

/** Sites below 10 are on s0, those below 100 on s1 and the rest on s2, except that site 50 is split over two shards. */
@ParameterizedClass
@ValueSource(classes = {SplitsAndRangesTest.WithJpa.class, SplitsAndRangesTest.WithJdbc.class})
class SplitsAndRangesTest {

    @Entity(name = "Visit")
    @Table
    static class Visit implements Persistable<String> {
        @Id
        @org.springframework.data.annotation.Id
        String id;

        @PartitionKey
        long site;

        @SplitKey
        String url;

        @Transient
        @org.springframework.data.annotation.Transient
        boolean fresh;

        @Override
        public String getId() {
            return id;
        }

        @Override
        public boolean isNew() {
            return fresh;
        }

        static Visit of(long site, String url) {
            Visit visit = new Visit();
            visit.id = site + url;
            visit.site = site;
            visit.url = url;
            visit.fresh = true;
            return visit;
        }
    }

    interface Visits extends ListCrudRepository<Visit, String> {
        List<Visit> findBySiteOrderByUrlDesc(long site);

        Optional<Visit> findBySiteAndUrl(long site, String url);

        long countBySiteBetween(long lowest, long highest);

        long countBySiteLessThan(long site);

        long countBySiteGreaterThanEqual(long site);

        @Transactional
        long deleteBySite(long site);
    }

    @EnableAutoConfiguration(exclude = DataJdbcRepositoriesAutoConfiguration.class)
    @EnableJpaRepositories(considerNestedRepositories = true)
    static class WithJpa {}

    @EnableAutoConfiguration(
            exclude = {HibernateJpaAutoConfiguration.class, DataJpaRepositoriesAutoConfiguration.class})
    @EnableJdbcRepositories(considerNestedRepositories = true)
    static class WithJdbc {}

    private static final int URLS = 20;
    private static final Set<String> ASKED = ConcurrentHashMap.newKeySet();
    private static List<SqlDatabase> shards;
    private static ConfigurableApplicationContext app;
    private static Visits visits;

    SplitsAndRangesTest(Class<?> module) {}

    @BeforeParameterizedClassInvocation
    static void start(Class<?> module) {
        shards = Stream.generate(SqlDatabase::h2).limit(3).toList();
        shards.forEach(shard ->
                shard.direct().execute("create table visit (id varchar(20) primary key, site bigint, url varchar(9))"));
        app = TestApp.of(module)
                .sqlShards(shards)
                .with(
                        "spring.jpa.hibernate.ddl-auto=none",
                        "spring.data.mongodb.repositories.type=none",
                        "ringroute.ranges.type=integer",
                        "ringroute.ranges.list[0].to=10",
                        "ringroute.ranges.list[0].shard=s0",
                        "ringroute.ranges.list[1].from=10",
                        "ringroute.ranges.list[1].to=100",
                        "ringroute.ranges.list[1].shard=s1",
                        "ringroute.ranges.list[2].from=100",
                        "ringroute.ranges.list[2].shard=s2",
                        "ringroute.splits[0].key=50",
                        "ringroute.splits[0].shards=2")
                .start();
        visits = app.getBean(Visits.class);
        app.getBean(Admission.class).addListener(new TrafficListener() {
            @Override
            public void routed(Call call, Route route) {}

            @Override
            public void executed(Call call, Route.Targeting targeting, String shard, long nanos, boolean failed) {
                ASKED.add(shard);
            }
        });
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    @BeforeEach
    void fill() {
        visits.deleteAll();
        visits.saveAll(LongStream.of(-5, 9, 10, 99, 100)
                .mapToObj(site -> Visit.of(site, "/"))
                .toList());
        visits.saveAll(IntStream.range(0, URLS)
                .mapToObj(i -> Visit.of(50, "/" + (char) ('a' + i)))
                .toList());
    }

    private static List<String> holders(String condition) {
        return IntStream.range(0, 3)
                .filter(i -> !shards.get(i)
                        .direct()
                        .queryForList("select id from visit where " + condition)
                        .isEmpty())
                .mapToObj(i -> "s" + i)
                .toList();
    }

    private static <T> T asking(List<String> expected, Supplier<T> call) {
        ASKED.clear();
        T result = call.get();
        assertThat(ASKED).containsExactlyInAnyOrderElementsOf(expected);
        return result;
    }

    @Test
    void rangesPlaceKeysAndNarrowRangeQueries() {
        assertThat(Stream.of("site < 10", "site in (10, 99)", "site = 100").map(SplitsAndRangesTest::holders))
                .containsExactly(List.of("s0"), List.of("s1"), List.of("s2"));
        assertThat(asking(List.of("s0"), () -> visits.countBySiteLessThan(10))).isEqualTo(2);
        assertThat(asking(List.of("s0", "s1"), () -> visits.countBySiteBetween(9, 10)))
                .isEqualTo(2);
        assertThat(asking(List.of("s1", "s2"), () -> visits.countBySiteGreaterThanEqual(99)))
                .isEqualTo(2);
        assertThat(asking(holders("site = 50"), () -> visits.countBySiteBetween(10, 99)))
                .isEqualTo(2 + URLS);
    }

    @Test
    void aSplitKeyAsksItsShardsAndWithTheSplitKeyOne() {
        List<String> both = holders("site = 50");
        assertThat(both).hasSize(2);
        assertThat(asking(both, () -> visits.findBySiteOrderByUrlDesc(50)))
                .map(visit -> visit.url)
                .hasSize(URLS)
                .isSortedAccordingTo(Comparator.reverseOrder());
        for (String url : List.of("/a", "/b", "/c", "/d", "/e")) {
            assertThat(asking(holders("url = '" + url + "'"), () -> visits.findBySiteAndUrl(50, url)))
                    .isPresent();
        }
        assertThat(asking(both, () -> visits.deleteBySite(50))).isEqualTo(URLS);
        assertThat(visits.count()).isEqualTo(5);
    }

    @Test
    void aScopeCoversEveryShardOfItsSplitKeyAndNoOtherKey() {
        app.getBean(Partitions.class).run(50, () -> {
            assertThat(visits.findAll())
                    .hasSize(URLS)
                    .allSatisfy(visit -> assertThat(visits.findById(visit.id)).isPresent());
            assertThat(visits.findById("10/")).isEmpty();
            assertThat(app.getBean(JdbcTemplate.class).queryForList("select id from visit where id like '50%'"))
                    .hasSize(URLS);
            visits.deleteById("10/");
            visits.deleteById("50/a");
            assertThat(visits.count()).isEqualTo(URLS - 1);
            visits.deleteAll();
        });
        assertThat(visits.count()).isEqualTo(5);
    }

    @Test
    void aChangedSplitKeyIsRefused() {
        for (Visit visit : visits.findBySiteOrderByUrlDesc(50)) {
            visit.url = "/moved";
            assertThatThrownBy(() -> visits.save(visit)).hasMessageContaining("cannot change");
        }
        assertThat(holders("url = '/moved'")).isEmpty();
    }
}
