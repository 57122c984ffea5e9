package io.ringroute.internal.jdbc.unique;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.unique.ClaimStore;
import io.ringroute.internal.unique.Claims;
import io.ringroute.internal.unique.Value;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A unique index, and the SQL that reads and compares its values. The server works out expressions, conditions and digests,
 * so that they follow its own types and collations.
 *
 * @param table as SQL, valid on every shard
 * @param condition that of a partial index, or else empty
 */
record GlobalIndex(
        Engine engine,
        Dataset dataset,
        String table,
        String name,
        List<Part> parts,
        String condition,
        boolean nullsAreEqual,
        String id)
        implements ClaimStore.Index {

    private static final int VALUES_IN_A_QUERY = 100;

    /** What matters about a type when its values are digested and sent back. */
    enum Kind {
        TEXT,
        NUMBER,
        BYTES,

        /** A point in time, whose text depends on a time zone. */
        INSTANT,

        /** Equal just if its text is. */
        PLAIN,

        /** PostgreSQL has a hash function that agrees with its equality. */
        HASHED
    }

    /**
     * @param column null for an expression or a prefix
     * @param collation PostgreSQL's clause, or empty
     * @param foundBy the class of the values that a finder may give, or null if it may give none
     * @param given a parameter with the column's type and collation
     */
    record Part(
            String sql,
            @Nullable String column,
            Kind kind,
            String collation,
            @Nullable Class<?> foundBy,
            String given) {

        Part as(String expression) {
            return new Part(expression, column, kind, collation, foundBy, given);
        }
    }

    static GlobalIndex of(
            Engine engine,
            Dataset dataset,
            String table,
            String name,
            List<Part> parts,
            String condition,
            boolean nullsAreEqual,
            String types) {
        // Without the index's name, which a server may choose, and Hibernate changes at will.
        String definition = parts.stream()
                .map(part -> part.sql + part.collation)
                .collect(Collectors.joining(",", table + "(", ")" + condition + nullsAreEqual + types));
        String id = Claims.digest(definition).substring(0, 16);
        return new GlobalIndex(engine, dataset, table, name, parts, condition, nullsAreEqual, id);
    }

    @Override
    public String fields() {
        return parts.stream()
                .map(part -> part.column != null ? part.column : part.sql)
                .collect(Collectors.joining(", "));
    }

    /** The select list that {@link #read} takes. */
    String select() {
        List<String> holds = new ArrayList<>(List.of(condition.isEmpty() ? "1 = 1" : "(" + condition + ")"));
        parts.stream().filter(part -> !nullsAreEqual).forEach(part -> holds.add(part.sql + " is not null"));
        // An expression may fail for the rows that the index leaves out.
        String when = "case when " + (condition.isEmpty() ? "1 = 1" : condition) + " then ";
        return IntStream.range(0, parts.size())
                .mapToObj(i -> ", " + when + textOf(parts.get(i)) + " end as part" + i)
                .collect(Collectors.joining(
                        "", "case when " + String.join(" and ", holds) + " then " + digest() + " end as digest", ""));
    }

    /** A select that gives {@link #read} the value that has these expressions as its parts. */
    String selectGiven(List<String> expressions) {
        List<Part> named = IntStream.range(0, parts.size())
                .mapToObj(i -> parts.get(i).as("given" + i))
                .toList();
        return IntStream.range(0, parts.size())
                .mapToObj(i -> parts.get(i).given.replace("?", expressions.get(i)) + " as " + named.get(i).sql)
                .collect(Collectors.joining(
                        ", ",
                        "select " + new GlobalIndex(engine, dataset, table, name, named, "", nullsAreEqual, id).select()
                                + " from (select ",
                        ") given"));
    }

    int width() {
        return parts.size() + 1;
    }

    /** Null if the index leaves the row out. */
    @Nullable
    Value read(ResultSet row, int first) throws SQLException {
        String digest = row.getString(first);
        List<@Nullable Object> texts = new ArrayList<>();
        for (int i = 1; i < width(); i++) {
            texts.add(row.getString(first + i));
        }
        return digest == null ? null : new Value(digest, texts);
    }

    private String digest() {
        String text = parts.stream()
                .map(part -> ", ',', " + comparable(part))
                .collect(Collectors.joining("", "concat('" + id + "'", ")"));
        return switch (engine) {
            case POSTGRESQL -> "left(encode(sha256(convert_to(" + text + ", 'UTF8')), 'hex'), 32)";
            case MARIADB, MYSQL -> "left(sha2(" + text + ", 256), 32)";
            case H2, SQL_SERVER, OTHER -> "left(rawtohex(hash('SHA-256', " + text + ")), 32)";
        };
    }

    /** A text that is the same for all values that the index takes for equal. */
    private String comparable(Part part) {
        String text = textOf(part);
        return switch (engine) {
            case POSTGRESQL ->
                part.kind == Kind.PLAIN ? text : "hash_array_extended(array[" + part.sql + part.collation + "], 0)";
            // A fixed length pads the weights as a comparison does.
            case MARIADB, MYSQL ->
                part.kind == Kind.TEXT ? "sha2(weight_string(" + text + " as char(1024)), 256)" : text;
            case H2, SQL_SERVER, OTHER -> part.kind == Kind.TEXT ? "upper(lower(rtrim(" + text + ")))" : text;
        };
    }

    private String textOf(Part part) {
        String template = switch (engine) {
            case POSTGRESQL -> "cast(# as text)";
            case MARIADB, MYSQL ->
                switch (part.kind) {
                    case BYTES -> "hex(#)";
                    case INSTANT -> "concat(unix_timestamp(#))";
                    case NUMBER -> "concat(# + 0)";
                    case TEXT, PLAIN, HASHED -> "concat(#)";
                };
            case H2, SQL_SERVER, OTHER ->
                switch (part.kind) {
                    case BYTES -> "rawtohex(#)";
                    case INSTANT -> "cast(# at time zone 'UTC' as varchar)";
                    case NUMBER -> "cast(cast(# as decfloat) as varchar)";
                    case TEXT, PLAIN, HASHED -> "cast(# as varchar)";
                };
        };
        return template.replace("#", part.sql);
    }

    /** Whether the connection sees each of the values. */
    List<Boolean> areIn(Connection connection, List<Value> values) throws SQLException {
        List<Boolean> found = new ArrayList<>();
        for (int from = 0; from < values.size(); from += VALUES_IN_A_QUERY) {
            List<Value> some = values.subList(from, Math.min(values.size(), from + VALUES_IN_A_QUERY));
            String sql = some.stream().map(this::exists).collect(Collectors.joining(", ", "select ", ""));
            try (PreparedStatement query = connection.prepareStatement(sql)) {
                int position = 0;
                for (Value value : some) {
                    for (int i = 0; i < parts.size(); i++) {
                        if (value.parts().get(i) != null) {
                            bind(
                                    query,
                                    ++position,
                                    parts.get(i),
                                    Objects.toString(value.parts().get(i)));
                        }
                    }
                }
                ResultSet row = query.executeQuery();
                row.next();
                for (int i = 1; i <= some.size(); i++) {
                    found.add(row.getBoolean(i));
                }
            }
        }
        return found;
    }

    private String exists(Value value) {
        return IntStream.range(0, parts.size())
                .mapToObj(i -> {
                    Part part = parts.get(i);
                    String given = part.kind == Kind.INSTANT && engine != Engine.H2 ? "from_unixtime(?)" : "?";
                    return value.parts().get(i) == null
                            ? part.sql + " is null"
                            : escaped(part.sql) + part.collation + " = " + given;
                })
                .collect(Collectors.joining(
                        " and ",
                        "exists (select 1 from " + table + " where ",
                        condition.isEmpty() ? ")" : " and (" + escaped(condition) + "))"));
    }

    /** For a prepared statement, in which PostgreSQL's driver would take an operator's question mark for a parameter. */
    String escaped(String sql) {
        return engine == Engine.POSTGRESQL ? sql.replaceAll("('[^']*+'|\"[^\"]*+\")|(\\?)", "$1$2$2") : sql;
    }

    private void bind(PreparedStatement query, int position, Part part, String text) throws SQLException {
        if (engine == Engine.POSTGRESQL) {
            query.setObject(position, text, Types.OTHER);
        } else if (part.kind == Kind.BYTES) {
            query.setBytes(position, HexFormat.of().parseHex(text));
        } else if (part.kind == Kind.NUMBER || (part.kind == Kind.INSTANT && engine != Engine.H2)) {
            query.setBigDecimal(position, new BigDecimal(text));
        } else {
            query.setString(position, text);
        }
    }
}
