package io.ringroute.internal.jpa.unit;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jpa.filter.TenantFilter;
import io.ringroute.internal.jpa.mapping.HibernateCodec;
import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.KeyProperty;
import io.ringroute.internal.relational.EntityTable;
import io.ringroute.internal.relational.SqlColumn;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.metamodel.mapping.BasicValuedModelPart;
import org.hibernate.metamodel.mapping.JdbcMapping;
import org.hibernate.metamodel.mapping.SelectableMapping;
import org.hibernate.persister.entity.EntityPersister;
import org.hibernate.persister.entity.UnionSubclassEntityPersister;
import org.hibernate.type.descriptor.ValueBinder;
import org.hibernate.type.descriptor.WrapperOptions;
import org.jspecify.annotations.Nullable;

/** An entity's table as Hibernate maps it. */
public final class JpaTable extends EntityTable {

    private final EntityPersister persister;
    private final boolean needsCallersThread;
    private final ReferenceReach referenceReach;
    private final List<SqlColumn> idColumns = new ArrayList<>();

    JpaTable(
            Dataset dataset,
            @Nullable EntityKey key,
            EntityPersister persister,
            boolean needsCallersThread,
            ReferenceReach referenceReach) {
        super(dataset, key);
        this.persister = persister;
        this.needsCallersThread = needsCallersThread;
        this.referenceReach = referenceReach;

        persister
                .getRootEntityDescriptor()
                .getIdentifierMapping()
                .forEachSelectable((index, column) -> idColumns.add(columnOf(column)));
    }

    @Override
    public Class<?> type() {
        return persister.getMappedClass();
    }

    @Override
    public boolean needsCallersThread() {
        return needsCallersThread;
    }

    @Override
    public boolean leadsToReferences() {
        return referenceReach.startsAt(type());
    }

    public boolean isIn(SharedSessionContractImplementor session, Object id) {
        return persister.getIdentifierMapping().getJavaType().isInstance(id)
                && session.getPersistenceContextInternal().containsEntity(session.generateEntityKey(id, persister));
    }

    @Override
    public String idPath() {
        return Objects.requireNonNullElse(persister.getIdentifierPropertyName(), "");
    }

    @Override
    public @Nullable SqlColumn column(String path) {
        BasicValuedModelPart basic = TenantFilter.basicPart(persister, path);
        return basic != null && !basic.isFormula() ? columnOf(basic) : null;
    }

    @Override
    public List<SqlColumn> idColumns() {
        return idColumns;
    }

    @Override
    protected List<@Nullable Object> storedId(Object id) {
        List<@Nullable Object> values = new ArrayList<>();
        Object typed = persister.getIdentifierMapping().getJavaType().coerce(id);
        persister.getIdentifierMapping().forEachJdbcValue(typed, (index, value, mapping) -> values.add(value), null);
        return values;
    }

    @Override
    protected boolean isOrdered(KeyProperty slot) {
        BasicValuedModelPart basic = TenantFilter.basicPart(persister, slot.path());
        return super.isOrdered(slot)
                && basic != null
                && basic.getJdbcMapping().getValueConverter() == null
                && !basic.getJdbcMapping().getJdbcType().isStringLike();
    }

    @SuppressWarnings("unchecked") // Hibernate's binder is raw, and takes what its own mapping converted.
    private SqlColumn columnOf(SelectableMapping column) {
        JdbcMapping mapping = column.getJdbcMapping();
        ValueBinder<Object> binder = mapping.getJdbcValueBinder();
        WrapperOptions options = HibernateCodec.optionsOf(persister.getFactory());
        return new SqlColumn(
                // With a table for each class, this is the union of them all.
                persister instanceof UnionSubclassEntityPersister union
                        ? union.getTableName()
                        : column.getContainingTableExpression(),
                Objects.requireNonNullElse(HibernateCodec.readExpression(column, "t"), column.getSelectionExpression()),
                mapping::convertToRelationalValue,
                (statement, position, stored) -> binder.bind(statement, stored, position, options));
    }
}
