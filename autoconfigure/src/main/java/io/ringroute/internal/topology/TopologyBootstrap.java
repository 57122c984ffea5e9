package io.ringroute.internal.topology;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.TopologyRecord;
import io.ringroute.internal.placement.format.TopologyFormat.Copy;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** Settles at start-up which topology record to use: the stored one, or a first one that every instance agrees on. */
final class TopologyBootstrap {

    private static final int ATTEMPTS = 5;

    /** @param stored false while an adoption waits for its keys to be checked */
    record Result(TopologyRecord record, boolean stored, Map<ShardDatabase, ShardUnavailableException> unreachable) {}

    private final Records records;
    private final WantedTopology wanted;

    TopologyBootstrap(Records records, WantedTopology wanted) {
        this.records = records;
        this.wanted = wanted;
    }

    Result reach() {
        RecordCopies copies = RecordCopies.take(records);
        for (int attempt = 1; ; attempt++) {
            try {
                Optional<TopologyRecord> newest = copies.newest();
                return newest.isPresent() ? join(copies, newest.get()) : begin(copies);
            } catch (SetupException refusal) {
                // An instance that starts beside us can make a sound set-up look wrong for a moment.
                RecordCopies later =
                        attempt == ATTEMPTS || !copies.unreachable().isEmpty() ? copies : RecordCopies.take(records);
                if (later.copies().equals(copies.copies())) {
                    throw refusal;
                }
                copies = later;
            }
        }
    }

    private Result begin(RecordCopies copies) {
        copies.unreachable().forEach((database, failure) -> {
            throw new SetupException(
                    "No topology record was found, and " + database
                            + " cannot be reached, so it is not known where the data is. " + failure.getMessage(),
                    "Bring every shard up for the first start. Later starts go ahead with a shard down.");
        });
        List<String> populated = wanted.shards().size() == 1 ? List.of() : populatedShards();
        String home = Objects.requireNonNullElse(wanted.home(), Collections.min(wanted.shards()));
        if (populated.isEmpty()) {
            return claim(TopologyRecord.first(home, wanted.rules()));
        }
        if (populated.size() == 1 && wanted.rules().resolver() == null) {
            TopologyRecord soleOwner =
                    TopologyRecord.first(populated.get(0), wanted.rules().allOn(populated.get(0)));
            checkAgainstConfiguration(soleOwner);
            return claim(soleOwner);
        }
        if (!wanted.adopt()) {
            throw new SetupException(
                    "Shards " + populated + " already hold data, but no topology record says how it was placed.",
                    "If its keys are where this configuration puts them, set ringroute.adopt=true to have that checked. Otherwise start once with only the shard that has the data, and then add the others, which may hold reference rows.");
        }
        return new Result(TopologyRecord.first(home, wanted.rules()), false, Map.of());
    }

    private List<String> populatedShards() {
        return ShardDatabase.askAll(
                        records.databases(),
                        database ->
                                !database.store().populated(database.shard()).isEmpty())
                .entrySet()
                .stream()
                .filter(answer -> Threads.await(answer.getValue()))
                .map(answer -> answer.getKey().shard())
                .distinct()
                .sorted()
                .toList();
    }

    /** Every instance tries the same database first, so one record wins and the others join it. */
    Result claim(TopologyRecord record) {
        records.write(records.databases().get(0), 0, record);
        RecordCopies copies = RecordCopies.take(records);
        return join(
                copies,
                copies.newest()
                        .orElseThrow(() -> new SetupException(
                                "The topology record could not be read back from "
                                        + records.databases().get(0) + ".",
                                "Check that the shard is up, and start again.")));
    }

