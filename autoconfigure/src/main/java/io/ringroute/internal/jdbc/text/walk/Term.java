package io.ringroute.internal.jdbc.text.walk;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** An expression simple enough to follow. */
public sealed interface Term {

    /** A column of a source, by its position among the source's columns. */
    record ColumnOf(Source source, int position) implements Term {}

    /** What is known once the parameters are. It refers to no syntax tree. */
    sealed interface Value extends Term {}

    /** The parameter with this index, from 1. */
    record Parameter(int index) implements Value {}

    record Literal(Object value) implements Value {}

    /** Each element of an array. */
    record Elements(Value array) implements Value {}

    /**
     * A cast.
     *
     * @param family the {@link #familyOf family} of the type, or of an array's elements
     */
    record Cast(Value value, String family, @Nullable Integer length) implements Value {}

    /** The same text for types whose values compare alike. */
    static String familyOf(String type) {
        String bare = type.toLowerCase(Locale.ROOT).replaceAll("\\(.*\\)|[\"`\\[\\]]| unsigned| array", "");
        String name = bare.substring(bare.lastIndexOf('.') + 1).trim();
        return switch (name) {
            case "tinyint", "smallint", "mediumint", "int", "integer", "bigint", "int2", "int4", "int8" -> "integer";
            case "smallserial", "serial", "bigserial", "signed", "signed integer", "numeric", "decimal" -> "integer";
            case "text", "varchar", "character varying", "nvarchar", "tinytext", "mediumtext", "longtext" -> "text";
            default -> name;
        };
    }
}
