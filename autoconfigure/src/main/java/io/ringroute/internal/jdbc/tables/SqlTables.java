package io.ringroute.internal.jdbc.tables;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.ids.GeneratedIds;
import io.ringroute.internal.jdbc.ids.IdRanges;
import io.ringroute.internal.jdbc.ids.Ids;
import io.ringroute.internal.jdbc.key.ColumnCodec;
import io.ringroute.internal.jdbc.key.StoredKeys;
import io.ringroute.internal.jdbc.schema.SeedGuard;
import io.ringroute.internal.jdbc.schema.SqlSchema;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.ShardDatabase;
import io.ringroute.internal.topology.TopologyKeeper;
import java.sql.Connection;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataAccessException;
import org.springframework.util.StringUtils;

/** Collects the tables that JPA, Spring Data JDBC and the settings declare, and refuses those that are unsafe on several shards. */
public final class SqlTables {

    private static final Log LOG = LogFactory.getLog(SqlTables.class);
    private static final String SEEDS = " " + SeedGuard.ADVICE;

    private final TopologyKeeper keeper;
    private final Router router;
    private final Catalog catalog;
    private final SqlShardStore store;
    private final SqlSchema schema;
    private final Ids ids;
    private final Map<String, Dataset> partitioned = new LinkedHashMap<>();
    private final Set<String> warned = ConcurrentHashMap.newKeySet();
    private final Set<TableLink> links = ConcurrentHashMap.newKeySet();
    private final Map<String, LossyKeys> converted = new ConcurrentHashMap<>();
    private final Set<GeneratedIds> generated = new CopyOnWriteArraySet<>();
    private final Set<List<String>> unrepeated = ConcurrentHashMap.newKeySet();
    private final boolean hadKeys;
    private final DeclaredKeys declared;
    private final MisplacedRows misplaced;
    private boolean schemaComplete;
    private volatile BooleanSupplier uniqueIsGlobal = () -> false;

    public SqlTables(
            TopologyKeeper keeper,
            Router router,
            Catalog catalog,
            SqlShardStore store,
            SqlSchema schema,
            Ids ids,
            List<DeclaredTable> declared) {
        this.keeper = keeper;
        this.router = router;
        this.catalog = catalog;
        this.store = store;
        this.schema = schema;
        this.ids = ids;
        hadKeys = !keeper.current().keysOf(Store.JDBC).isEmpty();
        misplaced = new MisplacedRows(store, schema.router());
        this.declared = new DeclaredKeys(keeper, store, schema.router(), declared);
        this.declared
                .datasets()
                .forEach(table ->
                        store.declare(table.name(), new StoredKeys(Objects.requireNonNull(table.key()), List.of())));
        declared.forEach(table -> Optional.ofNullable(table.parent()).ifPresent(links::add));
        declared.forEach(table -> catalog.configure(Store.JDBC, table::names, table.distribution()));
    }

    /** For the table of an entity, whose mapper gives the codec of each of the key's properties by its path. */
    public void declare(Dataset table, @Nullable EntityKey key, Function<String, ColumnCodec> codecs) {
        if (declared.tables().stream().anyMatch(entry -> entry.key() != null && entry.names(table.name()))) {
            throw new SetupException(
                    "ringroute.jdbc.tables gives a key to '" + table.name() + "', which is the table of "
                            + table.label() + ".",
                    "Remove the entry. An entity declares its key with @PartitionKey.");
        }
        declare(
                table,
                key == null
                        ? List.of()
                        : key.properties().stream()
                                .map(part -> new StoredKeys.Mapped(part, codecs.apply(part.path())))
                                .toList());
    }

    /** For a table whose columns hold its key as it is. */
    public void declare(Dataset table) {
        declare(table, List.of());
    }

    private synchronized void declare(Dataset table, List<StoredKeys.Mapped> mapped) {
        if (table.key() != null) {
            StoredKeys keys = new StoredKeys(table.key(), mapped);
            store.declare(table.name(), keys);
            LossyKeys lossy = new LossyKeys(keys, table.label(), store, schema.router());
            if (lossy.arePossible() && keeper.hasSeveralShards()) {
                converted.put(table.name(), lossy);
                router.checkSqlKeys(table.name(), lossy);
            }
        }
        record(table);
    }

