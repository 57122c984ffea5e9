package io.ringroute.internal.jdbc.reference;

import io.ringroute.internal.jdbc.move.dialect.Dialects;
import io.ringroute.internal.jdbc.move.dialect.PostgresDialect;
import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.shard.SqlFence;
import io.ringroute.internal.placement.TopologyRecord;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.Threads;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Compares the shards' copies with the home shard's: at the start, before a move, and in the background. Migrations,
 * other programs and {@code onShard} write one copy at a time, so no record can prove that the copies are equal.
 */
public final class CopyChecks implements AutoCloseable {

    private static final Log LOG = LogFactory.getLog(CopyChecks.class);

    private static final Duration TICK = Duration.ofSeconds(2);
    private static final Duration INTERVAL = Duration.ofMinutes(1);

    /** Large tables are compared less often, so that comparing takes no more than one part in this many of the time. */
    private static final int INTERVAL_FACTOR = 100;

    private final ReferenceTables references;
    private final SqlFence fence;
    private final ScheduledExecutorService watcher =
            Executors.newSingleThreadScheduledExecutor(Threads.named("reference-tables"));

    /** The sentences about each shard's copies that differ. */
    private final Map<String, List<String>> differences = new ConcurrentSkipListMap<>();

    private volatile List<String> keptApart = List.of();
    private long nextWatch = System.nanoTime() + INTERVAL.toNanos();
    private long writesSeen;
    private long writesCompared;

    public CopyChecks(ReferenceTables references, SqlFence fence) {
        this.references = references;
        this.fence = fence;
    }

    /** One sentence for each copy that differed when it was last compared. */
    public List<String> differences() {
        return Stream.concat(keptApart.stream(), differences.values().stream().flatMap(List::stream))
                .distinct()
                .toList();
    }

    /**
     * Gives each shard that owns keys the rows that it lacks. A table whose copies were never equal, and that only a
     * foreign key makes a reference table, may hold each shard's own rows. It stays what it would be without that key.
     */
    public void start() {
        if (!references.router.hasSeveralShards()) {
            return;
        }
        Future<?> unused =
                watcher.scheduleWithFixedDelay(this::tick, TICK.toMillis(), TICK.toMillis(), TimeUnit.MILLISECONDS);
        Set<String> apart = new HashSet<>();
        Set<String> reasons = new TreeSet<>();
        Set<String> everEqual = new HashSet<>();
        Set<String> unsure = new TreeSet<>();
        forEachOwner(shard -> {
            FirstCopy trial = compareSuspects(shard, copy -> false);
            if (trial != null) {
                unsure.add(shard);
                everEqual.addAll(trial.everEqual);
                trial.conflicts.forEach((table, reason) -> {
                    if (!trial.missing.contains(table) && !everEqual.contains(table.name)) {
                        apart.add(table.name);
                        reasons.add(reason);
                    }
                });
            }
        });
        if (!apart.isEmpty()) {
            Layout layout = references.layout();
            for (DbTable table : layout.tables()) {
                if (!everEqual.contains(table.name)
                        && layout.parentsOf(table).anyMatch(parent -> apart.contains(parent.name))) {
                    apart.add(table.name);
                }
            }
            references.catalog.keepApart(apart);
            apart.removeAll(references.names());
            keptApart = reasons.stream()
                    .filter(reason -> apart.stream().anyMatch(name -> reason.contains("'" + name + "'")))
                    .map(reason -> reason + " Until then and a restart, its rows are not copied.")
                    .toList();
            keptApart.forEach(LOG::warn);
        }
        forEachOwner(shard -> {
            if (unsure.contains(shard)) {
                copyTo(shard);
            }
        });
    }

    private void forEachOwner(Consumer<String> action) {
        TopologyRecord record = references.router.topology().record();
        for (String shard : record.otherOwners()) {
            try {
                if (ReferenceTables.isOwner(record, shard)
                        && references.isUp(shard)
                        && references.isUp(record.home())) {
                    action.accept(shard);
                }
            } catch (RuntimeException failure) {
                if (!watcher.isShutdown()) {
                    LOG.warn("The reference tables of shard '" + shard + "' will be compared later: "
                            + Secrets.describe(failure));
                }
            }
        }
    }

    /** After writes to single copies it waits for a quiet tick, since {@code onEachShard} may be half-way. */
    private void tick() {
        long writes = references.singleWrites.get();
        long start = System.nanoTime();
        if (start - nextWatch > 0 || (writes == writesSeen && writes != writesCompared)) {
            writesCompared = writes;
            watch();
            long end = System.nanoTime();
            nextWatch = end + Math.max(INTERVAL.toNanos(), INTERVAL_FACTOR * (end - start));
        }
        writesSeen = writes;
    }

