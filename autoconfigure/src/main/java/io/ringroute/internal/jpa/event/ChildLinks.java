package io.ringroute.internal.jpa.event;

import io.ringroute.RoutingException;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jpa.mapping.Association;
import io.ringroute.internal.jpa.mapping.MappedEntity;
import io.ringroute.internal.key.Fields;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.LoadedKeys;
import io.ringroute.internal.scope.Scope;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.hibernate.Hibernate;
import org.hibernate.collection.spi.PersistentCollection;
import org.hibernate.engine.spi.EntityEntry;
import org.hibernate.engine.spi.EntityKey;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.engine.spi.TransactionCompletionCallbacks.BeforeCompletionCallback;
import org.hibernate.event.spi.AbstractCollectionEvent;
import org.hibernate.event.spi.PostInsertEvent;
import org.hibernate.event.spi.PreCollectionRecreateEvent;
import org.hibernate.event.spi.PreCollectionRemoveEvent;
import org.hibernate.metamodel.mapping.EntityAssociationMapping;
import org.hibernate.metamodel.mapping.ForeignKeyDescriptor;
import org.hibernate.persister.entity.EntityPersister;
import org.jspecify.annotations.Nullable;

/**
 * Keeps each child under one key. A child has no key column, so any write of a link to or from it can hand it to another
 * tenant, or to none, which no scope then sees and no rebalance moves.
 *
 * <p>Before the first such write, the child's key is noted. At the commit, a child that still exists must have that key.
 * In between it may have no parent, and {@link UnlinkedChildren} keeps it in its scope. A new child that is inserted with its
 * parent costs no query.
 */
final class ChildLinks {

    /**
     * The key that a child must have at the commit, if it has one to keep.
     *
     * @param hasRow false until a new child is inserted, before which a row with its id is another tenant's
     */
    record Expected(@Nullable Key key, boolean isNew, boolean hasRow) {}

    private final SessionShards shards;
    private final Ancestry ancestry;
    private final Map<String, List<Association>> byEntity;

    ChildLinks(SessionShards shards, Ancestry ancestry, List<Association> associations) {
        this.shards = shards;
        this.ancestry = ancestry;
        byEntity = associations.stream().collect(Collectors.groupingBy(Association::from));
    }

    /** Notes the scope in which a new child is saved, which may be over by the time of the insert. */
    void saved(Object instance, SharedSessionContractImplementor session) {
        MappedEntity entity = shards.of(instance);
        Key key = entity == null || entity.distribution() != Distribution.CHILD ? null : shards.scopeKey(entity);
        EntityEntry entry =
                key == null ? null : session.getPersistenceContextInternal().getEntry(instance);
        if (entry != null && !entry.isExistsInDatabase()) {
            expected(session).putIfAbsent(entry.getEntityKey(), new Expected(key, true, false));
        }
    }

    void inserted(PostInsertEvent event) {
        MappedEntity entity = shards.of(event.getEntity());
        if (entity == null || entity.distribution() != Distribution.CHILD) {
            return;
        }
        SharedSessionContractImplementor session = event.getSession();
        EntityKey id = session.generateEntityKey(event.getId(), event.getPersister());
        if (namesParent(event.getEntity(), entity, Set.of())) {
            settle(session, id);
        } else {
            Object child = event.getEntity();
            Key key = Optional.ofNullable(shards.scopeKey(entity))
                    .or(() -> Optional.ofNullable(shards.keyOf(child, session)))
                    .orElseGet(() -> ancestry.keyOfReferences(session, shardOf(child, session), child, entity));
            expected(session)
                    .merge(id, new Expected(key, true, true), (old, now) -> new Expected(old.key(), old.isNew(), true));
        }
    }

    /** Whether the child's own references lead to a key, or to a stored parent, without passing an entity twice. */
    private boolean namesParent(Object child, MappedEntity entity, Set<String> below) {
        Set<String> passed = Stream.concat(below.stream(), Stream.of(ancestry.rootOf(entity)))
                .collect(Collectors.toSet());
        for (Association association : associationsOf(entity)) {
            MappedEntity to = Objects.requireNonNull(shards.named(association.to()));
            Object parent =
                    association.toOne() && !isInverse(entity, association) && !passed.contains(ancestry.rootOf(to))
                            ? shards.referenceOf(child, entity, association.property())
                            : null;
            if (parent != null
                    && to.scoped() == entity.scoped()
                    && (to.key() != null
                            || !Hibernate.isInitialized(parent)
                            || namesParent(Hibernate.unproxy(parent), to, passed))) {
                return true;
            }
        }
        return false;
    }