    /** The reasons why the table's mapping prevents a move, if any. */
    public List<String> obstacles(String table) {
        LossyKeys lossy = converted.get(table);
        if (store.isDeclared(table)) {
            return lossy == null ? List.of() : lossy.obstacles();
        }
        return List.of(
                "'" + table
                        + "' has a recorded key, but this instance has no entity for it, and so cannot tell how the key is stored."
                        + " Ask an instance that has, or give the key in ringroute.jdbc.tables if its columns hold it as it is.");
    }

    /** Refuses a route to the table's stored rows if it would miss some that were written before the table had its key. */
    public void requireFindable(Dataset table, Route route) {
        misplaced.requireNone(table, route);
    }

    public StoredKeys keysOf(String table, KeyDefinition key) {
        return store.keysOf(table, key);
    }

    /** Records the table's key, or that it has none. Its columns are checked once every schema tool has run. */
    private void record(Dataset table) {
        boolean firstKey = table.key() != null && keeper.current().keyOf(Store.JDBC, table.name()) == null;
        // A release with a new entity must be able to start while a shard is down. Rows from before the table had
        // a key are on the home shard, so only that one must be up.
        Set<String> away = store.shards().stream()
                .filter(shard -> firstKey
                        && !schema.router().isUp(shard)
                        && !shard.equals(keeper.current().home()))
                .collect(Collectors.toSet());
        try {
            keeper.declare(store, table.name(), table.key(), away);
            away.forEach(shard -> store.owedBy(shard).add(() -> checkPlaced(table, shard)));
        } catch (ShardUnavailableException down) {
            throw new SetupException(
                    "The key of '" + table.name() + "' is new or changed, and cannot be recorded. " + down.getMessage(),
                    "Start again when the shard is up.");
        } catch (SetupException refusal) {
            throw firstKey ? new SetupException(refusal.problem(), refusal.remedy() + SEEDS) : refusal;
        }
        catalog.declare(table);
        if (table.key() != null && partitioned.putIfAbsent(table.name(), table) == null && schemaComplete) {
            check(List.of(table));
        }
    }

    /** Tells a rebalance which tables live with a partitioned one. */
    public void declareLinks(Collection<TableLink> found) {
        links.addAll(found);
    }

    public Set<TableLink> links() {
        return Set.copyOf(links);
    }

    public Catalog catalog() {
        return catalog;
    }

    /** The entries of ringroute.jdbc.tables. */
    public List<DeclaredTable> declared() {
        return declared.tables();
    }

    /** The tables to which ringroute.jdbc.tables gives a key. */
    public List<Dataset> declaredKeys() {
        return declared.datasets();
    }

    public Ids ids() {
        return ids;
    }

    /** For an entity whose ids the database makes. With disjoint-ids, has the ranges tested once every schema tool has run. */
    public synchronized void declareIds(GeneratedIds source, Class<?> type, boolean spread) {
        ids.declare(source, type, spread);
        if (ids.areDisjoint() && spread && generated.add(source) && schemaComplete) {
            checkRanges(source);
        }
    }

    /** For an id that a mapper makes so that it cannot repeat, such as a random UUID. */
    public void declareGenerated(String table, String column) {
        unrepeated.add(nameOf(table, column));
    }

    /** Whether the column's values are unique over all shards by the way they are made. */
    public boolean isGenerated(String table, String column) {
        return unrepeated.contains(nameOf(table, column))
                || (ids.areDisjoint()
                        ? generated.stream()
                                .anyMatch(each ->
                                        nameOf(each.table(), each.column()).equals(nameOf(table, column)))
                        : ids.willNumber(table, column));
    }

    private static List<String> nameOf(String table, String column) {
        return Stream.of(StringUtils.unqualify(table), column)
                .map(name -> Table.unquoted(name).toLowerCase(Locale.ROOT))
                .toList();
    }

    /** Says whether unique indexes hold over all shards, so that there is nothing to warn of. */
    public void uniqueIsGlobalIf(BooleanSupplier global) {
        uniqueIsGlobal = global;
    }

    void warnOfUniqueIndex(String message) {
        if (!uniqueIsGlobal.getAsBoolean()) {
            warn(message + " Or set ringroute.unique=global.");
        }
    }

    private void checkRanges(GeneratedIds source) {
        List<String> shards = Stream.concat(
                        keeper.current().record().shardsInUse().stream(), keeper.wanted().rules().owners().stream())
                .distinct()
                .filter(schema.router()::isUp)
                .toList();
        String remedy = "Give each shard's identity column or sequence a range of its own, in a migration or by hand.";
        Optional<String> problem;
        try {
            problem = new IdRanges(schema.router()).overlap(source, shards.size() < 2 ? List.of() : shards);
        } catch (DataAccessException | ShardUnavailableException | SetupException unreadable) {
            warn("The ranges of the ids in '" + source.table() + "' could not be checked: "
                    + Secrets.describe(unreadable));
            return;
        }
        if (problem.isPresent() && isFirstStart(shards)) {
            throw new SetupException(problem.get(), remedy);
        }
        problem.ifPresent(overlap -> warn(overlap + " " + remedy));
    }

