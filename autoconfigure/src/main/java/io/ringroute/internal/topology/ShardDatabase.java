package io.ringroute.internal.topology;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadFactory;
import java.util.function.Function;

/** One store's database on one shard. */
public record ShardDatabase(ShardStore store, String shard) {

    @Override
    public String toString() {
        return "shard '" + shard + "' (" + store.kind().id() + ")";
    }

    /** Asks all databases at once, so that slow ones cost one wait between them. Returns when each has answered or failed. */
    static <T> Map<ShardDatabase, Future<T>> askAll(
            List<ShardDatabase> databases, Function<ShardDatabase, T> question) {
        ThreadFactory threads = Threads.named("ask");
        Map<ShardDatabase, CompletableFuture<T>> answers = new LinkedHashMap<>();
        for (ShardDatabase database : databases) {
            answers.put(database, Threads.start(threads, () -> question.apply(database)));
        }
        answers.values().forEach(answer -> answer.exceptionally(failure -> null).join());
        return new LinkedHashMap<>(answers);
    }
}
