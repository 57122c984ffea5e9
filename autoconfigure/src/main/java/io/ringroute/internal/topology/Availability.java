package io.ringroute.internal.topology;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.placement.Store;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Which sites may take traffic. A call for any other fails at once, so it holds no thread that the others need. */
public final class Availability {

    private static final Log LOG = LogFactory.getLog(Availability.class);

    private static final String NOT_CONFIGURED =
            "this instance has no URL for it. Add it to ringroute.shards and restart.";

    private final Map<Store, Set<String>> configured = new EnumMap<>(Store.class);
    private final Map<Store, Map<String, String>> problems = new EnumMap<>(Store.class);

    Availability(List<? extends ShardStore> stores) {
        for (ShardStore store : stores) {
            configured.put(store.kind(), new HashSet<>(store.shards()));
            problems.put(store.kind(), new ConcurrentHashMap<>());
        }
    }

    public void require(Store store, String shard) {
        String problem = problem(store, shard);
        if (problem != null) {
            throw new ShardUnavailableException(shard, problem, null);
        }
    }

    /** Why the site takes no traffic, or null if it does. */
    public @Nullable String problem(Store store, String shard) {
        return configured.getOrDefault(store, Set.of()).contains(shard)
                ? problemsOf(store).get(shard)
                : NOT_CONFIGURED;
    }

    public boolean isUp(Store store, String shard) {
        return problem(store, shard) == null;
    }

    /** Whether the shard takes traffic in every store. */
    public boolean isUp(String shard) {
        return configured.keySet().stream().allMatch(store -> isUp(store, shard));
    }

    void markDown(Site site, RuntimeException failure) {
        String reason = Secrets.describe(failure).replace("Shard '" + site.shard() + "' is unavailable: ", "");
        if (problemsOf(site.store().kind()).put(site.shard(), reason) == null) {
            LOG.warn("Calls for " + site + " fail until it recovers: " + reason);
        }
    }

    void markUp(Site site) {
        if (problemsOf(site.store().kind()).remove(site.shard()) != null) {
            LOG.info("The database of " + site + " is checked and takes traffic again.");
        }
    }

    private Map<String, String> problemsOf(Store store) {
        return Objects.requireNonNull(problems.get(store));
    }
}
