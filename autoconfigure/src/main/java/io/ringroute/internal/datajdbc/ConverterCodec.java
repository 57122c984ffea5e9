package io.ringroute.internal.datajdbc;

import io.ringroute.internal.jdbc.key.ColumnCodec;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.springframework.data.jdbc.core.convert.JdbcConverter;
import org.springframework.data.relational.core.conversion.AbstractRelationalConverter;
import org.springframework.data.relational.core.mapping.RelationalPersistentProperty;
import org.springframework.jdbc.support.JdbcUtils;
import org.springframework.util.ClassUtils;

/** Takes a value to its column and back with Spring Data JDBC's converter, and so with the application's conversions. */
record ConverterCodec(JdbcConverter converter, RelationalPersistentProperty property) implements ColumnCodec {

    static ColumnCodec of(JdbcConverter converter, Class<?> entity, String path) {
        return new ConverterCodec(
                converter,
                converter
                        .getMappingContext()
                        .getPersistentPropertyPath(path, entity)
                        .getLeafProperty());
    }

    @Override
    public boolean converts() {
        return !(converter instanceof AbstractRelationalConverter standard)
                || standard.getConversions()
                        .hasCustomWriteTarget(ClassUtils.resolvePrimitiveIfNecessary(property.getType()));
    }

    @Override
    public @Nullable Object read(ResultSet row, int position) throws SQLException {
        return converter.readValue(JdbcUtils.getResultSetValue(row, position), property.getTypeInformation());
    }

    @Override
    public @Nullable Object written(Object value) {
        return converter
                .writeJdbcValue(value, converter.getColumnType(property), converter.getTargetSqlType(property))
                .getValue();
    }

    @Override
    public @Nullable Object readBack(Object value, AnyShard database) {
        return converter.readValue(written(value), property.getTypeInformation());
    }
}
