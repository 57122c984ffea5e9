package io.ringroute.internal.jpa.unit;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jpa.event.BulkUnlinks;
import io.ringroute.internal.jpa.event.SideSessions;
import io.ringroute.internal.jpa.mapping.JpaCatalog;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.relational.merge.RowMerge;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.hibernate.engine.spi.FilterDefinition;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.persister.entity.EntityPersister;
import org.hibernate.query.sqm.tree.domain.SqmPath;
import org.jspecify.annotations.Nullable;

/** One persistence unit, and what its routed queries share. */
public final class JpaUnit {

    public final ShardCalls calls;
    public final RowMerge merge;
    public final BulkUnlinks unlinks;
    public final FilterSelfTest selfTest;

    /** Whether Hibernate asks the application for a tenant or a filter's value, which may come from a thread-local. */
    final boolean hasResolvers;

    public final KeptSessions kept;
    private final ReferenceReach referenceReach;
    private final SessionFactoryImplementor factory;
    public final JpaCatalog catalog;
    private final Map<Class<?>, Optional<JpaTable>> tables = new ConcurrentHashMap<>();

    public JpaUnit(
            ShardCalls calls,
            JpaCatalog catalog,
            SessionFactoryImplementor factory,
            SideSessions sideSessions,
            BulkUnlinks unlinks,
            List<Class<?>> scopedEntities) {
        this.calls = calls;
        this.merge = new RowMerge(calls.sql());
        this.catalog = catalog;
        this.unlinks = unlinks;
        this.factory = factory;
        this.kept = new KeptSessions(calls, sideSessions);
        this.referenceReach = new ReferenceReach(factory.getMetamodel(), catalog);
        this.hasResolvers = factory.getCurrentTenantIdentifierResolver() != null
                || ownFilters().stream().map(factory::getFilterDefinition).anyMatch(JpaUnit::hasResolver);
        this.selfTest = new FilterSelfTest(this, scopedEntities);
    }

    private static boolean hasResolver(FilterDefinition filter) {
        return filter.getParameterNames().stream().anyMatch(name -> filter.getParameterResolver(name) != null);
    }

    /** The names of the application's Hibernate filters, among them that of {@code @TenantId}. */
    List<String> ownFilters() {
        return List.copyOf(factory.getDefinedFilterNames());
    }

    public SessionFactoryImplementor hibernate() {
        return factory;
    }

    /** Null if the class is no entity. */
    @Nullable
    public JpaTable table(@Nullable Class<?> type) {
        return type == null ? null : tables.computeIfAbsent(type, this::map).orElse(null);
    }

    private Optional<JpaTable> map(Class<?> type) {
        EntityPersister persister = hibernate().getMappingMetamodel().findEntityDescriptor(type);
        Dataset dataset = persister == null ? null : catalog.datasetOf(type);
        // A repository's method opens its own session, whose filters the application may set from a thread-local.
        boolean needsCallersThread = hasResolvers || !ownFilters().isEmpty();
        return dataset == null
                ? Optional.empty()
                : Optional.of(new JpaTable(
                        dataset, catalog.entityKeys().of(type), persister, needsCallersThread, referenceReach));
    }

    /** The table of the entity that an expression stands for, if its rows are divided between the shards. */
    @Nullable
    public JpaTable spreadTable(@Nullable Object expression) {
        JpaTable table = expression instanceof SqmPath<?> path ? table(path.getJavaType()) : null;
        return table != null && table.isSpread() ? table : null;
    }

    /** As {@link #spreadTable}, for an entity or its id. Equal values of either are on one shard. */
    @Nullable
    public JpaTable identified(@Nullable Object expression) {
        JpaTable owner = expression instanceof SqmPath<?> path ? spreadTable(path.getLhs()) : null;
        return owner != null
                        && expression instanceof SqmPath<?> path
                        && owner.idPath().equals(path.getReferencedPathSource().getPathName())
                ? owner
                : spreadTable(expression);
    }
}
