package io.ringroute.internal.jdbc.merge;

import java.util.Set;

/**
 * A call of an aggregate function.
 *
 * @param whole with any FILTER clause
 * @param arguments without DISTINCT
 * @param filter the condition of the FILTER clause; empty if there is none
 */
record Aggregate(String function, Range whole, boolean distinct, Range arguments, Range filter) {

    /** The function that combines the shards' results is the function itself. */
    static final Set<String> SELF_COMBINING =
            Set.of("min", "max", "bool_and", "bool_or", "every", "bit_and", "bit_or", "bit_xor", "any_value");

    /** Other aggregates are found by {@link Clauses#requireScalar}. Naming these makes the refusal clearer. */
    private static final Set<String> OTHERS = Set.of(
            "count",
            "sum",
            "avg",
            "string_agg",
            "group_concat",
            "listagg",
            "array_agg",
            "json_agg",
            "jsonb_agg",
            "json_arrayagg",
            "json_objectagg",
            "json_object_agg",
            "jsonb_object_agg",
            "std",
            "stddev",
            "stddev_pop",
            "stddev_samp",
            "variance",
            "var_pop",
            "var_samp",
            "median",
            "mode",
            "percentile_cont",
            "percentile_disc");

    /** False for a window function. */
    static boolean isAt(SelectText text, int token) {
        return text.is(token + 1, "(")
                && (SELF_COMBINING.contains(text.word(token)) || OTHERS.contains(text.word(token)))
                && !text.is(at(text, token).whole.to(), "over");
    }

    static Aggregate at(SelectText text, int token) {
        Range call = text.group(token + 1);
        boolean distinct = text.is(token + 2, "distinct");
        Range arguments = new Range(token + (distinct || text.is(token + 2, "all") ? 3 : 2), call.to() - 1);
        Range clause = text.tokens.are(call.to(), "filter", "(") ? text.group(call.to() + 1) : null;
        return new Aggregate(
                text.word(token),
                new Range(token, clause == null ? call.to() : clause.to()),
                distinct,
                arguments,
                clause == null ? new Range(0, 0) : new Range(clause.from() + 2, clause.to() - 1));
    }
}
