package io.ringroute.internal.jdbc.move.dialect;

import io.ringroute.internal.jdbc.move.table.Sql;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Writes a value of MySQL's JSON type back as it was. The server's JSON parser rounds long fractions and drops a decimal's
 * last zeros, so a document that may have those is built by functions from SQL literals, which are read exactly.
 */
final class MySqlJson {

    private static final Pattern FRAGILE_NUMBER = Pattern.compile("[\\d.]{16}|\\.\\d+0(?!\\d)|\\de-?\\d+([,\\]}]|$)");

    /** A string and whether it is a key, a number, a word, or punctuation. */
    private static final Pattern TOKEN =
            Pattern.compile("(\"(?:[^\"\\\\]++|\\\\.)*+\")(:)?|(-?\\d[\\d.e+-]*)|true|false|null|\\S");

    private MySqlJson() {}

    static Sql exactly(String document) {
        if (!FRAGILE_NUMBER.matcher(document).find()) {
            return Sql.with("?", document);
        }
        List<Object> parts = new ArrayList<>();
        for (Matcher token = TOKEN.matcher(document); token.find(); ) {
            if (token.group(1) != null) {
                parts.add(Sql.with(token.group(2) != null ? "json_unquote(?), " : "cast(? as json)", token.group(1)));
            } else if (token.group(3) != null) {
                parts.add(literal(token.group(3)));
            } else {
                parts.add(
                        switch (token.group()) {
                            case "{" -> "json_object(";
                            case "[" -> "json_array(";
                            case "}", "]" -> ")";
                            default -> token.group();
                        });
            }
        }
        return Sql.of("cast(", Sql.of(parts.toArray()), " as json)");
    }

    /** A double if a double is written so, and otherwise an integer or a decimal. */
    private static String literal(String number) {
        if (!number.contains(".") || number.contains("e") || (number.endsWith("0") && !number.endsWith(".0"))) {
            return number;
        }
        BigDecimal written = new BigDecimal(number);
        BigDecimal asDouble = new BigDecimal(written.doubleValue()).round(new MathContext(written.precision()));
        return written.precision() <= 17 && asDouble.compareTo(written) == 0 ? number + "e0" : number;
    }
}
