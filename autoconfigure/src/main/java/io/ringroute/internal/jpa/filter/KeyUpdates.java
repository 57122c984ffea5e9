package io.ringroute.internal.jpa.filter;

import io.ringroute.RoutingException;
import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.routing.LoadedKeys;
import org.hibernate.query.sqm.tree.SqmDmlStatement;
import org.hibernate.query.sqm.tree.SqmStatement;
import org.hibernate.query.sqm.tree.domain.SqmPath;
import org.hibernate.query.sqm.tree.insert.SqmInsertStatement;
import org.hibernate.query.sqm.tree.update.SqmAssignment;
import org.hibernate.query.sqm.tree.update.SqmUpdateStatement;

/** Refuses the statements that would write a key without its record being routed. */
public final class KeyUpdates {

    private KeyUpdates() {}

    public static void check(SqmStatement<?> statement, EntityKeys keys) {
        Class<?> type = statement instanceof SqmDmlStatement<?> change
                ? change.getTarget().getJavaType()
                : null;
        EntityKey key = type == null ? null : keys.of(type);
        if (key == null) {
            return;
        }
        String entity = key.entityType().getSimpleName();
        if (statement instanceof SqmInsertStatement<?>) {
            throw new RoutingException("An insert statement cannot be checked against the shard and the scope of each "
                    + entity + " that it makes. Save them through a repository or the EntityManager.");
        } else if (statement instanceof SqmUpdateStatement<?> update) {
            for (SqmAssignment<?> assignment : update.getSetClause().getAssignments()) {
                String target = pathOf(assignment.getTargetPath());
                if (key.properties().stream().anyMatch(slot -> (slot.path() + ".").startsWith(target))) {
                    throw LoadedKeys.keyChanged(entity);
                }
            }
        }
    }

    /** With a dot after every name. */
    private static String pathOf(SqmPath<?> path) {
        SqmPath<?> parent = path.getLhs();
        return parent == null
                ? ""
                : pathOf(parent) + path.getReferencedPathSource().getPathName() + ".";
    }
}
