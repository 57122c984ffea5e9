package io.ringroute.internal.mongodb.guard;

import io.ringroute.internal.key.PrivateField;
import java.lang.reflect.Method;
import java.lang.reflect.Parameter;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.data.mongodb.core.aggregation.TypedAggregation;
import org.springframework.data.mongodb.core.bulk.Bulk;
import org.springframework.data.mongodb.core.convert.MongoConverter;
import org.springframework.util.ClassUtils;

/**
 * The entity class and the collection that a template's call names, or that a chain of fluent calls has named so far.
 *
 * @param collection null for the entity's own
 */
record EntityUse(@Nullable Class<?> type, @Nullable String collection) {

    static final EntityUse NONE = new EntityUse(null, null);

    private static final boolean HAS_BULK =
            ClassUtils.isPresent("org.springframework.data.mongodb.core.bulk.Bulk", null);
    private static final Set<String> NAME_A_COLLECTION = Set.of("collection", "collectionName", "inputCollectionName");

    /** The position of the parameter that names the collection, or -1. Only Spring Data's own declaration is sure to tell. */
    static int collectionParameter(Method declared) {
        Parameter[] parameters = declared.getParameters();
        for (int i = 0; i < parameters.length; i++) {
            if (parameters[i].getType() == String.class && !parameters[i].isNamePresent()) {
                throw PrivateField.unsupported(
                        "the parameter names of " + declared.getDeclaringClass().getName());
            } else if (parameters[i].getType() == String.class && NAME_A_COLLECTION.contains(parameters[i].getName())) {
                return i;
            }
        }
        return -1;
    }

    /** The first class is that of the documents which are read, and a later one only shapes the results. */
    EntityUse after(@Nullable Object[] arguments, int collectionParameter) {
        Class<?> named = type;
        for (Object argument : arguments) {
            if (argument instanceof TypedAggregation<?> typed) {
                named = typed.getInputType();
            } else if (named == null && argument instanceof Class<?> given) {
                named = given;
            }
        }
        return new EntityUse(
                named,
                collectionParameter >= 0 && arguments[collectionParameter] instanceof String given
                        ? given
                        : collection);
    }

    /** For a call that names no class: those of the entities, or of the bulk write's items, that it is given. */
    List<EntityUse> ofObjects(@Nullable Object[] arguments, Supplier<MongoConverter> converter) {
        List<EntityUse> uses = new ArrayList<>(1);
        for (Object argument : arguments) {
            if (HAS_BULK && Bulks.is(argument)) {
                uses.addAll(Bulks.uses(argument, converter.get()));
            } else if (argument instanceof Collection<?> entities) {
                entities.stream()
                        .filter(Objects::nonNull)
                        .map(Object::getClass)
                        .distinct()
                        .forEach(each -> uses.add(new EntityUse(each, collection)));
            } else if (argument != null) {
                uses.add(new EntityUse(argument.getClass(), collection));
            }
        }
        return uses;
    }

    /** A class of its own, because older releases of Spring Data lack these types. */
    private static final class Bulks {

        static boolean is(@Nullable Object argument) {
            return argument instanceof Bulk;
        }

        static List<EntityUse> uses(@Nullable Object bulk, MongoConverter converter) {
            return ((Bulk) Objects.requireNonNull(bulk))
                    .operations().stream()
                            .map(operation -> operation.context().namespace())
                            .distinct()
                            .map(namespace -> new EntityUse(
                                    namespace.type(),
                                    namespace.hasCollectionName()
                                            ? namespace
                                                    .getRequiredCollectionName()
                                                    .getCollectionName(
                                                            converter.getMappingContext()::getRequiredPersistentEntity)
                                            : null))
                            .toList();
        }
    }
}
