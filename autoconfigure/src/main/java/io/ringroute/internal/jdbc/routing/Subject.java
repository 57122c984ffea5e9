package io.ringroute.internal.jdbc.routing;

import org.jspecify.annotations.Nullable;

/** What a call is about, for the message of a refusal: an entity, or else the table of a statement. */
public final class Subject {

    static final Subject UNKNOWN = new Subject(null, null, null);

    private static final String PLAIN = "plain SQL";

    private final @Nullable String name;
    private final @Nullable String sql;
    private final @Nullable PlainSql reader;

    private Subject(@Nullable String name, @Nullable String sql, @Nullable PlainSql reader) {
        this.name = name;
        this.sql = sql;
        this.reader = reader;
    }

    static Subject entity(@Nullable String label) {
        return label == null ? UNKNOWN : new Subject(label, null, null);
    }

    public static Subject table(@Nullable String table) {
        return new Subject(table == null ? PLAIN : "the table " + table, null, null);
    }

    /** For a mapper's statement, which is read only if a message needs its table. */
    static Subject statement(@Nullable String sql, PlainSql reader) {
        return new Subject(PLAIN, sql, reader);
    }

    @Nullable
    String name() {
        return sql == null || reader == null ? name : table(reader.tableOf(sql)).name;
    }
}
