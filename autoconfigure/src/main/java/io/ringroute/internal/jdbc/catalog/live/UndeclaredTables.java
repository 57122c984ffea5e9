package io.ringroute.internal.jdbc.catalog.live;

import io.ringroute.RoutingException;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.live.TableUses.Use;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.tables.DeclaredTable;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Places the tables that nothing declares. Such a table is either one table on the home shard, or a table of each
 * shard's own, and is never silently both.
 *
 * <ul>
 *   <li>An installation that is known to have had one copy of each table {@linkplain #keepAllHome keeps them all home}.
 *       The other rules are for the rest, whose program may have been written for 0.1.0.
 *   <li>A scope uses its own shard's copy, until there is evidence that the table is the home shard's: it is written
 *       with no scope, the scope's shard lacks it, or it is a {@linkplain LibraryScripts library's}. A read is no
 *       evidence.
 *   <li>No evidence counts against a copy that a scope has written, or that has rows which the home shard lacks. A
 *       statement with no scope is then refused.
 *   <li>Both findings are {@linkplain TableUses recorded} on the shard of the copy before the statement runs, and the
 *       first stands. So instances agree, and a scope can write while the home shard is down. The home shard's own
 *       record is written last, and speaks for shards that are added later.
 * </ul>
 */
final class UndeclaredTables {

    private static final Log LOG = LogFactory.getLog(UndeclaredTables.class);

    /** With unkeyed=home, 0.1.0 sent these home from any scope, whoever wrote the statement. */
    private static final Pattern HOME_BY_NAME = Pattern.compile(
            "(?:\\w+\\.)?(?:spring_session(?:_attributes)?|batch_job_instance|batch_(?:job|step)_execution(?:_context|_params)?)",
            Pattern.CASE_INSENSITIVE);

    /** A check is trusted for this many times as long as it took, and at least for a lease. */
    private static final int TRUST_FACTOR = 20;

    private record Copy(String table, @Nullable String shard) {}

    private final TopologyKeeper keeper;
    private final Supplier<SqlRouter> router;
    private final Supplier<Snapshot> snapshot;
    private final Copies copies;
    private final TableUses uses;
    private final LibraryScripts libraries;
    private final Set<String> atHome = ConcurrentHashMap.newKeySet();
    private final Set<String> warned = ConcurrentHashMap.newKeySet();
    private final Set<Copy> present = ConcurrentHashMap.newKeySet();
    private final Set<String> disputed = ConcurrentHashMap.newKeySet();

    /** The copies that scopes have written, each with the topology's version then. A rebalance may end that use. */
    private final Map<Copy, Long> local = new ConcurrentHashMap<>();

    /** Until when a read needs no new check, by {@link System#nanoTime}. The shard is null for reads with no scope. */
    private final Map<Copy, Long> readable = new ConcurrentHashMap<>();

    UndeclaredTables(
            TopologyKeeper keeper,
            Supplier<SqlRouter> router,
            Supplier<Snapshot> snapshot,
            Copies copies,
            TableUses uses,
            LibraryScripts libraries) {
        this.keeper = keeper;
        this.router = router;
        this.snapshot = snapshot;
        this.copies = copies;
        this.uses = uses;
        this.libraries = libraries;
    }

    Distribution placeOf(String table, @Nullable String shard, boolean writes) {
        String home = keeper.current().home();
        if (home.equals(shard)) {
            return Distribution.LOCAL;
        } else if (atHome.contains(table) || (shard == null && disputed.contains(table))) {
            return Distribution.HOME;
        }
        Copy copy = new Copy(table, shard);
        Distribution usual = shard == null ? Distribution.HOME : Distribution.LOCAL;
        long start = System.nanoTime();
        if (local.getOrDefault(copy, 0L) == keeper.current().version()
                || (!writes && readable.getOrDefault(copy, start) - start > 0)) {
            return usual;
        } else if (router.get().sendsUnkeyedHome()
                && HOME_BY_NAME.matcher(table).matches()) {
            atHome.add(table);
        } else if (shard == null) {
            checkUnscoped(table, home, writes);
            readable.put(copy, start + Math.max(TableUses.LEASE.toNanos(), TRUST_FACTOR * (System.nanoTime() - start)));
        } else {
            checkScoped(table, home, shard, writes);
            readable.put(copy, start + TableUses.LEASE.toNanos());
        }
        return atHome.contains(table) ? Distribution.HOME : usual;
    }

    /** Whether {@link #keepAllHome} has been called in this installation. */
    boolean areAllHome() {
        return uses.of(TableUses.ALL, keeper.current().home()) == Use.HOME;
    }

    /** The home shard's line speaks for all. These shards get their own, which holds while the home shard is down. */
    void keepAllHome(Collection<String> shards) {
        Stream.concat(Stream.of(keeper.current().home()), shards.stream())
                .forEach(shard -> uses.claim(TableUses.ALL, shard, Use.HOME));
    }

