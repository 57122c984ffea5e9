package io.ringroute.internal.autoconfigure.mongodb;

import com.mongodb.event.ConnectionPoolCreatedEvent;
import com.mongodb.event.ConnectionPoolListener;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Knows which shard each of the driver's clients serves. The driver's meters name a client only by a random id. */
public final class MongoShardTags {

    private final Map<String, String> shardsByClusterId = new ConcurrentHashMap<>();

    /** Add this listener before the listeners that make meters. */
    ConnectionPoolListener listener(String shard) {
        return new ConnectionPoolListener() {
            @Override
            public void connectionPoolCreated(ConnectionPoolCreatedEvent event) {
                shardsByClusterId.put(event.getServerId().getClusterId().getValue(), shard);
            }
        };
    }

    /** Other clients get a value too, because some registries want the same tags on all meters of a name. */
    public String shardOf(String clusterId) {
        return shardsByClusterId.getOrDefault(clusterId, "none");
    }
}
