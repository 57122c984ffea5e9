package io.ringroute.internal.jpa;

import io.ringroute.internal.insight.DataReader;
import io.ringroute.internal.jdbc.SqlMapping;
import jakarta.persistence.EntityManagerFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.metamodel.mapping.BasicValuedModelPart;
import org.hibernate.metamodel.mapping.EmbeddableValuedModelPart;
import org.hibernate.metamodel.mapping.EntityAssociationMapping;
import org.hibernate.metamodel.mapping.ForeignKeyDescriptor;
import org.hibernate.metamodel.mapping.ModelPart;

/** Reads columns from Hibernate's mapping. */
public final class JpaMapping implements SqlMapping {

    private final Supplier<Stream<EntityManagerFactory>> factories;
    private final JpaCatalog catalog;

    public JpaMapping(Supplier<Stream<EntityManagerFactory>> factories, JpaCatalog catalog) {
        this.factories = factories;
        this.catalog = catalog;
    }

    @Override
    public List<DataReader.Field> fieldsOf(Class<?> entity) {
        List<DataReader.Field> fields = new ArrayList<>();
        factories
                .get()
                .flatMap(factory -> Stream.ofNullable(factory.unwrap(SessionFactoryImplementor.class)
                        .getMappingMetamodel()
                        .findEntityDescriptor(entity)))
                .findFirst()
                .ifPresent(persister -> {
                    String table = persister.getMappedTableDetails().getTableName();
                    add(
                            Objects.requireNonNullElse(persister.getIdentifierPropertyName(), ""),
                            persister.getIdentifierMapping(),
                            table,
                            fields);
                    persister.forEachAttributeMapping(
                            attribute -> add(attribute.getAttributeName(), attribute, table, fields));
                });
        return fields;
    }

    @Override
    public boolean followsRoot(Class<?> entity) {
        return catalog.followsRoot(entity);
    }

    private static void add(String name, ModelPart part, String table, List<DataReader.Field> fields) {
        if (part instanceof BasicValuedModelPart column) {
            if (!column.isFormula()
                    && !column.isLob()
                    && column.getContainingTableExpression().equals(table)) {
                fields.add(new DataReader.Field(
                        name,
                        column.getSelectionExpression(),
                        column.getJavaType().getJavaTypeClass()));
            }
        } else if (part instanceof EmbeddableValuedModelPart embedded) {
            String prefix = name.isEmpty() ? "" : name + ".";
            embedded.getEmbeddableTypeDescriptor()
                    .forEachAttributeMapping(each -> add(prefix + each.getAttributeName(), each, table, fields));
        } else if (part instanceof EntityAssociationMapping reference
                && reference.getSideNature() == ForeignKeyDescriptor.Nature.KEY) {
            add(name, reference.getForeignKeyDescriptor().getKeyPart(), table, fields);
        }
    }
}
