package io.ringroute.internal.jdbc.commit;

import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a statement may leave in its transaction, from least to most. Quoted text is searched like the rest, so a mistake
 * always errs towards a write, which costs only time.
 */
public enum Effect {
    READS,
    /** Takes row locks, which must last until the transaction's writes are visible. */
    LOCKS,
    /** A select that calls a function, which may be the application's own. */
    CALLS,
    /** A procedure, say, or a statement that failed. */
    UNKNOWN,
    WRITES;

    private static final Pattern VERB = Pattern.compile("(?s)(?:[\\s(]++|/\\*.*?\\*/|--[^\\n]*+)*+(\\w*+)");
    private static final Pattern SIGN = Pattern.compile(
            "\\b(?<lock>for\\s++(?:no\\s++)?(?:key\\s++)?(?:update|share)|lock\\s++in\\s++share)\\b"
                    + "|\\b(?:insert|update|delete|merge|into|call)\\b"
                    + "|(?<![\\w$.])(?<function>[\\w$.]++)\\s*+\\(|(?:[\"`\\P{ASCII}]|\\*/)\\s*+\\(",
            Pattern.CASE_INSENSITIVE);

    private static final Set<String> ENDINGS = Set.of("commit", "rollback", "end", "abort");
    private static final Pattern LAST_ENDS = Pattern.compile("(?i);\\s*+(?:commit|rollback)(?:\\s++work)?[\\s;]*+$");
    private static final Pattern IMPLICIT_COMMIT =
            Pattern.compile("(?i)\\s*+(?:(?:create|drop)\\s++(?!temporary|or\\s++replace\\s++temporary)"
                    + "|(?:alter|truncate|rename|lock|start)\\b|begin\\b(?!\\s++not))");
    private static final Pattern STRICT_LEVEL = Pattern.compile("(?is)isolation.{1,20}(repeatable|serializable)");

    /** Keywords and built-in functions that may come before a parenthesis. A sequence is outside any transaction. */
    private static final Set<String> HARMLESS =
            Set.of(("select from join on using where and or not in exists any all some"
                            + " as by having union except intersect case when then else between like distinct over filter"
                            + " values lateral limit offset row array cast count sum min max avg coalesce nullif lower upper"
                            + " trim length character_length concat substring replace abs round floor extract now greatest least"
                            + " row_number rank dense_rank nextval char varchar numeric decimal current_timestamp localtimestamp")
                    .split(" "));

    /** The effect of a statement, whose text is null if it is not known. */
    public static Effect of(@Nullable String sql) {
        return switch (verb(sql)) {
            case "insert", "update", "delete", "merge", "replace" -> WRITES;
            case "select", "with", "values" -> ofQuery(String.valueOf(sql));
            default -> UNKNOWN;
        };
    }

    /** Whether the statement would end, or partly undo, the transaction of one database behind the others' backs. */
    static boolean endsTransaction(@Nullable String sql) {
        return ENDINGS.contains(verb(sql))
                || (sql != null && LAST_ENDS.matcher(sql).find());
    }

    /** Whether MariaDB and MySQL commit before they run the statement. */
    static boolean commitsImplicitly(@Nullable String sql) {
        return sql != null && IMPLICIT_COMMIT.matcher(sql).lookingAt();
    }

    /** Whether the statement asks one database for a snapshot, which the others would not hear of. */
    static boolean raisesIsolation(@Nullable String sql) {
        return verb(sql).equals("set")
                && STRICT_LEVEL.matcher(String.valueOf(sql)).find();
    }

    private static String verb(@Nullable String sql) {
        Matcher verb = VERB.matcher(sql == null ? "" : sql);
        return verb.lookingAt() ? verb.group(1).toLowerCase(Locale.ROOT) : "";
    }

    private static Effect ofQuery(String sql) {
        Effect effect = READS;
        for (Matcher sign = SIGN.matcher(sql); sign.find(); ) {
            if (sign.group("lock") != null) {
                effect = effect == READS ? LOCKS : effect;
            } else if (sign.group("function") == null || sign.group("function").contains(".")) {
                return UNKNOWN;
            } else if (!HARMLESS.contains(sign.group("function").toLowerCase(Locale.ROOT))) {
                effect = CALLS;
            }
        }
        return effect;
    }

    boolean isAtLeast(Effect other) {
        return compareTo(other) >= 0;
    }
}
