package io.ringroute.internal.jdbc.routing;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What a call is about, for the message of a refusal: an entity, or else the table of a statement. */
record Subject(@Nullable String entity, @Nullable String sql) {

    static final Subject UNKNOWN = new Subject(null, null);

    /** Skips text in quotes and comments, which may hold a user's data. */
    private static final Pattern TABLE = Pattern.compile(
            "'[^']*+'|/\\*.*?\\*/|--[^\\n]*+|\\bextract\\s*\\(\\s*\\w+\\s+from|\\b(?:from|into|update)\\s+([\\p{L}\\p{N}_.\"`]++)",
            Pattern.CASE_INSENSITIVE | Pattern.DOTALL);

    static Subject entity(@Nullable String label) {
        return new Subject(label, null);
    }

    /** @param sql null for a plain Statement, which gets its shard before it has any text */
    static Subject statement(@Nullable String sql) {
        return new Subject("plain SQL", sql);
    }

    @Nullable
    String name() {
        if (sql != null) {
            for (Matcher found = TABLE.matcher(sql); found.find(); ) {
                if (found.group(1) != null) {
                    return "the table " + found.group(1);
                }
            }
        }
        return entity;
    }
}
