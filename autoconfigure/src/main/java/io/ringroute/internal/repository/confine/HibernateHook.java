package io.ringroute.internal.repository.confine;

import io.ringroute.internal.key.SetupException;
import org.hibernate.boot.Metadata;
import org.hibernate.boot.ResourceStreamLocator;
import org.hibernate.boot.spi.AdditionalMappingContributions;
import org.hibernate.boot.spi.AdditionalMappingContributor;
import org.hibernate.boot.spi.BootstrapContext;
import org.hibernate.boot.spi.InFlightMetadataCollector;
import org.hibernate.boot.spi.MetadataBuildingContext;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.event.service.spi.EventListenerRegistry;
import org.hibernate.event.spi.EventType;
import org.hibernate.event.spi.FlushEvent;
import org.hibernate.integrator.spi.Integrator;

/** Found by Hibernate as a service. It does nothing for a persistence unit that was given no {@link ScopeFilter}. */
public final class HibernateHook implements AdditionalMappingContributor, Integrator {

    /** The Hibernate setting that holds the filter. */
    static final String SETTING = ScopeFilter.class.getName();

    @Override
    public void contribute(
            AdditionalMappingContributions contributions,
            InFlightMetadataCollector metadata,
            ResourceStreamLocator resources,
            MetadataBuildingContext context) {
        if (context.getBootstrapContext()
                        .getConfigurationService()
                        .getSettings()
                        .get(SETTING)
                instanceof ScopeFilter filter) {
            metadata.addFilterDefinition(filter);
        }
    }

    @Override
    public void integrate(Metadata metadata, BootstrapContext context, SessionFactoryImplementor factory) {
        if (!(metadata.getFilterDefinition(ScopeFilter.NAME) instanceof ScopeFilter filter)) {
            return;
        }
        FilterConditions conditions = new FilterConditions(filter, metadata, factory);
        if (conditions.restricted().isEmpty()) {
            return;
        }
        if (factory.getSessionFactoryOptions().isQueryCacheEnabled()) {
            throw new SetupException(
                    "Hibernate's query cache does not know the scope, so it would give one tenant another's results.",
                    "Turn hibernate.cache.use_query_cache off, or mark every key with @PartitionKey(scoped = false).");
        }
        if (conditions.spansTables()) {
            // A bulk update or delete over several tables is translated with the session's own filters.
            factory.getAutoEnabledFilters().add(filter);
            liftWhileFlushing(factory.getEventListenerRegistry());
        }
        new LoadGuard(filter, conditions.restricted()).listenTo(factory);
    }

    /** Hibernate will not rewrite a list while a filter is on. A flush runs no query, and its failure dooms the session. */
    private static void liftWhileFlushing(EventListenerRegistry registry) {
        registry.getEventListenerGroup(EventType.FLUSH).prependListener(HibernateHook::lift);
        registry.getEventListenerGroup(EventType.FLUSH).appendListener(HibernateHook::restore);
        registry.getEventListenerGroup(EventType.AUTO_FLUSH).prependListener(HibernateHook::lift);
        registry.getEventListenerGroup(EventType.AUTO_FLUSH).appendListener(HibernateHook::restore);
    }

    private static void lift(FlushEvent event) {
        event.getSession().disableFilter(ScopeFilter.NAME);
    }

    private static void restore(FlushEvent event) {
        event.getSession().enableFilter(ScopeFilter.NAME);
    }
}
