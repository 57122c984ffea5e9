package io.ringroute.internal.autoconfigure;

import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.topology.TopologyKeeper;
import java.time.Duration;
import java.util.List;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;

/** The last step of the start: has every store declare its keys, starts the background checks, and logs a summary. */
record Startup(
        TopologyKeeper keeper, Rebalancer rebalancer, Catalog catalog, Duration checkInterval, Environment environment)
        implements SmartInitializingSingleton {

    private static final Log LOG = LogFactory.getLog(Startup.class);

    @Override
    public void afterSingletonsInstantiated() {
        List<String> partitioned = catalog.entries().stream()
                .map(Catalog.Entry::dataset)
                .filter(dataset -> dataset.key() != null)
                .map(Dataset::label)
                .toList();
        keeper.start(checkInterval);
        rebalancer.follow();
        Topology topology = keeper.current();
        LOG.info("Routing " + partitioned + " over shards "
                + topology.placement().owners() + ", with home shard '" + topology.home() + "' (topology version "
                + topology.version() + ").");
        if (keeper.isPending()) {
            LOG.warn(
                    "The data is not all where the configuration asks for it. Routing follows the stored topology until a rebalance has run: see /actuator/partitions/rebalance.");
        }
        List<String> exposed = Binder.get(environment)
                .bind("management.endpoints.web.exposure.include", Bindable.listOf(String.class))
                .orElseGet(List::of);
        if (!exposed.contains("partitions") && !exposed.contains("*")) {
            LOG.info("To see /actuator/partitions, add 'partitions' to management.endpoints.web.exposure.include.");
        }
    }
}
