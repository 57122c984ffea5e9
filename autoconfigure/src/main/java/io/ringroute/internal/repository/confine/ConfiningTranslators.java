package io.ringroute.internal.repository.confine;

import java.util.HashSet;
import java.util.Map;
import java.util.TreeMap;
import org.hibernate.Filter;
import org.hibernate.engine.spi.LoadQueryInfluencers;
import org.hibernate.internal.FilterImpl;
import org.hibernate.query.spi.QueryOptions;
import org.hibernate.query.spi.QueryParameterBindings;
import org.hibernate.query.sqm.internal.DomainParameterXref;
import org.hibernate.query.sqm.sql.SqmTranslator;
import org.hibernate.query.sqm.sql.StandardSqmTranslatorFactory;
import org.hibernate.query.sqm.tree.SqmDmlStatement;
import org.hibernate.query.sqm.tree.select.SqmSelectStatement;
import org.hibernate.sql.ast.spi.SqlAstCreationContext;
import org.hibernate.sql.ast.tree.MutationStatement;
import org.hibernate.sql.ast.tree.select.SelectStatement;

/**
 * Applies the {@link ScopeFilter} as each query is turned into SQL. Enabled on the session instead, a filter could be
 * turned off by the application, and would stop Hibernate from caching any plan.
 */
public final class ConfiningTranslators extends StandardSqmTranslatorFactory {

    @Override
    public SqmTranslator<SelectStatement> createSelectTranslator(
            SqmSelectStatement<?> statement,
            QueryOptions options,
            DomainParameterXref parameters,
            QueryParameterBindings bindings,
            LoadQueryInfluencers influencers,
            SqlAstCreationContext context,
            boolean deduplicate) {
        return super.createSelectTranslator(
                statement, options, parameters, bindings, filtered(influencers), context, deduplicate);
    }

    @Override
    public SqmTranslator<? extends MutationStatement> createMutationTranslator(
            SqmDmlStatement<?> statement,
            QueryOptions options,
            DomainParameterXref parameters,
            QueryParameterBindings bindings,
            LoadQueryInfluencers influencers,
            SqlAstCreationContext context) {
        ScopeFilter filter = (ScopeFilter) influencers.getSessionFactory().getFilterDefinition(ScopeFilter.NAME);
        KeyUpdates.check(statement, filter.routing().entityKeys());
        return super.createMutationTranslator(statement, options, parameters, bindings, filtered(influencers), context);
    }

    private static LoadQueryInfluencers filtered(LoadQueryInfluencers session) {
        Map<String, Filter> filters = new TreeMap<>(session.getEnabledFilters());
        filters.put(
                ScopeFilter.NAME, new FilterImpl(session.getSessionFactory().getFilterDefinition(ScopeFilter.NAME)));
        LoadQueryInfluencers copy = new LoadQueryInfluencers(session.getSessionFactory()) {
            private static final long serialVersionUID = 1L;

            @Override
            public boolean hasEnabledFilters() {
                return true;
            }

            @Override
            public Map<String, Filter> getEnabledFilters() {
                return filters;
            }
        };
        copy.setEnabledFetchProfileNames(new HashSet<>(session.getEnabledFetchProfileNames()));
        copy.setEnabledCascadingFetchProfile(session.getEnabledCascadingFetchProfile());
        copy.setBatchSize(session.getBatchSize());
        copy.setSubselectFetchEnabled(session.getSubselectFetchEnabled());
        copy.setTemporalIdentifier(session.getTemporalIdentifier());
        copy.setReadOnly(session.getReadOnly());
        return copy;
    }
}
