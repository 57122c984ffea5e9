package io.ringroute.internal.routing;

import io.ringroute.internal.placement.Route;
import io.ringroute.internal.scatter.FanOut;
import io.ringroute.internal.scatter.Outcome;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs admitted calls on their shards, and times each shard's part. */
public final class Dispatcher {

    private final Admission admission;
    private final FanOut fanOut;
    private final long mergeMemory;

    public Dispatcher(Admission admission, FanOut fanOut, long mergeMemory) {
        this.admission = admission;
        this.fanOut = fanOut;
        this.mergeMemory = mergeMemory;
    }

    public FanOut fanOut() {
        return fanOut;
    }

    /** The bytes that one call may hold while it merges the shards' answers. */
    public long mergeMemory() {
        return mergeMemory;
    }

    /** Runs one shard's part on the calling thread. */
    public <T extends @Nullable Object> T run(Call call, Route route, String shard, Supplier<T> work) {
        long start = System.nanoTime();
        boolean failed = true;
        try {
            T result = work.get();
            failed = false;
            return result;
        } finally {
            admission.executed(call, route, shard, start, failed);
        }
    }

    /** Reads from all of the route's shards at once. The first failure fails the call; see {@link FanOut#all}. */
    public <T extends @Nullable Object> List<T> scatter(
            Call call, Route route, Function<String, T> work, Consumer<T> discard) {
        return fanOut.all(route.shards(), shard -> run(call, route, shard, () -> work.apply(shard)), discard);
    }

    /** Writes on all of the route's shards at once, and tells how each fared. */
    public <T extends @Nullable Object> List<Outcome<T>> scatterWrite(
            Call call, Route route, Function<String, T> work) {
        return fanOut.settle(route.shards(), shard -> run(call, route, shard, () -> work.apply(shard)));
    }
}