    /** Hibernate stores nothing of the {@code mappedBy} side. */
    private boolean isInverse(MappedEntity entity, Association association) {
        return shards.persister(entity).findAttributeMapping(association.property())
                        instanceof EntityAssociationMapping side
                && side.getSideNature() == ForeignKeyDescriptor.Nature.TARGET;
    }

    /** Before an entity's row is written. Each state is null if the row does not exist then, or is not known. */
    boolean beforeRow(
            SharedSessionContractImplementor session,
            @Nullable Object instance,
            @Nullable Object id,
            Object @Nullable [] before,
            Object @Nullable [] after) {
        MappedEntity entity = instance == null ? null : shards.of(instance);
        if (instance == null || entity == null) {
            return false;
        }
        for (Association association : associationsOf(entity)) {
            if (!association.toOne() || SessionShards.isInId(association.property())) {
                continue;
            }
            EntityKey old = shards.idOf(valueIn(before, entity, association.property()), session);
            EntityKey now = shards.idOf(valueIn(after, entity, association.property()), session);
            if (Objects.equals(old, now)) {
                continue;
            }
            if (association.owns()) {
                relink(session, instance, old, false);
                relink(session, instance, now, true);
            }
            if (entity.distribution() == Distribution.CHILD && id != null && before != null && after != null) {
                EntityKey own = session.generateEntityKey(id, shards.persister(entity));
                Key stored = relink(session, instance, own, false);
                Key wanted = stored == null ? null : shards.keyOf(instance, session);
                // At once, or the new parent's shard would be refused as a second one.
                if (wanted != null && !wanted.equals(stored)) {
                    throw LoadedKeys.keyChanged(entity.dataset().label());
                }
            }
        }
        return false;
    }

    private @Nullable Object valueIn(Object @Nullable [] state, MappedEntity entity, String path) {
        String[] names = path.split("\\.", 2);
        Object value = state == null
                ? null
                : state[shards.persister(entity).findAttributeMapping(names[0]).getStateArrayPosition()];
        return value == null || names.length == 1 ? value : Fields.read(value, names[1]);
    }

    /** Before a collection's links are written, which happens only on the side that owns the association. */
    void beforeCollection(AbstractCollectionEvent event) {
        Object owner = event.getAffectedOwnerOrNull();
        MappedEntity entity = owner == null ? null : shards.of(owner);
        if (owner == null || entity == null || event.getCollectionPersister().isInverse()) {
            return;
        }
        SharedSessionContractImplementor session = event.getSession();
        for (Association association : associationsOf(entity)) {
            if (association.owns()
                    && association.property().equals(pathOf(event))
                    && Objects.requireNonNull(shards.named(association.to())).distribution() == Distribution.CHILD) {
                Set<EntityKey> old = event instanceof PreCollectionRecreateEvent
                        ? Set.of()
                        : storedElements(event, owner, association);
                Set<EntityKey> now =
                        event instanceof PreCollectionRemoveEvent ? Set.of() : idsOf(event.getCollection(), session);
                old.stream().filter(id -> !now.contains(id)).forEach(id -> relink(session, owner, id, false));
                now.stream().filter(id -> !old.contains(id)).forEach(id -> relink(session, owner, id, true));
            }
        }
    }

    private static String pathOf(AbstractCollectionEvent event) {
        String owner = event.getCollectionPersister().getOwnerEntityPersister().getEntityName();
        return event.getCollectionPersister().getRole().substring(owner.length() + 1);
    }

    private Set<EntityKey> storedElements(AbstractCollectionEvent event, Object owner, Association association) {
        SharedSessionContractImplementor session = event.getSession();
        PersistentCollection<?> collection = event.getCollection();
        if (collection != null && collection.wasInitialized() && collection.getStoredSnapshot() != null) {
            return idsOf(collection.getStoredSnapshot(), session);
        }
        EntityPersister child = event.getFactory().getMappingMetamodel().getEntityDescriptor(association.to());
        String query = "select id(c) from " + association.from() + " p join p." + association.property()
                + " c where id(p) = :id";
        return shards.probe(
                session,
                shardOf(owner, session),
                null,
                probe -> probe
                        .createSelectionQuery(query, Object.class)
                        .setParameter("id", event.getAffectedOwnerIdOrNull())
                        .getResultList()
                        .stream()
                        .map(id -> session.generateEntityKey(id, child))
                        .collect(Collectors.toSet()));
    }

    private Set<EntityKey> idsOf(Object collection, SharedSessionContractImplementor session) {
        return References.targetsIn(collection).stream()
                .flatMap(element -> Stream.ofNullable(shards.idOf(element, session)))
                .collect(Collectors.toSet());
    }

