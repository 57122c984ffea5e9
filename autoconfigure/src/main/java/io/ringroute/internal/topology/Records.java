package io.ringroute.internal.topology;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.MissedMoves;
import io.ringroute.internal.placement.Placements;
import io.ringroute.internal.placement.TopologyRecord;
import io.ringroute.internal.placement.format.TopologyFormat;
import io.ringroute.internal.placement.format.TopologyFormat.Copy;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Reads and writes the copies of the record. The home shard's copy in the first store is the one that changes are
 * compared and set on; the others follow it.
 */
final class Records {

    private record Parsed(String text, Copy copy) {}

    private volatile @Nullable Parsed lastParsed;
    private final ShardRegistry shards;
    private final List<? extends ShardStore> stores;
    private final boolean listed;

    /** With no shards listed, the name that the one database already has in the record. We see it as "default". */
    private volatile String storedName = WantedTopology.DEFAULT_SHARD;

    private final Placements placements;
    private final Availability availability;

    /** The databases that were away at the start or were added later, and so have not had the {@link CloneCheck}. */
    private final Set<ShardDatabase> unchecked = ConcurrentHashMap.newKeySet();

    /** The databases that failed the clone check. The failure stands until a restart: the other environment may only have paused. */
    private final Map<ShardDatabase, SetupException> foreign = new ConcurrentHashMap<>();

    Records(
            ShardRegistry shards,
            List<? extends ShardStore> stores,
            boolean listed,
            Placements placements,
            Availability availability) {
        this.placements = placements;
        this.availability = availability;
        this.listed = listed;
        this.shards = shards;
        this.stores =
                stores.stream().sorted(Comparator.comparing(ShardStore::kind)).toList();
        shards.onAdded(shard -> unchecked.addAll(databasesOf(shard)));
        shards.onRemoved(shard -> databasesOf(shard).forEach(foreign::remove));
    }

    private List<ShardDatabase> databasesOf(String shard) {
        return stores.stream().map(store -> new ShardDatabase(store, shard)).toList();
    }

    /** Sorted by store and then by name, alike in every instance. */
    List<ShardDatabase> databases() {
        Set<String> names = shards.names();
        return stores.stream()
                .flatMap(store -> names.stream().map(shard -> new ShardDatabase(store, shard)))
                .toList();
    }

    ShardDatabase authority(String home) {
        return new ShardDatabase(stores.get(0), home);
    }

    @Nullable
    Copy read(ShardDatabase database) {
        String text = database.store().readRecord(database.shard());
        Copy copy = text == null ? null : parse(database, text);
        if (copy != null && !listed && copy.record().shardsInUse().size() > 1) {
            throw new SetupException(
                    "Shards " + copy.record().shardsInUse() + " hold data but are not listed under ringroute.shards.",
                    "List them, and restart.");
        }
        if (copy == null || listed || !copy.record().shardsInUse().equals(List.of(copy.shard()))) {
            return copy;
        }
        storedName = copy.shard();
        return new Copy(database.shard(), renamed(copy.record(), database.shard()));
    }

    /** The home shard's copy is read every few milliseconds during a rebalance, and has mostly not changed. */
    private Copy parse(ShardDatabase database, String text) {
        Parsed last = lastParsed;
        if (last == null || !last.text().equals(text)) {
            last = new Parsed(text, TopologyFormat.read(database.shard(), text));
            lastParsed = last;
        }
        return last.copy();
    }

    boolean write(ShardDatabase database, long expectedVersion, TopologyRecord record) {
        Copy copy = listed || storedName.equals(database.shard())
                ? new Copy(database.shard(), record)
                : new Copy(storedName, renamed(record, storedName));
        return database.store()
                .writeRecord(database.shard(), expectedVersion, record.version(), TopologyFormat.write(copy));
    }

    /**
     * Makes the database's copy at least as new as this record, and returns that copy. A database that is not the one that
     * the record describes is left as it is and marked down, and counts as unavailable.
     */
    Copy raise(ShardDatabase database, TopologyRecord record) {
        checkLateComer(database);
        while (true) {
            Copy copy = read(database);
            try {
                check(database, copy, record);
            } catch (SetupException wrongDatabase) {
                throw shutOut(database, wrongDatabase.getMessage());
            }
            if (copy != null && isRestored(database, copy, record)) {
                throw shutOut(
                        database,
                        "its database was restored from a backup that is older than the last move of data to or from it,"
                                + " so it lacks records or has ones that have moved away."
                                + " Restore a newer backup, or see /actuator/partitions/recovery.");
            }
            if (copy != null && copy.record().version() >= record.version()) {
                return copy;
            }
            if (write(database, copy == null ? 0 : copy.record().version(), record)) {
                return new Copy(database.shard(), record);
            }
        }
    }

    private ShardUnavailableException shutOut(ShardDatabase database, @Nullable String reason) {
        ShardUnavailableException down = new ShardUnavailableException(database.shard(), String.valueOf(reason), null);
        availability.markDown(database, down);
        return down;
    }

    /** The copy must have been read after the record was known, or a move between the two would count as missed. */
    boolean isRestored(ShardDatabase database, Copy copy, TopologyRecord record) {
        return copy.record().version() <= record.version()
                && missedMoves(database, copy, record).any();
    }

    MissedMoves missedMoves(ShardDatabase database, Copy copy, TopologyRecord record) {
        return new MissedMoves(placements, database.shard(), underPresentName(database, copy), record);
    }

