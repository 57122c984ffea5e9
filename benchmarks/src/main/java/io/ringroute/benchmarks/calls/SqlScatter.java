package io.ringroute.benchmarks.calls;

import io.ringroute.benchmarks.harness.Apps;
import io.ringroute.benchmarks.harness.Comparison;
import io.ringroute.benchmarks.shop.JpaShop;
import io.ringroute.benchmarks.shop.ShardingSphere;
import io.ringroute.benchmarks.shop.SqlShards;
import io.ringroute.benchmarks.shop.Tenants;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;

/** The first 20 items of four PostgreSQL shards. Every way goes through the same JPA repository method. */
public final class SqlScatter {

    private SqlScatter() {}

    public static void run() {
        SqlShards shards = new SqlShards(4, Postgres.shared()::newDatabase);
        JpaShop.ItemRepository routed = items(Apps.jpa(JpaShop.class).sqlShards(shards.databases));
        shards.fill();
        Map<String, Supplier<List<JpaShop.Item>>> ways = new LinkedHashMap<>();
        ways.put("Hand-written parallel merge", byHand(shards));
        ways.put("The same again (noise)", byHand(shards));
        ways.put("Ringroute", routed::findTop20ByOrderByAmount);
        ways.put(
                "ShardingSphere-JDBC",
                items(unrouted(shards.databases.get(0), OverShardingSphere.class)
                        .with("benchmark.urls="
                                + shards.databases.stream()
                                        .map(SqlDatabase::url)
                                        .collect(Collectors.joining(","))))::findTop20ByOrderByAmount);
        new Comparison("Sorted scatter with limit 20, JPA on PostgreSQL")
                .add(
                        ways,
                        (way, number) -> Tenants.expect(
                                ParallelMerge.FIRST,
                                way.get().stream().map(item -> item.amount).toList()))
                .parallel()
                .warmUp(15_000)
                .run();
    }

    static class OverShardingSphere {
        @Bean
        DataSource dataSource(@Value("${benchmark.urls}") String[] urls) {
            return ShardingSphere.over(SqlWays.named(Stream.of(urls)
                    .map(url -> Apps.pool(new SqlDatabase(url, "postgres", "")))
                    .toList()));
        }
    }

    private static Supplier<List<JpaShop.Item>> byHand(SqlShards shards) {
        List<JpaShop.ItemRepository> each = shards.databases.stream()
                .map(database -> items(unrouted(database, JpaShop.class)))
                .toList();
        ParallelMerge merge = new ParallelMerge();
        return () -> merge.first(each, JpaShop.ItemRepository::findTop20ByOrderByAmount, item -> item.amount);
    }

    private static TestApp unrouted(SqlDatabase database, Class<?> more) {
        return Apps.jpa(JpaShop.class, more).dataSource(database).with("ringroute.enabled=false");
    }

    private static JpaShop.ItemRepository items(TestApp application) {
        return application.start().getBean(JpaShop.ItemRepository.class);
    }
}