    /**
     * Whether a shard other than the home shard has no tenant's row, and no use of its own for an undeclared table.
     *
     * @param populated the names of its tables that have rows
     */
    boolean isUnused(String shard, Set<String> populated) {
        return snapshot.get().relations().values().stream()
                .filter(table -> table.kind() == Relation.Kind.TABLE)
                .noneMatch(table -> {
                    boolean hasRows =
                            populated.contains(rowsOf(table.name()).table().name());
                    Distribution distribution = table.distribution();
                    return distribution != null
                            ? hasRows && distribution.isSpread()
                            : uses.of(table.name(), shard) == Use.LOCAL
                                    || (hasRows
                                            && !copies.isWithinHome(
                                                    rowsOf(table.name()),
                                                    keeper.current().home(),
                                                    shard));
                });
    }

    /**
     * Finds the shard's rows of tables that now live on the home shard, where no SQL would see them. Stops the start if
     * the copy is on record as used. Other rows may come from a migration as well as from 0.1.0, so they get a warning.
     *
     * @param entries those with {@code place=home}
     * @param populated gives the names of the shard's tables that have rows
     */
    void checkNowHome(String shard, List<DeclaredTable> entries, Supplier<Set<String>> populated) {
        if (areAllHome() || (entries.isEmpty() && !uses.hasCopyInUse(shard))) {
            return;
        }
        Set<String> withRows = populated.get();
        for (Relation table : snapshot.get().relations().values()) {
            String name = table.name();
            Use use = uses.of(name, shard);
            if (table.distribution() != Distribution.HOME
                    || table.kind() != Relation.Kind.TABLE
                    || use == Use.HOME
                    || (use == null && entries.stream().noneMatch(entry -> entry.names(name)))) {
                continue;
            }
            if (withRows.contains(rowsOf(name).table().name())
                    && !copies.isWithinHome(rowsOf(name), keeper.current().home(), shard)) {
                String problem = table + " is now a table of the home shard, but has rows on shard '" + shard
                        + "' that the home shard lacks. No SQL would see them.";
                String remedy =
                        "Move them to the home shard, or delete them. If each shard is to keep its own, give the"
                                + " table place=local in ringroute.jdbc.tables.";
                if (use != null) {
                    throw new SetupException(problem, remedy);
                }
                LOG.warn(problem + " " + remedy);
            } else if (use != null) {
                uses.withdraw(name, shard, use);
            }
        }
    }

    /** A library's first table stands for all. One that has no table yet is creating them. */
    boolean followsLibraryHome(String sql, @Nullable String shard) {
        Set<String> names = libraries.namedIn(sql);
        return !names.isEmpty()
                && tablesAmong(names)
                        .min(Comparator.comparing(Relation::name))
                        .map(table -> table.isUndeclared()
                                ? placeOf(table.name(), shard, false) == Distribution.HOME
                                : table.distribution() == Distribution.HOME)
                        .orElse(shard == null);
    }

    private Stream<Relation> tablesAmong(Set<String> names) {
        return snapshot.get().relations().values().stream()
                .filter(table -> table.kind() == Relation.Kind.TABLE
                        && names.contains(table.name().toLowerCase(Locale.ROOT)));
    }

    private void checkScoped(String table, String home, String shard, boolean writes) {
        long version = keeper.current().version();
        Use use = uses.of(table, shard);
        if (use == null && router.get().isUp(home)) {
            if (uses.of(table, home) == Use.HOME) {
                use = Use.HOME;
            } else if (!isPresent(table, shard) || !libraries.siblingsOf(table).isEmpty()) {
                use = objectionTo(withSiblings(table), home, false) == null
                                && record(withSiblings(table), home, Use.HOME)
                        ? Use.HOME
                        : null;
            }
        } else if (use == null && !libraries.siblingsOf(table).isEmpty() && copies.isEmpty(rowsOf(table), shard)) {
            // An outage must not be what makes a library's table each shard's own.
            keeper.availability().require(Store.JDBC, home);
        }
        if (use == null && writes) {
            use = uses.claim(table, shard, Use.LOCAL);
        }
        if (use == Use.HOME) {
            atHome.add(table);
        } else if (use == Use.LOCAL) {
            local.put(new Copy(table, shard), version);
            readable.remove(new Copy(table, null));
        } else if (use == Use.DISPUTED) {
            throw usedBothWays(
                    table, "it is written with no scope on the home shard, and shard '" + shard + "' has other rows");
        }
        if (use != Use.HOME && warned.add(table)) {
            LOG.warn("Nothing declares '" + table + "', so each scope uses its own shard's copy and misses the other"
                    + " shards' rows. Give it a key in ringroute.jdbc.tables, or place=home if it is one table for"
                    + " all, or place=local if this is meant.");
        }
    }

