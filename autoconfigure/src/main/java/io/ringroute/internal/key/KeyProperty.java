package io.ringroute.internal.key;

import java.lang.reflect.AccessibleObject;
import java.math.BigInteger;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One annotated property of an entity, possibly inside an embedded object. */
public final class KeyProperty {

    private final String path;
    private final Class<?> javaType;
    private final KeyType type;
    private final List<AccessibleObject> accessors;

    KeyProperty(String path, Class<?> javaType, KeyType type, List<AccessibleObject> accessors) {
        this.path = path;
        this.javaType = javaType;
        this.type = type;
        this.accessors = accessors;
    }

    /** Property names joined by dots. */
    public String path() {
        return path;
    }

    public Class<?> javaType() {
        return javaType;
    }

    public KeyType type() {
        return type;
    }

    public @Nullable Object read(Object entity) {
        Object value = entity;
        for (int i = 0; i < accessors.size() && value != null; i++) {
            value = Accessors.read(accessors.get(i), value);
        }
        return value;
    }

    /** The value of this property's type that has the given text, or null if there is none. */
    public @Nullable Object parse(String text) {
        if (!type.accepts(text)) {
            return null;
        }
        try {
            return switch (type) {
                case STRING, UNTYPED -> text;
                case INTEGER -> integer(new BigInteger(text));
                case UUID -> UUID.fromString(text);
                case DATE -> LocalDate.parse(text);
                case YEAR_MONTH -> YearMonth.parse(text);
                case OBJECT_ID -> javaType.getConstructor(String.class).newInstance(text);
                case ENUM ->
                    Stream.of(javaType.getEnumConstants())
                            .filter(constant -> ((Enum<?>) constant).name().equals(text))
                            .findFirst()
                            .orElse(null);
            };
        } catch (ArithmeticException | ReflectiveOperationException outOfRange) {
            return null;
        }
    }

    private Object integer(BigInteger value) {
        if (javaType == long.class || javaType == Long.class) {
            return value.longValueExact();
        } else if (javaType == int.class || javaType == Integer.class) {
            return value.intValueExact();
        } else if (javaType == short.class || javaType == Short.class) {
            return value.shortValueExact();
        } else if (javaType == byte.class || javaType == Byte.class) {
            return value.byteValueExact();
        }
        return value;
    }
}
