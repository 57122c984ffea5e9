package io.ringroute.internal.topology;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.placement.Store;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Which sites may take traffic. A call for any other fails at once, so it holds no thread that the others need. */
public final class Availability {

    private static final Log LOG = LogFactory.getLog(Availability.class);

    private static final String NOT_CONFIGURED =
            "this instance has no URL for it. Add it to ringroute.shards and restart.";

    /** One configured site. */
    private static final class Status {
        volatile @Nullable String problem;
        volatile boolean underRepair;
    }

    private final Map<Store, Map<String, Status>> sites = new EnumMap<>(Store.class);

    private final Runnable onOutage;

    /** @param onOutage runs each time that a database is found to be down */
    Availability(List<? extends ShardStore> stores, Runnable onOutage) {
        this.onOutage = onOutage;
        for (ShardStore store : stores) {
            Map<String, Status> shards = new HashMap<>();
            store.shards().forEach(shard -> shards.put(shard, new Status()));
            sites.put(store.kind(), shards);
        }
    }

    public void require(Store store, String shard) {
        String problem = problem(store, shard);
        if (problem != null) {
            throw new ShardUnavailableException(shard, problem, null);
        }
    }

    /** As {@link #require}, but lets the recovery of a restored database through. */
    public void requireForMover(Store store, String shard) {
        if (!isUnderRepair(store, shard)) {
            require(store, shard);
        }
    }

    public boolean isUnderRepair(Store store, String shard) {
        Status status = sites.getOrDefault(store, Map.of()).get(shard);
        return status != null && status.underRepair;
    }

    /** Runs work that reads or deletes in restored databases, which take no traffic meanwhile. One thread at a time. */
    public <T> T repairing(List<Site> restored, Supplier<T> work) {
        restored.forEach(site -> statusOf(site).underRepair = true);
        try {
            return work.get();
        } finally {
            restored.forEach(site -> statusOf(site).underRepair = false);
        }
    }

    public static ShardUnavailableException notConfigured(String shard) {
        return new ShardUnavailableException(shard, NOT_CONFIGURED, null);
    }

    /** Why the site takes no traffic, or null if it does. */
    public @Nullable String problem(Store store, String shard) {
        Status status = sites.getOrDefault(store, Map.of()).get(shard);
        return status == null ? NOT_CONFIGURED : status.problem;
    }

    public boolean isUp(Store store, String shard) {
        return problem(store, shard) == null;
    }

    /** Whether the shard takes traffic in every store. */
    public boolean isUp(String shard) {
        return sites.keySet().stream().allMatch(store -> isUp(store, shard));
    }

    void markDown(Site site, RuntimeException failure) {
        String reason = Secrets.describe(failure).replace("Shard '" + site.shard() + "' is unavailable: ", "");
        if (swap(site, reason) == null) {
            LOG.warn("Calls for " + site + " fail until it recovers: " + reason);
        }
        onOutage.run();
    }

    void markUp(Site site) {
        if (swap(site, null) != null) {
            LOG.info("The database of " + site + " is checked and takes traffic again.");
        }
    }

    private Status statusOf(Site site) {
        return Objects.requireNonNull(
                sites.getOrDefault(site.store().kind(), Map.of()).get(site.shard()));
    }

    private synchronized @Nullable String swap(Site site, @Nullable String problem) {
        Status status = statusOf(site);
        String before = status.problem;
        status.problem = problem;
        return before;
    }
}
