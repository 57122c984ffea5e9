package io.ringroute.internal.routing;

import io.ringroute.PartialWriteException;
import io.ringroute.internal.topology.Secrets;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** Keeps count of what a write over several shards has done, to report it if a part fails. */
public final class WriteLedger {

    private final Call call;
    private final int size;
    private final SortedSet<Integer> written = new TreeSet<>();
    private final SortedSet<Integer> inDoubt = new TreeSet<>();
    private final SortedSet<String> completed = new TreeSet<>();
    private final Map<String, RuntimeException> failures = new LinkedHashMap<>();

    /** @param size the length of the batch, or 0 for one statement */
    public WriteLedger(Call call, int size) {
        this.call = call;
        this.size = size;
    }

    public void written(String shard, Collection<Integer> positions) {
        completed.add(shard);
        written.addAll(positions);
    }

    /** Positions that are neither written nor in doubt count as not written. */
    public void failed(String shard, RuntimeException failure, Collection<Integer> positionsInDoubt) {
        failures.putIfAbsent(shard, failure);
        inDoubt.addAll(positionsInDoubt);
    }

    public boolean hasFailed() {
        return !failures.isEmpty();
    }

    public PartialWriteException toException() {
        List<Integer> notWritten = IntStream.range(0, size)
                .filter(i -> !written.contains(i) && !inDoubt.contains(i))
                .boxed()
                .toList();
        RuntimeException first = failures.values().iterator().next();
        completed.removeAll(failures.keySet());
        String counts = size == 0
                ? "It may have changed some records where it failed; run it again if it is safe to repeat."
                : "Of " + size + " items, " + written.size() + " were written, " + notWritten.size() + " were not and "
                        + inDoubt.size() + " are in doubt. Send again those that getNotWritten() lists.";
        return new PartialWriteException(
                "The call '" + call + "' failed on shards " + failures.keySet() + " and completed on " + completed
                        + ". " + counts + " Cause: " + Secrets.describe(first),
                List.copyOf(written),
                notWritten,
                List.copyOf(inDoubt),
                first);
    }
}
