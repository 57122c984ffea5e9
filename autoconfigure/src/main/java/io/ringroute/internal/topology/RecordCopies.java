package io.ringroute.internal.topology;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.placement.TopologyRecord;
import io.ringroute.internal.placement.format.TopologyFormat.Copy;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Each shard database's copy of the topology record, read at one moment. */
record RecordCopies(
        Map<ShardDatabase, Copy> copies,
        List<ShardDatabase> blank,
        Map<ShardDatabase, ShardUnavailableException> unreachable) {

    static RecordCopies take(Records records) {
        RecordCopies survey = new RecordCopies(new LinkedHashMap<>(), new ArrayList<>(), new LinkedHashMap<>());
        ShardDatabase.askAll(records.databases(), database -> Optional.ofNullable(records.read(database)))
                .forEach((database, answer) -> {
                    try {
                        Threads.await(answer)
                                .ifPresentOrElse(
                                        copy -> survey.copies.put(database, copy), () -> survey.blank.add(database));
                    } catch (ShardUnavailableException down) {
                        survey.unreachable.put(database, down);
                    }
                });
        return survey;
    }

    Optional<TopologyRecord> newest() {
        return copies.values().stream().map(Copy::record).max(Comparator.comparingLong(TopologyRecord::version));
    }
}
