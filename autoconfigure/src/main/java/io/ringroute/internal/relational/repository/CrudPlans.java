package io.ringroute.internal.relational.repository;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.relational.EntityTable;
import io.ringroute.internal.relational.IdLookup;
import io.ringroute.internal.relational.MethodResults;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.relational.repository.RepositoryRouting.Plan;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.core.CollectionFactory;

/** The plan for one of the methods that Spring Data itself declares, on a partitioned entity. */
final class CrudPlans {

    private final ShardCalls calls;
    private final EntityTable table;
    private final Method method;
    private final boolean overridden;
    private final QueryPlans queries;
    private final IdLookup ids;

    CrudPlans(ShardCalls calls, EntityTable table, Method method, boolean overridden, QueryPlans queries) {
        this.calls = calls;
        this.table = table;
        this.method = method;
        this.overridden = overridden;
        this.queries = queries;
        this.ids = new IdLookup(calls, table);
    }

    /** @param builtIn the method of Spring Data's base class that this method is, redeclares or overrides */
    Plan plan(Method builtIn) {
        boolean bare = method.getParameterCount() == 0;
        return switch (method.getName()) {
            case "save", "saveAndFlush" -> entity(true);
            case "saveAll", "saveAllAndFlush" -> entities(true);
            case "delete" -> builtIn.getParameterTypes()[0] == Object.class ? entity(false) : queries.readable();
            case "deleteAll", "deleteAllInBatch", "deleteInBatch" -> bare ? queries.deleteAll() : entities(false);
            case "findById" ->
                given((invocation, id) -> ids.find(
                        id,
                        again(invocation),
                        found -> MethodResults.unwrap(found) != null,
                        () -> MethodResults.as(method, null)));
            case "existsById" ->
                given((invocation, id) -> ids.find(
                        id,
                        again(invocation),
                        found -> Boolean.TRUE.equals(MethodResults.unwrap(found)),
                        () -> MethodResults.as(method, false)));
            case "getReferenceById", "getById", "getOne" ->
                given((invocation, id) -> ids.reference(id, again(invocation)));
            case "findAllById" ->
                given((invocation, all) -> {
                    List<?> list = MethodResults.elementsOf(all);
                    return MethodResults.join(method, ids.findAll(list, () -> proceedWith(invocation, list)));
                });
            case "deleteById" -> given((invocation, id) -> delete(List.of(id), again(invocation)));
            case "deleteAllById", "deleteAllByIdInBatch" ->
                given((invocation, all) -> {
                    List<?> list = MethodResults.elementsOf(all);
                    return delete(list, () -> proceedWith(invocation, list));
                });
            default -> queries.readable();
        };
    }

    private Plan entity(boolean saves) {
        if (table.is(Distribution.CHILD)) {
            return Invocations::proceed;
        }
        RepositoryWrites writes = new RepositoryWrites(calls, table, saves);
        return given((invocation, entity) -> table.type().isInstance(entity)
                ? writes.one(entity, () -> write(invocation))
                : Invocations.proceed(invocation));
    }

    private @Nullable Object write(MethodInvocation invocation) {
        return overridden ? queries.asCustomMethod(invocation) : Invocations.proceed(invocation);
    }

    private Plan entities(boolean saves) {
        if (table.is(Distribution.CHILD)) {
            // The store routes each by its parent, except in the one statement of a batch.
            return method.getName().endsWith("InBatch") ? queries.readable() : Invocations::proceed;
        }
        RepositoryWrites writes = new RepositoryWrites(calls, table, saves);
        return given((invocation, all) -> MethodResults.as(
                method, writes.all(MethodResults.elementsOf(all), group -> proceedWith(invocation, group))));
    }

    private @Nullable Object delete(List<?> all, Supplier<@Nullable Object> work) {
        if (method.getReturnType() == void.class) {
            ids.delete(all, () -> MethodResults.unwrap(work.get()));
            return null;
        }
        List<@Nullable Object> results = Collections.synchronizedList(new ArrayList<>());
        ids.delete(all, () -> results.add(work.get()));
        return results.isEmpty()
                ? MethodResults.as(method, method.getReturnType().isPrimitive() ? 0 : null)
                : MethodResults.join(method, results);
    }

    /** Spring Data itself refuses a null argument. */
    private static Plan given(BiFunction<MethodInvocation, Object, @Nullable Object> plan) {
        return invocation -> {
            Object argument = invocation.getArguments()[0];
            return argument == null ? Invocations.proceed(invocation) : plan.apply(invocation, argument);
        };
    }

    private static Supplier<@Nullable Object> again(MethodInvocation invocation) {
        return () -> Invocations.proceed(Invocations.copy(invocation));
    }

    private @Nullable Object proceedWith(MethodInvocation invocation, List<?> elements) {
        Class<?> type = method.getParameterTypes()[0];
        Collection<Object> argument = type.isAssignableFrom(List.class)
                ? new ArrayList<>()
                : CollectionFactory.createCollection(type, elements.size());
        argument.addAll(elements);
        return Invocations.proceed(Invocations.copyWith(invocation, argument));
    }
}
