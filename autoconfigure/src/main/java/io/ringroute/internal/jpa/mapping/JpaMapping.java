package io.ringroute.internal.jpa.mapping;

import io.ringroute.internal.insight.DataReader;
import io.ringroute.internal.jdbc.insight.SqlMapping;
import io.ringroute.internal.jdbc.key.ColumnCodec;
import jakarta.persistence.EntityManagerFactory;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.metamodel.mapping.BasicValuedModelPart;
import org.hibernate.metamodel.mapping.EmbeddableValuedModelPart;
import org.hibernate.metamodel.mapping.EntityAssociationMapping;
import org.hibernate.metamodel.mapping.ForeignKeyDescriptor;
import org.hibernate.metamodel.mapping.ModelPart;
import org.hibernate.persister.entity.EntityPersister;

/** Reads columns from Hibernate's mapping. */
public final class JpaMapping implements SqlMapping {

    private final Supplier<Stream<EntityManagerFactory>> factories;

    public JpaMapping(Supplier<Stream<EntityManagerFactory>> factories) {
        this.factories = factories;
    }

    @Override
    public List<DataReader.Field> fieldsOf(Class<?> entity) {
        List<DataReader.Field> fields = new ArrayList<>();
        persisterOf(entity)
                .ifPresent(persister -> columnsOf(persister).forEach((name, column) -> {
                    if (!column.isFormula()
                            && !column.isLob()
                            && column.getContainingTableExpression()
                                    .equals(persister.getMappedTableDetails().getTableName())) {
                        fields.add(new DataReader.Field(
                                name,
                                column.getSelectionExpression(),
                                column.getJavaType().getJavaTypeClass()));
                    }
                }));
        return fields;
    }

    @Override
    public ColumnCodec codecOf(Class<?> entity, String field) {
        return codecOf(persisterOf(entity).orElseThrow(), field);
    }

    public static ColumnCodec codecOf(EntityPersister entity, String path) {
        Map<String, BasicValuedModelPart> columns = columnsOf(entity);
        // A key on an association is its target's id, and that column goes by the association's name.
        BasicValuedModelPart column =
                columns.get(columns.containsKey(path) ? path : path.substring(0, Math.max(0, path.lastIndexOf('.'))));
        return new HibernateCodec(Objects.requireNonNull(column, path), entity.getFactory());
    }

    private Optional<EntityPersister> persisterOf(Class<?> entity) {
        return factories
                .get()
                .flatMap(factory -> Stream.ofNullable(factory.unwrap(SessionFactoryImplementor.class)
                        .getMappingMetamodel()
                        .findEntityDescriptor(entity)))
                .findFirst();
    }

    /** The properties that have one column, by their paths. */
    private static Map<String, BasicValuedModelPart> columnsOf(EntityPersister entity) {
        Map<String, BasicValuedModelPart> columns = new LinkedHashMap<>();
        add(Objects.requireNonNullElse(entity.getIdentifierPropertyName(), ""), entity.getIdentifierMapping(), columns);
        entity.forEachAttributeMapping(attribute -> add(attribute.getAttributeName(), attribute, columns));
        return columns;
    }

    private static void add(String name, ModelPart part, Map<String, BasicValuedModelPart> columns) {
        if (part instanceof BasicValuedModelPart column) {
            columns.put(name, column);
        } else if (part instanceof EmbeddableValuedModelPart embedded) {
            String prefix = name.isEmpty() ? "" : name + ".";
            embedded.getEmbeddableTypeDescriptor()
                    .forEachAttributeMapping(each -> add(prefix + each.getAttributeName(), each, columns));
        } else if (part instanceof EntityAssociationMapping reference
                && reference.getSideNature() == ForeignKeyDescriptor.Nature.KEY) {
            add(name, reference.getForeignKeyDescriptor().getKeyPart(), columns);
        }
    }
}
