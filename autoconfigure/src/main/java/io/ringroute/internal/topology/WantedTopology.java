package io.ringroute.internal.topology;

import io.ringroute.internal.placement.PlacementRules;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the configuration asks for.
 *
 * @param listed false if no shards are listed, so that the application's own database is the one shard
 * @param adopt whether data that is already spread over the shards may be checked and taken as it lies
 */
public record WantedTopology(PlacementRules rules, @Nullable String home, boolean listed, boolean adopt) {

    public static final String DEFAULT_SHARD = "default";

    public Set<String> shards() {
        return rules.weights().keySet();
    }
}