    /** Changes no row, because a migration may be about to make the same change. */
    public void watch() {
        references.forgetLayout();
        differences
                .keySet()
                .retainAll(references.router.topology().record().rules().owners());
        forEachOwner(shard -> {
            FirstCopy found = compareSuspects(shard, copy -> {
                copy.registerWithoutCopying();
                return true;
            });
            report(shard, found == null ? List.of() : found.sentences());
        });
    }

    /** Gives a shard the home shard's rows, except in tables that {@link #canEqualize} denies. */
    public void copyTo(String shard) {
        FirstCopy made = compareSuspects(shard, copy -> {
            copy.makeAlone();
            copy.register();
            return true;
        });
        report(shard, made == null ? List.of() : List.copyOf(made.conflicts.values()));
    }

    private void report(String shard, List<String> sentences) {
        List<String> before = differences.put(shard, sentences);
        sentences.stream()
                .distinct()
                .filter(sentence -> before == null || !before.contains(sentence))
                .forEach(LOG::warn);
    }

    /** Whether both shards have the home shard's rows of the table, or {@link #copyTo} can give them. Changes no row. */
    public boolean canEqualize(String table, String source, String target) {
        if (!references.names().contains(table)) {
            return false;
        }
        Layout layout = references.layout();
        List<DbTable> one =
                layout.tables().stream().filter(each -> each.name.equals(table)).toList();
        return Stream.of(source, target)
                .filter(shard -> !shard.equals(home()))
                .allMatch(shard -> onBoth(
                        shard,
                        layout,
                        true,
                        (home, other) -> new FirstCopy(layout, one, home, other, isOwner(shard)).conflicts.isEmpty()));
    }

    /**
     * Looks first without the lock, so that writers wait only if something seems amiss.
     *
     * @param action says whether to commit what it has done
     * @return null if all tables look equal
     */
    private @Nullable FirstCopy compareSuspects(String shard, Predicate<FirstCopy> action) {
        if (shard.equals(home()) || references.names().isEmpty()) {
            return null;
        }
        Layout layout = references.layout();
        List<DbTable> suspects = onBoth(shard, layout, false, (home, other) -> suspects(layout, home, other));
        return suspects.isEmpty()
                ? null
                : onBoth(shard, layout, true, (home, other) -> {
                    FirstCopy copy = new FirstCopy(layout, suspects(layout, home, other), home, other, isOwner(shard));
                    if (action.test(copy)) {
                        // A copy is trusted only if both registers say so, so this needs no two-phase commit.
                        other.db.commit();
                        home.db.commit();
                    }
                    return copy;
                });
    }

    private static List<DbTable> suspects(Layout layout, Copy home, Copy other) {
        Set<String> trusted = Register.trusted(Register.entries(home), other);
        return layout.tables().stream()
                .filter(table -> !trusted.contains(table.name)
                        || layout.obstacle(table) != null
                        || !other.hasColumnsOf(table)
                        || !home.fingerprint(table).equals(other.fingerprint(table)))
                .toList();
    }

    private <T> T onBoth(String shard, Layout layout, boolean locks, BiFunction<Copy, Copy, T> work) {
        try (Db first = begin(home());
                Db second = begin(shard)) {
            Copy home = new Copy(first, layout, locks);
            Copy other = new Copy(second, layout, locks);
            if (locks) {
                Register.lock(home);
                Register.lock(other);
            }
            if (layout.tables().stream().flatMap(table -> table.stored.stream()).anyMatch(Column::mayBeLargeObject)) {
                // Only its owner may read a large object, and that must be the application.
                PostgresDialect.leaveRole(first);
                PostgresDialect.leaveRole(second);
            }
            return work.apply(home, other);
        }
    }

    private Db begin(String shard) {
        references.register.doubt(shard);
        references.register.create(shard);
        Db db = Dialects.connect(fence.lendToMover(shard));
        try {
            db.begin();
            db.dialect.limitLockWait(db, Db.LONG_LOCK_SECONDS);
            return db;
        } catch (RuntimeException failure) {
            db.close();
            throw failure;
        }
    }

    private String home() {
        return references.router.topology().home();
    }

    private boolean isOwner(String shard) {
        return ReferenceTables.isOwner(references.router.topology().record(), shard);
    }

    @Override
    public void close() {
        Threads.stop(List.of(watcher));
    }
}
