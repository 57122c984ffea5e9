package io.ringroute.internal.jdbc.ids.statement;

import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * How one text gets its ids.
 *
 * @param text the text to run
 * @param pieces that text, cut at the {@code holes}
 * @param holes the parameters that Ringroute has added
 * @param given the ids that the application gives
 * @param positions for each of the application's parameters, its number in the text to run
 * @param label if the statement only selects its one hole, the name of that column
 */
record Plan(
        String text,
        List<String> pieces,
        List<Hole> holes,
        List<Slot.Given> given,
        List<Integer> positions,
        Keys keys,
        @Nullable String label) {

    /** @param position its number among the parameters of the text to run */
    record Hole(Slot slot, int position) {}

    /**
     * A query for at least the number of rows that a select has.
     *
     * @param parameters the application's parameter for each of its own
     */
    record Count(String sql, List<Integer> parameters) {}

    /** What a statement does to the generated keys, and to the session's latest id. */
    enum Keys {
        /** Nothing. */
        NONE,
        /** The driver tells the keys, and each new id becomes the latest. */
        SERVER,
        /** The server has numbered something by itself, so the latest id is the server's again. */
        UNLEASED,
        /** MySQL's drivers work out the keys of several rows by counting on from one, which is wrong for given ids. */
        LISTED,
        /** The same, but a row may be skipped or updated, so that its id is not the one that it was given. */
        UNCERTAIN
    }

    String filled(IntFunction<String> filling) {
        StringBuilder sql = new StringBuilder(pieces.get(0));
        for (int i = 1; i < pieces.size(); i++) {
            sql.append(filling.apply(i - 1)).append(pieces.get(i));
        }
        return sql.toString();
    }
}
