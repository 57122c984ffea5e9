package io.ringroute.internal.jpa.filter;

import io.ringroute.internal.jpa.event.UnlinkedChildren;
import io.ringroute.internal.jpa.mapping.EntityMapper;
import io.ringroute.internal.key.EntityKey;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.hibernate.MappingException;
import org.hibernate.boot.Metadata;
import org.hibernate.engine.spi.CascadingActions;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.mapping.Column;
import org.hibernate.mapping.Component;
import org.hibernate.mapping.OneToMany;
import org.hibernate.mapping.PersistentClass;
import org.hibernate.mapping.Property;
import org.hibernate.mapping.Table;
import org.hibernate.mapping.ToOne;
import org.hibernate.mapping.UnionSubclass;
import org.hibernate.mapping.Value;
import org.hibernate.sql.Template;
import org.jspecify.annotations.Nullable;

/** Writes the SQL that limits a table to the scope: by the entity's own key, or through the parents that it lives with. */
final class Restrictions {

    /** How many parents away a child's scoped ancestor may be. */
    private static final int MAX_DEPTH = 4;

    /** A condition on a table, given how to write its columns, and the entity whose key decides it. */
    record Restriction(EntityKey key, Function<UnaryOperator<String>, String> sql) {}

    private final TenantFilter filter;
    private final Metadata metadata;
    private final SessionFactoryImplementor factory;
    private final EntityMapper mapper;

    Restrictions(TenantFilter filter, Metadata metadata, SessionFactoryImplementor factory, EntityMapper mapper) {
        this.filter = filter;
        this.metadata = metadata;
        this.factory = factory;
        this.mapper = mapper;
    }

    /**
     * Null for a root entity that no scope limits. A child whose parent no condition can reach gets a condition that
     * refuses every key's scope.
     */
    @Nullable
    Restriction of(PersistentClass entity) {
        Restriction restriction = restrictionOf(entity, List.of());
        if (restriction != null || !mapper.isScoped(entity)) {
            return restriction;
        }
        EntityKey anyKey = metadata.getEntityBindings().stream()
                .filter(PersistentClass::hasPojoRepresentation)
                .map(each -> filter.entityKeys().of(each.getMappedClass()))
                .filter(key -> key != null && key.scoped())
                .findFirst()
                .orElseThrow();
        return new Restriction(
                Objects.requireNonNull(anyKey), names -> filter.refusal(entity.getJpaEntityName()) + " = 1");
    }

    /** For a collection's own table: a row is in the scope if its owner is, or else if its element is. */
    @Nullable
    Restriction of(org.hibernate.mapping.Collection collection) {
        List<@Nullable Restriction> ways = new ArrayList<>();
        ways.add(ofRowsOf(collection.getOwner(), collection.getKey(), collection.getReferencedPropertyName()));
        if (ways.get(0) == null) {
            EntityMapper.referencesIn(collection.getElement())
                    .forEach(element -> ways.add(ofRowsOf(
                            metadata.getEntityBinding(element.getReferencedEntityName()),
                            element,
                            element.isReferenceToPrimaryKey() ? null : element.getReferencedPropertyName())));
        }
        return anyOf(ways);
    }

    /**
     * For a table whose rows each belong to one entity. Null if no scope limits that entity.
     *
     * @param property what the foreign key refers to, if that is not the entity's id
     */
    @Nullable
    Restriction ofRowsOf(PersistentClass entity, Value foreignKey, @Nullable String property) {
        PersistentClass root = entity.getRootClass();
        Restriction above = of(root);
        if (above == null) {
            return null;
        }
        Value named = property == null ? root.getIdentifier() : valueOf(root, property);
        Value target = named != null && !named.hasColumns() ? root.getIdentifier() : named;
        return new Restriction(
                above.key(),
                names -> target == null || !target.getTable().equals(root.getTable())
                        ? filter.refusal("The table " + nameOf(foreignKey.getTable())) + " = 1"
                        : amongParents(list(foreignKey, names), root, target, above, 0));
    }

