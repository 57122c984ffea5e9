package io.ringroute.internal.jpa.filter;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The SQL that passes the scope's rows of one table.
 *
 * @param template SQL with the placeholders that {@link #column} and {@link #parameter} give
 * @param required a column that no stored row leaves null
 * @param comparesKey whether the table has the key itself, so that the condition needs no subquery
 * @param extended for a subclass's or a secondary table, the condition of the hierarchy's root table
 */
record TableCondition(
        String template,
        String required,
        boolean comparesKey,
        @Nullable TableCondition extended) {

    /** Delimits a placeholder. No identifier or SQL text can contain this character. */
    private static final String MARK = "\0";

    static String column(String name) {
        return MARK + "." + name + MARK;
    }

    static String parameter(String name) {
        return MARK + ":" + name + MARK;
    }

    /** Gives the pieces of the template in order. */
    void read(Consumer<String> text, Consumer<String> column, Consumer<String> parameter) {
        String[] pieces = template.split(MARK, -1);
        for (int i = 0; i < pieces.length; i++) {
            if (i % 2 == 0) {
                text.accept(pieces[i]);
            } else {
                (pieces[i].startsWith(".") ? column : parameter).accept(pieces[i].substring(1));
            }
        }
    }
}
