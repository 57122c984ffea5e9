package io.ringroute.internal.topology;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.placement.TopologyFormat.Copy;
import io.ringroute.internal.placement.TopologyRecord;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What each site held at one moment. */
record Survey(Map<Site, Copy> copies, List<Site> blank, Map<Site, ShardUnavailableException> unreachable) {

    static Survey take(Records records) {
        Survey survey = new Survey(new LinkedHashMap<>(), new ArrayList<>(), new LinkedHashMap<>());
        Site.askAll(records.sites(), site -> Optional.ofNullable(records.read(site)))
                .forEach((site, answer) -> {
                    try {
                        Threads.await(answer)
                                .ifPresentOrElse(copy -> survey.copies.put(site, copy), () -> survey.blank.add(site));
                    } catch (ShardUnavailableException down) {
                        survey.unreachable.put(site, down);
                    }
                });
        return survey;
    }

    Optional<TopologyRecord> newest() {
        return copies.values().stream().map(Copy::record).max(Comparator.comparingLong(TopologyRecord::version));
    }
}
