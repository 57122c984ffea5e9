package io.ringroute.internal.datajdbc;

import io.ringroute.internal.insight.DataReader;
import io.ringroute.internal.jdbc.insight.SqlMapping;
import io.ringroute.internal.jdbc.key.ColumnCodec;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.data.jdbc.core.convert.JdbcConverter;
import org.springframework.data.relational.core.dialect.Dialect;
import org.springframework.data.relational.core.mapping.AggregatePath;
import org.springframework.data.relational.core.mapping.RelationalMappingContext;
import org.springframework.data.relational.core.mapping.RelationalPersistentProperty;

/** Reads columns from Spring Data JDBC's mapping. */
public record RelationalMapping(
        Supplier<Stream<RelationalMappingContext>> contexts,
        Supplier<Dialect> dialect,
        Supplier<JdbcConverter> converter)
        implements SqlMapping {

    @Override
    public List<DataReader.Field> fieldsOf(Class<?> entity) {
        List<DataReader.Field> fields = new ArrayList<>();
        contexts.get()
                .filter(context -> context.hasPersistentEntityFor(entity))
                .findFirst()
                .ifPresent(
                        context -> add(context.getAggregatePath(context.getRequiredPersistentEntity(entity)), fields));
        return fields;
    }

    @Override
    public ColumnCodec codecOf(Class<?> entity, String field) {
        return ConverterCodec.of(converter.get(), entity, field);
    }

    private void add(AggregatePath parent, List<DataReader.Field> fields) {
        for (RelationalPersistentProperty property : parent.getRequiredLeafEntity()) {
            AggregatePath path = parent.append(property);
            if (property.isEmbedded()) {
                add(path, fields);
            } else if (!property.isEntity() && !property.isCollectionLike() && !property.isMap()) {
                String column = path.getColumnInfo().name().toSql(dialect.get().getIdentifierProcessing());
                fields.add(new DataReader.Field(path.toDotPath(), column, property.getType()));
            }
        }
    }
}
