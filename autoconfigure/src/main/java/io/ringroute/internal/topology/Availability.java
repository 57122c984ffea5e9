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

    private final Map<Store, Map<String, Status>> databases = new EnumMap<>(Store.class);

    private final Runnable onOutage;

    /** @param onOutage runs each time that a database is found to be down */
    Availability(List<? extends ShardStore> stores, Runnable onOutage) {
        this.onOutage = onOutage;
        for (ShardStore store : stores) {
            Map<String, Status> shards = new HashMap<>();
            store.shards().forEach(shard -> shards.put(shard, new Status()));
            databases.put(store.kind(), shards);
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
        Status status = databases.getOrDefault(store, Map.of()).get(shard);
        return status != null && status.underRepair;
    }

    /** Runs work that reads or deletes in restored databases, which take no traffic meanwhile. One thread at a time. */
    public <T> T repairing(List<ShardDatabase> restored, Supplier<T> work) {
        restored.forEach(database -> statusOf(database).underRepair = true);
        try {
            return work.get();
        } finally {
            restored.forEach(database -> statusOf(database).underRepair = false);
        }
    }

    public static ShardUnavailableException notConfigured(String shard) {
        return new ShardUnavailableException(shard, NOT_CONFIGURED, null);
    }

    /** Why the site takes no traffic, or null if it does. */
    public @Nullable String problem(Store store, String shard) {
        Status status = databases.getOrDefault(store, Map.of()).get(shard);
        return status == null ? NOT_CONFIGURED : status.problem;
    }

    public boolean isUp(Store store, String shard) {
        return problem(store, shard) == null;
    }

    /** Whether the shard takes traffic in every store. */
    public boolean isUp(String shard) {
        return databases.keySet().stream().allMatch(store -> isUp(store, shard));
    }

    void markDown(ShardDatabase database, RuntimeException failure) {
        String reason = Secrets.describe(failure).replace("Shard '" + database.shard() + "' is unavailable: ", "");
        if (swap(database, reason) == null) {
            LOG.warn("Calls for " + database + " fail until it recovers: " + reason);
        }
        onOutage.run();
    }

    void markUp(ShardDatabase database) {
        if (swap(database, null) != null) {
            LOG.info("The database of " + database + " is checked and takes traffic again.");
        }
    }

    private Status statusOf(ShardDatabase database) {
        return Objects.requireNonNull(
                databases.getOrDefault(database.store().kind(), Map.of()).get(database.shard()));
    }

    private synchronized @Nullable String swap(ShardDatabase database, @Nullable String problem) {
        Status status = statusOf(database);
        String before = status.problem;
        status.problem = problem;
        return before;
    }
}