    private void checkUnscoped(String table, String home, boolean writes) {
        Use use = router.get().isUp(home) ? uses.of(table, home) : Use.DISPUTED;
        if (use == Use.HOME) {
            atHome.add(table);
        }
        // If the home shard is down, the statement fails there.
        if (use != null) {
            return;
        }
        // With unkeyed=home such SQL has always run, whatever the other shards hold and whether or not they are up.
        boolean lenient = router.get().sendsUnkeyedHome();
        boolean skipsDown = lenient || (!writes && readable.containsKey(new Copy(table, null)));
        List<String> tables = withSiblings(table);
        Objection objection = objectionTo(tables, home, skipsDown);
        if (objection != null && (objection.written || !lenient)) {
            throw usedBothWays(table, "this SQL has no scope, but " + objection);
        } else if (!writes || !others(home).allMatch(router.get()::isUp)) {
            return;
        }
        if (!record(objection == null ? tables : List.of(table), home, objection == null ? Use.HOME : Use.DISPUTED)) {
            throw usedBothWays(table, "this SQL has no scope, but a scope has just written to another shard's copy");
        }
        if (tables.size() == 1) {
            // Other instances' scopes may read their own copies until their leases end. A library's never do.
            awaitLeases();
        }
        (objection == null ? atHome : disputed).add(table);
    }

    /** The table, and if it is the calling library's, that library's other undeclared tables, which must stay together. */
    private List<String> withSiblings(String table) {
        return Stream.concat(
                        Stream.of(table),
                        tablesAmong(libraries.siblingsOf(table))
                                .filter(Relation::isUndeclared)
                                .map(Relation::name))
                .distinct()
                .toList();
    }

    /** A copy that is in use. */
    private record Objection(String table, String shard, boolean written) {

        @Override
        public String toString() {
            return written
                    ? "a scope or a transaction has written to '" + table + "' on shard '" + shard + "'"
                    : "'" + table + "' has rows on shard '" + shard + "' that the home shard lacks";
        }
    }

    private @Nullable Objection objectionTo(List<String> tables, String home, boolean skipsDown) {
        List<String> shards = others(home)
                .filter(shard -> !skipsDown || router.get().isUp(shard))
                .toList();
        Objection found = null;
        for (String shard : shards) {
            keeper.availability().require(Store.JDBC, shard);
            for (String table : tables) {
                Use use = uses.of(table, shard);
                if (use == Use.LOCAL) {
                    return new Objection(table, shard, true);
                } else if (found == null && use != Use.HOME && !copies.isWithinHome(rowsOf(table), home, shard)) {
                    found = new Objection(table, shard, false);
                }
            }
        }
        return found;
    }

    /** Records the use on every shard, or on none if a scope's write comes first. */
    private boolean record(List<String> tables, String home, Use use) {
        List<Copy> done = new ArrayList<>();
        for (String shard : Stream.concat(others(home), Stream.of(home)).toList()) {
            for (String table : tables) {
                if (uses.claim(table, shard, use) == Use.LOCAL) {
                    done.forEach(copy -> uses.withdraw(copy.table, Objects.requireNonNull(copy.shard), use));
                    return false;
                }
                done.add(new Copy(table, shard));
            }
        }
        LOG.info("Nothing declares " + tables + ". From now on "
                + (use == Use.HOME ? "all SQL on them goes to the home shard" : "only SQL with no scope may use them")
                + ", unless ringroute.jdbc.tables gives them a place.");
        return true;
    }

    private static void awaitLeases() {
        try {
            // A check is trusted for one lease, and may rest on a reading that is a lease old.
            Thread.sleep(2 * TableUses.LEASE.toMillis());
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private boolean isPresent(String table, String shard) {
        Copy copy = new Copy(table, shard);
        if (!present.contains(copy) && copies.exists(rowsOf(table), shard)) {
            present.add(copy);
        }
        return present.contains(copy);
    }

    private Copies.Rows rowsOf(String table) {
        return snapshot.get().rowsOf(table);
    }

    private Stream<String> others(String home) {
        return keeper.current().record().shardsInUse().stream()
                .filter(shard -> !shard.equals(home))
                .sorted();
    }

    private static RoutingException usedBothWays(String table, String reason) {
        return new RoutingException("Nothing says where the rows of '" + table + "' are, and " + reason
                + ". If it is one table, move its rows to the home shard and set ringroute.jdbc.tables[].place=home."
                + " If each shard has its own, run this SQL in Partitions.run(key, ...), onShard(...) or onEachShard(...),"
                + " or give the table a key. With place=local and ringroute.jdbc.unkeyed=home, SQL that has no scope"
                + " uses the home shard's copy.");
    }
}
