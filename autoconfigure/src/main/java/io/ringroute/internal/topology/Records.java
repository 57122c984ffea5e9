package io.ringroute.internal.topology;

import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.TopologyFormat;
import io.ringroute.internal.placement.TopologyFormat.Copy;
import io.ringroute.internal.placement.TopologyRecord;
import java.util.Comparator;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Reads and writes the copies of the record. The home shard's copy in the first store is the one that changes are
 * compared and set on; the others follow it.
 */
final class Records {

    private record Parsed(String text, Copy copy) {}

    private volatile @Nullable Parsed lastParsed;
    private final List<Site> sites;
    private final boolean listed;

    /** With no shards listed, the name that the one database already has in the record. We see it as "default". */
    private volatile String storedName = WantedTopology.DEFAULT_SHARD;

    Records(List<? extends ShardStore> stores, boolean listed) {
        this.listed = listed;
        sites = stores.stream()
                .sorted(Comparator.comparing(ShardStore::kind))
                .flatMap(store -> store.shards().stream().sorted().map(shard -> new Site(store, shard)))
                .toList();
    }

    /** Sorted by store and then by name, alike in every instance. */
    List<Site> sites() {
        return sites;
    }

    Site authority(String home) {
        return new Site(sites.get(0).store(), home);
    }

    @Nullable
    Copy read(Site site) {
        String text = site.store().readRecord(site.shard());
        Copy copy = text == null ? null : parse(site, text);
        if (copy != null && !listed && copy.record().shardsInUse().size() > 1) {
            throw new SetupException(
                    "Shards " + copy.record().shardsInUse() + " hold data but are not listed under ringroute.shards.",
                    "List them, and restart.");
        }
        if (copy == null || listed || !copy.record().shardsInUse().equals(List.of(copy.shard()))) {
            return copy;
        }
        storedName = copy.shard();
        return new Copy(site.shard(), renamed(copy.record(), site.shard()));
    }

    /** The home shard's copy is read every few milliseconds during a rebalance, and has mostly not changed. */
    private Copy parse(Site site, String text) {
        Parsed last = lastParsed;
        if (last == null || !last.text().equals(text)) {
            last = new Parsed(text, TopologyFormat.read(site.shard(), text));
            lastParsed = last;
        }
        return last.copy();
    }

    boolean write(Site site, long expectedVersion, TopologyRecord record) {
        Copy copy = listed || storedName.equals(site.shard())
                ? new Copy(site.shard(), record)
                : new Copy(storedName, renamed(record, storedName));
        return site.store().writeRecord(site.shard(), expectedVersion, record.version(), TopologyFormat.write(copy));
    }

    /** Makes the site's copy at least as new as this record, and returns that copy. */
    Copy raise(Site site, TopologyRecord record) {
        while (true) {
            Copy copy = read(site);
            if (copy != null) {
                checkIdentity(site, copy, record);
                if (copy.record().version() >= record.version()) {
                    return copy;
                }
            }
            if (write(site, copy == null ? 0 : copy.record().version(), record)) {
                return new Copy(site.shard(), record);
            }
        }
    }

    /** Applies a change to the latest record, again if another instance changes it meanwhile. */
    TopologyRecord change(TopologyRecord known, UnaryOperator<TopologyRecord> change) {
        Site authority = authority(known.home());
        while (true) {
            TopologyRecord latest = raise(authority, known).record();
            TopologyRecord changed = change.apply(latest);
            if (changed.equals(latest)) {
                return latest;
            }
            // Those that do compare and set another copy, which is harmless only while nothing else changes.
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

    /** Refuses a copy that shows the site's URL to lead to some other database. */
    static void checkIdentity(Site site, Copy copy, TopologyRecord record) {
        if (!copy.record().id().equals(record.id())) {
            throw new SetupException(
                    "The database of " + site + " belongs to another Ringroute installation than the other shards.",
                    "Correct its URL.");
        }
        boolean renameUnderWay = copy.shard().equals(WantedTopology.DEFAULT_SHARD)
                && site.shard().equals(record.home())
                && copy.record().version() < record.version();
        if (!copy.shard().equals(site.shard()) && !renameUnderWay) {
            throw new SetupException(
                    "The URL of " + site + " leads to the database of shard '" + copy.shard() + "'.",
                    copy.shard().equalsIgnoreCase(site.shard())
                            ? "Names are case-sensitive: spell it '" + copy.shard() + "'."
                            : "Two URLs are swapped or the same, or a shard was renamed. Give each shard its own URL under its stored name.");
        }
    }

    /** Refuses a site that has no record although it should, or whose data the record would hide. */
    static void checkUnrecorded(Site site, TopologyRecord record, boolean adopt) {
        boolean inUse = record.shardsInUse().contains(site.shard());
        if (inUse && record.stores().contains(site.store().kind())) {
            throw new SetupException(
                    "The database of " + site + " has no topology record, although the shard holds part of the data.",
                    "Correct its URL, or restore the database from a backup.");
        }
        if (!site.shard().equals(record.home())
                && !(adopt && inUse)
                && site.store().holdsData(site.shard())) {
            throw new SetupException(
                    "The database of " + site
                            + " is new to the topology but already holds data, which routing would hide.",
                    "Give the shard an empty database."
                            + (inUse ? " If its keys are where the ring puts them, set ringroute.adopt=true." : ""));
        }
    }

    static TopologyRecord renamed(TopologyRecord soleOwner, String name) {
        return soleOwner.withPlacement(name, soleOwner.rules().allOn(name));
    }
}
