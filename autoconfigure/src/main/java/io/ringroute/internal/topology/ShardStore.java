package io.ringroute.internal.topology;

import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.Store;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What keeping the topology needs from one kind of database. Calls are bounded in time and go straight to the shard.
 * One that cannot reach it throws {@link ShardUnavailableException}.
 */
public interface ShardStore {

    Store kind();

    /** The names in the {@link ShardRegistry} now. */
    Set<String> shards();

    /** The record's text, or null if the shard has none. This doubles as the health check, so it is called often. */
    @Nullable
    String readRecord(String shard);

    /**
     * Atomically replaces the record if it is at the expected version, where 0 means absent.
     *
     * @return false if another writer came first
     */
    boolean writeRecord(String shard, long expectedVersion, long version, String text);

    /** The text that is kept beside the record for {@link CloneCheck}, or null if the shard has none. */
    @Nullable
    String readHeartbeat(String shard);

    /** Replaces the heartbeat, on a shard that has a topology record. The write need not be durable. */
    void writeHeartbeat(String shard, String text);

    /** The application's collections or tables that are not empty. Ringroute's and migration tools' do not count. */
    Set<String> populated(String shard);

    /** Whether the collection or table exists and is not empty. */
    boolean holdsData(String shard, String dataset);

    /**
     * Streams every stored key under a definition that need not be recorded yet, or throws if it cannot see them all. A
     * record that lacks a field of its key gives null.
     */
    void forEachKey(String shard, String dataset, KeyDefinition key, Consumer<@Nullable RecordKey> action);

    /** Brings the schema of a shard that was down, or is new, up to date. The shard takes no traffic until this returns. */
    void prepare(String shard);
}
