package io.ringroute.internal.jdbc.catalog;

import io.ringroute.internal.jdbc.Engine;
import java.util.Locale;

/**
 * How the shards' server reads SQL text, in the modes that a pooled connection starts with.
 *
 * @param backslashEscapes whether a backslash escapes the next character in an ordinary string literal
 * @param doubleQuotedNames whether "x" is a name, and not a string
 * @param pipesConcatenate whether || joins texts, and does not mean OR
 * @param tables how the names of schemas, tables and aliases are compared
 * @param columns how the names of columns are compared
 */
public record Syntax(
        Engine engine,
        boolean backslashEscapes,
        boolean doubleQuotedNames,
        boolean pipesConcatenate,
        Folding tables,
        Folding columns) {

    /** What a server does with the case of a name. */
    public enum Folding {
        /** A name without quotes is taken in lower case. */
        LOWER,
        UPPER,
        /** Case matters, with or without quotes. */
        EXACT,
        /** Case never matters. */
        IGNORED;

        /** A name as SQL writes it, in a form that is equal for all spellings of that name. */
        public String ofWritten(String written) {
            String bare = unquoted(written);
            if (bare.length() != written.length()) {
                return ofStored(bare);
            }
            return switch (this) {
                case LOWER -> lowerAscii(bare);
                case UPPER -> bare.toUpperCase(Locale.ROOT);
                case EXACT, IGNORED -> ofStored(bare);
            };
        }

        /** The same form, for a name as the server's catalog lists it. */
        public String ofStored(String stored) {
            return this == IGNORED ? stored.toLowerCase(Locale.ROOT) : stored;
        }

        /** PostgreSQL leaves other letters as they are. */
        private static String lowerAscii(String name) {
            StringBuilder lower = new StringBuilder(name.length());
            name.chars().forEach(c -> lower.append((char) (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c)));
            return lower.toString();
        }

        private static String unquoted(String written) {
            int open = written.length() < 2 ? -1 : "\"`[".indexOf(written.charAt(0));
            if (open < 0) {
                return written;
            }
            String close = "\"`]".substring(open, open + 1);
            return written.substring(1, written.length() - 1).replace(close + close, close);
        }
    }

    /** The engine's defaults on Linux. */
    public static Syntax of(Engine engine) {
        return switch (engine) {
            case POSTGRESQL -> new Syntax(engine, false, true, true, Folding.LOWER, Folding.LOWER);
            case MARIADB, MYSQL -> new Syntax(engine, true, false, false, Folding.EXACT, Folding.IGNORED);
            case H2, OTHER -> new Syntax(engine, false, true, true, Folding.UPPER, Folding.UPPER);
            case SQL_SERVER -> new Syntax(engine, false, true, true, Folding.IGNORED, Folding.IGNORED);
        };
    }
}