    /** @param below the children whose ancestor this is */
    private @Nullable Restriction restrictionOf(PersistentClass entity, List<PersistentClass> below) {
        EntityKey key = entity.hasPojoRepresentation() ? filter.entityKeys().of(entity.getMappedClass()) : null;
        if (key != null) {
            return !key.scoped()
                    ? null
                    : new Restriction(
                            key,
                            names -> IntStream.range(0, key.parts().size())
                                    .mapToObj(slot -> read(
                                                    EntityMapper.keyColumn(
                                                            entity, key.parts().get(slot)),
                                                    names) + " = " + filter.part(key, slot))
                                    .collect(Collectors.joining(" and ", "( ", " )")));
        } else if (below.size() == MAX_DEPTH || below.contains(entity) || !mapper.isScoped(entity)) {
            return null;
        }
        Restriction linked = throughParents(
                entity, Stream.concat(below.stream(), Stream.of(entity)).toList());
        return linked == null
                ? null
                : new Restriction(
                        linked.key(),
                        names -> "( "
                                + UnlinkedChildren.mark(entity.getEntityName(), list(entity.getIdentifier(), names))
                                + linked.sql().apply(names) + " )");
    }

    /** @param path the child, after the children whose ancestor it is */
    private @Nullable Restriction throughParents(PersistentClass entity, List<PersistentClass> path) {
        List<@Nullable Restriction> ways = new ArrayList<>();
        for (ToOne parent : Stream.concat(
                        Stream.of(entity.getIdentifier()),
                        entity.getProperties().stream().map(Property::getValue))
                .flatMap(EntityMapper::referencesIn)
                .toList()) {
            Restriction through = through(
                    entity,
                    parent.hasColumns() ? parent : entity.getIdentifier(),
                    rootOf(parent.getReferencedEntityName()),
                    parent.isReferenceToPrimaryKey() ? null : parent.getReferencedPropertyName(),
                    path);
            if (through != null && !parent.isNullable()) {
                return through;
            }
            ways.add(through);
        }
        for (org.hibernate.mapping.Collection children : metadata.getCollectionBindings()) {
            if (children.getElement() instanceof OneToMany child
                    && rootOf(child.getReferencedEntityName()).equals(entity)) {
                ways.add(through(
                        entity,
                        children.getKey(),
                        children.getOwner().getRootClass(),
                        children.getReferencedPropertyName(),
                        path));
            }
        }
        ways.addAll(throughOwners(entity, path));
        return anyOf(ways);
    }

    /** A child whose parents are all optional belongs to the scope through whichever it has. */
    private @Nullable Restriction anyOf(List<@Nullable Restriction> ways) {
        // The two sides of an association give the same condition.
        Map<String, Restriction> distinct = new LinkedHashMap<>();
        for (Restriction way : ways) {
            if (way != null) {
                distinct.putIfAbsent(way.sql().apply(TableCondition::column), way);
            }
        }
        return distinct.values().stream()
                .reduce((one, other) -> new Restriction(
                        one.key(),
                        names -> "( " + one.sql().apply(names) + " or "
                                + other.sql().apply(names) + " )"))
                .orElse(null);
    }

    /** Restricts a child whose own table does not name its parent: the parent's table names it, or a join table does. */
    private List<Restriction> throughOwners(PersistentClass child, List<PersistentClass> path) {
        List<Restriction> ways = new ArrayList<>();
        int depth = path.size();
        for (PersistentClass owner : metadata.getEntityBindings()) {
            for (Property property : leavesOf(owner.getProperties()).toList()) {
                Value value = property.getValue();
                Value reference = value instanceof org.hibernate.mapping.Collection many ? many.getElement() : value;
                boolean owns = reference instanceof ToOne one
                        && one.isReferenceToPrimaryKey()
                        && rootOf(one.getReferencedEntityName()).equals(child)
                        && !(value instanceof ToOne direct && EntityMapper.isShared(direct))
                        && property.getCascadeStyle().doCascade(CascadingActions.PERSIST);
                Restriction above = owns ? restrictionOf(owner.getRootClass(), path) : null;
                if (above != null) {
                    // A one-to-one that shares its id has no column of its own.
                    Value childId = reference.hasColumns() ? reference : owner.getIdentifier();
                    Value ownerId =
                            value instanceof org.hibernate.mapping.Collection many ? many.getKey() : owner.getKey();
                    UnaryOperator<String> aliased = column -> "link" + depth + "." + column;
                    String linked = "select " + list(childId, aliased) + " from " + nameOf(reference.getTable())
                            + " link" + depth + " where "
                            + amongParents(
                                    list(ownerId, aliased),
                                    owner.getRootClass(),
                                    owner.getRootClass().getIdentifier(),
                                    above,
                                    depth);
                    ways.add(new Restriction(
                            above.key(),
                            names -> "( " + list(child.getIdentifier(), names) + " ) in ( " + linked + " )"));
                }
            }
        }
        return ways;
    }

