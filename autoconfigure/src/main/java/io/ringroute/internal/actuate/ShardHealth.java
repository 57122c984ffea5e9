package io.ringroute.internal.actuate;

import io.ringroute.internal.placement.Store;
import io.ringroute.internal.topology.Availability;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.health.contributor.CompositeHealthContributor;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthContributor;
import org.springframework.boot.health.contributor.HealthIndicator;

/** The health of one shard's database. It reads the last background check, so it never waits for a shard. */
public record ShardHealth(Availability availability, Store store, String shard) implements HealthIndicator {

    /** A component for each of the store's present shards, by the shard's name, beside the others that are given. */
    public static CompositeHealthContributor of(
            TopologyKeeper keeper, Store store, Map<String, HealthContributor> others) {
        return new CompositeHealthContributor() {
            @Override
            public @Nullable HealthContributor getContributor(String name) {
                return keeper.shards().names().contains(name)
                        ? new ShardHealth(keeper.availability(), store, name)
                        : others.get(name);
            }

            @Override
            public Stream<Entry> stream() {
                Map<String, HealthContributor> all = new TreeMap<>(others);
                keeper.shards()
                        .names()
                        .forEach(shard -> all.put(shard, new ShardHealth(keeper.availability(), store, shard)));
                return all.entrySet().stream().map(each -> new Entry(each.getKey(), each.getValue()));
            }
        };
    }

    @Override
    public Health health() {
        String problem = availability.problem(store, shard);
        return problem == null
                ? Health.up().build()
                : Health.down().withDetail("error", problem).build();
    }
}
