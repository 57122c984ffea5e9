package io.ringroute.internal.jdbc.ids.statement;

import io.ringroute.internal.jdbc.ids.Counter;
import io.ringroute.internal.jdbc.ids.Counters;
import org.jspecify.annotations.Nullable;

/** A place in a statement that concerns an id. */
sealed interface Slot {

    /**
     * A new id.
     *
     * @param column the column of an inserted row that it is the whole value of, if that column is numbered
     * @param row which of the statement's rows that is
     * @param escapes whether the application gets to see it as a value of nextval, and may take it for a run of ids
     */
    record Next(Counter counter, Counters.@Nullable Filled column, int row, boolean escapes) implements Slot {}

    /** The number before the first of a run of new ids, one for each row that the query counts. */
    record Run(Counter counter, Plan.Count rows) implements Slot {}

    /** How many ids the preceding run has. */
    record RunLength() implements Slot {}

    /** The counter's latest id on this thread; with no counter, the latest of any. Null if the server knows better. */
    record Latest(@Nullable Counter counter) implements Slot {}

    /**
     * An id that the application gives: as its parameter with this number, or with 0 as the literal. Needs no edit.
     *
     * @param once false if it stands in a select of several rows
     */
    record Given(Counters.Filled column, int row, int parameter, long literal, boolean once) implements Slot {}
}
