package io.ringroute.internal.jpa.mapping;

import io.ringroute.internal.jdbc.tables.TableLink;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.hibernate.boot.Metadata;
import org.hibernate.engine.spi.CascadingActions;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.mapping.Column;
import org.hibernate.mapping.Component;
import org.hibernate.mapping.JoinedSubclass;
import org.hibernate.mapping.OneToOne;
import org.hibernate.mapping.PersistentClass;
import org.hibernate.mapping.Property;
import org.hibernate.mapping.Table;
import org.hibernate.mapping.ToOne;
import org.hibernate.mapping.UnionSubclass;
import org.hibernate.mapping.Value;
import org.jspecify.annotations.Nullable;

/** Finds in Hibernate's mapping how the tables of partitioned entities refer to each other, foreign key or not. */
public final class TableLinks {

    private final Metadata metadata;
    private final SessionFactoryImplementor factory;
    private final Predicate<PersistentClass> isSpread;
    private final List<TableLink> links = new ArrayList<>();

    private TableLinks(Metadata metadata, SessionFactoryImplementor factory, Predicate<PersistentClass> isSpread) {
        this.metadata = metadata;
        this.factory = factory;
        this.isSpread = isSpread;
    }

    public static List<TableLink> of(
            Metadata metadata, SessionFactoryImplementor factory, Predicate<PersistentClass> isSpread) {
        TableLinks found = new TableLinks(metadata, factory, isSpread);
        metadata.getEntityBindings().stream().filter(isSpread).forEach(found::addEntity);
        return found.links;
    }

    private void addEntity(PersistentClass entity) {
        if (entity instanceof JoinedSubclass subclass) {
            add(
                    entity.getTable(),
                    subclass.getKey().getColumns(),
                    entity.getSuperclass().getKey(),
                    false);
        }
        entity.getJoins().forEach(join -> add(join.getTable(), join.getKey().getColumns(), entity.getKey(), false));
        addValue(entity.getIdentifier(), false);
        entity.getProperties().forEach(this::addProperty);
    }

    private void addProperty(Property property) {
        addValue(property.getValue(), property.getCascadeStyle().doCascade(CascadingActions.PERSIST));
    }

    private void addValue(Value value, boolean cascades) {
        if (value instanceof Component embedded) {
            embedded.getProperties().forEach(this::addProperty);
        } else if (value instanceof ToOne one) {
            addReference(one, cascades && !EntityMapper.isShared(one));
        } else if (value instanceof org.hibernate.mapping.Collection many) {
            if (!many.isInverse()) {
                add(
                        many.getCollectionTable(),
                        many.getKey().getColumns(),
                        referenced(many.getOwner(), many.getReferencedPropertyName()),
                        false);
            }
            if (many.getElement() instanceof ToOne joined && !many.isInverse()) {
                addReference(joined, cascades);
            } else if (many.getElement() instanceof Component embedded) {
                addValue(embedded, false);
            }
        }
    }

    private void addReference(ToOne one, boolean owns) {
        PersistentClass target = metadata.getEntityBinding(one.getReferencedEntityName());
        boolean inverse = one instanceof OneToOne side && !side.isConstrained();
        if (target != null && isSpread.test(target) && !inverse && !one.hasFormula()) {
            add(one.getTable(), one.getConstraintColumns(), referenced(target, one.getReferencedPropertyName()), owns);
        }
    }

    private static Value referenced(PersistentClass entity, @Nullable String property) {
        return property == null
                ? entity.getKey()
                : entity.getReferencedProperty(property).getValue();
    }

    private void add(Table table, List<Column> columns, Value target, boolean ownsTarget) {
        if (!columns.isEmpty()
                && !target.hasFormula()
                && columns.size() == target.getColumns().size()) {
            for (String from : namesOf(table)) {
                namesOf(target.getTable())
                        .forEach(to -> links.add(
                                new TableLink(from, namesOf(columns), to, namesOf(target.getColumns()), ownsTarget)));
            }
        }
    }

    /** With a table for each class, a column is in the tables of the subclasses too. */
    private List<String> namesOf(Table table) {
        Stream<Table> inheriting = metadata.getEntityBindings().stream()
                .filter(entity -> entity.getTable().equals(table))
                .flatMap(entity -> entity.getSubclasses().stream())
                .filter(UnionSubclass.class::isInstance)
                .map(PersistentClass::getTable);
        return Stream.concat(Stream.of(table), inheriting)
                .distinct()
                .filter(Table::isPhysicalTable)
                .map(each -> factory.getSqlStringGenerationContext().format(each.getQualifiedTableName()))
                .toList();
    }

    private List<String> namesOf(List<Column> columns) {
        return columns.stream()
                .map(column -> column.getQuotedName(factory.getJdbcServices().getDialect()))
                .toList();
    }
}
