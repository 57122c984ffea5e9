package io.ringroute.internal.insight;

import io.ringroute.ShardUnavailableException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** When a request's time to read the shards runs out. */
public record Deadline(Duration limit, long end) {

    public static Deadline after(Duration limit) {
        return new Deadline(limit, System.nanoTime() + limit.toNanos());
    }

    /** At least 1, because drivers take 0 as no limit. */
    public long millisLeft() {
        return Math.max(1, TimeUnit.NANOSECONDS.toMillis(end - System.nanoTime()));
    }

    public boolean hasPassed() {
        return System.nanoTime() - end >= 0;
    }

    public void check(String shard) {
        if (hasPassed()) {
            throw missedBy(shard);
        }
    }

    public ShardUnavailableException missedBy(String shard) {
        return new ShardUnavailableException(
                shard,
                "it was not read within " + limit.toMillis()
                        + " ms. Ask for less, or raise ringroute.insight.time-limit.",
                null);
    }
}
