package io.ringroute.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.springframework.dao.DataAccessException;
import org.springframework.dao.PessimisticLockingFailureException;

/**
 * Nine tenants on three shards run seeded random operations at once, many of them aimed at a neighbour's records. Each
 * keeps a model of its own records, which every answer and, at the end, the shards themselves must match exactly.
 */
public final class IsolationRun {

    /** A record as every store can hold it. */
    public record Item(String id, String tenant, int amount) {}

    /** One store's operations. None gives the tenant in a filter, so only the scope can confine it. */
    public interface Store {
        void insert(Item item);

        /** Saves over whatever has the id. */
        void replace(Item item);

        Optional<Item> find(String id);

        List<Item> findAbove(int amount);

        long count();

        /** Adds one to each amount above the given one. */
        void raiseAbove(int amount);

        void delete(String id);

        void deleteBelow(int amount);

        /** What one shard holds, read without the application. */
        List<Item> storedOn(int shard);
    }

    private static final int PER_SHARD = 3;
    private static final int STEPS = 60;
    private static final int IDS = 6;

    /** Record 0 of each tenant has at least this amount and is never deleted, so its id is always taken. */
    private static final int LASTING = 1000;

    private final Store store;
    private final Partitions partitions;
    private final List<String> tenants = IntStream.range(0, 3 * PER_SHARD)
            .mapToObj(i -> TestApp.keyOn(i / PER_SHARD, i % PER_SHARD))
            .toList();

    private IsolationRun(Store store, Partitions partitions) {
        this.store = store;
        this.partitions = partitions;
    }

    /** Runs on empty shards. The system property {@code seed} gives another run. */
    public static void check(Store store, Partitions partitions) throws Exception {
        new IsolationRun(store, partitions).run(Long.getLong("seed", 5));
    }

    private void run(long seed) throws Exception {
        List<Tenant> all = IntStream.range(0, tenants.size())
                .mapToObj(i -> new Tenant(i, seed))
                .toList();
        ExecutorService threads = Executors.newFixedThreadPool(all.size());
        try {
            for (Future<Void> done : threads.invokeAll(all)) {
                done.get();
            }
        } finally {
            threads.shutdownNow();
        }
        for (int shard = 0; shard < 3; shard++) {
            assertThat(store.storedOn(shard))
                    .as("shard %d, seed %d", shard, seed)
                    .containsExactlyInAnyOrderElementsOf(
                            all.subList(shard * PER_SHARD, (shard + 1) * PER_SHARD).stream()
                                    .flatMap(tenant -> tenant.model.values().stream())
                                    .toList());
        }
    }

    private final class Tenant implements Callable<Void> {
        private final int index;
        private final String name;
        private final Random random;
        private final Map<String, Item> model = new HashMap<>();

        Tenant(int index, long seed) {
            this.index = index;
            name = tenants.get(index);
            random = new Random(seed * 31 + index);
            partitions.run(name, () -> save(new Item(name + ".0", name, LASTING)));
        }

        @Override
        public Void call() {
            for (int step = 0; step < STEPS; step++) {
                try {
                    partitions.run(name, this::step);
                } catch (PessimisticLockingFailureException deadlockVictim) {
                    // MariaDB locks the rows that it scans. The operation was rolled back, which the check below
                    // confirms.
                    assertThat(partitions.call(name, store::count)).isEqualTo(model.size());
                }
            }
            return null;
        }

        private void step() {
            String neighbour = tenants.get(
                    index / PER_SHARD * PER_SHARD + (index + 1 + random.nextInt(PER_SHARD - 1)) % PER_SHARD);
            String ownId = name + "." + (1 + random.nextInt(IDS));
            String anyId = random.nextBoolean() ? ownId : neighbour + "." + random.nextInt(IDS);
            int amount = random.nextInt(100);
            switch (random.nextInt(12)) {
                case 0 -> assertThat(store.find(anyId)).isEqualTo(Optional.ofNullable(model.get(anyId)));
                case 1 ->
                    assertThat(store.findAbove(amount))
                            .containsExactlyInAnyOrderElementsOf(model.values().stream()
                                    .filter(item -> item.amount > amount)
                                    .toList());
                case 2 -> assertThat(store.count()).isEqualTo(model.size());
                case 3 -> {
                    store.raiseAbove(amount);
                    model.replaceAll((id, item) -> item.amount > amount ? new Item(id, name, item.amount + 1) : item);
                }
                case 4 -> {
                    store.delete(anyId);
                    model.remove(anyId);
                }
                case 5 -> {
                    store.deleteBelow(amount);
                    model.values().removeIf(item -> item.amount < amount);
                }
                case 6 ->
                    assertThatThrownBy(() -> store.insert(new Item(ownId, neighbour, amount)))
                            .isInstanceOf(ScopeViolationException.class);
                case 7 ->
                    assertThatThrownBy(() -> store.replace(new Item(neighbour + ".0", name, amount)))
                            .isInstanceOfAny(RoutingException.class, DataAccessException.class);
                case 8 ->
                    assertThatThrownBy(() -> store.insert(new Item(neighbour + ".0", name, amount)))
                            .isInstanceOfAny(RoutingException.class, DataAccessException.class);
                default -> save(new Item(ownId, name, amount));
            }
        }

        private void save(Item item) {
            if (model.containsKey(item.id)) {
                store.replace(item);
            } else {
                store.insert(item);
            }
            model.put(item.id, item);
        }
    }
}
