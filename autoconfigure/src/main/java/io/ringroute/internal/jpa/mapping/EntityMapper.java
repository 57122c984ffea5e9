package io.ringroute.internal.jpa.mapping;

import io.ringroute.ReferenceData;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jpa.mapping.Association.Leaves;
import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyProperty;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.Store;
import jakarta.persistence.ManyToMany;
import java.lang.reflect.AnnotatedElement;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.hibernate.MappingException;
import org.hibernate.annotations.OnDeleteAction;
import org.hibernate.boot.Metadata;
import org.hibernate.engine.spi.CascadingActions;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.mapping.Column;
import org.hibernate.mapping.Component;
import org.hibernate.mapping.ManyToOne;
import org.hibernate.mapping.OneToMany;
import org.hibernate.mapping.OneToOne;
import org.hibernate.mapping.PersistentClass;
import org.hibernate.mapping.Property;
import org.hibernate.mapping.SimpleValue;
import org.hibernate.mapping.Table;
import org.hibernate.mapping.ToOne;
import org.hibernate.mapping.UnionSubclass;
import org.hibernate.mapping.Value;
import org.jspecify.annotations.Nullable;

/** Reads Hibernate's mapping: each entity's table and key columns, and which entities live with another. */
public final class EntityMapper {

    /**
     * An association.
     *
     * @param owns whether the target is a child that is saved with this entity and belongs to no other
     * @param toOne whether the property holds one entity
     */
    record Link(
            PersistentClass from, String property, PersistentClass to, boolean owns, boolean toOne, Leaves leaves) {}

    private final Metadata metadata;
    private final SessionFactoryImplementor factory;
    private final EntityKeys keys;
    private final List<PersistentClass> classes;
    private final List<Link> links = new ArrayList<>();

    /** Each many-to-many association that cascades persist. */
    private final List<Link> cascadesToShared = new ArrayList<>();

    /**
     * The roots of the hierarchies whose rows are divided between the shards: partitioned entities and their children.
     */
    private final Set<String> spread = new HashSet<>();

    /** The roots of the reference tables: the other hierarchies that those refer to, directly or not. */
    private final Set<String> referenceTables = new HashSet<>();

    /** The roots of the hierarchies that a scope limits. */
    private final Set<String> scoped = new HashSet<>();

    public EntityMapper(Metadata metadata, SessionFactoryImplementor factory, EntityKeys keys) {
        this.metadata = metadata;
        this.factory = factory;
        this.keys = keys;
        classes = metadata.getEntityBindings().stream()
                .filter(PersistentClass::hasPojoRepresentation)
                .toList();
        for (PersistentClass entity : classes) {
            entity.getPropertyClosure().forEach(property -> addLinks(entity, property.getName(), property));
            if (entity.getIdentifier() instanceof Component id) {
                id.getProperties().forEach(part -> addLinks(entity, "id." + part.getName(), part));
            }
            EntityKey key = keys.of(entity.getMappedClass());
            if (key != null) {
                spread.add(rootOf(entity));
            }
            if (entity.getMappedClass().isAnnotationPresent(ReferenceData.class)) {
                referenceTables.add(rootOf(entity));
            }
            if (key != null && key.scoped()) {
                scoped.add(rootOf(entity));
            }
        }
        grow(spread, link -> {
            if (!cascadesToShared.contains(link)) {
                follow(link, spread);
            }
        });
        cascadesToShared.removeIf(link -> isSpread(link.to()));
        grow(spread, link -> follow(link, spread));
        grow(scoped, link -> follow(link, scoped));
        for (PersistentClass entity : classes) {
            if (isReference(entity) && isSpread(entity)) {
                throw SetupException.ofKeyedReference(entity.getMappedClass());
            }
        }
        grow(referenceTables, this::addReferenceTable);
    }

    /** The many-to-many associations that alone make their target a child, although tenants may mean to share it. */
    List<Link> cascadesToShared() {
        return cascadesToShared.stream().filter(link -> isSpread(link.from())).toList();
    }

    /** Hibernate's mapping does not tell this from a one-to-many through a join table, so the annotation decides. */
    private static boolean isManyToMany(Property property) {
        if (!(property.getValue() instanceof org.hibernate.mapping.Collection many)
                || !many.getOwner().hasPojoRepresentation()) {
            return false;
        }
        PersistentClass owner = many.getOwner();
        String path = many.getRole().substring(owner.getEntityName().length() + 1);
        Class<?> declaring = !path.contains(".")
                ? owner.getMappedClass()
                : ((Component) owner.getRecursiveProperty(path.substring(0, path.lastIndexOf('.')))
                                .getValue())
                        .getComponentClass();
        return property.getGetter(declaring).getMember() instanceof AnnotatedElement member
                && member.isAnnotationPresent(ManyToMany.class);
    }

    private void grow(Set<String> roots, Consumer<Link> step) {
        int known;
        do {
            known = roots.size();
            links.forEach(step);
        } while (roots.size() > known);
    }

    private static String rootOf(PersistentClass entity) {
        return entity.getRootClass().getEntityName();
    }

