package io.ringroute.internal.insight;

import io.ringroute.internal.key.SetupException;
import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Live load, stored size and the advisor.
 *
 * @param liveLoad Whether to track the hottest keys and the shapes of queries.
 * @param window How far back the live load looks, from one second to one hour.
 * @param maskKeys Whether the endpoint shows aliases in place of keys and field values.
 * @param timeLimit The longest that a request for advice or stored size may read the shards.
 * @param maxSampleSize The most records that a request may have the advisor hold.
 */
@ConfigurationProperties("ringroute.insight")
public record InsightProperties(
        @DefaultValue("true") boolean liveLoad,
        @DefaultValue("5m") Duration window,
        @DefaultValue("false") boolean maskKeys,
        @DefaultValue("30s") Duration timeLimit,

        @DefaultValue("1000000") int maxSampleSize) {

    public InsightProperties {
        if (window.compareTo(Duration.ofSeconds(1)) < 0 || window.compareTo(Duration.ofHours(1)) > 0) {
            throw new SetupException("ringroute.insight.window is " + window + ".", "Give a time from 1s to 1h.");
        }
        if (timeLimit.toMillis() < 1 || maxSampleSize < 1) {
            throw new SetupException(
                    "A limit under ringroute.insight is zero or negative.", "Give each a positive value.");
        }
    }
}
