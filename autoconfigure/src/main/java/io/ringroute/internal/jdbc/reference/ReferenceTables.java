package io.ringroute.internal.jdbc.reference;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.commit.Effect;
import io.ringroute.internal.jdbc.move.dialect.Dialects;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.jdbc.shard.SqlFence;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.jdbc.text.Reading;
import io.ringroute.internal.jdbc.text.TableUse;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.TopologyRecord;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.topology.Secrets;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;
import org.springframework.util.function.SingletonSupplier;

/** Knows the reference tables, and gives shards their first copy. {@link ReferenceWrite} keeps the copies equal. */
public final class ReferenceTables {

    private static final Log LOG = LogFactory.getLog(ReferenceTables.class);

    /** What holds for one version of the catalog. The layout is read only if there is a reference table. */
    private record Known(long version, Set<String> names, List<String> words, SingletonSupplier<Layout> layout) {}

    final Router router;
    final SqlCatalog catalog;
    final Register register;

    private final SqlShardStore store;
    private final SqlFence fence;
    private final Supplier<SqlTables> mappings;
    private final AtomicReference<@Nullable Known> known = new AtomicReference<>();

    public ReferenceTables(
            Router router, SqlCatalog catalog, SqlShardStore store, SqlFence fence, Supplier<SqlTables> mappings) {
        this.router = router;
        this.catalog = catalog;
        this.store = store;
        this.fence = fence;
        this.mappings = mappings;
        register = new Register(store);
    }

    private Known known() {
        long version = catalog.version();
        Known now = known.get();
        if (now == null || now.version != version) {
            Set<String> names = catalog.referenceTables();
            List<String> words = names.stream()
                    .map(name -> StringUtils.unqualify(name).toLowerCase(Locale.ROOT))
                    .toList();
            now = new Known(version, names, words, SingletonSupplier.of(() -> read(names)));
            known.set(now);
        }
        return now;
    }

    private Layout read(Set<String> names) {
        SqlTables tables = mappings.get();
        Map<String, KeyDefinition> keys = router.topology().keysOf(Store.JDBC);
        tables.declaredKeys().forEach(table -> keys.put(table.name(), Objects.requireNonNull(table.key())));
        String home = router.topology().home();
        return store.control(
                home,
                connection -> Layout.read(
                        Dialects.inTransactionOf(home, connection, failure -> failure),
                        Engine.of(connection),
                        tables,
                        keys,
                        names));
    }

    Layout layout() {
        return known().layout.obtain();
    }

    /** False if the text cannot name a reference table, which spares reading it. */
    public boolean mayBeNamedIn(String sql) {
        List<String> words = known().words;
        return !words.isEmpty() && words.stream().anyMatch(sql.toLowerCase(Locale.ROOT)::contains);
    }

    /** The names of the reference tables whose rows the statement may change. */
    public static List<String> writtenBy(Reading reading) {
        Stream<Relation> written = switch (reading.kind()) {
            case LOCK -> Stream.of();
            case UNREADABLE -> Effect.of(reading.text()) == Effect.WRITES ? reading.mentions().stream() : Stream.of();
            default -> reading.tables().stream().filter(TableUse::isWritten).map(TableUse::table);
        };
        return written.filter(table -> table.distribution() == Distribution.REFERENCE)
                .map(Relation::name)
                .toList();
    }

    /** The shards but the home shard that own keys or are about to, in the order in which they are locked. */
    static List<String> otherHolders(TopologyRecord record) {
        return record.withOrphaned(List.of()).shardsInUse().stream()
                .filter(shard -> !shard.equals(record.home()))
                .toList();
    }

    static boolean isOwner(TopologyRecord record, String shard) {
        return record.rules().owners().contains(shard);
    }

    /**
     * Gives the shards that own keys any table that has become a reference table since the last start. One that cannot
     * be copied, and that only a foreign key makes a reference table, stays what it would be without that.
     */
    public void copyAtStart() {
        TopologyRecord record = router.topology().record();
        Map<String, List<DbTable>> unknown = new TreeMap<>();
        Set<String> apart = new HashSet<>();
        try {
            for (String shard : otherHolders(record)) {
                List<DbTable> tables =
                        isOwner(record, shard) && !known().names.isEmpty() ? unregistered(shard) : List.of();
                if (!tables.isEmpty()) {
                    unknown.put(shard, tables);
                    FirstCopy trial = compare(shard, tables, false);
                    trial.conflicts.values().forEach(LOG::warn);
                    trial.conflicts.keySet().stream()
                            .filter(table -> !trial.missing.contains(table))
                            .forEach(table -> apart.add(table.name));
                }
            }
            for (DbTable table : apart.isEmpty() ? List.<DbTable>of() : layout().tables()) {
                if (layout().parentsOf(table).anyMatch(parent -> apart.contains(parent.name))) {
                    apart.add(table.name);
                }
            }
            unknown.forEach((shard, tables) -> compare(
                    shard,
                    tables.stream().filter(table -> !apart.contains(table.name)).toList(),
                    true));
        } catch (RuntimeException failure) {
            LOG.warn("The reference tables will be compared at their next write: " + Secrets.describe(failure));
        }
        catalog.keepApart(apart);
    }

    private List<DbTable> unregistered(String shard) {
        String home = router.topology().home();
        Layout layout = layout();
        register.create(home);
        Set<Register.Entry> entries = store.control(
                home,
                connection -> Register.entries(Dialects.inTransactionOf(home, connection, failure -> failure), ""));
        return layout.tables().stream()
                .filter(table -> !entries.contains(new Register.Entry(shard, table.name)))
                .toList();
    }

    /** Gives a rebalance's target the home shard's rows, except in tables that {@link #canEqualize} denies. */
    public void copyTo(String shard) {
        if (!isHome(shard) && !known().names.isEmpty()) {
            compare(shard, layout().tables(), true);
        }
    }

    /** Whether both shards have the home shard's rows of the table, or {@link #copyTo} can give them. Changes no row. */
    public boolean canEqualize(String table, String source, String target) {
        if (!known().names.contains(table)) {
            return false;
        }
        List<DbTable> one = layout().tables().stream()
                .filter(each -> each.name.equals(table))
                .toList();
        return Stream.of(source, target)
                .filter(shard -> !isHome(shard))
                .allMatch(shard -> compare(shard, one, false).conflicts.isEmpty());
    }

    private boolean isHome(String shard) {
        return shard.equals(router.topology().home());
    }

    /** Writers of reference tables wait meanwhile. The register is written last, so this needs no two-phase commit. */
    private FirstCopy compare(String shard, List<DbTable> tables, boolean makesEqual) {
        TopologyRecord record = router.topology().record();

        Layout layout = layout();
        register.doubt(shard);
        try (Db home = locked(record.home());
                Db other = locked(shard)) {
            FirstCopy copy = new FirstCopy(
                    layout, tables, new Copy(home, layout), new Copy(other, layout), isOwner(record, shard));
            if (makesEqual) {
                if (other.dialect.ignoresForeignKeys()) {
                    other.dialect.beginWriting(other, layout.schema());
                }
                other.dialect.deferring(other, copy::make);
                other.commit();
                copy.register();
                home.commit();
            }
            return copy;
        }
    }

    private Db locked(String shard) {
        register.create(shard);
        Db db = Dialects.connect(fence.lendToMover(shard));
        try {
            db.begin();
            db.dialect.limitLockWait(db, Db.LONG_LOCK_SECONDS);
            Register.requireLock(db.update(Sql.of(Register.LOCK)), shard);
            return db;
        } catch (RuntimeException failure) {
            db.close();
            throw failure;
        }
    }
}
