package io.ringroute.internal.repository.confine;

import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.repository.confine.Restrictions.Restriction;
import java.util.HashMap;
import java.util.Map;
import org.hibernate.boot.Metadata;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.mapping.OneToMany;
import org.hibernate.mapping.PersistentClass;
import org.hibernate.mapping.SingleTableSubclass;
import org.hibernate.mapping.ToOne;

/** Puts the {@link ScopeFilter} on each scoped entity, on the children that have no key, and on collections of them. */
final class FilterConditions {

    private final Metadata metadata;
    private final Restrictions restrictions;
    private final Map<String, EntityKey> restricted = new HashMap<>();
    private boolean spansTables;

    FilterConditions(ScopeFilter filter, Metadata metadata, SessionFactoryImplementor factory) {
        this.metadata = metadata;
        restrictions = new Restrictions(filter, metadata, factory);
        for (PersistentClass entity : metadata.getEntityBindings()) {
            Restriction restriction = entity.getSuperclass() == null ? restrictions.of(entity) : null;
            if (restriction != null) {
                entity.addFilter(ScopeFilter.NAME, restrictions.condition(restriction), true, null, null);
                restricted.put(entity.getEntityName(), restriction.key());
                spansTables |= entity.getSubclassClosure().stream()
                        .anyMatch(each -> !each.getJoins().isEmpty()
                                || !(each.equals(entity) || each instanceof SingleTableSubclass));
            } else if (entity.getSuperclass() == null && entity.hasPojoRepresentation()) {
                // No scope limits it, but the parameter still refuses a query that was not routed.
                EntityKey key = filter.routing().entityKeys().of(entity.getMappedClass());
                if (key != null) {
                    entity.addFilter(ScopeFilter.NAME, filter.unlimited(key, factory), true, null, null);
                }
            }
        }
        metadata.getCollectionBindings().forEach(this::restrictElements);
    }

    /** By the name of each restricted hierarchy's root, the key that decides for it: its own, or an ancestor's. */
    Map<String, EntityKey> restricted() {
        return restricted;
    }

    /** Whether some restricted entity lies in several tables. */
    boolean spansTables() {
        return spansTables;
    }

    /** A join through a collection does not take the filter of its elements. Those of a scoped owner need none. */
    private void restrictElements(org.hibernate.mapping.Collection collection) {
        String element = collection.getElement() instanceof OneToMany many
                ? many.getReferencedEntityName()
                : collection.getElement() instanceof ToOne joined ? joined.getReferencedEntityName() : null;
        Restriction restriction = element == null
                ? null
                : restrictions.of(metadata.getEntityBinding(element).getRootClass());
        if (restriction == null) {
            return;
        } else if (!collection.isOneToMany()) {
            collection.addManyToManyFilter(ScopeFilter.NAME, restrictions.condition(restriction), true, null, null);
        } else if (!restricted.containsKey(collection.getOwner().getRootClass().getEntityName())) {
            collection.addFilter(ScopeFilter.NAME, restrictions.condition(restriction), true, null, null);
        }
    }
}
