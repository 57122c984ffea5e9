package io.ringroute.internal.datajdbc;

import io.ringroute.internal.relational.SqlColumn;
import java.sql.JDBCType;
import java.sql.SQLType;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.data.jdbc.core.convert.JdbcConverter;
import org.springframework.data.jdbc.core.mapping.JdbcValue;
import org.springframework.data.relational.core.dialect.Dialect;
import org.springframework.data.relational.core.mapping.AggregatePath;
import org.springframework.data.relational.core.mapping.RelationalPersistentEntity;
import org.springframework.data.relational.core.mapping.RelationalPersistentProperty;
import org.springframework.jdbc.core.SqlTypeValue;
import org.springframework.jdbc.core.StatementCreatorUtils;

/** The columns of an aggregate's root table. */
final class Columns {

    /** A property that has one column, perhaps inside embedded objects. */
    record Leaf(String path, List<RelationalPersistentProperty> properties, SqlColumn column) {}

    private final RelationalPersistentEntity<?> entity;
    private final JdbcConverter converter;
    private final Dialect dialect;
    private final String table;
    private final List<Leaf> leaves = new ArrayList<>();
    private boolean hasChildren;

    Columns(RelationalPersistentEntity<?> entity, JdbcConverter converter, Dialect dialect) {
        this.entity = entity;
        this.converter = converter;
        this.dialect = dialect;
        this.table = entity.getQualifiedTableName().toSql(dialect.getIdentifierProcessing());
        collect(converter.getMappingContext().getAggregatePath(entity), entity);
    }

    private void collect(AggregatePath parent, RelationalPersistentEntity<?> owner) {
        for (RelationalPersistentProperty property : owner) {
            AggregatePath path = parent.append(property);
            if (path.isEmbedded()) {
                collect(path, converter.getMappingContext().getRequiredPersistentEntity(property));
            } else if (property.isEntity()) {
                hasChildren = true;
            } else {
                String name = path.getColumnInfo().name().toSql(dialect.getIdentifierProcessing());
                leaves.add(new Leaf(
                        path.toDotPath(),
                        path.getRequiredPersistentPropertyPath().toList(),
                        columnOf(property, name)));
            }
        }
    }

    private SqlColumn columnOf(RelationalPersistentProperty property, String name) {
        Class<?> type = converter.getColumnType(property);
        SQLType target = converter.getTargetSqlType(property);
        return new SqlColumn(
                table,
                name,
                value -> {
                    JdbcValue written = converter.writeJdbcValue(value, type, target);
                    // A converter's own SQL type, as for a database's enum, must reach the statement.
                    return written.getValue() instanceof String && written.getJdbcType() == JDBCType.OTHER
                            ? written
                            : written.getValue();
                },
                (statement, position, stored) -> {
                    if (stored instanceof JdbcValue typed) {
                        statement.setObject(position, typed.getValue(), Types.OTHER);
                    } else {
                        StatementCreatorUtils.setParameterValue(statement, position, SqlTypeValue.TYPE_UNKNOWN, stored);
                    }
                });
    }

    RelationalPersistentEntity<?> entity() {
        return entity;
    }

    String table() {
        return table;
    }

    Dialect dialect() {
        return dialect;
    }

    /** Whether the aggregate has rows in other tables too. */
    boolean hasChildren() {
        return hasChildren;
    }

    /** The leaves at or below a property. As in Spring Data's criteria, the name may also be a column's. */
    List<Leaf> under(String name) {
        List<Leaf> found = leaves.stream()
                .filter(leaf -> (leaf.path() + ".").startsWith(name + "."))
                .toList();
        return !found.isEmpty()
                ? found
                : leaves.stream()
                        .filter(leaf -> leaf.column().bareName().equalsIgnoreCase(name))
                        .toList();
    }

    /** @param depth how many of the leaf's properties lead to the holder: 0 for the aggregate itself */
    @Nullable
    Object read(Leaf leaf, Object holder, int depth) {
        Object value = holder;
        for (int i = depth; i < leaf.properties().size() && value != null; i++) {
            RelationalPersistentProperty property = leaf.properties().get(i);
            value = property.getOwner().getPropertyAccessor(value).getProperty(property);
        }
        return value;
    }
}
