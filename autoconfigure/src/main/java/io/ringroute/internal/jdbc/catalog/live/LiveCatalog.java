package io.ringroute.internal.jdbc.catalog.live;

import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.catalog.Syntax;
import io.ringroute.internal.jdbc.catalog.live.ServerCatalog.Namespace;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.jdbc.tables.DeclaredTable;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.Threads;
import io.ringroute.internal.topology.TopologyKeeper;
import java.sql.Connection;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanCreationException;
import org.springframework.beans.factory.BeanCurrentlyInCreationException;
import org.springframework.util.StringUtils;

/**
 * Reads the catalog from the home shard, or from another while that is down, when it is first asked. It reads again
 * after DDL, a new mapping or key, a name that it lacks, a changed view, and from time to time for what others have altered. It uses the
 * connections of the shard's checks, so a full pool does not hold it up.
 */
public final class LiveCatalog implements SqlCatalog, AutoCloseable {

    private static final Log LOG = LogFactory.getLog(LiveCatalog.class);

    /** How often names that were missing are sought again, and views are checked for changes. */
    private static final Duration TICK = Duration.ofSeconds(1);

    private static final Duration REFRESH = Duration.ofMinutes(1);

    /** A large schema is read less often, so that reading takes no more than one part in this many of the time. */
    private static final int REFRESH_FACTOR = 100;

    private static final Duration MAX_VIEW_CHECK_GAP = Duration.ofSeconds(5);

    /** The most new names that are sought at once in one tick. The others wait for the next. */
    private static final int MAX_MISSES = 20;

    /** @param declarations the part of the version that keys and mappings give */
    private record Loaded(Snapshot snapshot, long version, long declarations, long refreshAt) {}

    private final TopologyKeeper keeper;
    private final Catalog catalog;
    private final SqlShardStore store;
    private final Supplier<SqlTables> tables;
    private final Supplier<SqlRouter> router;
    private final Copies copies;
    private final UndeclaredTables undeclared;
    private final AtomicLong changes = new AtomicLong();
    private final AtomicLong keyChanges = new AtomicLong();
    private final Lock loading = new ReentrantLock();
    private final Set<String> soughtThisTick = ConcurrentHashMap.newKeySet();
    private final Set<String> apart = ConcurrentHashMap.newKeySet();
    private final Map<String, Namespace> namespaces = new HashMap<>();
    private final ScheduledExecutorService refresher =
            Executors.newSingleThreadScheduledExecutor(Threads.named("sql-catalog"));
    private volatile Topology topology;
    private volatile @Nullable Syntax syntax;
    private volatile @Nullable Loaded loaded;
    private volatile boolean mappersStarted;
    private volatile boolean missed;
    private volatile int versionOfViews;

    /** Only the refresher uses it. */
    private long checkViewsAt = System.nanoTime();

    /** @param applicationPackages those whose scripts are not a library's */
    public LiveCatalog(
            TopologyKeeper keeper,
            Catalog catalog,
            SqlShardStore store,
            Supplier<SqlTables> tables,
            Supplier<SqlRouter> router,
            List<String> applicationPackages) {
        this.keeper = keeper;
        this.catalog = catalog;
        this.store = store;
        this.tables = tables;
        this.router = router;
        topology = keeper.current();
        copies = new Copies(router);
        undeclared = new UndeclaredTables(
                keeper, router, this::snapshot, copies, new TableUses(store), new LibraryScripts(applicationPackages));
    }

    @Override
    public long version() {
        return changes.get() + declarations();
    }

    @SuppressWarnings("ReferenceEquality") // Only saves comparing the keys.
    private long declarations() {
        Topology now = keeper.current();
        Topology seen = topology;
        if (now != seen) {
            if (!now.record().keys().equals(seen.record().keys())) {
                keyChanges.incrementAndGet();
            }
            topology = now;
        }
        return keyChanges.get() + catalog.revision();
    }

    @Override
    public Syntax syntax() {
        Syntax known = syntax;
        if (known == null) {
            known = store.control(router.get().anyShard(), ServerCatalog::syntaxOf);
            syntax = known;
        }
        return known;
    }

    @Override
    public Relation find(List<String> name) {
        Relation found = snapshot().find(name);
        if (found.kind() != Relation.Kind.MISSING) {
            return found;
        }
        missed = true;
        if (soughtThisTick.size() < MAX_MISSES && soughtThisTick.add(found.name()) && hasOtherTables()) {
            schemaChanged();
        }
        return snapshot().find(name);
    }

    @Override
    public Set<String> referenceTables() {
        return snapshot().relations().values().stream()
                .filter(table -> table.distribution() == Distribution.REFERENCE)
                .map(Relation::name)
                .collect(Collectors.toSet());
    }

