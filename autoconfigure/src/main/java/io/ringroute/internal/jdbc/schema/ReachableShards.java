package io.ringroute.internal.jdbc.schema;

import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.topology.ShardStore;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The store as a table's first key is declared to it: a shard that is away is looked at when it returns, not now. */
record ReachableShards(ShardStore store, Set<String> away) implements ShardStore {

    @Override
    public boolean holdsData(String shard, String dataset) {
        return !away.contains(shard) && store.holdsData(shard, dataset);
    }

    @Override
    public Set<String> populated(String shard) {
        return store.populated(shard);
    }

    @Override
    public @Nullable String readHeartbeat(String shard) {
        return store.readHeartbeat(shard);
    }

    @Override
    public void writeHeartbeat(String shard, String text) {
        store.writeHeartbeat(shard, text);
    }

    @Override
    public Store kind() {
        return store.kind();
    }

    @Override
    public Set<String> shards() {
        return store.shards();
    }

    @Override
    public @Nullable String readRecord(String shard) {
        return store.readRecord(shard);
    }

    @Override
    public boolean writeRecord(String shard, long expectedVersion, long version, String text) {
        return store.writeRecord(shard, expectedVersion, version, text);
    }

    @Override
    public void forEachKey(String shard, String dataset, KeyDefinition key, Consumer<@Nullable RecordKey> action) {
        store.forEachKey(shard, dataset, key, action);
    }

    @Override
    public void prepare(String shard) {
        store.prepare(shard);
    }
}
