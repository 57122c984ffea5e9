package io.ringroute.internal.mongodb.driver;

import com.mongodb.CursorType;
import com.mongodb.client.MongoIterable;
import io.ringroute.DataMovedException;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.mongodb.plan.BlockingExecutor;
import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.plan.RoutedCursor;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.request.Operation;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.mongodb.routing.RequestLock;
import io.ringroute.internal.scope.Scope;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Carries out plans on the calling thread. */
public record BlockingRunner(MongoRouter router) implements Runner {

    /** What was read cannot be trusted, and may simply be read again. */
    private static final class Outdated extends RuntimeException {
        private static final long serialVersionUID = 1L;

        final DataMovedException failure;

        Outdated(DataMovedException failure) {
            super(null, null, false, false);
            this.failure = failure;
        }
    }

    @Override
    public boolean isChain(Class<?> type) {
        return MongoIterable.class.isAssignableFrom(type);
    }

    @Override
    public @Nullable Object call(Request request) {
        Scope now = router.scopes().current();
        Request scoped = now == null || now.equals(request.scope()) ? request : request.in(now);
        CutOverGate gate = router.admission().gate();
        long deadline = gate.deadline();
        while (true) {
            try {
                return attempt(scoped);
            } catch (RequestLock.Wait wait) {
                if (wait.lapsed != null && System.nanoTime() - deadline < 0) {
                    router.sessions().membership().renew(wait.lapsed);
                } else {
                    gate.await(wait.route, deadline);
                }
            } catch (Outdated outdated) {
                if (System.nanoTime() - deadline > 0) {
                    throw outdated.failure;
                }
            }
        }
    }

    private @Nullable Object attempt(Request request) {
        RequestLock claims = new RequestLock(router, request, true);
        Object result = null;
        try {
            Plan plan = Planners.plan(router, request, claims);
            claims.planned();
            result = new BlockingExecutor(router, claims).run(plan);
            if (result instanceof RoutedCursor cursor) {
                result = cursor.under(
                        claims, request.valueOf("cursorType") instanceof CursorType type && type.isTailable());
            } else {
                confirm(claims);
            }
            return result;
        } finally {
            if (!(result instanceof RoutedCursor)) {
                claims.close();
            }
        }
    }

    private static void confirm(RequestLock claims) {
        try {
            claims.confirm();
        } catch (DataMovedException moved) {
            throw claims.mayBeRepeated() ? new Outdated(moved) : moved;
        }
    }

    @Override
    public @Nullable Object finish(Request request, Object proxy, Method method, List<@Nullable Object> arguments)
            throws Throwable {
        Invocation terminal = new Invocation(method.getName(), arguments);
        if (request.operation() == Operation.WHOLE) {
            return call(request.endingWith(terminal));
        }
        return switch (terminal.name()) {
            case "first", "explain", "toCollection" -> single(call(request.endingWith(terminal)));
            default ->
                new MappedIterable<>(() -> (RoutedCursor) Objects.requireNonNull(call(request)), item -> item)
                        .invoke(terminal);
        };
    }

    private static @Nullable Object single(@Nullable Object result) {
        if (!(result instanceof RoutedCursor cursor)) {
            return result;
        }
        try (cursor) {
            return cursor.hasNext() ? cursor.next() : null;
        }
    }
}
