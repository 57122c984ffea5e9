package io.ringroute.sql.generated;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A generated table: an entity's, or a child without an entity. Each row has a unique {@code mark} above 2^53, and the
 * number of the tenant that wrote it. Ringroute knows neither.
 */
final class Table {

    record Column(String name, ColumnType type) {}

    static final Column MARK = new Column("mark", ColumnType.named("bigint not null"));

    final String name;
    final @Nullable Table parent;

    /** An entity's key, or a child's foreign key. */
    final List<Column> link = new ArrayList<>();

    final List<KeyMapping> keyMappings = new ArrayList<>();
    final List<Column> primaryKey = new ArrayList<>();

    /** The columns that writes fill with their types' values. */
    final List<Column> data = new ArrayList<>();

    final List<Column> computed = new ArrayList<>();
    final List<String> constraints = new ArrayList<>();

    /** The table whose marks the column {@code related} holds, in rows of the same tenant. */
    @Nullable
    Table related;

    Table(String name, @Nullable Table parent) {
        this.name = name;
        this.parent = parent;
    }

    List<Column> columns() {
        List<Column> bookkeeping = List.of(
                MARK,
                new Column("written_by", ColumnType.named("int")),
                new Column("related", ColumnType.named("bigint")),
                new Column("pos", ColumnType.named("int")));
        return Stream.of(bookkeeping, link, data, computed)
                .flatMap(List::stream)
                .toList();
    }

    String create() {
        Stream<String> columns = columns().stream()
                .map(column -> column.name() + " " + column.type().sql());
        Stream<String> key = primaryKey.isEmpty() ? Stream.of() : Stream.of("primary key (" + names(primaryKey) + ")");
        return Stream.of(columns, key, constraints.stream())
                .flatMap(part -> part)
                .collect(Collectors.joining(", ", "create table " + name + " (", ")"));
    }

    static String names(List<Column> columns) {
        return columns.stream().map(Column::name).collect(Collectors.joining(", "));
    }
}
