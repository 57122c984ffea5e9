package io.ringroute.internal.mongodb.plan;

import com.mongodb.MongoException;
import com.mongodb.client.MongoCursor;
import com.mongodb.client.MongoIterable;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.request.Results;
import io.ringroute.internal.mongodb.request.RoutedSession;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.mongodb.routing.RequestLock;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.mongodb.shard.SessionPools;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.data.mongodb.MongoDatabaseFactory;

/** Executes one request's plans on the calling thread, with the blocking driver. */
public record BlockingExecutor(MongoRouter router, RequestLock lock) {

    public @Nullable Object run(Plan plan) {
        Plan next = plan;
        while (true) {
            if (next instanceof Plan.Direct direct) {
                return direct(direct);
            } else if (next instanceof Plan.Done done) {
                return done.value();
            } else if (next instanceof Plan.Merged merged) {
                return new RoutedCursor(merged.results().get(), null);
            }
            next = next instanceof Plan.Blocking blocking ? blocking.next().get() : after((Plan.Then) next);
        }
    }

    private Plan after(Plan.Then then) {
        Object result;
        try {
            result = run(then.first());
        } catch (RuntimeException failure) {
            return then.onFailure().apply(failure);
        }
        return then.onResult().apply(result);
    }

    private @Nullable Object direct(Plan.Direct plan) {
        String shard = plan.route().shard();
        Request request = plan.sent(lock);
        try {
            if (request.session() == null && plan.call().write()) {
                return lock.sendFenced(shard, request.target(), session -> send(plan, request, session));
            }
            Object session = request.session() == null ? null : sessionOn(shard, request.session(), plan);
            if (session != null) {
                lock.check();
            }
            return send(plan, request, session);
        } catch (MongoException failure) {
            if (request.session() != null) {
                request.session().failed(failure);
            }
            throw lock.explain(shard, failure);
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
                new Results<@Nullable Object>(hasNext, () -> loaded(plan, real.next()), real::close), real);
    }

    private @Nullable Object loaded(Plan.Direct plan, @Nullable Object result) {
        if (plan.loads() != null) {
            router.loaded(plan.loads(), result, plan.request().target().codecs());
        }
        return result;
    }

    private Object sessionOn(String shard, RoutedSession session, Plan.Direct plan) {
        Object open = session.bind(shard, plan.call(), plan.readsHome());
        if (open != null) {
            return open;
        }
        SessionPools.Kind kind = new SessionPools.Kind("blocking", session.options());
        MongoDatabaseFactory factory = router.store().direct().factory(shard);
        return session.enlist(shard, router.sessions().lend(shard, kind, () -> factory.getSession(kind.options())));
    }
}
