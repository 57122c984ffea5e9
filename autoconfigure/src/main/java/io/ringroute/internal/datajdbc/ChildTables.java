package io.ringroute.internal.datajdbc;

import io.ringroute.internal.jdbc.tables.TableLink;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.springframework.data.relational.core.dialect.Dialect;
import org.springframework.data.relational.core.mapping.AggregatePath;
import org.springframework.data.relational.core.mapping.RelationalMappingContext;
import org.springframework.data.relational.core.mapping.RelationalPersistentProperty;
import org.springframework.data.relational.core.sql.SqlIdentifier;

/** Finds the tables of an aggregate's children, which need have no foreign key. */
final class ChildTables {

    private ChildTables() {}

    static List<TableLink> of(Class<?> root, RelationalMappingContext mapping, Dialect dialect) {
        Function<SqlIdentifier, String> sql = name -> name.toSql(dialect.getIdentifierProcessing());
        List<TableLink> links = new ArrayList<>();
        for (var found : mapping.findPersistentPropertyPaths(root, RelationalPersistentProperty::isEntity)) {
            AggregatePath path = mapping.getAggregatePath(found);
            if (!path.isEmbedded() && path.getIdDefiningParentPath().hasIdProperty()) {
                AggregatePath.TableInfo child = path.getTableInfo();
                AggregatePath.TableInfo parent = path.getIdDefiningParentPath().getTableInfo();
                links.add(new TableLink(
                        sql.apply(child.qualifiedTableName()),
                        namesOf(child.backReferenceColumnInfos(), sql),
                        sql.apply(parent.qualifiedTableName()),
                        namesOf(parent.idColumnInfos(), sql),
                        false));
            }
        }
        return links;
    }

    private static List<String> namesOf(AggregatePath.ColumnInfos columns, Function<SqlIdentifier, String> sql) {
        List<String> names = new ArrayList<>();
        columns.forEach((path, column) -> names.add(sql.apply(column.name())));
        return names;
    }
}
