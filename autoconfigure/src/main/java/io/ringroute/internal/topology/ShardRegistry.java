package io.ringroute.internal.topology;

import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.SetupException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * The shards that this instance is connected to: those of the configuration, and those added while it runs. Which of
 * them own keys is for the stored topology to say.
 *
 * <p>No other class keeps a list of shards. Read {@link #names()} each time, and keep whatever exists once for each
 * shard, such as a pool, in a {@link PerShard}. A shard's resources are opened before its name is published, in the order
 * in which they were attached, and closed after its name is withdrawn, in the reverse order.
 */
public final class ShardRegistry {

    /** Names that every property source gives unchanged, whatever it does to letter case and punctuation. */
    private static final Pattern NAME = Pattern.compile("[a-z0-9][a-z0-9-]{0,62}");

    private static final Log LOG = LogFactory.getLog(ShardRegistry.class);

    private record Listener(Consumer<String> added, Consumer<String> removed) {}

    private final Set<String> configured;
    private final Map<String, ShardAddress> addresses;
    private final List<Listener> listeners = new ArrayList<>();
    private Predicate<String> inUse = shard -> false;
    private volatile SortedSet<String> names;

    public ShardRegistry(Map<String, ShardAddress> configured) {
        this.configured = Set.copyOf(configured.keySet());
        addresses = new ConcurrentHashMap<>(configured);
        names = snapshot(this.configured);
    }

    /** An immutable snapshot. */
    public SortedSet<String> names() {
        return names;
    }

    public ShardAddress address(String shard) {
        ShardAddress address = addresses.get(shard);
        if (address == null) {
            throw Availability.notConfigured(shard);
        }
        return address;
    }

    boolean isConfigured(String shard) {
        return configured.contains(shard);
    }

    /** Whether the application started with several shards, and so has passed the checks that several need. */
    boolean hasSeveral() {
        return configured.size() > 1;
    }

    /** Opens a resource for each shard, now and whenever one is added. A failure to open refuses the shard. */
    public synchronized <T> PerShard<T> attach(Function<String, T> open, Consumer<T> close) {
        PerShard<T> resources = new PerShard<>(open, close);
        try {
            names.forEach(resources::open);
        } catch (RuntimeException failure) {
            resources.close();
            throw failure;
        }
        listen(resources::open, resources::release);
        return resources;
    }

    /** As {@link #attach(Function, Consumer)}, for state that needs no closing. */
    public <T> PerShard<T> attach(Function<String, T> open) {
        return attach(open, state -> {});
    }

    /** Returns the present shards, and runs the action for each that is added later, so that none is missed. */
    public synchronized SortedSet<String> onAdded(Consumer<String> action) {
        listen(action, shard -> {});
        return names;
    }

    /** For a cache by shard name, which must not describe another database that is later added under the same name. */
    public synchronized void onRemoved(Consumer<String> action) {
        listen(shard -> {}, action);
    }

    private void listen(Consumer<String> added, Consumer<String> removed) {
        if (hasSeveral()) {
            listeners.add(new Listener(added, removed));
        }
    }

    synchronized void keepWhile(Predicate<String> inUse) {
        this.inUse = inUse;
    }

    /**
     * Connects this instance to a shard. The shard counts as down until {@link ShardMonitor} has checked its databases
     * and run the schema tools there, as a start would. It owns no keys until a rebalance gives it some.
     */
    public synchronized void add(String shard, ShardAddress address) {
        checkName(shard);
        if (!hasSeveral()) {
            throw new SetupException(
                    "The application started with one shard, so it has not been checked for use on several.",
                    "List the second shard under ringroute.shards, and restart.");
        }
        if (addresses.putIfAbsent(shard, address) != null) {
            throw new SetupException("There is a shard '" + shard + "' already.", "Choose another name.");
        }
        try {
            listeners.forEach(listener -> listener.added().accept(shard));
        } catch (RuntimeException failure) {
            release(shard);
            throw failure;
        }
        names = snapshot(addresses.keySet());
    }

    /** Disconnects from a shard that {@link #add} connected, and leaves its databases as they are. */
    public synchronized void remove(String shard) {
        if (!names.contains(shard)) {
            throw new SetupException("There is no shard " + KeyText.quote(shard) + ".", "Name one of " + names + ".");
        } else if (isConfigured(shard)) {
            throw new SetupException(
                    "Shard '" + shard + "' is listed under ringroute.shards.", "Remove it there, and restart.");
        } else if (inUse.test(shard)) {
            throw new SetupException(
                    "Shard '" + shard + "' holds part of the data.", "Drain it with a rebalance first.");
        }
        names = snapshot(names.stream().filter(name -> !name.equals(shard)).toList());
        release(shard);
    }

    private void release(String shard) {
        for (int i = listeners.size() - 1; i >= 0; i--) {
            try {
                listeners.get(i).removed().accept(shard);
            } catch (RuntimeException failure) {
                LOG.warn("A resource of shard '" + shard + "' could not be closed: " + Secrets.describe(failure));
            }
        }
        addresses.remove(shard);
    }

    private static SortedSet<String> snapshot(Collection<String> names) {
        return Collections.unmodifiableSortedSet(new TreeSet<>(names));
    }

    public static String checkName(String name) {
        if (!NAME.matcher(name).matches()) {
            throw new SetupException(
                    "The shard name " + KeyText.quote(name)
                            + " is not allowed. A name decides placement, so it must be the same in every kind of property source.",
                    "Use up to 63 lower-case letters, digits and hyphens.");
        }
        return name;
    }
}
