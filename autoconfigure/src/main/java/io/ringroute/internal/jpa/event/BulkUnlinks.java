package io.ringroute.internal.jpa.event;

import io.ringroute.RoutingException;
import io.ringroute.internal.jpa.event.Ancestry.Step;
import io.ringroute.internal.jpa.mapping.MappedEntity;
import jakarta.persistence.FlushModeType;
import jakarta.persistence.metamodel.EmbeddableType;
import jakarta.persistence.metamodel.EntityType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import org.hibernate.Session;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.metamodel.mapping.EntityIdentifierMapping;
import org.hibernate.query.Query;
import org.hibernate.query.sqm.internal.SqmQueryImpl;
import org.hibernate.query.sqm.tree.SqmCopyContext;
import org.hibernate.query.sqm.tree.SqmDeleteOrUpdateStatement;
import org.hibernate.query.sqm.tree.cte.SqmCteStatement;
import org.hibernate.query.sqm.tree.domain.SqmPath;
import org.hibernate.query.sqm.tree.from.SqmFromClause;
import org.hibernate.query.sqm.tree.select.SqmQuerySpec;
import org.hibernate.query.sqm.tree.select.SqmSelectClause;
import org.hibernate.query.sqm.tree.select.SqmSelectStatement;
import org.hibernate.query.sqm.tree.update.SqmUpdateStatement;

/** Tells {@link ChildLinks} which children a bulk delete or update is about to unlink, since no listener sees its rows. */
public final class BulkUnlinks {

    private static final int IDS_PER_QUERY = 500;

    /** A query for the children that lose a link, given the ids of the statement's rows. */
    private record Affected(MappedEntity child, String query) {}

    private final SessionShards shards;
    private final ChildLinks links;
    private final List<Step> steps;

    BulkUnlinks(SessionShards shards, Ancestry ancestry, ChildLinks links) {
        this.shards = shards;
        this.links = links;
        steps = ancestry.steps().toList();
    }

    public UnlinkedChildren children() {
        return shards.unlinked;
    }

    /**
     * Runs the statement, on the shard that has been chosen for it.
     *
     * @param arguments gives a query the statement's arguments
     */
    public int run(
            SharedSessionContractImplementor session,
            SqmDeleteOrUpdateStatement<?> statement,
            Consumer<Query<?>> arguments,
            IntSupplier execution) {
        List<Affected> affected = affectedBy(statement);
        if (affected.isEmpty()) {
            return execution.getAsInt();
        }
        String name = statement.getTarget().getJavaType().getSimpleName();
        if (shards.named(statement.getTarget().getEntityName()) == null) {
            throw new RoutingException("A statement on " + name
                    + ", which is no entity, cannot be checked to leave each "
                    + affected.get(0).child().dataset().label() + " a parent. Write one statement for each entity.");
        }
        if (session instanceof Session stateful && stateful.getFlushMode() == FlushModeType.AUTO) {
            stateful.flush();
        }
        Query<?> select = new SqmQueryImpl<>(idsOf(statement), false, Object.class, session);
        arguments.accept(select);
        select.setQueryPlanCacheable(false);
        List<?> ids = select.getResultList();
        for (int from = 0; from < ids.size(); from += IDS_PER_QUERY) {
            List<?> some = ids.subList(from, Math.min(from + IDS_PER_QUERY, ids.size()));
            affected.forEach(each -> note(session, each, some));
        }
        int changed = execution.getAsInt();
        if (changed > ids.size()) {
            session.markForRollbackOnly();
            throw new RoutingException("More " + name + " rows came to match this statement while it ran, and their"
                    + " children could be left with no parent. Run the transaction again.");
        }
        return changed;
    }

    private void note(SharedSessionContractImplementor session, Affected affected, List<?> ids) {
        String shard = Objects.requireNonNullElseGet(shards.boundShard(session), shards.sql::presentShard);
        List<Object> children = shards.probe(
                session,
                shard,
                null,
                probe -> probe.createSelectionQuery(affected.query(), Object.class)
                        .setParameterList("ids", ids)
                        .getResultList());
        children.forEach(id -> links.note(session, shard, affected.child(), id, shards.scopeKey(affected.child())));
    }

    private List<Affected> affectedBy(SqmDeleteOrUpdateStatement<?> statement) {
        Class<?> target = statement.getTarget().getJavaType();
        List<Affected> affected = new ArrayList<>();
        for (Step step : steps) {
            // A soft delete keeps the parent's row and the to-one links in it, but not the rows of its join tables.
            boolean unlinks = statement instanceof SqmUpdateStatement<?> update
                    ? assigns(update, step.child())
                    : !step.toOne() || shards.persister(step.parent()).getSoftDeleteMapping() == null;
            if (step.outlives() && overlap(target, step.parent()) && unlinks) {
                affected.add(new Affected(step.child(), "select id(c)" + step.from() + " where id(p) in :ids"));
            } else if (statement instanceof SqmUpdateStatement<?> update
                    && overlap(target, step.child())
                    && assigns(update, step.parent())) {
                affected.add(new Affected(step.child(), "select id(c)" + step.from() + " where id(c) in :ids"));
            }
        }
        return affected;
    }

    /** Whether the update sets a reference to the entity, the id in such a reference, or an embeddable that may have one. */
    private static boolean assigns(SqmUpdateStatement<?> update, MappedEntity entity) {
        return update.getSetClause().getAssignments().stream().anyMatch(assignment -> {
            SqmPath<?> path = assignment.getTargetPath();
            if (path.getReferencedPathSource().getPathType() instanceof EmbeddableType<?>) {
                return true;
            }
            for (; path.getLhs() != null; path = path.getLhs()) {
                if (path.getReferencedPathSource().getPathType() instanceof EntityType<?> type
                        && overlap(type.getJavaType(), entity)) {
                    return true;
                }
            }
            return false;
        });
    }

    private static boolean overlap(Class<?> type, MappedEntity entity) {
        return type.isAssignableFrom(entity.type()) || entity.type().isAssignableFrom(type);
    }

    /** Selects the ids of the rows that the statement matches. */
    private static SqmSelectStatement<Object> idsOf(SqmDeleteOrUpdateStatement<?> statement) {
        SqmDeleteOrUpdateStatement<?> copy;
        // Copying fills caches in the tree that it reads, so threads take turns.
        synchronized (statement) {
            copy = (SqmDeleteOrUpdateStatement<?>) statement.copy(SqmCopyContext.noParamCopyContext());
        }
        SqmQuerySpec<Object> spec = new SqmQuerySpec<>(copy.nodeBuilder());
        spec.setFromClause(new SqmFromClause());
        spec.addRoot(copy.getTarget());
        spec.setWhereClause(copy.getWhereClause());
        spec.setSelectClause(new SqmSelectClause(false, copy.nodeBuilder()));
        spec.getSelectClause().setSelection(copy.getTarget().get(EntityIdentifierMapping.ID_ROLE_NAME));
        Map<String, SqmCteStatement<?>> tables = new LinkedHashMap<>();
        copy.getCteStatements().forEach(table -> tables.put(table.getCteTable().getCteName(), table));
        return new SqmSelectStatement<>(spec, Object.class, tables, copy.getQuerySource(), copy.nodeBuilder()) {
            /** Those of the set clause too, so that the select takes all of the statement's arguments. */
            @Override
            public ParameterResolutions resolveParameters() {
                return copy.resolveParameters();
            }
        };
    }
}
