package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.text.walk.Term;
import io.ringroute.internal.jdbc.text.walk.Term.Value;
import java.lang.reflect.Array;
import java.math.BigInteger;
import java.sql.SQLException;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Evaluates a statement's values for one execution. What is not certain is {@link Parameters#UNKNOWN}. */
final class Values {

    private Values() {}

    /** @param family that of the column that the value is compared with or stored in */
    static @Nullable Object of(Value value, Parameters parameters, String family) {
        if (value instanceof Term.Parameter parameter) {
            return parameters.get(parameter.index());
        } else if (value instanceof Term.Literal literal) {
            return literal.value();
        }
        return value instanceof Term.Cast cast
                ? cast(of(cast.value(), parameters, family), cast, family)
                : Parameters.UNKNOWN;
    }

    static List<@Nullable Object> elementsOf(Value array, Parameters parameters, String family) {
        List<@Nullable Object> elements = new ArrayList<>();
        if (array instanceof Term.Cast cast) {
            elementsOf(cast.value(), parameters, family).forEach(each -> elements.add(cast(each, cast, family)));
            return elements;
        }
        Object given = of(array, parameters, family);
        try {
            given = given instanceof java.sql.Array ofDriver ? ofDriver.getArray() : given;
        } catch (SQLException unreadable) {
            given = Parameters.UNKNOWN;
        }
        if (given == null || !given.getClass().isArray() || given instanceof byte[]) {
            elements.add(Parameters.UNKNOWN);
            return elements;
        }
        for (int i = 0; i < Array.getLength(given); i++) {
            elements.add(Array.get(given, i));
        }
        return elements;
    }

    /** Only a cast to the column's own kind of type, and one that cuts nothing off, is known to keep the value. */
    private static @Nullable Object cast(@Nullable Object value, Term.Cast cast, String family) {
        if (value == null) {
            return null;
        }
        String to = cast.family();
        String text = plainText(value);
        boolean fits = text != null && (cast.length() == null || text.length() <= cast.length());
        if (!fits || text == null || !(to.equals(family) || (to.equals("text") && value instanceof String))) {
            return Parameters.UNKNOWN;
        } else if (to.equals("text")) {
            return text;
        }
        return to.equals("integer") && value instanceof BigInteger big && big.bitLength() > 63
                ? Parameters.UNKNOWN
                : value;
    }

    /** A text that is equal for two values only if a database takes them for equal; null if there is none. */
    static @Nullable String plainText(@Nullable Object value) {
        return value instanceof String
                        || value instanceof Long
                        || value instanceof Integer
                        || value instanceof Short
                        || value instanceof Byte
                        || value instanceof BigInteger
                        || value instanceof UUID
                        || value instanceof LocalDate
                        || value instanceof java.sql.Date
                ? value.toString()
                : null;
    }
}