    private void addLinks(PersistentClass entity, String path, Property property) {
        Value value = property.getValue();
        boolean cascades = property.getCascadeStyle().doCascade(CascadingActions.PERSIST);
        if (value instanceof Component embedded) {
            embedded.getProperties().forEach(part -> addLinks(entity, path + "." + part.getName(), part));
        } else if (value instanceof ToOne one) {
            Leaves leaves = one instanceof OneToOne side && side.getMappedByProperty() != null
                    ? Leaves.SOURCE
                    : isEnforced(one) ? Leaves.TARGET : Leaves.EITHER;
            addLink(entity, path, one.getReferencedEntityName(), cascades && !isShared(one), true, leaves);
        } else if (value instanceof org.hibernate.mapping.Collection many) {
            if (many.getElement() instanceof OneToMany child) {
                Leaves leaves = many.isInverse() || isEnforced(many.getKey()) ? Leaves.SOURCE : Leaves.EITHER;
                addLink(entity, path, child.getReferencedEntityName(), true, false, leaves);
            } else if (many.getElement() instanceof ToOne joined) {
                addLink(entity, path, joined.getReferencedEntityName(), cascades, false, Leaves.TARGET);
                if (cascades && isManyToMany(property)) {
                    cascadesToShared.add(links.get(links.size() - 1));
                }
            } else {
                referencesIn(many.getElement())
                        .forEach(one ->
                                addLink(entity, path, one.getReferencedEntityName(), false, false, Leaves.TARGET));
            }
        }
    }

    private static boolean isEnforced(Value foreignKey) {
        return foreignKey instanceof SimpleValue key
                && key.isConstrained()
                && key.getOnDeleteAction() != OnDeleteAction.SET_NULL;
    }

    /** The to-one associations that a value is or embeds. */
    public static Stream<ToOne> referencesIn(Value value) {
        return value instanceof Component embedded
                ? embedded.getProperties().stream().flatMap(part -> referencesIn(part.getValue()))
                : value instanceof ToOne one ? Stream.of(one) : Stream.empty();
    }

    /** Whether other entities may refer to the same target. */
    public static boolean isShared(ToOne value) {
        return value instanceof ManyToOne many && !many.isLogicalOneToOne();
    }

    private void addLink(PersistentClass from, String path, String target, boolean owns, boolean toOne, Leaves leaves) {
        PersistentClass to = metadata.getEntityBinding(target);
        if (to != null) {
            links.add(new Link(from, path, to, owns, toOne, leaves));
        }
    }

    /** Adds the end of the link that has no key, if it lives with one of the roots. */
    private void follow(Link link, Set<String> roots) {
        if (link.owns()
                && roots.contains(rootOf(link.from()))
                && keys.of(link.to().getMappedClass()) == null) {
            roots.add(rootOf(link.to()));
        } else if (link.toOne()
                && roots.contains(rootOf(link.to()))
                && keys.of(link.from().getMappedClass()) == null) {
            roots.add(rootOf(link.from()));
        }
    }

    private void addReferenceTable(Link link) {
        if (!isSpread(link.to()) && (isSpread(link.from()) || isReference(link.from()))) {
            referenceTables.add(rootOf(link.to()));
        }
    }

    private boolean isReference(PersistentClass entity) {
        return referenceTables.contains(rootOf(entity));
    }

    /** Whether a scope must limit the entity, by its own key or that of one it lives with. */
    public boolean isScoped(PersistentClass entity) {
        return scoped.contains(rootOf(entity));
    }

    /** Hibernate's roles of the collections whose owner no scope limits, but whose elements belong to tenants. */
    public Set<String> sharedCollections() {
        return metadata.getCollectionBindings().stream()
                .filter(many -> !isScoped(many.getOwner()))
                .filter(many -> (many.getElement() instanceof OneToMany element
                                ? Stream.of(element.getReferencedEntityName())
                                : referencesIn(many.getElement()).map(ToOne::getReferencedEntityName))
                        .map(metadata::getEntityBinding)
                        .anyMatch(this::isScoped))
                .map(org.hibernate.mapping.Collection::getRole)
                .collect(Collectors.toSet());
    }

    public boolean isSpread(PersistentClass entity) {
        return spread.contains(rootOf(entity));
    }

    /** The associations between an entity whose rows are divided between the shards and one whose rows are not. */
    List<Link> linksToOrFromHome() {
        return links.stream()
                .filter(link -> isSpread(link.from()) != isSpread(link.to()))
                .toList();
    }

    /** The associations among partitioned entities and their children. */
    public List<Association> associations() {
        return links.stream()
                .filter(link -> isSpread(link.from()) && isSpread(link.to()))
                .map(link -> new Association(
                        link.from().getEntityName(),
                        link.property(),
                        link.to().getEntityName(),
                        link.owns(),
                        link.toOne(),
                        link.leaves()))
                .toList();
    }

    /** By Hibernate's entity name. */
    public Map<String, MappedEntity> map() {
        Map<String, MappedEntity> entities = new LinkedHashMap<>();
        classes.forEach(entity -> entities.put(entity.getEntityName(), map(entity)));
        return entities;
    }

