package io.ringroute.internal.jpa.filter;

import io.ringroute.internal.key.SetupException;
import org.hibernate.boot.Metadata;
import org.hibernate.boot.spi.BootstrapContext;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.integrator.spi.Integrator;

/** Found by Hibernate as a service. It does nothing for a persistence unit that was given no {@link TenantFilter}. */
public final class HibernateHook implements Integrator {

    /** The Hibernate setting that holds the filter. */
    static final String SETTING = TenantFilter.class.getName();

    /** Whether Hibernate has had a statement's text written and checked by the filter, as every bulk statement needs. */
    public static boolean hasCheckedText(SessionFactoryImplementor factory) {
        return FilteringRenderers.of(factory).hasCheckedText();
    }

    @Override
    public void integrate(Metadata metadata, BootstrapContext context, SessionFactoryImplementor factory) {
        if (!(context.getConfigurationService().getSettings().get(SETTING) instanceof TenantFilter filter)) {
            return;
        }
        FilterConditions conditions = new FilterConditions(filter, metadata, factory);
        FilteringRenderers.install(factory, conditions, filter.entityKeys());
        if (conditions.restricted().isEmpty()) {
            return;
        }
        if (factory.getSessionFactoryOptions().isQueryCacheEnabled()) {
            throw new SetupException(
                    "Hibernate's query cache does not know the scope, so it would give one tenant another's results.",
                    "Turn hibernate.cache.use_query_cache off, or mark every key with @PartitionKey(scoped = false).");
        }
        new LoadGuard(filter, conditions.restricted()).listenTo(factory);
    }
}
