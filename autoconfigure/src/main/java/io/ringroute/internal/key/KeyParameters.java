package io.ringroute.internal.key;

import io.ringroute.PartitionKey;
import io.ringroute.RoutingException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.lang.reflect.TypeVariable;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.core.annotation.AnnotatedMethod;

/** The {@link PartitionKey} parameters of one method of a bean or a repository, in the order of the key's parts. */
public record KeyParameters(String method, List<Integer> positions) {

    public static boolean areDeclaredOn(Method method) {
        return Stream.of(method.getParameters()).anyMatch(KeyParameters::isKey);
    }

    /** Reads the method and those that it overrides. Null if it has no such parameter. A wrong declaration is refused. */
    public static @Nullable KeyParameters of(Method method) {
        // AnnotatedMethod opens the method to reflection, which the JDK's own refuse.
        if (Accessors.isJdk(method.getDeclaringClass())) {
            return null;
        }
        String name = method.getDeclaringClass().getSimpleName() + "." + method.getName();
        SortedMap<Integer, Integer> positions = new TreeMap<>();
        for (MethodParameter parameter : new AnnotatedMethod(method).getMethodParameters()) {
            PartitionKey key = parameter.getParameterAnnotation(PartitionKey.class);
            if (key != null) {
                // A type variable's values are checked at each call.
                if (KeyType.of(parameter.getParameterType()) == null
                        && !(parameter.getGenericParameterType() instanceof TypeVariable<?>)) {
                    throw new SetupException(
                            "A @PartitionKey parameter of " + name + " is a "
                                    + parameter.getParameterType().getName() + ".",
                            KeyType.SUPPORTED);
                }
                if (positions.put(key.order(), parameter.getParameterIndex()) != null
                        || positions.size() > KeyText.MAX_PARTS) {
                    throw new SetupException(
                            "The @PartitionKey parameters of " + name + " do not form a key.",
                            "Mark at most " + KeyText.MAX_PARTS + ", and give each its own order.");
                }
            }
        }
        if (positions.isEmpty()) {
            return null;
        }
        if ((method.getModifiers() & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL)) != 0) {
            throw new SetupException(
                    name
                            + " has a @PartitionKey parameter, but is private, static or final, so no proxy can open its scope.",
                    "Remove the modifier, or use Partitions.call(key, ...) in the method.");
        }
        return new KeyParameters(name, List.copyOf(positions.values()));
    }

    public Key keyOf(@Nullable Object[] arguments) {
        if (positions.size() == 1) {
            return Key.of(partAt(positions.get(0), arguments));
        }
        return Key.ofParts(
                positions.stream().map(position -> partAt(position, arguments)).toList());
    }

    private String partAt(int position, @Nullable Object[] arguments) {
        Object value = arguments[position];
        if (value == null) {
            throw new RoutingException(
                    "A @PartitionKey argument of " + method + " is null, so no shard owns it. Pass the key.");
        }
        return KeyText.ofPart(value);
    }

    private static boolean isKey(Parameter parameter) {
        return parameter.isAnnotationPresent(PartitionKey.class);
    }
}
