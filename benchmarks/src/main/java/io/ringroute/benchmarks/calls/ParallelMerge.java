package io.ringroute.benchmarks.calls;

import io.ringroute.benchmarks.shop.Tenants;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.LongStream;

/** What one would write by hand for the first items of several shards. */
final class ParallelMerge {

    static final int LIMIT = 20;

    /** The amounts of the right answer. */
    static final List<Long> FIRST = LongStream.range(0, Tenants.COUNT)
            .map(Tenants::amount)
            .sorted()
            .limit(LIMIT)
            .boxed()
            .toList();

    private final ExecutorService threads = Executors.newFixedThreadPool(4);

    <S, T> List<T> first(List<S> shards, Function<S, List<T>> query, ToLongFunction<T> order) {
        List<CompletableFuture<List<T>>> parts = new ArrayList<>();
        for (S shard : shards) {
            parts.add(CompletableFuture.supplyAsync(() -> query.apply(shard), threads));
        }
        List<T> all = new ArrayList<>();
        parts.forEach(part -> all.addAll(part.join()));
        all.sort(Comparator.comparingLong(order));
        return all.subList(0, LIMIT);
    }
}
