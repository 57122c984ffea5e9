package io.ringroute.internal.jpa.unit;

import io.ringroute.internal.jdbc.routing.Access;
import io.ringroute.internal.jdbc.routing.Nesting;
import io.ringroute.internal.jdbc.routing.SqlTransactions;
import io.ringroute.internal.relational.Scatters;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.hibernate.Filter;
import org.hibernate.FlushMode;
import org.hibernate.SessionBuilder;
import org.hibernate.StatelessSession;
import org.hibernate.Transaction;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.internal.FilterImpl;

/** The sessions in which the shards run their parts of one query. A part that goes through the caller's transaction
 * uses the caller's session, which then manages its entities. Any other has a session and a transaction of its own. */
public final class ShardSessions {

    private final JpaUnit unit;
    private final List<Filter> filters;
    private final List<String> fetchProfiles;
    private final SharedSessionContractImplementor caller;
    private final boolean transactional;
    private volatile boolean keeps;
    private boolean usesCallersSession;

    /** @param caller the session whose tenant, filters and fetch profiles the others must have too */
    public ShardSessions(JpaUnit unit, SharedSessionContractImplementor caller, boolean transactional) {
        this.transactional = transactional;
        this.unit = unit;
        this.caller = caller;
        filters =
                List.copyOf(caller.getLoadQueryInfluencers().getEnabledFilters().values());
        fetchProfiles = List.copyOf(caller.getLoadQueryInfluencers().getEnabledFetchProfileNames());
    }

    /**
     * Has the caller's session read every shard if the table's entities lead to reference entities. Each shard's own session
     * would make an instance of the same row, and the application would take them for different ones.
     */
    public void shareReferencesOf(JpaTable table) {
        usesCallersSession =
                caller instanceof SessionImplementor && table.leadsToReferences() && unit.calls.mayReadBeside();
    }

    /** Keeps the sessions until the caller's transaction ends, so that their entities load lazily as its own would. */
    public void keepForTransaction() {
        if (!(caller instanceof StatelessSession)) {
            unit.kept.begin(caller);
            keeps = true;
        }
    }

    /**
     * Runs the parts on the calling thread if the unit has resolvers, which Hibernate calls as it opens a session or
     * binds a filter.
     */
    public Scatters scatters() {
        return usesCallersSession || (transactional && !SqlTransactions.isActive())
                ? unit.calls.scattersInOwnTransaction()
                : unit.calls.scatters(unit.hasResolvers);
    }

    /** Runs on the shard that the thread is pinned to. */
    public <T> T run(JpaTable table, Function<SessionImplementor, T> work) {
        boolean joined = unit.calls.sql().context().access() == Access.BESIDE;
        if (joined && caller instanceof SessionImplementor own) {
            return unit.calls.within(Nesting.LISTENERS, () -> work.apply(own));
        }
        SessionBuilder builder = unit.hibernate().withOptions();
        if (joined) {
            builder = builder.connection(
                    caller.getJdbcCoordinator().getLogicalConnection().getPhysicalConnection());
        }
        SessionImplementor session = (SessionImplementor) builder.tenantIdentifier(caller.getTenantIdentifierValue())
                .atChangeset(caller.getLoadQueryInfluencers().getTemporalIdentifier())
                .openSession();
        boolean handedOver = false;
        try {
            prepare(session);
            T result = unit.calls.within(
                    Nesting.LISTENERS,
                    () -> transactional && !joined ? inTransaction(session, work) : work.apply(session));
            handedOver = keeps && unit.kept.keep(caller, session, table);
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
}
