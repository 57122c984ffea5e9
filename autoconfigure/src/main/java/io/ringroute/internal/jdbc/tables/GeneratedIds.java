package io.ringroute.internal.jdbc.tables;

/**
 * A column whose numbers each shard's database makes for itself. Names are as SQL writes them.
 *
 * @param entity what messages call its owner
 */
public record GeneratedIds(String entity, String table, String column, Source source) {

    /** Where the numbers come from. */
    public sealed interface Source {}

    /** The column's own counter, if it has one. */
    public record Identity() implements Source {}

    /** A sequence. If it is pooled, each of its values stands for all the numbers up to the next. */
    public record Sequence(String name, boolean pooled) implements Source {}

    /** A query for the last number given out, which finds none before the first. */
    public record Counted(String query, long first) implements Source {}
}
