package io.ringroute.internal.jdbc.ids;

/**
 * A column whose numbers come from a counter in the database. Names are as SQL writes them.
 *
 * @param entity what messages call its owner
 */
public record GeneratedIds(String entity, String table, String column, Source source) {

    /** Where the numbers come from. */
    public sealed interface Source {}

    /** The column's own counter or default, if it has one. */
    public record Identity() implements Source {}

    /** A sequence. If it is pooled, each of its values stands for all the numbers up to the next. */
    public record Sequence(String name, boolean pooled) implements Source {}

    /**
     * A counter that is kept in a row.
     *
     * @param name tells it from other counters
     * @param query finds the last number given out, and none before the first
     */
    public record Counted(String name, String query, long first) implements Source {}
}
