package io.ringroute.internal.jdbc.move.table;

import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.placement.ChunkKeys;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The rows that belong to some keys, as a condition on each table. */
public final class Selection {

    private static final int UUID_BYTES = 16;

    private final Dialect dialect;
    private final Function<DbTable, List<List<Reference>>> paths;
    /** Null for every key. */
    private final @Nullable ChunkKeys chunkKeys;

    private final Map<String, Sql> known = new HashMap<>();

    public Selection(Dialect dialect, Schema schema, ChunkKeys chunkKeys) {
        this(dialect, schema.ownership::paths, chunkKeys);
    }

    private Selection(Dialect dialect, Function<DbTable, List<List<Reference>>> paths, @Nullable ChunkKeys chunkKeys) {
        this.dialect = dialect;
        this.paths = paths;
        this.chunkKeys = chunkKeys;
    }

    /** The rows that belong to any key at all. */
    public static Selection ofEveryKey(Dialect dialect, Schema schema) {
        return new Selection(dialect, schema.ownership::paths, null);
    }

    /** What follows FROM in a query for the table's rows that belong to no key at all. */
    public static Sql parentless(Dialect dialect, Schema schema, DbTable table) {
        return Sql.of(table.sql, " t where ", ofEveryKey(dialect, schema).of(table, "t"), " is not true");
    }

    /** Only for tables that have a key. */
    public static Selection ofKeyed(Dialect dialect, ChunkKeys chunkKeys) {
        return new Selection(dialect, table -> List.of(List.of()), chunkKeys);
    }

    public Sql of(DbTable table, String alias) {
        return of(table, alias, "");
    }

    private Sql of(DbTable table, String alias, String ending) {
        return known.computeIfAbsent(
                alias + ending + " " + table.name,
                absent -> Sql.anyOf(paths.apply(table).stream()
                        .map(path -> along(table, alias, path, ending))
                        .toList()));
    }

    /**
     * As {@link #of}, but written so that the database does not search by the key, which may have millions of rows. For
     * a query that finds its few rows by another condition.
     */
    public Sql filter(DbTable table, String alias) {
        return Sql.of("(", of(table, alias, dialect.rowByRow()), " is true)");
    }

    private Sql along(DbTable table, String alias, List<Reference> path, String ending) {
        if (path.isEmpty()) {
            return byKey(table, alias);
        }
        Reference join = path.get(0);
        String owner = alias + "_up";
        return Sql.of(
                "exists (select 1 from ",
                join.to().sql,
                " ",
                owner,
                " where ",
                join.matches(alias, owner),
                " and ",
                along(join.to(), owner, path.subList(1, path.size()), ending),
                ending,
                ")");
    }

    private Sql byKey(DbTable table, String alias) {
        if (chunkKeys == null) {
            return Sql.ALWAYS;
        }
        Map<Integer, List<List<Object>>> byLength = new TreeMap<>();
        for (List<String> texts : chunkKeys.conditions(Objects.requireNonNull(table.key))) {
            List<Object> values = IntStream.range(0, texts.size())
                    .boxed()
                    .flatMap(i -> Optional.ofNullable(table.keys().written(i, texts.get(i)))
                            .flatMap(written -> stored(compared(table, i, alias), written))
                            .stream())
                    .map(dialect::keyValue)
                    .toList();
            if (values.size() == texts.size()) {
                byLength.computeIfAbsent(values.size(), length -> new ArrayList<>())
                        .add(values);
            }
        }
        List<Sql> conditions = new ArrayList<>();
        byLength.forEach((length, tuples) -> conditions.add(dialect.among(
                IntStream.range(0, length)
                        .mapToObj(slot -> compared(table, slot, alias))
                        .toList(),
                tuples)));
        return Sql.anyOf(conditions);
    }

    /**
     * The expression that one part of the key is compared with. Its type is wider than the column's, because a key from
     * another table could be truncated or overflow in the column's own type.
     */
    private Column compared(DbTable table, int slot, String alias) {
        Column column = table.keyColumns.get(slot);
        String transformed = table.keys().readExpression(slot, alias);
        if (transformed != null) {
            return Column.expression(dialect.asExactText(transformed), "text");
        }
        String name = column.in(alias);
        return switch (column.kind()) {
            case TEXT, PADDED_TEXT -> column.as(name, "text");
            case INTEGER -> column.as(name, "bigint");
            case DECIMAL -> column.as(name, "numeric");
            case UUID, DATE, BINARY -> column.as(name, column.type());
            case OTHER -> Column.expression(dialect.asExactText(name), "text");
        };
    }

    /** Nothing if the column cannot hold this text, or these bytes. */
    private Optional<Object> stored(Column column, Object written) {
        if (!(written instanceof String text)) {
            return Optional.of(written);
        }
        boolean fits = switch (column.kind()) {
            case INTEGER, DECIMAL -> KeyType.INTEGER.accepts(text);
            case UUID, BINARY -> KeyType.UUID.accepts(text);
            case DATE -> KeyType.DATE.accepts(text);
            case TEXT, PADDED_TEXT, OTHER -> true;
        };
        return Optional.of(text)
                .filter(unused -> fits && dialect.mayHold(column.kind(), text))
                .map(unused -> switch (column.kind()) {
                    case INTEGER, DECIMAL -> new BigDecimal(text);
                    case BINARY -> bytesOf(UUID.fromString(text));
                    default -> text;
                });
    }

    private static ByteBuffer bytesOf(UUID id) {
        return ByteBuffer.allocate(UUID_BYTES)
                .putLong(id.getMostSignificantBits())
                .putLong(id.getLeastSignificantBits())
                .flip();
    }
}
