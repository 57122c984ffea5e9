package io.ringroute.internal.autoconfigure;

import io.micrometer.core.instrument.binder.MeterBinder;
import io.ringroute.internal.autoconfigure.properties.ConditionalOnRingroute;
import io.ringroute.internal.insight.InsightProperties;
import io.ringroute.internal.insight.load.CallCounters;
import io.ringroute.internal.insight.load.LiveLoad;
import io.ringroute.internal.insight.load.RoutingMeters;
import io.ringroute.internal.routing.Admission;
import io.ringroute.internal.topology.ShardRegistry;
import io.ringroute.internal.topology.TopologyKeeper;
import org.springframework.boot.LazyInitializationExcludeFilter;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The live load and the meters. */
@AutoConfiguration(after = RingrouteAutoConfiguration.class)
@ConditionalOnRingroute
@EnableConfigurationProperties(InsightProperties.class)
public final class RingrouteInsightAutoConfiguration {

    @Bean
    CallCounters ringrouteCallCounters() {
        return new CallCounters();
    }

    @Bean
    LiveLoad ringrouteLiveLoad(
            Admission admission, ShardRegistry shards, CallCounters counters, InsightProperties settings) {
        return LiveLoad.listenTo(admission, shards, counters, settings);
    }

    /** Even with lazy initialization, the live load must count calls from the start. */
    @Bean
    static LazyInitializationExcludeFilter ringrouteEagerLiveLoad() {
        return LazyInitializationExcludeFilter.forBeanTypes(LiveLoad.class);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterBinder.class)
    static class Meters {

        @Bean
        RoutingMeters ringrouteMeters(CallCounters counters, TopologyKeeper keeper) {
            return new RoutingMeters(counters, keeper);
        }
    }
}
