package io.ringroute.internal.rebalance.mover;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ShardPair;
import io.ringroute.internal.placement.TransitionalPlacement;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class KeyQueueTest {

    @Test
    void unitsCoverEveryKeyOnceHoweverManyThereAre() {
        List<RecordKey> all = IntStream.range(0, 230_000)
                .mapToObj(i -> new RecordKey("k" + i, null))
                .toList();
        KeyQueue queue = new KeyQueue();
        Set<RecordKey> taken = new HashSet<>();
        int scans = 0;
        for (long cursor = 0; cursor < ShardPair.END; ) {
            if (queue.isExhausted()) {
                scans++;
                queue.reset(cursor, ShardPair.END);
                all.forEach(key -> queue.offer(key, key.key().equals("k7") ? 1_000_000 : 1));
            }
            long start = cursor;
            KeyQueue.Chunk unit = queue.take(1000, 5000);
            assertThat(unit.keys())
                    .hasSizeLessThanOrEqualTo(unit.keys().contains(all.get(7)) ? 1 : 1000)
                    .allMatch(key -> taken.add(key)
                            && TransitionalPlacement.positionOf(key) >= start
                            && TransitionalPlacement.positionOf(key) < unit.end());
            cursor = unit.end();
        }
        assertThat(taken).hasSameSizeAs(all);
        assertThat(scans).isEqualTo(3);
    }
}
