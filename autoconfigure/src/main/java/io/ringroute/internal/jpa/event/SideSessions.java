package io.ringroute.internal.jpa.event;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.hibernate.engine.spi.SharedSessionContractImplementor;

/** The sessions that hold one shard's part of a scatter, and stay open so that its entities can load lazily. */
public final class SideSessions {

    private final Map<SharedSessionContractImplementor, Consumer<Runnable>> open = new ConcurrentHashMap<>();

    /** Registers a session, with what runs a load of it on its shard. */
    public void add(SharedSessionContractImplementor session, Consumer<Runnable> onShard) {
        open.put(session, onShard);
    }

    public void remove(SharedSessionContractImplementor session) {
        open.remove(session);
    }

    /** Runs a load of any session. A side session holds a connection only for that long. */
    void load(SharedSessionContractImplementor session, Runnable load) {
        // Taken out meanwhile, since the loads that this one causes are on the shard already.
        Consumer<Runnable> onShard = open.isEmpty() ? null : open.remove(session);
        if (onShard == null) {
            load.run();
            return;
        }
        try {
            onShard.accept(load);
        } finally {
            open.put(session, onShard);
            session.getJdbcCoordinator().getLogicalConnection().manualDisconnect();
        }
    }
}
