package io.ringroute.internal.actuate;

import io.ringroute.internal.placement.Store;
import io.ringroute.internal.topology.Availability;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.Map;
import java.util.TreeMap;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthContributor;
import org.springframework.boot.health.contributor.HealthIndicator;

/** The health of one shard's database. It reads the keeper's last check, so it never waits for a shard. */
public record ShardHealth(Availability availability, Store store, String shard) implements HealthIndicator {

    /** One for each shard of the store, by the shard's name. */
    public static Map<String, HealthContributor> of(TopologyKeeper keeper, Store store) {
        Map<String, HealthContributor> shards = new TreeMap<>();
        keeper.wanted()
                .shards()
                .forEach(shard -> shards.put(shard, new ShardHealth(keeper.availability(), store, shard)));
        return shards;
    }

    @Override
    public Health health() {
        String problem = availability.problem(store, shard);
        return problem == null
                ? Health.up().build()
                : Health.down().withDetail("error", problem).build();
    }
}
