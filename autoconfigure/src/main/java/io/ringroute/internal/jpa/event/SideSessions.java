package io.ringroute.internal.jpa.event;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.hibernate.engine.spi.SharedSessionContractImplementor;

/** The sessions that read one shard's part of a scatter, and stay open so that their entities can load lazily. */
public final class SideSessions {

    private final Map<SharedSessionContractImplementor, Consumer<Runnable>> open = new ConcurrentHashMap<>();

    /** Registers a session, with the function that runs the session's loads on its shard. */
    public void add(SharedSessionContractImplementor session, Consumer<Runnable> onShard) {
        open.put(session, onShard);
    }

    public void remove(SharedSessionContractImplementor session) {
        open.remove(session);
    }

    /** Runs a load of any session. A side session borrows a connection only while the load runs. */
    void load(SharedSessionContractImplementor session, Runnable load) {
        // Unregistered during the load, since nested loads are on the shard already.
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
