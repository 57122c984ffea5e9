package io.ringroute.internal.topology;

/** One store's database on one shard. */
public record Site(ShardStore store, String shard) {

    @Override
    public String toString() {
        return "shard '" + shard + "' (" + store.kind().id() + ")";
    }
}
