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

    private final String attribute;
    private final @Nullable Target target;
    private final boolean id;

    /** Whether it is a generated id of a primitive type, which is 0 until the entity is saved. */
    private final boolean zeroIsUnset;

    /** The entity that an annotated association refers to, and its id. */
    record Target(Class<?> type, String idName, AccessibleObject id) {}

    KeyProperty(
            String attribute,
            Class<?> javaType,
            KeyType type,
            List<AccessibleObject> accessors,
            @Nullable Target target,
            boolean id,
            boolean zeroIsUnset) {
        this.attribute = attribute;
        this.target = target;
        this.id = id;
        this.zeroIsUnset = zeroIsUnset;
        this.path = target == null ? attribute : attribute + "." + target.idName();
        this.javaType = javaType;
        this.type = type;
        this.accessors = accessors;
    }

    /** The path of the annotated property. It differs from {@link #path} only for an association. */
    public String attribute() {
        return attribute;
    }

    /** The entity whose id is the key, if the annotation is on an association. */
    public @Nullable Class<?> target() {
        return target == null ? null : target.type();
    }

    /** Whether the property is marked as the entity's whole id, or is named so. */
    public boolean isId() {
        return id;
    }

    /** Property names joined by dots. For an association it ends with the target's id, as in {@code clinic.id}. */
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
        return valueIn(readAttribute(entity));
    }

    /** The key that a value of the annotated property stands for. Null for a value that is not the association's. */
    public @Nullable Object valueIn(@Nullable Object attributeValue) {
        if (target == null || attributeValue == null) {
            return attributeValue;
        } else if (!target.type().isInstance(attributeValue)) {
            return null;
        }
        Object ofProxy = LazyProxies.idOf(attributeValue);
        return ofProxy != null ? ofProxy : Accessors.read(target.id(), attributeValue);
    }

    /** An association to an entity that has no id yet is set, although there is no key to {@link #read}. */
    public boolean isUnset(Object entity) {
        return readAttribute(entity) == null;
    }

    private @Nullable Object readAttribute(Object entity) {
        Object value = entity;
        for (int i = 0; i < accessors.size() && value != null; i++) {
            value = Accessors.read(accessors.get(i), value);
        }
        return zeroIsUnset && value instanceof Number number && number.longValue() == 0 ? null : value;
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
