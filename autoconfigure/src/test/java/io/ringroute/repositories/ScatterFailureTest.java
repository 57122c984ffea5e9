package io.ringroute.repositories;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.ShardUnavailableException;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.SqlDatabase;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What stops a scatter: the policy, and a shard that is down. */
class ScatterFailureTest {

    @ParameterizedTest
    @EnumSource
    void aScatterFailsAsAWholeAndNamesTheReason(Shop.Module module) {
        try (Postgres fragile = Postgres.dedicated()) {
            List<SqlDatabase> databases = Stream.of(Postgres.shared(), Postgres.shared(), fragile)
                    .map(server -> Shop.Server.POSTGRES.withSchema(server.newDatabase()))
                    .toList();
            try (Shop shop = new Shop(
                    module.app()
                            .with("ringroute.scatter=deny")
                            .sqlShards(databases)
                            .start(),
                    databases)) {
                Purchases purchases = shop.purchases();
                purchases.saveAll(List.of(
                        Purchase.of("a", RepositoryContract.A, "a", 1),
                        Purchase.of("c", RepositoryContract.C, "c", 1)));
                List<Supplier<?>> scatters = List.of(
                        purchases::findAll,
                        purchases::count,
                        () -> purchases.findById("a"),
                        () -> purchases.existsByName("none"));
                for (Supplier<?> scatter : scatters) {
                    assertThatThrownBy(scatter::get).hasMessageContaining("ringroute.scatter is 'deny'");
                }
                assertThat(shop.partitions().<Long>acrossTenants(purchases::count))
                        .isEqualTo(2);

                fragile.kill();
                for (Supplier<?> scatter : scatters) {
                    assertThatThrownBy(() -> shop.partitions().acrossTenants(scatter))
                            .isInstanceOf(ShardUnavailableException.class)
                            .hasMessageContaining("s2");
                }
                assertThat(purchases.findByTenantOrderById(RepositoryContract.A))
                        .hasSize(1);
            }
        }
    }
}
