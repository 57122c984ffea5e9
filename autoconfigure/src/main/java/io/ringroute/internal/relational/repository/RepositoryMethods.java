package io.ringroute.internal.relational.repository;

import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.lang.reflect.WildcardType;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;
import org.springframework.data.querydsl.QuerydslPredicateExecutor;
import org.springframework.data.repository.core.RepositoryInformation;
import org.springframework.data.repository.core.support.RepositoryFragment;
import org.springframework.util.ClassUtils;

/** Tells whether a repository method is Spring Data's, a fragment's or a query, by its signature and implementing class. */
record RepositoryMethods(RepositoryInformation repository, RepositoryAdapter adapter) {

    /** The method of Spring Data's base class that this one is, declares again or overrides. Null if only the name matches. */
    @Nullable
    Method builtIn(Method method) {
        return Stream.of(adapter.baseClass().getMethods())
                .filter(each -> !each.isBridge() && matches(each, method) && takesSameThings(each, method))
                .findFirst()
                .orElse(null);
    }

    boolean isOverridden(Method builtIn) {
        return !repository.getTargetClassMethod(builtIn).getDeclaringClass().isAssignableFrom(adapter.baseClass());
    }

    boolean isQuerydsl(Method method) {
        return fragmentsWith(method)
                .findFirst()
                .filter(QuerydslPredicateExecutor.class::isAssignableFrom)
                .isPresent();
    }

    /** Whether a fragment or a base class implements the method, which is then no derived query. */
    boolean isImplemented(Method method) {
        return fragmentsWith(method).findAny().isPresent() || repository.isBaseClassMethod(method);
    }

    private Stream<Class<?>> fragmentsWith(Method method) {
        return repository.getFragments().stream()
                .filter(fragment -> fragment.methods().anyMatch(each -> matches(each, method)))
                .<Class<?>>map(RepositoryMethods::classOf)
                .filter(type -> !adapter.isGenerated(type));
    }

    private static Class<?> classOf(RepositoryFragment<?> fragment) {
        return fragment.getImplementation().<Class<?>>map(Object::getClass).orElse(fragment.getSignatureContributor());
    }

    private static boolean matches(Method implemented, Method declared) {
        return implemented.getName().equals(declared.getName())
                && implemented.getParameterCount() == declared.getParameterCount()
                && IntStream.range(0, implemented.getParameterCount())
                        .allMatch(i -> ClassUtils.isAssignable(
                                implemented.getParameterTypes()[i], declared.getParameterTypes()[i]));
    }

    /** Once erased, {@code delete(T)} would match {@code delete(String)} too. */
    private boolean takesSameThings(Method builtIn, Method method) {
        if (builtIn.getParameterCount() != 1) {
            return true;
        }
        Type wanted = builtIn.getGenericParameterTypes()[0];
        ResolvableType given = ResolvableType.forMethodParameter(method, 0, repository.getRepositoryInterface());
        if (wanted instanceof ParameterizedType batch && batch.getRawType() == Iterable.class) {
            wanted = batch.getActualTypeArguments()[0];
            given = given.as(Iterable.class).getGeneric(0);
        }
        Class<?> meant = entityOrId(wanted);
        Class<?> actual = given.toClass();
        return meant == null || ClassUtils.isAssignable(meant, actual) || ClassUtils.isAssignable(actual, meant);
    }

    /** What a type variable of {@code Repository<T, ID>} stands for here, or null for any other type. */
    private @Nullable Class<?> entityOrId(Type type) {
        if (type instanceof WildcardType wildcard) {
            return entityOrId(wildcard.getUpperBounds()[0]);
        } else if (!(type instanceof TypeVariable<?> variable)) {
            return null;
        } else if (variable.getGenericDeclaration() instanceof Class<?> owner) {
            return List.of(owner.getTypeParameters()).indexOf(variable) == 0
                    ? repository.getDomainType()
                    : repository.getIdType();
        } else {
            return entityOrId(variable.getBounds()[0]);
        }
    }
}
