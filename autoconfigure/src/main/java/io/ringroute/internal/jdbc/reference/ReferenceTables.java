package io.ringroute.internal.jdbc.reference;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.commit.Effect;
import io.ringroute.internal.jdbc.move.dialect.Dialects;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.jdbc.text.Reading;
import io.ringroute.internal.jdbc.text.TableUse;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.TopologyRecord;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.topology.Availability;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;
import org.springframework.util.function.SingletonSupplier;

/** Knows the reference tables. {@link ReferenceWrite} keeps their copies equal, and {@link CopyChecks} compares them. */
public final class ReferenceTables {

    /** What holds for one version of the catalog. The layout is read only if there is a reference table. */
    private record Known(long version, Set<String> names, List<String> words, SingletonSupplier<Layout> layout) {}

    final Router router;
    final SqlCatalog catalog;
    final Register register;

    /** Counts this instance's writes to a single copy. */
    final AtomicLong singleWrites = new AtomicLong();

    private final SqlShardStore store;
    private final Availability availability;
    private final Supplier<SqlTables> mappings;
    private final AtomicReference<@Nullable Known> known = new AtomicReference<>();

    public ReferenceTables(
            Router router,
            SqlCatalog catalog,
            SqlShardStore store,
            Availability availability,
            Supplier<SqlTables> mappings) {
        this.router = router;
        this.catalog = catalog;
        this.store = store;
        this.availability = availability;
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

    Set<String> names() {
        return known().names;
    }

    /** The catalog's version does not change with a trigger or a default. */
    void forgetLayout() {
        known.set(null);
    }

    boolean isUp(String shard) {
        return availability.isUp(Store.JDBC, shard);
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

    static boolean isOwner(TopologyRecord record, String shard) {
        return record.rules().owners().contains(shard);
    }
}
