package io.ringroute.internal.jdbc.routing;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Says who wrote the statements that a thread makes. Where nothing says so, they are the application's and are routed by
 * their text, even inside a call that has been routed.
 */
public final class Author {

    enum Kind {
        /** Hibernate or Spring Data JDBC, whose call has been routed and filtered already. */
        MAPPER,
        /** The application, through an object mapper. */
        APPLICATION,
        /** Hibernate, for a query that has its tenant filter but must be routed and merged by its text. */
        RENDERED
    }

    final Kind kind;

    /** The shard of the row that a mapper's statement loads the rest of, if that row came from hand-written SQL. */
    final @Nullable String rowShard;

    /** Is told the shard of each row, and null after the last. */
    final @Nullable Consumer<@Nullable String> rows;

    /** While a mapper's statement is open, any other is made by a converter or a callback of the application's. */
    int openStatements;

    Author(Kind kind, @Nullable String rowShard, @Nullable Consumer<@Nullable String> rows) {
        this.kind = kind;
        this.rowShard = rowShard;
        this.rows = rows;
    }

    public static Author mapper(@Nullable String rowShard) {
        return new Author(Kind.MAPPER, rowShard, null);
    }

    /** For a statement that a mapper prepares, and that is routed by its text. */
    public static Author text(boolean filtered, @Nullable Consumer<@Nullable String> rows) {
        return new Author(filtered ? Kind.RENDERED : Kind.APPLICATION, null, rows);
    }
}
