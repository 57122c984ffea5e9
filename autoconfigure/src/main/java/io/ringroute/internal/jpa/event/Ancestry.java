package io.ringroute.internal.jpa.event;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jpa.mapping.Association;
import io.ringroute.internal.jpa.mapping.Association.Leaves;
import io.ringroute.internal.jpa.mapping.MappedEntity;
import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.Key;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.hibernate.StatelessSession;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.jspecify.annotations.Nullable;

/**
 * Follows the stored links from a child to the entity whose key it lives under. Like the tenant filter and the mover, it
 * passes no entity twice, so a reply is not placed by the comment that it answers.
 */
final class Ancestry {

    /**
     * One way from a child to a parent, by an association of either.
     *
     * @param from a from clause that joins the child as {@code c} and the parent as {@code p}
     * @param outlives whether the child can stay stored when the parent's row is deleted
     */
    record Step(MappedEntity child, MappedEntity parent, String name, String from, boolean toOne, boolean outlives) {}

    private final SessionShards shards;

    /** By the name of the root of the child's hierarchy. */
    private final Map<String, List<Step>> steps = new HashMap<>();

    Ancestry(SessionShards shards, List<Association> associations) {
        this.shards = shards;
        for (Association association : associations) {
            MappedEntity from = Objects.requireNonNull(shards.named(association.from()));
            MappedEntity to = Objects.requireNonNull(shards.named(association.to()));
            String name = from.dataset().label() + "." + shards.fieldPath(from, association.property());
            String join = " from " + from.name() + " %s join %s." + shards.fieldPath(from, association.property());
            if (association.toOne()) {
                add(from, to, name, join.formatted("c", "c") + " p", true, association.leaves() != Leaves.TARGET);
            }
            if (association.owns()) {
                add(
                        to,
                        from,
                        name,
                        join.formatted("p", "p") + " c",
                        association.toOne(),
                        association.leaves() != Leaves.SOURCE);
            }
        }
    }

    private void add(
            MappedEntity child, MappedEntity parent, String name, String fromClause, boolean toOne, boolean outlives) {
        if (child.distribution() == Distribution.CHILD
                && (parent.scoped() || !child.scoped())
                && !rootOf(child).equals(rootOf(parent))) {
            steps.computeIfAbsent(rootOf(child), root -> new ArrayList<>())
                    .add(new Step(child, parent, name, fromClause, toOne, outlives));
        }
    }

    Stream<Step> steps() {
        return steps.values().stream().flatMap(List::stream);
    }

    private static String keyOrId(MappedEntity parent) {
        EntityKey key = parent.key();
        return key == null
                ? "id(p)"
                : key.parts().stream().map(part -> "p." + part.path()).collect(Collectors.joining(", "));
    }

    /** The stored key of the first entity that the instance refers to and that has one. */
    @Nullable
    Key keyOfReferences(SharedSessionContractImplementor session, String shard, Object instance, MappedEntity entity) {
        for (String property : entity.parents()) {
            var id = shards.idOf(shards.referenceOf(instance, entity, property), session);
            MappedEntity target =
                    id == null ? null : shards.named(id.getPersister().getEntityName());
            if (id != null && target != null && target.scoped() == entity.scoped()) {
                Key key = shards.probe(session, shard, null, probe -> storedKey(probe, target, id.getIdentifier()));
                if (key != null) {
                    return key;
                }
            }
        }
        return null;
    }

    String rootOf(MappedEntity entity) {
        return shards.persister(entity).getRootEntityName();
    }

    /** The associations that can give the child a parent, as {@code Entity.property}. */
    List<String> linksOf(MappedEntity child) {
        return stepsOf(child).stream().map(Step::name).distinct().toList();
    }

    /** Null if the entity is not stored, or no stored link leads from it to a key. */
    @Nullable
    Key storedKey(StatelessSession probe, MappedEntity entity, Object id) {
        if (entity.key() == null) {
            return storedKey(probe, entity, id, (parent, parentId) -> null, Set.of());
        }
        String query = "select " + keyOrId(entity) + " from " + entity.name() + " p where id(p) = :id";
        return keyIn(probe.createSelectionQuery(query, Object.class)
                .setParameter("id", id)
                .getSingleResultOrNull());
    }

    /**
     * @param noted gives the key of an ancestor that may have no parent itself at present, or null
     * @param below the entities that the way has passed already
     */
    @Nullable
    Key storedKey(
            StatelessSession probe,
            MappedEntity child,
            Object id,
            BiFunction<MappedEntity, Object, @Nullable Key> noted,
            Set<String> below) {
        Key known = noted.apply(child, id);
        if (known != null) {
            return known;
        }
        Set<String> passed = new HashSet<>(below);
        passed.add(rootOf(child));
        for (Step step : stepsOf(child)) {
            if (passed.contains(rootOf(step.parent()))) {
                continue;
            }
            String query = "select " + keyOrId(step.parent()) + step.from() + " where id(c) = :id";
            for (Object found : probe.createSelectionQuery(query, Object.class)
                    .setParameter("id", id)
                    .getResultList()) {
                Key key = step.parent().key() == null
                        ? storedKey(probe, step.parent(), found, noted, passed)
                        : keyIn(found);
                if (key != null) {
                    return key;
                }
            }
        }
        return null;
    }

    /** A row from before its table had a key may lack one. */
    private static @Nullable Key keyIn(@Nullable Object row) {
        if (row instanceof Object[] parts) {
            return Arrays.asList(parts).contains(null) ? null : Key.of(Arrays.asList(parts));
        }
        return row == null ? null : Key.of(row);
    }

    private List<Step> stepsOf(MappedEntity child) {
        return steps.getOrDefault(rootOf(child), List.of());
    }
}
