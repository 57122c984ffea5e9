package io.ringroute.internal.jpa.unit;

import io.ringroute.internal.jpa.event.SideSessions;
import io.ringroute.internal.relational.ShardCalls;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * The sessions of a read-only transaction's scatters, which stay open so that their entities can load lazily. They are
 * an extension of the caller's persistence context, and forget what the caller's session is told to forget.
 */
public final class KeptSessions {

    private final ShardCalls calls;
    private final SideSessions sideSessions;

    /** By the caller's session. Each list is its own lock, since the shards' threads add to it. */
    private final Map<SharedSessionContractImplementor, List<SessionImplementor>> byCaller = new ConcurrentHashMap<>();

    KeptSessions(ShardCalls calls, SideSessions sideSessions) {
        this.calls = calls;
        this.sideSessions = sideSessions;
    }

    /** Starts to keep the sessions of the caller's scatters open, until the thread's transaction ends. */
    void begin(SharedSessionContractImplementor caller) {
        if (byCaller.putIfAbsent(caller, new ArrayList<>()) == null) {
            TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                @Override
                public void afterCompletion(int status) {
                    List<SessionImplementor> sessions = byCaller.remove(caller);
                    if (sessions != null) {
                        closeAll(sessions);
                    }
                }
            });
        }
    }

    /** Keeps a session of the thread's shard open. False if the session has no entity, or the transaction has ended. */
    boolean keep(SharedSessionContractImplementor caller, SessionImplementor session, JpaTable table) {
        List<SessionImplementor> sessions = byCaller.get(caller);
        if (sessions == null || isEmpty(session)) {
            return false;
        }
        synchronized (sessions) {
            if (!byCaller.containsKey(caller)) {
                return false;
            }
            String shard = calls.sql().presentShard();
            session.getJdbcCoordinator().getLogicalConnection().manualDisconnect();
            sideSessions.add(
                    session,
                    load -> calls.scatters().outsideTransaction(table, shard, () -> {
                        load.run();
                        return shard;
                    }));
            return sessions.add(session);
        }
    }

    public void clear(SharedSessionContractImplementor caller) {
        List<SessionImplementor> sessions = byCaller.get(caller);
        if (sessions != null) {
            closeAll(sessions);
        }
    }

    public void detach(SharedSessionContractImplementor caller, Object entity) {
        List<SessionImplementor> sessions = byCaller.get(caller);
        if (sessions == null) {
            return;
        }
        synchronized (sessions) {
            // An entity is usually detached soon after its query.
            for (int i = sessions.size() - 1; i >= 0; i--) {
                SessionImplementor session = sessions.get(i);
                if (session.contains(entity)) {
                    session.detach(entity);
                    if (isEmpty(session)) {
                        close(sessions.remove(i));
                    }
                    return;
                }
            }
        }
    }

    private static boolean isEmpty(SessionImplementor session) {
        return session.getPersistenceContextInternal().getNumberOfManagedEntities() == 0;
    }

    private void closeAll(List<SessionImplementor> sessions) {
        synchronized (sessions) {
            sessions.forEach(this::close);
            sessions.clear();
        }
    }

    private void close(SessionImplementor session) {
        sideSessions.remove(session);
        session.close();
    }
}