    /** The properties, with those of each embeddable in its place. */
    private static Stream<Property> leavesOf(List<Property> properties) {
        return properties.stream()
                .flatMap(property -> property.getValue() instanceof Component embedded
                        ? leavesOf(embedded.getProperties())
                        : Stream.of(property));
    }

    /**
     * Restricts a child to the rows whose foreign key names a parent in the scope.
     *
     * @param property what the foreign key refers to, if that is not the parent's id
     */
    private @Nullable Restriction through(
            PersistentClass child,
            Value foreignKey,
            PersistentClass parent,
            @Nullable String property,
            List<PersistentClass> path) {
        Value named = property == null ? parent.getIdentifier() : valueOf(parent, property);
        Value target = named != null && !named.hasColumns() ? parent.getIdentifier() : named;
        if (target == null
                || !target.getTable().equals(parent.getTable())
                || !foreignKey.hasColumns()
                || !foreignKey.getTable().equals(child.getTable())) {
            return null;
        }
        Restriction above = restrictionOf(parent, path);
        return above == null
                ? null
                : new Restriction(
                        above.key(),
                        names -> amongParents(list(foreignKey, names), parent, target, above, path.size()));
    }

    /** Null if the property is a subclass's. */
    private static @Nullable Value valueOf(PersistentClass root, String property) {
        try {
            return root.getReferencedProperty(property).getValue();
        } catch (MappingException elsewhere) {
            return null;
        }
    }

    private String amongParents(String columns, PersistentClass parent, Value target, Restriction above, int depth) {
        UnaryOperator<String> aliased = column -> "parent" + depth + "." + column;
        return "( " + columns + " ) in ( select " + list(target, aliased) + " from " + rowsOf(parent) + " parent"
                + depth + " where " + above.sql().apply(aliased) + " )";
    }

    /** The root's table, or with a table for each class, the union of them all. */
    private String rowsOf(PersistentClass root) {
        if (root.getSubclasses().stream().noneMatch(UnionSubclass.class::isInstance)) {
            return nameOf(root.getTable());
        }
        String columns = root.getTable().getColumns().stream()
                .map(column -> "each_class." + nameOf(column))
                .collect(Collectors.joining(", "));
        return root.getSubclassClosure().stream()
                .map(PersistentClass::getTable)
                .distinct()
                .filter(Table::isPhysicalTable)
                .map(table -> "select " + columns + " from " + nameOf(table) + " each_class")
                .collect(Collectors.joining(" union all ", "( ", " )"));
    }

    /** The table as Hibernate writes it in a from clause. */
    String nameOf(Table table) {
        return table.isSubselect()
                ? "( " + table.getSubselect() + " )"
                : factory.getSqlStringGenerationContext().format(table.getQualifiedTableName());
    }

    String firstColumn(Value value) {
        return nameOf(value.getColumns().get(0));
    }

    /** The column as the application's own conditions see it: through its {@code @ColumnTransformer}, if it has one. */
    private String read(Column column, UnaryOperator<String> names) {
        String template = column.getTemplate(factory.getJdbcServices().getDialect(), factory.getTypeConfiguration());
        String qualified = Template.TEMPLATE + "." + nameOf(column);
        String sql = template.replace(qualified, names.apply(nameOf(column)));
        return template.equals(qualified) ? sql : "( " + sql + " )";
    }

    private String list(Value value, UnaryOperator<String> names) {
        return value.getColumns().stream().map(this::nameOf).map(names).collect(Collectors.joining(", "));
    }

    private PersistentClass rootOf(String entity) {
        return metadata.getEntityBinding(entity).getRootClass();
    }

    private String nameOf(Column column) {
        return column.getQuotedName(factory.getJdbcServices().getDialect());
    }
}
