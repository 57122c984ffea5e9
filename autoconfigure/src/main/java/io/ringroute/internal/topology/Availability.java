package io.ringroute.internal.topology;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.placement.Store;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Which shard databases may take traffic. A call for one that is down fails at once, and so ties up no thread. */
public final class Availability {

    private static final Log LOG = LogFactory.getLog(Availability.class);

    private static final String NOT_CONFIGURED =
            "this instance has no URL for it. Add it to ringroute.shards and restart.";

    private static final String NOT_CHECKED = "it has just been added, and is still being checked and migrated.";

    /** One shard database's state. A shard that is removed and added again gets a new one. */
    static final class Status {
        volatile @Nullable String problem;
        volatile boolean underRepair;

        Status(@Nullable String problem) {
            this.problem = problem;
        }
    }

    private final Map<Store, PerShard<Status>> databases = new EnumMap<>(Store.class);

    private final Runnable onOutage;

    /** @param onOutage runs each time that a database is found to be down */
    Availability(ShardRegistry shards, List<? extends ShardStore> stores, Runnable onOutage) {
        this.onOutage = onOutage;
        for (ShardStore store : stores) {
            databases.put(
                    store.kind(), shards.attach(shard -> new Status(shards.isConfigured(shard) ? null : NOT_CHECKED)));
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
        Status status = statusOf(store, shard);
        return status != null && status.underRepair;
    }

    /** Runs work that reads or deletes in restored databases, which take no traffic meanwhile. One thread at a time. */
    public <T> T repairing(List<ShardDatabase> restored, Supplier<T> work) {
        restored.forEach(database -> setUnderRepair(database, true));
        try {
            return work.get();
        } finally {
            restored.forEach(database -> setUnderRepair(database, false));
        }
    }

    public static ShardUnavailableException notConfigured(String shard) {
        return new ShardUnavailableException(shard, NOT_CONFIGURED, null);
    }

    /** Why the shard database takes no traffic, or null if it does. */
    public @Nullable String problem(Store store, String shard) {
        Status status = statusOf(store, shard);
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
        markDown(database, statusOf(database), failure);
    }

    /** @param status taken before the check began, so that a late result says nothing about a shard that was added since */
    void markDown(ShardDatabase database, @Nullable Status status, RuntimeException failure) {
        String reason = Secrets.describe(failure).replace("Shard '" + database.shard() + "' is unavailable: ", "");
        if (status != null) {
            String before = swap(status, reason);
            if (before == null || before.equals(NOT_CHECKED)) {
                LOG.warn("Calls for " + database + " fail until it recovers: " + reason);
            }
        }
        onOutage.run();
    }

    void markUp(ShardDatabase database, Status status) {
        if (swap(status, null) != null) {
            LOG.info("The database of " + database + " is checked and takes traffic again.");
        }
    }

    /** Null if the shard is not in the registry. */
    @Nullable
    Status statusOf(ShardDatabase database) {
        return statusOf(database.store().kind(), database.shard());
    }

    private @Nullable Status statusOf(Store store, String shard) {
        PerShard<Status> shards = databases.get(store);
        return shards == null ? null : shards.find(shard);
    }

    private void setUnderRepair(ShardDatabase database, boolean underRepair) {
        Status status = statusOf(database);
        if (status != null) {
            status.underRepair = underRepair;
        }
    }

    private synchronized @Nullable String swap(Status status, @Nullable String problem) {
        String before = status.problem;
        status.problem = problem;
        return before;
    }
}
