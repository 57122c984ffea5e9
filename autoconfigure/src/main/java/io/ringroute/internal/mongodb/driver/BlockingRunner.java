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
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Carries out plans on the calling thread. */
public record BlockingRunner(MongoRouter router) implements Runner {

    /** The result of a read whose data moved meanwhile, and which can simply be repeated. */
    private static final Object OUTDATED = new Object();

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
                Object result = attempt(scoped, deadline);
                if (!OUTDATED.equals(result)) {
                    return result;
                }
            } catch (RequestLock.Wait wait) {
                if (wait.lapsed != null && System.nanoTime() - deadline < 0) {
                    router.sessions().membership().renew(wait.lapsed);
                } else {
                    gate.await(wait.route, deadline);
                }
            }
        }
    }

    private @Nullable Object attempt(Request request, long deadline) {
        RequestLock lock = new RequestLock(router, request, true);
        Object result = null;
        try {
            Plan plan = Planners.plan(router, request, lock);
            lock.planned();
            result = new BlockingExecutor(router, lock).run(plan);
            if (result instanceof RoutedCursor cursor) {
                result = cursor.under(
                        lock, request.valueOf("cursorType") instanceof CursorType type && type.isTailable());
            } else if (!isConfirmed(lock, deadline)) {
                return OUTDATED;
            }
            return result;
        } finally {
            if (!(result instanceof RoutedCursor)) {
                lock.close();
            }
        }
    }

    private static boolean isConfirmed(RequestLock lock, long deadline) {
        try {
            lock.confirm();
            return true;
        } catch (DataMovedException moved) {
            if (!lock.mayBeRepeated() || System.nanoTime() - deadline > 0) {
                throw moved;
            }
            return false;
        }
    }

    @Override
    public @Nullable Object finish(Request request, Invocation terminal) {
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