    @Override
    public void keepApart(Collection<String> names) {
        if (apart.addAll(names)) {
            schemaChanged();
        }
    }

    private boolean hasOtherTables() {
        return !store.control(router.get().anyShard(), ServerCatalog::list)
                .keySet()
                .equals(snapshot().listed());
    }

    @Override
    public List<String> bodiesOf(String function) {
        return snapshot().bodies().getOrDefault(function, List.of());
    }

    @Override
    public void schemaChanged() {
        changes.incrementAndGet();
    }

    @Override
    public Distribution placeOf(Relation table, @Nullable String shard, boolean writes) {
        return shard == null && store.shards().size() == 1
                ? Distribution.HOME
                : undeclared.placeOf(table.name(), shard, writes);
    }

    @Override
    public void requireFindable(Dataset keyed, Route route) {
        tables.get().requireFindable(keyed, route);
    }

    @Override
    public boolean looksKeyed(Relation table) {
        return snapshot().lookingKeyed().contains(table.name());
    }

    /** Called once the schema tools have run. What needs a shard that is down is left to the next start. */
    public void start(boolean tenantFilter) {
        try {
            checkHomeTables();
            if (tenantFilter) {
                keepUndeclaredHomeIfNew();
            }
        } catch (ShardUnavailableException down) {
            LOG.debug("The tables could not be checked: " + Secrets.describe(down));
        }
    }

    /** Looks for rows of home tables that were written to other shards before the tables were declared. */
    private void checkHomeTables() {
        List<DeclaredTable> entries = tables.get().declared().stream()
                .filter(entry -> entry.distribution() == Distribution.HOME)
                .toList();
        String home = keeper.current().home();
        if (!router.get().isUp(home)) {
            return;
        } else if (!entries.isEmpty()) {
            // Warns of foreign keys to these tables.
            preload();
        }
        for (String shard : keeper.current().record().shardsInUse()) {
            if (!shard.equals(home) && router.get().isUp(shard)) {
                undeclared.checkNowHome(shard, entries, () -> store.populated(shard));
            }
        }
    }

    @Override
    public void beforeRebalance() {
        if (!keeper.current().record().usesSeveralShards() || undeclared.areAllHome()) {
            undeclared.keepAllHome(keeper.wanted().rules().owners().stream()
                    .filter(router.get()::isUp)
                    .toList());
        }
    }

    /**
     * For the start of a program with the tenant filter, which 0.1.0 did not have. If the other shards are still unused
     * too, there is neither a program nor data that could rely on their copies.
     */
    private void keepUndeclaredHomeIfNew() {
        List<String> shards = keeper.current().record().shardsInUse();
        String home = keeper.current().home();
        if (shards.size() > 1
                && shards.stream().allMatch(router.get()::isUp)
                && !undeclared.areAllHome()
                && shards.stream()
                        .allMatch(shard -> shard.equals(home) || undeclared.isUnused(shard, store.populated(shard)))) {
            undeclared.keepAllHome(shards);
        }
    }

    @Override
    public boolean keepsUndeclaredHome() {
        return undeclared.areAllHome()
                && snapshot().relations().values().stream().anyMatch(Relation::isUndeclared);
    }

    @Override
    public boolean followsLibraryHome(String sql, @Nullable String shard) {
        return undeclared.followsLibraryHome(sql, shard);
    }

    @Override
    public void requireCopies(Relation table, Collection<String> shards) {
        String home = keeper.current().home();
        List<String> others =
                shards.stream().filter(shard -> !shard.equals(home)).toList();
        if (!others.isEmpty()) {
            copies.requireEqual(table, snapshot().rowsOf(table.name()), home, others);
        }
    }

    /** Reads the catalog now. An application's own pool has no connection to spare once calls have filled it. */
    public void preload() {
        snapshot();
    }

    private Snapshot snapshot() {
        Loaded known = loaded;
        if (known != null && known.version == version() && mappersStarted) {
            return known.snapshot;
        }
        // Beans are made before the lock is taken, since Spring has a lock of its own.
        startMappers();
        SqlTables mappings = tables.get();
        String shard = router.get().anyShard();
        loading.lock();
        try {
            known = loaded;
            if (known == null && !refresher.isShutdown()) {
                known = load(mappings, shard, false);
                Future<?> unused = refresher.scheduleWithFixedDelay(
                        this::refresh, TICK.toMillis(), TICK.toMillis(), TimeUnit.MILLISECONDS);
            } else if (known == null || known.declarations != declarations()) {
                known = load(mappings, shard, false);
            } else if (known.version != version()) {
                known = reload(known, mappings, shard);
            }
            loaded = known;
            return known.snapshot;
        } finally {
            loading.unlock();
        }
    }

