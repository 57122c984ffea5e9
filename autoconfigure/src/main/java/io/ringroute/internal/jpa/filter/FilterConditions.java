package io.ringroute.internal.jpa.filter;

import io.ringroute.internal.jpa.filter.Restrictions.Restriction;
import io.ringroute.internal.jpa.mapping.EntityMapper;
import io.ringroute.internal.key.EntityKey;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.hibernate.boot.Metadata;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.mapping.Collection;
import org.hibernate.mapping.Join;
import org.hibernate.mapping.JoinedSubclass;
import org.hibernate.mapping.PersistentClass;
import org.hibernate.mapping.Table;
import org.hibernate.mapping.Value;
import org.hibernate.metamodel.mapping.PluralAttributeMapping;
import org.hibernate.persister.entity.EntityPersister;
import org.hibernate.sql.ast.tree.from.NamedTableReference;
import org.hibernate.sql.ast.tree.from.TableGroup;
import org.jspecify.annotations.Nullable;

/** Every table of a persistence unit, with the condition that limits it to the scope if it holds tenants' rows. */
final class FilterConditions {

    private final TenantFilter filter;
    private final Restrictions restrictions;
    private final Map<String, EntityKey> restricted = new HashMap<>();
    private final Map<String, TableCondition> byTable = new HashMap<>();
    private final Set<String> mapped = new HashSet<>();
    private final Set<String> sharedCollections;

    FilterConditions(TenantFilter filter, Metadata metadata, SessionFactoryImplementor factory) {
        this.filter = filter;
        EntityMapper mapper = new EntityMapper(metadata, factory, filter.entityKeys());
        restrictions = new Restrictions(filter, metadata, factory, mapper);
        sharedCollections = mapper.sharedCollections();
        // A table that is mapped twice takes the first condition: an entity's before a collection's.
        metadata.getEntityBindings().stream()
                .filter(entity -> entity.getSuperclass() == null)
                .forEach(this::addHierarchy);
        metadata.getCollectionBindings().stream()
                .filter(collection -> !collection.isOneToMany())
                .forEach(this::addCollection);
    }

    private void addHierarchy(PersistentClass root) {
        Restriction restriction = restrictions.of(root);
        EntityKey key = root.hasPojoRepresentation() ? filter.entityKeys().of(root.getMappedClass()) : null;
        TableCondition own = null;
        if (restriction != null) {
            restricted.put(root.getEntityName(), restriction.key());
            own = condition(restriction, root.getKey(), key != null, null);
        } else if (key != null) {
            own = new TableCondition(filter.unlimited(key), restrictions.firstColumn(root.getKey()), true, null);
        }
        for (PersistentClass entity : root.getSubclassClosure()) {
            if (entity instanceof JoinedSubclass) {
                addExtension(entity.getTable(), entity.getKey(), root, own);
            } else {
                add(entity.getTable(), own);
            }
            for (Join join : entity.getJoins()) {
                if (join.isInverse()) {
                    add(join.getTable(), null);
                } else {
                    addExtension(join.getTable(), join.getKey(), root, own);
                }
            }
        }
    }

    private void addExtension(Table table, Value id, PersistentClass root, @Nullable TableCondition ofRoot) {
        Restriction restriction = restrictions.ofRowsOf(root, id, null);
        if (restriction != null) {
            add(table, condition(restriction, id, false, ofRoot));
        } else {
            add(
                    table,
                    ofRoot == null
                            ? null
                            : new TableCondition(ofRoot.template(), restrictions.firstColumn(id), true, ofRoot));
        }
    }

    private void addCollection(Collection collection) {
        Restriction restriction = restrictions.of(collection);
        add(
                collection.getCollectionTable(),
                restriction == null ? null : condition(restriction, collection.getKey(), false, null));
    }

    private TableCondition condition(
            Restriction restriction, Value required, boolean comparesKey, @Nullable TableCondition extended) {
        return new TableCondition(
                filter.condition(restriction.key(), restriction.sql().apply(TableCondition::column)),
                restrictions.firstColumn(required),
                comparesKey,
                extended);
    }

    private void add(Table table, @Nullable TableCondition condition) {
        String name = restrictions.nameOf(table);
        mapped.add(name);
        if (condition != null) {
            byTable.merge(name, condition, (first, next) -> next.comparesKey() && !first.comparesKey() ? next : first);
        }
    }

    /** By the name of each restricted hierarchy's root, the key that decides for it: its own, or an ancestor's. */
    Map<String, EntityKey> restricted() {
        return restricted;
    }

    boolean isRestricted(EntityPersister entity) {
        return restricted.containsKey(entity.getRootEntityName());
    }

    boolean hasSharedCollections() {
        return !sharedCollections.isEmpty();
    }

    /** Whether the group is a collection whose owner all tenants share, but whose elements belong to tenants. */
    boolean isSharedCollection(TableGroup group) {
        return group.getModelPart() instanceof PluralAttributeMapping collection
                && sharedCollections.contains(
                        collection.getCollectionDescriptor().getRole());
    }

    boolean isMapped(NamedTableReference table) {
        return nameOf(table) != null;
    }

    /** Null for a table that holds no tenant's rows. */
    @Nullable
    TableFilter filterOf(NamedTableReference table) {
        TableCondition condition = byTable.get(nameOf(table));
        return condition == null ? null : new TableFilter(filter, condition, table.getIdentificationVariable(), false);
    }

    /** The reference may be to a union of a hierarchy's tables, to some of a table's rows, or to its history. */
    private @Nullable String nameOf(NamedTableReference table) {
        return mapped.contains(table.getTableExpression())
                ? table.getTableExpression()
                : mapped.stream()
                        .filter(table::containsAffectedTableName)
                        .findFirst()
                        .orElse(null);
    }

    /** The filtered table whose name stands in the SQL just before the position, or null. */
    @Nullable
    String tableEndingAt(String sql, int end) {
        for (String table : byTable.keySet()) {
            int start = end - table.length();
            if (start > 0 && sql.startsWith(table, start) && " ,(".indexOf(sql.charAt(start - 1)) >= 0) {
                return table;
            }
        }
        return null;
    }
}
