package io.ringroute.internal.jpa.query.merge;

import org.jspecify.annotations.Nullable;

/** The ways to run a query. */
public enum Terminal {
    LIST,
    STREAM,
    SINGLE,
    SINGLE_OR_NULL,
    OPTIONAL,
    COUNT,
    UPDATE,
    /** A way to run a query that cannot be scattered. */
    OTHER;

    /** Null for a method that does not run the query. */
    public static @Nullable Terminal of(String method) {
        return switch (method) {
            case "getResultList", "list" -> LIST;
            case "getResultStream", "stream" -> STREAM;
            case "getSingleResult" -> SINGLE;
            case "getSingleResultOrNull", "uniqueResult" -> SINGLE_OR_NULL;
            case "uniqueResultOptional" -> OPTIONAL;
            case "getResultCount" -> COUNT;
            case "executeUpdate" -> UPDATE;
            case "scroll", "getKeyedResultList", "execute" -> OTHER;
            default -> null;
        };
    }
}
