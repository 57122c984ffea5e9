package io.ringroute.internal.autoconfigure;

import io.ringroute.internal.actuate.PartitionsEndpoint;
import io.ringroute.internal.actuate.TopologyView;
import io.ringroute.internal.routing.Catalog;
import io.ringroute.internal.topology.TopologyKeeper;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;

/** The actuator endpoint. */
@AutoConfiguration(after = RingrouteAutoConfiguration.class)
@ConditionalOnRingroute
@ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
public final class RingrouteEndpointAutoConfiguration {

    @Bean
    @ConditionalOnAvailableEndpoint
    PartitionsEndpoint ringroutePartitionsEndpoint(TopologyKeeper keeper, ObjectProvider<Catalog> catalogs) {
        return new PartitionsEndpoint(
                new TopologyView(keeper, () -> catalogs.stream().toList()));
    }
}
