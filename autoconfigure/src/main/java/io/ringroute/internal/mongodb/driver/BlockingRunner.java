package io.ringroute.internal.mongodb.driver;

import com.mongodb.CursorType;
import com.mongodb.MongoException;
import com.mongodb.client.MongoCursor;
import com.mongodb.client.MongoIterable;
import io.ringroute.DataMovedException;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.mongodb.plan.FencedWrites;
import io.ringroute.internal.mongodb.plan.MongoRouter;
import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.plan.RequestLock;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.request.Operation;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.request.Results;
import io.ringroute.internal.mongodb.request.RoutedSession;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.mongodb.shard.SessionPools;
import io.ringroute.internal.scope.Scope;
import java.lang.reflect.Method;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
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
            Plan plan = router.plan(request, claims);
            claims.planned();
            result = run(plan, claims);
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

    public @Nullable Object run(Plan plan, RequestLock claims) {
        Plan next = plan;
        while (true) {
            if (next instanceof Plan.Direct direct) {
                return direct(direct, claims);
            } else if (next instanceof Plan.Done done) {
                return done.value();
            } else if (next instanceof Plan.Merged merged) {
                return new RoutedCursor(merged.results().get(), null);
            }
            next = next instanceof Plan.Blocking blocking ? blocking.next().get() : after((Plan.Then) next, claims);
        }
    }

    private Plan after(Plan.Then then, RequestLock claims) {
        Object result;
        try {
            result = run(then.first(), claims);
        } catch (RuntimeException failure) {
            return then.onFailure().apply(failure);
        }
        return then.onResult().apply(result);
    }

    private @Nullable Object direct(Plan.Direct plan, RequestLock claims) {
        String shard = plan.route().shard();
        Request request = plan.sent(claims);
        try {
            if (request.session() == null && plan.call().write()) {
                return FencedWrites.send(
                        router, claims, shard, request.target(), session -> send(plan, request, session));
            }
            Object session = request.session() == null ? null : sessionOn(shard, request.session());
            if (session != null) {
                claims.check();
            }
            return send(plan, request, session);
        } catch (MongoException failure) {
            if (request.session() != null) {
                request.session().failed(failure);
            }
            throw claims.explain(shard, failure);
        }
    }

    private @Nullable Object send(Plan.Direct plan, Request request, @Nullable Object session) {
        String shard = plan.route().shard();
        return router.dispatcher().<@Nullable Object>run(plan.call(), plan.route(), shard, () -> {
            Object started = request.startOn(router.targets().open(shard, request.target()), session);
            if (!(started instanceof MongoIterable<?> iterable)) {
                return loaded(plan, started);
            }
            return request.terminal() != null
                    ? loaded(plan, request.terminal().invokeOn(iterable))
                    : cursor(plan, iterable.cursor());
        });
    }

    private RoutedCursor cursor(Plan.Direct plan, MongoCursor<?> real) {
        BooleanSupplier hasNext = () -> {
            try {
                return real.hasNext();
            } catch (MongoException failure) {
                throw MongoFailures.translate(plan.route().shard(), failure);
            }
        };
        return new RoutedCursor(
                new Results<>(Collections.emptyIterator(), real::close)
                        .<@Nullable Object>derive(hasNext, () -> loaded(plan, real.next())),
                real);
    }

    private @Nullable Object loaded(Plan.Direct plan, @Nullable Object result) {
        if (plan.loads() != null) {
            router.loaded(plan.loads(), result, plan.request().target().codecs());
        }
        return result;
    }

    private Object sessionOn(String shard, RoutedSession session) {
        Object open = session.bind(shard);
        return open != null
                ? open
                : session.enlist(
                        shard,
                        router.sessions()
                                .lend(
                                        shard,
                                        new SessionPools.Kind("blocking", session.options()),
                                        () -> router.store()
                                                .direct()
                                                .factory(shard)
                                                .getSession(session.options())));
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