    /** The copy may be from before the sole shard was given a name. */
    static TopologyRecord underPresentName(ShardDatabase database, Copy copy) {
        return copy.shard().equals(database.shard()) ? copy.record() : renamed(copy.record(), database.shard());
    }

    /** Puts the {@link CloneCheck} of these databases off until they are first used. */
    void checkLater(Set<ShardDatabase> away) {
        unchecked.addAll(away);
    }

    void checkLateComer(ShardDatabase database) {
        if (!unchecked.contains(database)) {
            return;
        }
        if (!foreign.containsKey(database)) {
            // Fails alone if the database is still away.
            database.store().readHeartbeat(database.shard());
            try {
                ShardUnavailableException away = CloneCheck.run(databases().stream()
                                .filter(each -> each.equals(database)
                                        || availability.isUp(each.store().kind(), each.shard()))
                                .toList())
                        .get(database);
                if (away != null) {
                    throw away;
                }
                unchecked.remove(database);
                return;
            } catch (SetupException mixed) {
                foreign.put(database, mixed);
            }
        }
        throw shutOut(database, Objects.requireNonNull(foreign.get(database)).getMessage());
    }

    /** Applies a change to the latest record, again if another instance changes it meanwhile. */
    TopologyRecord change(TopologyRecord known, UnaryOperator<TopologyRecord> change) {
        ShardDatabase authority = authority(known.home());
        while (true) {
            TopologyRecord latest = raise(authority, known).record();
            TopologyRecord changed = change.apply(latest);
            if (changed.equals(latest)) {
                return latest;
            }
            // Instances that use an earlier store compare and set that store's copy, which is harmless only outside a
            // rebalance.
            if (latest.transition() != null
                    && latest.stores().stream()
                            .anyMatch(store -> store.compareTo(authority.store().kind()) < 0)) {
                throw new SetupException(
                        "This instance does not use every store that the shards have, so it cannot change the topology during a rebalance.",
                        "Ask an instance that does, or wait for the rebalance to end.");
            }
            TopologyRecord next = changed.withVersion(latest.version() + 1);
            if (write(authority, latest.version(), next)) {
                return next;
            }
        }
    }

    private static void check(ShardDatabase database, @Nullable Copy copy, TopologyRecord record) {
        if (copy == null) {
            checkNotEmptied(database, record);
        } else {
            checkIdentity(database, copy, record);
        }
    }

    /** Refuses a copy that shows the shard's URL to lead to some other database. */
    static void checkIdentity(ShardDatabase database, Copy copy, TopologyRecord record) {
        if (!copy.record().id().equals(record.id())) {
            throw new SetupException(
                    "The database of " + database + " belongs to another Ringroute installation than the other shards.",
                    "Correct its URL.");
        }
        boolean renameUnderWay = copy.shard().equals(WantedTopology.DEFAULT_SHARD)
                && database.shard().equals(record.home())
                && copy.record().version() < record.version();
        if (!copy.shard().equals(database.shard()) && !renameUnderWay) {
            throw new SetupException(
                    "The URL of " + database + " leads to the database of shard '" + copy.shard() + "'.",
                    copy.shard().equalsIgnoreCase(database.shard())
                            ? "Names are case-sensitive: spell it '" + copy.shard() + "'."
                            : "Two URLs are swapped or the same, or a shard was renamed. Give each shard its own URL under its stored name.");
        }
    }

    private static void checkNotEmptied(ShardDatabase database, TopologyRecord record) {
        if (record.shardsInUse().contains(database.shard())
                && record.stores().contains(database.store().kind())) {
            throw new SetupException(
                    "The database of " + database
                            + " has no topology record, although the shard holds part of the data.",
                    "Correct its URL, or restore the database from a backup.");
        }
    }

    /** Refuses a database that has no record although it should, or whose data the record would hide. */
    static void checkUnrecorded(ShardDatabase database, TopologyRecord record, boolean adopt) {
        checkNotEmptied(database, record);
        boolean inUse = record.shardsInUse().contains(database.shard());
        if (database.shard().equals(record.home()) || (adopt && inUse)) {
            return;
        }
        Set<String> hidden = new TreeSet<>(database.store().populated(database.shard()));
        if (!hidden.isEmpty() && !inUse) {
            hidden = beyondReferenceData(database, hidden, record);
        }
        if (!hidden.isEmpty()) {
            throw new SetupException(
                    "The database of " + database + " is new to the topology but already holds data in " + hidden
                            + ", which routing would hide.",
                    "Give the shard a database that is empty but for reference tables, which have no key and are filled on the home shard too."
                            + (inUse ? " If its keys are where the ring puts them, set ringroute.adopt=true." : ""));
        }
    }

    /** Rows in a table that is not filled on the home shard suggest that the URL leads to another application's database. */
    private static Set<String> beyondReferenceData(
            ShardDatabase database, Set<String> populated, TopologyRecord record) {
        ShardStore store = database.store();
        Set<String> others = new TreeSet<>(populated);
        others.removeAll(store.populated(record.home()));
        String prefix = TopologyRecord.keyId(store.kind(), "");
        record.keys().keySet().stream()
                .filter(id -> id.startsWith(prefix))
                .map(id -> id.substring(prefix.length()))
                .filter(dataset -> store.holdsData(database.shard(), dataset))
                .forEach(others::add);
        return others;
    }

    static TopologyRecord renamed(TopologyRecord soleOwner, String name) {
        return soleOwner.withPlacement(name, soleOwner.rules().allOn(name));
    }
}
