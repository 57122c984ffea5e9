package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.parse.UnreadableException;
import java.util.Set;

/** What a statement is. A select can still write, through a CTE: see {@link Reading#writes}. */
public enum StatementKind {
    SELECT,
    /** Also an upsert, a REPLACE, and H2's MERGE with no USING. */
    INSERT,
    UPDATE,
    DELETE,
    MERGE,
    /** Of one of the above, which it may run. The rest of the reading is that statement's. */
    EXPLAIN,
    TRUNCATE,
    /** LOCK TABLE. */
    LOCK,
    /** Also grants and maintenance. Its tables are not read. */
    DDL,
    /** A procedure or a block of code. Its tables are not known. */
    CALL,
    /** SET, SHOW, SAVEPOINT and the like, which use no table's rows; or a text with no statement. */
    SESSION,
    UNREADABLE;

    private static final Set<String> USE_ROWS =
            Set.of("select", "table", "insert", "update", "delete", "replace", "call", "execute", "atomic");

    /** Goes by the first keyword. */
    public static StatementKind of(Tokens tokens) {
        int first =
                tokens.get(0).is("with") ? tokens.find(0, Set.of("select", "insert", "update", "delete", "merge")) : 0;
        return switch (first < 0 ? "select" : tokens.get(first).word()) {
            case "select", "values", "table", "(" -> SELECT;
            case "insert", "replace" -> INSERT;
            case "update" -> UPDATE;
            case "delete" -> DELETE;
            case "merge" -> tokens.find(first, Set.of("using")) < 0 ? INSERT : MERGE;
            case "explain", "describe", "desc" -> explained(tokens) < 0 ? session(tokens) : EXPLAIN;
            case "analyze" -> explained(tokens) < 0 ? DDL : EXPLAIN;
            case "truncate" -> TRUNCATE;
            case "lock" -> LOCK;
            case "create", "alter", "drop", "rename", "comment", "grant", "revoke" -> DDL;
            case "vacuum", "reindex", "cluster", "refresh", "optimize", "repair", "checkpoint" -> DDL;
            case "call", "exec", "execute", "do" -> CALL;
            case "{" -> call(tokens);
            case "set", "reset", "show", "use", "discard", "listen", "unlisten", "notify", "unlock" -> session(tokens);
            case "begin", "start", "commit", "end", "rollback", "savepoint", "release" -> session(tokens);
            default -> {
                if (tokens.size() > 0) {
                    throw new UnreadableException("it is a kind of statement that is not read");
                }
                yield SESSION;
            }
        };
    }

    /** The index at which the statement after EXPLAIN and its options begins, or -1. */
    static int explained(Tokens tokens) {
        int found =
                tokens.find(0, Set.of("select", "with", "values", "insert", "replace", "update", "delete", "merge"));
        return found > 0 && tokens.all().subList(0, found).stream().anyMatch(token -> token.is("select")) ? -1 : found;
    }

    private static StatementKind call(Tokens tokens) {
        if (!tokens.get(1).is("call") && !tokens.are(2, "=", "call")) {
            throw new UnreadableException("it has a JDBC escape that is not read");
        }
        return CALL;
    }

    private static StatementKind session(Tokens tokens) {
        boolean shows = tokens.get(0).is("show");
        if (tokens.all().stream()
                .anyMatch(token ->
                        USE_ROWS.contains(token.word()) && !(shows && token.is("table") && token.depth() == 0))) {
            throw new UnreadableException("it has a statement within a SET, SHOW or the like");
        }
        return SESSION;
    }
}