    /** A bean may send SQL while it is made, before the mappers have declared their tables. */
    private void startMappers() {
        try {
            if (!mappersStarted) {
                catalog.entries();
                mappersStarted = true;
            }
        } catch (BeanCreationException failure) {
            // A mapper needs the bean that is asking. The recorded keys must do until the mapper has started.
            if (!failure.contains(BeanCurrentlyInCreationException.class)) {
                throw failure;
            }
        }
    }

    /** DDL in the caller's open transaction locks its table's description. The refresher then tries until that ends. */
    private Loaded reload(Loaded known, SqlTables mappings, String shard) {
        long version = changes.get() + known.declarations;
        try {
            return load(mappings, shard, true);
        } catch (RoutingException lockedOrDown) {
            LOG.debug("The catalog could not be read again: " + Secrets.describe(lockedOrDown));
            return new Loaded(known.snapshot, version, known.declarations, System.nanoTime());
        }
    }

    private Loaded load(SqlTables mappings, String shard, boolean impatient) {
        long declarations = declarations();
        long version = changes.get() + declarations;
        long start = System.nanoTime();
        Syntax modes = syntax();
        Map<String, KeyDefinition> keys = keeper.current().keysOf(Store.JDBC);
        // The keys of the settings are recorded only at the end of the start.
        mappings.declaredKeys().forEach(table -> keys.put(table.name(), Objects.requireNonNull(table.key())));
        Set<String> keyed = keys.keySet().stream()
                .map(name -> StringUtils.unqualify(Table.unquoted(name)).toLowerCase(Locale.ROOT))
                .collect(Collectors.toSet());
        for (String each : store.shards()) {
            if (!namespaces.containsKey(each)
                    && (each.equals(shard) || router.get().isUp(each))) {
                try {
                    namespaces.put(each, store.control(each, Namespace::of));
                } catch (ShardUnavailableException down) {
                    LOG.debug("Shard '" + each + "' will be asked for its database's name when it returns.");
                }
            }
        }
        SqlWork<Connection, Snapshot> read = connection -> {
            int views = ServerCatalog.versionOfViews(connection, modes.engine());
            ServerCatalog server =
                    new ServerCatalog(shard, connection, modes, name -> keyed.contains(name.toLowerCase(Locale.ROOT)));
            namespaces.put(shard, server.own);
            versionOfViews = views;
            return Snapshot.of(
                    server,
                    new Relations(server, modes, mappings, store, keys, apart),
                    modes,
                    Set.copyOf(namespaces.values()));
        };
        Snapshot snapshot = store.control(
                shard,
                impatient && modes.engine() == Engine.POSTGRESQL
                        ? connection -> SqlWork.withoutWaiting(connection, read)
                        : read);
        long now = System.nanoTime();
        return new Loaded(
                snapshot, version, declarations, now + Math.max(REFRESH.toNanos(), REFRESH_FACTOR * (now - start)));
    }

    /** Changes the version only if an answer has changed, since every cached statement is then read again. */
    private void refresh() {
        soughtThisTick.clear();
        Loaded known = loaded;
        String home = keeper.current().home();
        try {
            if (known == null
                    || known.version != version()
                    || !mappersStarted
                    || !router.get().isUp(home)) {
                return;
            } else if (System.nanoTime() - known.refreshAt > 0 || (missed && hasOtherTables()) || hasOtherViews(home)) {
                loading.lock();
                try {
                    Loaded fresh = load(tables.get(), home, true);
                    boolean same = fresh.snapshot.equals(Objects.requireNonNull(loaded).snapshot);
                    loaded = new Loaded(
                            fresh.snapshot, fresh.version + (same ? 0 : 1), fresh.declarations, fresh.refreshAt);
                    changes.addAndGet(same ? 0 : 1);
                } finally {
                    loading.unlock();
                }
            }
        } catch (RuntimeException failure) {
            LOG.debug("The catalog could not be read again: " + Secrets.describe(failure));
        }
    }

    /** A replaced view may show other tenants' rows, so it is not left to the next full reading. */
    private boolean hasOtherViews(String home) {
        long start = System.nanoTime();
        if (start - checkViewsAt < 0) {
            return false;
        }
        Engine engine = syntax().engine();
        int now = store.control(home, connection -> ServerCatalog.versionOfViews(connection, engine));
        checkViewsAt = start + Math.min(MAX_VIEW_CHECK_GAP.toNanos(), REFRESH_FACTOR * (System.nanoTime() - start));
        return now != versionOfViews;
    }

    @Override
    public void close() {
        Threads.stop(List.of(refresher));
    }
}
