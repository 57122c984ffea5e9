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
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;

/** What each site held at one moment. */
record Survey(Map<Site, Copy> copies, List<Site> blank, Map<Site, ShardUnavailableException> unreachable) {

    /** Asks all sites at once, so that dead ones cost one timeout between them. */
    static Survey take(Records records, Executor executor) {
        Map<Site, CompletableFuture<Optional<Copy>>> answers = new LinkedHashMap<>();
        records.sites()
                .forEach(site -> answers.put(
                        site, CompletableFuture.supplyAsync(() -> Optional.ofNullable(records.read(site)), executor)));
        Survey survey = new Survey(new LinkedHashMap<>(), new ArrayList<>(), new LinkedHashMap<>());
        answers.forEach((site, answer) -> {
            try {
                answer.join().ifPresentOrElse(copy -> survey.copies.put(site, copy), () -> survey.blank.add(site));
            } catch (CompletionException failure) {
                if (!(failure.getCause() instanceof ShardUnavailableException down)) {
                    throw failure.getCause() instanceof RuntimeException cause ? cause : failure;
                }
                survey.unreachable.put(site, down);
            }
        });
        return survey;
    }

    Optional<TopologyRecord> newest() {
        return copies.values().stream().map(Copy::record).max(Comparator.comparingLong(TopologyRecord::version));
    }
}