    /**
     * Notes the key of a stored child one of whose links is about to change, and returns that key.
     *
     * @param writer the entity whose row or collection has the link
     * @param adopted whether the writer is becoming the child's parent
     */
    private @Nullable Key relink(
            SharedSessionContractImplementor session, Object writer, @Nullable EntityKey id, boolean adopted) {
        MappedEntity child = id == null ? null : shards.named(id.getPersister().getEntityName());
        if (id == null || child == null || child.distribution() != Distribution.CHILD || !isStored(id, session)) {
            return null;
        }
        Expected expected = expected(session).get(id);
        if (expected == null) {
            return note(session, shardOf(writer, session), child, id.getIdentifier(), null);
        } else if (adopted
                && !id.getPersister()
                        .getRootEntityDescriptor()
                        .getMappedJavaType()
                        .isInstance(writer)) {
            settle(session, id);
        }
        return expected.key();
    }

    /**
     * Notes the key of a stored child, unless it is noted already, and returns that key.
     *
     * @param known the child's key, or null to look it up
     */
    @Nullable
    Key note(
            SharedSessionContractImplementor session,
            String shard,
            MappedEntity child,
            Object id,
            @Nullable Key known) {
        Map<EntityKey, Expected> children = expected(session);
        BiFunction<MappedEntity, Object, @Nullable Key> noted = (entity, its) -> {
            Expected expected = children.get(session.generateEntityKey(its, shards.persister(entity)));
            return expected == null ? null : expected.key();
        };
        Key key = known != null
                ? known
                : shards.probe(session, shard, null, probe -> ancestry.storedKey(probe, child, id, noted, Set.of()));
        children.putIfAbsent(session.generateEntityKey(id, shards.persister(child)), new Expected(key, false, true));
        return key;
    }

    /** False for a child that the session has yet to insert, or is deleting. */
    private static boolean isStored(EntityKey id, SharedSessionContractImplementor session) {
        Object instance = session.getPersistenceContextInternal().getEntity(id);
        EntityEntry entry = instance == null
                ? null
                : session.getPersistenceContextInternal().getEntry(instance);
        return entry == null
                || (entry.isExistsInDatabase() && !entry.getStatus().isDeletedOrGone());
    }

    /** A new child has got its first parent, which was checked against the scope itself. */
    private void settle(SharedSessionContractImplementor session, EntityKey id) {
        Map<EntityKey, Expected> children = shards.origins(session).children;
        if (children != null) {
            children.computeIfPresent(id, (same, expected) -> expected.isNew() ? null : expected);
        }
    }

    private Map<EntityKey, Expected> expected(SharedSessionContractImplementor session) {
        SessionOrigins.Tracker tracker = shards.origins(session);
        if (tracker.children == null) {
            Map<EntityKey, Expected> children = new LinkedHashMap<>();
            tracker.children = children;
            session.getTransactionCompletionCallbacks().registerCallback((BeforeCompletionCallback) committing ->
                    children.forEach((id, expected) -> check(session, id, expected.hasRow() ? expected.key() : null)));
        }
        return tracker.children;
    }

    private void check(SharedSessionContractImplementor session, EntityKey id, @Nullable Key expected) {
        if (expected == null || !isStored(id, session)) {
            return;
        }
        MappedEntity child =
                Objects.requireNonNull(shards.named(id.getPersister().getEntityName()));
        String shard = Objects.requireNonNullElseGet(
                shards.boundShard(session),
                () -> shards.router
                        .topology()
                        .placement()
                        .ownersOf(expected.text())
                        .get(0));
        Key key = shards.probe(session, shard, null, probe -> ancestry.storedKey(probe, child, id.getIdentifier()));
        String name = child.dataset().label();
        if (key != null && !key.equals(expected)) {
            throw LoadedKeys.keyChanged(name);
        } else if (key == null && shards.sees(session, shard, null, child, id.getIdentifier())) {
            throw new RoutingException("This transaction leaves a " + name + " with no parent that leads to a partition"
                    + " key, so no scope would see it and no rebalance would move it. Link it through one of "
                    + ancestry.linksOf(child) + ", delete it (as orphanRemoval does), or give " + name
                    + " a @PartitionKey of its own.");
        }
    }

    private String shardOf(Object writer, SharedSessionContractImplementor session) {
        String bound = shards.boundShard(session);
        Route route = bound != null ? null : shards.routeOf(writer, Scope.ACROSS_TENANTS, session);
        return bound != null ? bound : route != null ? route.shard() : shards.sql.presentShard();
    }

    private List<Association> associationsOf(MappedEntity entity) {
        return byEntity.getOrDefault(entity.name(), List.of());
    }
}