    private MappedEntity map(PersistentClass entity) {
        Class<?> type = entity.getMappedClass();
        EntityKey key = keys.of(type);
        PersistentClass root = entity.getRootClass();
        if (!pathsOf(key).equals(pathsOf(keys.of(root.getMappedClass())))) {
            throw new SetupException(
                    type.getSimpleName() + " has another key than "
                            + root.getMappedClass().getSimpleName() + ", whose queries return it too.",
                    "Declare the key on " + root.getMappedClass().getSimpleName() + " alone.");
        }
        if (key != null) {
            key.parts().forEach(part -> requireSamePartition(type, part));
        }
        boolean tablePerClass = entity instanceof UnionSubclass;
        Table table = tablePerClass ? entity.getTable() : root.getTable();
        String name = table.isSubselect()
                ? type.getName()
                : factory.getSqlStringGenerationContext().format(table.getQualifiedTableName());
        KeyDefinition definition = key == null
                ? null
                : key.definition(part -> keyColumn(root, part)
                        .getQuotedName(factory.getJdbcServices().getDialect()));
        List<String> parents = links.stream()
                .filter(link -> link.from().equals(entity) && link.toOne() && isSpread(link.to()))
                .map(Link::property)
                .toList();
        List<KeyProperty> keyInId = key == null
                ? List.of()
                : key.properties().stream().filter(part -> isInId(root, part)).toList();
        return new MappedEntity(
                entity.getEntityName(),
                type,
                new Dataset(
                        Store.JDBC,
                        name,
                        type.getSimpleName(),
                        key != null ? Distribution.KEYED : distributionWithoutKey(entity),
                        definition,
                        key != null ? key.scoped() : isScoped(entity)),
                key,
                scoped.contains(rootOf(entity)),
                (tablePerClass || entity.equals(root)) && table.isPhysicalTable(),
                parents,
                keyInId);
    }

    /** A key on an association places the entity by the target's id, so a target that is itself placed must agree. */
    private void requireSamePartition(Class<?> type, KeyProperty part) {
        Class<?> target = part.target();
        if (target == null || classes.stream().noneMatch(each -> each.getMappedClass() == target && isSpread(each))) {
            return;
        }
        if (pathsOf(keys.of(target)).stream().noneMatch(path -> part.path().equals(part.attribute() + "." + path))) {
            throw new SetupException(
                    "The key " + type.getSimpleName() + "." + part.attribute() + " is the id of a "
                            + target.getSimpleName()
                            + ", which is not placed by its id, so the two would be on different shards.",
                    "Remove that @PartitionKey, and the " + type.getSimpleName() + " will live with its "
                            + target.getSimpleName() + ".");
        }
    }

    private static boolean isInId(PersistentClass entity, KeyProperty part) {
        return entity.getIdentifier()
                .getColumns()
                .containsAll(
                        entity.getRecursiveProperty(part.attribute()).getValue().getColumns());
    }

    private Distribution distributionWithoutKey(PersistentClass owner) {
        return isSpread(owner) ? Distribution.CHILD : isReference(owner) ? Distribution.REFERENCE : Distribution.HOME;
    }

    /** Gives the name of every table, those of collections too, and its distribution unless it has a key of its own. */
    public void forEachTable(BiConsumer<String, Distribution> action) {
        BiConsumer<Table, PersistentClass> each = (table, owner) -> {
            if (table.isPhysicalTable()) {
                action.accept(
                        factory.getSqlStringGenerationContext().format(table.getQualifiedTableName()),
                        distributionWithoutKey(owner));
            }
        };
        for (PersistentClass entity : classes) {
            each.accept(entity.getTable(), entity);
            entity.getJoins().forEach(join -> each.accept(join.getTable(), entity));
        }
        metadata.getCollectionBindings().stream()
                .filter(many -> !many.isInverse())
                .forEach(many -> each.accept(many.getCollectionTable(), many.getOwner()));
    }

    private static List<String> pathsOf(@Nullable EntityKey key) {
        return key == null
                ? List.of()
                : key.properties().stream().map(KeyProperty::path).toList();
    }

    /** The column of a part of the key, which must be in the table of the hierarchy's root. */
    public static Column keyColumn(PersistentClass entity, KeyProperty part) {
        String problem = "The key " + entity.getMappedClass().getSimpleName() + "." + part.attribute()
                + " is not stored in one column of the entity's table.";
        String remedy =
                "Put @PartitionKey on a basic attribute, which may be part of the id or of an embeddable, or on a @ManyToOne whose column holds its target's id.";
        try {
            Value value = entity.getRecursiveProperty(part.attribute()).getValue();
            if (value.getSelectables().size() == 1
                    && value.getSelectables().get(0) instanceof Column column
                    && !(value instanceof ToOne reference && !reference.isReferenceToPrimaryKey())
                    && value.getTable().equals(entity.getTable())) {
                return column;
            }
        } catch (MappingException unmapped) {
            throw new SetupException(problem, remedy, unmapped);
        }
        throw new SetupException(problem, remedy);
    }
}