    /** Whether no application can be serving spread data yet. A start that was refused leaves this true for the next. */
    private boolean isFirstStart(List<String> shards) {
        return !hadKeys
                || keeper.current().record().shardsInUse().size() == 1
                || (shards.containsAll(keeper.current().record().shardsInUse())
                        && keeper.current().keysOf(Store.JDBC).keySet().stream()
                                .noneMatch(table -> shards.stream().anyMatch(shard -> store.holdsData(shard, table))));
    }

    /** A new shard runs every migration, also those that gave the first database its rows. */
    private void checkNewShards() {
        for (String shard : keeper.wanted().rules().owners()) {
            if (!schema.router().isUp(shard)
                    || keeper.current().record().shardsInUse().contains(shard)) {
                continue;
            }
            for (String table : keeper.current().keysOf(Store.JDBC).keySet()) {
                // Another instance may have begun the rebalance meanwhile.
                if (store.holdsData(shard, table)
                        && !keeper.refresh(new ShardDatabase(store, shard))
                                .record()
                                .shardsInUse()
                                .contains(shard)) {
                    throw new SetupException(
                            "The new shard '" + shard + "' has rows in the partitioned table '" + table
                                    + "', although nothing has been moved to it.",
                            "If they come from a migration, the other shards have them already: delete them on '"
                                    + shard
                                    + "', and start again. Otherwise start with its weight at 0, and see /actuator/partitions/verify.");
                }
            }
        }
    }

    /** Stops the start if there are several shards, and warns if there is one. */
    public void unsafe(String problem, String remedy) {
        if (keeper.hasSeveralShards()) {
            throw new SetupException(problem, remedy);
        }
        warn("With a second shard this will stop the start: " + problem + " " + remedy);
    }

    public void warn(String message) {
        if (warned.add(message)) {
            LOG.warn(message);
        }
    }

    /** Called when every schema tool has run. */
    public synchronized void schemaComplete() {
        schemaComplete = true;
        declared.record(misplaced);
        declared.datasets().forEach(table -> partitioned.putIfAbsent(table.name(), table));
        if (!partitioned.isEmpty()) {
            check(List.copyOf(partitioned.values()));
        }
        checkNewShards();
        generated.forEach(this::checkRanges);
        ids.start();
    }

    private void check(List<Dataset> tables) {
        Set<String> keyed = Set.copyOf(partitioned.keySet());
        schema.onEveryShard("The check of key columns", shard -> {
            try (Connection connection = schema.router().dataSource().getConnection()) {
                connection.setAutoCommit(true);
                new UniqueIndexes(connection, this).checkChildren(keyed);
            }
            for (Dataset table : tables) {
                KeyDefinition key = Objects.requireNonNull(table.key());
                try (Connection connection = schema.router().dataSource().getConnection()) {
                    connection.setAutoCommit(true);
                    new KeyColumns(connection, shard, table.name(), key).check(this);
                }
                if (schema.ranDataScripts()
                        && keeper.hasSeveralShards()
                        && !keeper.isPending()
                        && !mayHoldOrphans(table)) {
                    checkPlaced(table, shard);
                }
            }
        });
    }

    /** 0.1.0 moved such a table's rows to the wrong shard or not at all, and only a running application can move them to the right one. */
    private boolean mayHoldOrphans(Dataset table) {
        return declared.tables().stream().anyMatch(entry -> entry.key() != null && entry.names(table.name()))
                || store.keysOf(table.name(), Objects.requireNonNull(table.key()))
                        .isConverted();
    }

    private void checkPlaced(Dataset table, String shard) {
        if (store.holdsData(shard, table.name())) {
            store.forEachVisibleKey(shard, table.name(), Objects.requireNonNull(table.key()), found -> {
                if (found != null
                        && !keeper.current()
                                .placement()
                                .ownerOf(found.key(), found.split())
                                .equals(shard)) {
                    throw new SetupException(
                            "'" + table.name() + "' on shard '" + shard + "' holds the key " + found
                                    + ", which belongs on another.",
                            "Move or delete those rows." + SEEDS);
                }
            });
        }
    }
}
