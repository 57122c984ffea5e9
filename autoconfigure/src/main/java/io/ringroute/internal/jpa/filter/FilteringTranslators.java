package io.ringroute.internal.jpa.filter;

import org.hibernate.engine.spi.LoadQueryInfluencers;
import org.hibernate.query.spi.QueryOptions;
import org.hibernate.query.spi.QueryParameterBindings;
import org.hibernate.query.sqm.internal.DomainParameterXref;
import org.hibernate.query.sqm.sql.SqmTranslation;
import org.hibernate.query.sqm.sql.SqmTranslator;
import org.hibernate.query.sqm.sql.StandardSqmTranslatorFactory;
import org.hibernate.query.sqm.sql.internal.StandardSqmTranslator;
import org.hibernate.query.sqm.tree.SqmDmlStatement;
import org.hibernate.query.sqm.tree.select.SqmSelectStatement;
import org.hibernate.sql.ast.spi.SqlAstCreationContext;
import org.hibernate.sql.ast.tree.MutationStatement;
import org.hibernate.sql.ast.tree.select.SelectStatement;

/** Hands the SQL tree of each JPQL or criteria select to the tenant filter. Loads by id do not come this way. */
public final class FilteringTranslators extends StandardSqmTranslatorFactory {

    @Override
    public SqmTranslator<SelectStatement> createSelectTranslator(
            SqmSelectStatement<?> statement,
            QueryOptions options,
            DomainParameterXref parameters,
            QueryParameterBindings bindings,
            LoadQueryInfluencers influencers,
            SqlAstCreationContext context,
            boolean deduplicate) {
        FilteringRenderers renderers = FilteringRenderers.of(influencers.getSessionFactory());
        return new StandardSqmTranslator<>(
                statement, options, parameters, bindings, influencers, context, deduplicate) {
            @Override
            public SqmTranslation<SelectStatement> translate() {
                SqmTranslation<SelectStatement> translation = super.translate();
                renderers.filterQuery(translation.getSqlAst());
                return translation;
            }
        };
    }

    @Override
    public SqmTranslator<? extends MutationStatement> createMutationTranslator(
            SqmDmlStatement<?> statement,
            QueryOptions options,
            DomainParameterXref parameters,
            QueryParameterBindings bindings,
            LoadQueryInfluencers influencers,
            SqlAstCreationContext context) {
        KeyUpdates.check(
                statement,
                FilteringRenderers.of(influencers.getSessionFactory()).entityKeys());
        return super.createMutationTranslator(statement, options, parameters, bindings, influencers, context);
    }
}
