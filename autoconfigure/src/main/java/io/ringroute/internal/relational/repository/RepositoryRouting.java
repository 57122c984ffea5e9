package io.ringroute.internal.relational.repository;

import io.ringroute.internal.jdbc.routing.Nesting;
import io.ringroute.internal.key.KeyParameters;
import io.ringroute.internal.relational.EntityTable;
import io.ringroute.internal.relational.ShardCalls;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.data.repository.core.RepositoryInformation;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.annotation.AnnotationTransactionAttributeSource;

/** The advice of one repository. It decides once for each method how its calls find their shards. */
final class RepositoryRouting implements MethodInterceptor {

    /** How the calls of one method are run. */
    @FunctionalInterface
    interface Plan {
        @Nullable
        Object run(MethodInvocation invocation);
    }

    private final ShardCalls calls;
    private final RepositoryAdapter adapter;
    private final RepositoryInformation repository;
    private final Map<Method, Plan> plans = new ConcurrentHashMap<>();

    RepositoryRouting(ShardCalls calls, RepositoryAdapter adapter, RepositoryInformation repository) {
        this.calls = calls;
        this.adapter = adapter;
        this.repository = repository;
        // Plans are made at the first call, but a wrong declaration must stop the start.
        Stream.of(repository.getRepositoryInterface().getMethods())
                .filter(KeyParameters::areDeclaredOn)
                .forEach(KeyParameters::of);
    }

    @Override
    public @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
        Plan plan = plans.get(invocation.getMethod());
        if (plan == null) {
            plan = plan(invocation.getMethod());
            plans.put(invocation.getMethod(), plan);
        }
        Plan chosen = plan;
        try {
            return calls.sql().withRouteLock(() -> calls.within(Nesting.REPOSITORY_CALL, () -> chosen.run(invocation)));
        } catch (Invocations.Checked checked) {
            throw checked.getUndeclaredThrowable();
        }
    }

    /** The advice just around the method itself, and so inside its transaction and its domain events. */
    @Nullable
    Object aroundMethod(MethodInvocation invocation) throws Throwable {
        try {
            return invocation.proceed();
        } finally {
            calls.sql().repositoryMethodReturned();
        }
    }

    private Plan plan(Method method) {
        if (method.getDeclaringClass() == Object.class
                || (method.getName().equals("flush") && method.getParameterCount() == 0)) {
            return Invocations::proceed;
        }
        EntityTable table = adapter.table();
        KeyArguments keys = new KeyArguments(calls, table, method);
        QueryPlans queries = new QueryPlans(calls, adapter, method, keys);
        RepositoryAdapter.Source source = adapter.sourceOf(method);
        boolean needsScope = !keys.positions().isEmpty();
        RepositoryMethods methods = new RepositoryMethods(repository, adapter);
        Method builtIn = methods.builtIn(method);
        Plan plan;
        if (method.isDefault()) {
            plan = Invocations::proceed;
        } else if (source == RepositoryAdapter.Source.QUERY_LANGUAGE) {
            plan = queries.readable();
        } else if (!table.isSpread()) {
            plan = source == RepositoryAdapter.Source.SQL ? queries.handWrittenAtHome() : queries.home();
        } else if (source == RepositoryAdapter.Source.SQL) {
            plan = queries.handWritten();
        } else if (builtIn != null) {
            plan = new CrudPlans(calls, table, method, methods.isOverridden(method), queries).plan(builtIn);
        } else if (methods.isQuerydsl(method)) {
            plan = method.getName().equals("delete") ? queries.deleteMatches() : queries.readable();
        } else if (methods.isImplemented(method)) {
            plan = queries.fragment();
        } else {
            DerivedQuery query = new DerivedQuery(method, repository, table);
            needsScope = !keys.positions().stream().allMatch(query::comparesKeyWith);
            plan = queries.derived(query);
        }
        Plan routed =
                leavesTransaction(method) ? invocation -> Invocations.proceedInto(invocation, inside(plan)) : plan;
        return needsScope ? invocation -> keys.scoped(invocation, () -> routed.run(invocation)) : routed;
    }

    /** Runs a plan inside the method's own transaction, where no advice is left between the plan and the method. */
    private static MethodInterceptor inside(Plan plan) {
        return invocation -> plan.run(Invocations.pastLastAdvice(invocation));
    }

    /** Whether the method sets the caller's transaction aside, whose shard then does not matter. */
    private boolean leavesTransaction(Method method) {
        var source = new AnnotationTransactionAttributeSource();
        TransactionDefinition own = source.getTransactionAttribute(method, repository.getRepositoryInterface());
        return own != null
                && (own.getPropagationBehavior() == TransactionDefinition.PROPAGATION_REQUIRES_NEW
                        || own.getPropagationBehavior() == TransactionDefinition.PROPAGATION_NOT_SUPPORTED);
    }
}
