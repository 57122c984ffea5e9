package io.ringroute.internal.insight.advisor;

import io.ringroute.internal.insight.Deadline;
import java.util.SplittableRandom;

/** Draws a sample in which every record of every shard has the same chance. It is whole or it fails, never a prefix. */
final class Sampler {

    /** From this chance up a shard's records are streamed and picked here, which is exact and repeatable. */
    static final double SCAN_ABOVE = 0.05;

    private Sampler() {}

    static void draw(
            Inspector inspector,
            InspectedEntity subject,
            CandidateKey candidate,
            double chance,
            Deadline deadline,
            Sample sample) {
        boolean scan = chance >= SCAN_ABOVE;
        inspector.onAllShards(subject, deadline, shard -> {
            SplittableRandom random = new SplittableRandom(shard.hashCode());
            subject.reader()
                    .read(
                            shard,
                            subject.dataset(),
                            candidate.fields(),
                            scan ? 1 : chance,
                            deadline,
                            (position, values) -> {
                                deadline.check(shard);
                                if (!scan || random.nextDouble() < chance) {
                                    sample.add(shard, position, values);
                                }
                            });
            return shard;
        });
    }
}
