package io.ringroute.internal.repository.jpa;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.hibernate.Filter;
import org.hibernate.FlushMode;
import org.hibernate.Transaction;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.internal.FilterImpl;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The sessions in which the shards run their parts of one query. If the caller has a transaction, so has each. */
final class ShardSessions {

    private final JpaUnit unit;
    private final List<Filter> filters;
    private final List<String> fetchProfiles;
    private final List<SessionImplementor> kept = new ArrayList<>();
    private final boolean transactional;
    private boolean keeps;

    /** @param caller the session whose filters and fetch profiles the others must have too */
    ShardSessions(JpaUnit unit, SharedSessionContractImplementor caller, boolean transactional) {
        this.transactional = transactional;
        this.unit = unit;
        filters =
                List.copyOf(caller.getLoadQueryInfluencers().getEnabledFilters().values());
        fetchProfiles = List.copyOf(caller.getLoadQueryInfluencers().getEnabledFetchProfileNames());
    }

    /** Keeps the sessions until the caller's transaction ends, so that their entities load lazily as its own would. */
    synchronized void keepForTransaction() {
        keeps = true;
        TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
            @Override
            public void afterCompletion(int status) {
                closeKept();
            }
        });
    }

    /** Runs on the shard that the thread is pinned to. */
    <T> T run(JpaTable table, Function<SessionImplementor, T> work) {
        SessionImplementor session = unit.hibernate().openSession();
        boolean handedOver = false;
        try {
            prepare(session);
            T result =
                    unit.calls.withListeners(() -> transactional ? inTransaction(session, work) : work.apply(session));
            handedOver = keep(session, table);
            return result;
        } finally {
            if (!handedOver) {
                session.close();
            }
        }
    }

    private static <T> T inTransaction(SessionImplementor session, Function<SessionImplementor, T> work) {
        Transaction transaction = session.beginTransaction();
        try {
            T result = work.apply(session);
            transaction.commit();
            return result;
        } finally {
            if (transaction.isActive()) {
                transaction.rollback();
            }
        }
    }

    private void prepare(SessionImplementor session) {
        session.setHibernateFlushMode(FlushMode.MANUAL);
        session.setDefaultReadOnly(true);
        fetchProfiles.forEach(session::enableFetchProfile);
        Set.copyOf(session.getLoadQueryInfluencers().getEnabledFilterNames()).forEach(session::disableFilter);
        for (Filter filter : filters) {
            Filter copy = session.enableFilter(filter.getName());
            ((FilterImpl) filter).getParameters().forEach((name, value) -> {
                if (value instanceof Collection<?> values) {
                    copy.setParameterList(name, values);
                } else {
                    copy.setParameter(name, value);
                }
            });
        }
    }

    /** False too for a part that comes after the transaction has given up on it. */
    private synchronized boolean keep(SessionImplementor session, JpaTable table) {
        if (keeps && session.getPersistenceContextInternal().getNumberOfManagedEntities() > 0) {
            String shard = unit.calls.sql().presentShard();
            session.getJdbcCoordinator().getLogicalConnection().manualDisconnect();
            unit.sideSessions.add(
                    session,
                    load -> unit.calls.scatters().aside(table, shard, () -> {
                        load.run();
                        return shard;
                    }));
            return kept.add(session);
        }
        return false;
    }

    private synchronized void closeKept() {
        keeps = false;
        for (SessionImplementor session : kept) {
            unit.sideSessions.remove(session);
            session.close();
        }
    }
}
