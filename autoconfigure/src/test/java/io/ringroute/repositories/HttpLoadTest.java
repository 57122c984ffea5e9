package io.ringroute.repositories;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import io.ringroute.CrossShardException;
import io.ringroute.testing.Http;
import io.ringroute.testing.TestApp;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.data.domain.Limit;
import org.springframework.data.domain.Sort;
import org.springframework.http.HttpStatus;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

/** 32 threads over pools of two connections, through real HTTP, to PostgreSQL. */
class HttpLoadTest {

    private static final int THREADS = 32;
    private static final int ROUNDS = 2;
    private static final List<String> TENANTS =
            List.of(RepositoryContract.A, RepositoryContract.B, RepositoryContract.C);

    @ParameterizedTest
    @EnumSource
    void noRowIsMisplacedAndNoConnectionLeaks(Shop.Module module) throws Exception {
        TestApp app = module.app(Desk.class)
                .web(WebApplicationType.SERVLET)
                .with(
                        "spring.datasource.hikari.maximum-pool-size=2",
                        "spring.datasource.hikari.connection-timeout=100000",
                        "ringroute.limits.scatter-timeout=100s");
        ExecutorService threads = Executors.newFixedThreadPool(THREADS);
        try (Shop shop = Shop.sharded(app, Shop.Server.POSTGRES, 3)) {
            Http http = new Http(shop.context());
            List<String> expected = new ArrayList<>();
            for (Future<List<String>> done : threads.invokeAll(IntStream.range(0, THREADS)
                    .<Callable<List<String>>>mapToObj(client -> () -> work(http, client))
                    .toList())) {
                expected.addAll(done.get());
            }
            assertThat(shop.rows()).containsExactlyInAnyOrderElementsOf(expected);
            assertThat(shop.misplaced()).isEmpty();
            List<Integer> connections = connectionsOf(shop);
            IntStream.range(0, 500).forEach(tenant -> shop.partitions().call(tenant, shop.purchases()::count));
            // The checks' own connections, and those that this test has just closed, come and go.
            assertThat(connectionsOf(shop))
                    .as("after 500 more tenants")
                    .zipSatisfy(connections, (now, before) -> assertThat(now).isLessThanOrEqualTo(before + 4));
            assertThat(shop.context()
                            .getBean(AbstractRoutingDataSource.class)
                            .getResolvedDataSources()
                            .values())
                    .hasSize(3)
                    .allSatisfy(pool -> assertThat(((HikariDataSource) pool)
                                    .getHikariPoolMXBean()
                                    .getActiveConnections())
                            .isZero());
            assertThat(shop.databases())
                    .allSatisfy(database -> assertThat(
                                    database.direct()
                                            .queryForList(
                                                    "select query from pg_stat_activity where datname = current_database() and state = 'idle in transaction' and query like '%purchase%'"))
                            .isEmpty());
        } finally {
            threads.shutdownNow();
        }
    }

    private static List<Integer> connectionsOf(Shop shop) {
        return shop.databases().stream()
                .map(database -> database.direct()
                        .queryForObject(
                                "select count(*) from pg_stat_activity where datname = current_database() and backend_type = 'client backend'",
                                Integer.class))
                .toList();
    }

    /** Gives the rows that the client should have left. */
    private static List<String> work(Http http, int client) {
        Random random = new Random(client);
        List<String> rows = new ArrayList<>();
        for (int round = 0; round < ROUNDS; round++) {
            List<String> order = new ArrayList<>(TENANTS);
            Collections.shuffle(order, random);
            String id = client + "." + round;
            for (String action : List.of("batch", "readThenSave", "nested", "edit", "report", "twoShards")) {
                Http.Reply reply = http.post(
                        "/" + action + "?id=" + id + "&first=" + order.get(0) + "&second=" + order.get(1), "");
                assertThat(reply.status())
                        .as(action + ": " + reply.body())
                        .isEqualTo(action.equals("twoShards") ? 409 : 200);
            }
            rows.addAll(List.of(
                    row(id + "a", order.get(0), 2),
                    row(id + "b", order.get(1), 1),
                    row(id + "c", order.get(1), 1),
                    row(id + "d", order.get(0), 1),
                    row(id + "e", order.get(1), 1)));
        }
        return rows;
    }

    private static String row(String id, String tenant, int amount) {
        return Purchase.of(id, tenant, id, amount) + "/sku-" + id;
    }

    @RestController
    static class Desk {
        private final Purchases purchases;
        private final PlatformTransactionManager transactions;

        Desk(Purchases purchases, PlatformTransactionManager transactions) {
            this.purchases = purchases;
            this.transactions = transactions;
        }

        @PostMapping("/batch")
        void batch(String id, String first, String second) {
            purchases.saveAll(List.of(purchase(id + "a", first), purchase(id + "b", second)));
        }

        @PostMapping("/readThenSave")
        void readThenSave(String id, String first, String second) {
            assertThat(purchases.findByTenantOrderById(first))
                    .map(Purchase::getId)
                    .contains(id + "a");
            purchases.save(purchase(id + "c", second));
        }

        @PostMapping("/nested")
        void nested(String id, String first, String second) {
            inNewTransaction(false, () -> {
                purchases.save(purchase(id + "d", first));
                assertThat(purchases.existsById(id + "none")).isFalse();
                inNewTransaction(false, () -> purchases.save(purchase(id + "e", second)));
            });
        }

        @PostMapping("/edit")
        void edit(String id) {
            inNewTransaction(false, () -> {
                Purchase found = purchases.findById(id + "a").orElseThrow();
                found.amount++;
                purchases.save(found);
            });
        }

        @PostMapping("/report")
        void report(String id) {
            inNewTransaction(
                    true,
                    () -> assertThat(purchases.findByNameContaining(id, Sort.by("name"), Limit.of(50)))
                            .filteredOn(found -> found.id.startsWith(id))
                            .map(found -> found.lines.size())
                            .containsExactly(1, 1, 1, 1, 1));
        }

        @PostMapping("/twoShards")
        void twoShards(String id, String first, String second) {
            inNewTransaction(false, () -> {
                purchases.save(purchase(id + "x", first));
                purchases.save(purchase(id + "y", second));
            });
        }

        @ExceptionHandler(CrossShardException.class)
        @ResponseStatus(HttpStatus.CONFLICT)
        void refused() {}

        private static Purchase purchase(String id, String tenant) {
            return Purchase.of(id, tenant, id, 1);
        }

        private void inNewTransaction(boolean readOnly, Runnable work) {
            TransactionTemplate template = new TransactionTemplate(transactions);
            template.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
            template.setReadOnly(readOnly);
            template.executeWithoutResult(status -> work.run());
        }
    }
}