    private Result join(RecordCopies copies, TopologyRecord newest) {
        TopologyRecord named = nameFormerDefault(copies, newest);
        if (!wanted.listed()) {
            checkAgainstConfiguration(named);
        }
        for (Map.Entry<ShardDatabase, Copy> found : copies.copies().entrySet()) {
            Records.checkIdentity(found.getKey(), found.getValue(), named);
        }
        checkAgainstConfiguration(named);
        Map<ShardDatabase, ShardUnavailableException> away = new LinkedHashMap<>(copies.unreachable());
        for (ShardDatabase database : copies.blank()) {
            attempt(database, away, () -> Records.checkUnrecorded(database, named, wanted.adopt()));
        }
        away.putAll(CloneCheck.run(records.databases().stream()
                .filter(database -> !away.containsKey(database))
                .toList()));
        records.checkLater(away.keySet());
        raiseAll(named, away, copies);
        TopologyRecord record = named;
        if (away.isEmpty() && !settled(record).equals(record)) {
            record = records.change(record, this::settled);
            raiseAll(record, away, copies);
        }
        return new Result(record, true, away);
    }

    /** A shard that turns out to be restored from an old backup counts as down. */
    private void raiseAll(
            TopologyRecord record, Map<ShardDatabase, ShardUnavailableException> away, RecordCopies copies) {
        for (ShardDatabase database : records.databases()) {
            Copy copy = copies.copies().get(database);
            if (!away.containsKey(database) && (copy == null || !copy.record().equals(record))) {
                attempt(database, away, () -> {
                    // Two new shards that share a database show it only once the first has been given the record.
                    Copy since = copy == null ? records.read(database) : null;
                    if (since != null) {
                        Records.checkIdentity(database, since, record);
                    }
                    records.raise(database, record);
                });
            }
        }
    }

    private static void attempt(
            ShardDatabase database, Map<ShardDatabase, ShardUnavailableException> away, Runnable step) {
        try {
            step.run();
        } catch (ShardUnavailableException down) {
            away.put(database, down);
        }
    }

    /** Notes that all databases have the record. While one shard has all the data, also takes over new placement settings. */
    private TopologyRecord settled(TopologyRecord record) {
        TopologyRecord stamped = record.withStores(records.databases().stream()
                .map(database -> database.store().kind())
                .toList());
        return wanted.shards().size() == 1 && record.shardsInUse().size() == 1
                ? stamped.withPlacement(record.home(), wanted.rules())
                : stamped;
    }

    /** The database that was the one "default" shard takes the name under which it is first listed. */
    private TopologyRecord nameFormerDefault(RecordCopies copies, TopologyRecord newest) {
        if (wanted.shards().contains(WantedTopology.DEFAULT_SHARD)
                || !newest.shardsInUse().equals(List.of(WantedTopology.DEFAULT_SHARD))) {
            return newest;
        }
        List<String> names = copies.copies().entrySet().stream()
                .filter(found -> found.getValue().shard().equals(WantedTopology.DEFAULT_SHARD))
                .map(found -> found.getKey().shard())
                .distinct()
                .toList();
        if (names.size() != 1) {
            throw new SetupException(
                    "The database that was the one 'default' shard must be listed under one name, but is found under "
                            + names + ".",
                    "List it once, under the same name in every store, and give the other shards empty databases.");
        }
        return Records.renamed(newest, names.get(0)).withVersion(newest.version() + 1);
    }

    private void checkAgainstConfiguration(TopologyRecord record) {
        List<String> leftOut = record.shardsInUse().stream()
                .filter(shard -> !wanted.shards().contains(shard))
                .toList();
        if (!leftOut.isEmpty()) {
            throw new SetupException(
                    "Shards " + leftOut + " hold data but are not listed under ringroute.shards.",
                    "List them again. To retire a shard, set its weight to 0 and rebalance before you remove it.");
        }
        if (wanted.home() != null && !wanted.home().equals(record.home())) {
            throw new SetupException(
                    "ringroute.home-shard is '" + wanted.home() + "', but the entities without a key are on '"
                            + record.home() + "'.",
                    "Remove the setting, or set it to '" + record.home() + "'.");
        }
        String resolver = wanted.rules().resolver();
        if (resolver != null
                && !resolver.equals(record.rules().resolver())
                && wanted.shards().size() > 1) {
            throw new SetupException(
                    "The PartitionResolver bean places keys differently from the way the stored data was placed.",
                    "Restore the earlier placement. Data is not moved for a resolver of your own.");
        }
    }
}
