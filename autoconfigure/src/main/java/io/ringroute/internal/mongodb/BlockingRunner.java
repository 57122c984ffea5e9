package io.ringroute.internal.mongodb;

import com.mongodb.MongoException;
import com.mongodb.TransactionOptions;
import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoCursor;
import com.mongodb.client.MongoIterable;
import com.mongodb.client.TransactionBody;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.routing.Scope;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Carries out plans on the calling thread. */
record BlockingRunner(MongoRouter router) implements Runner {

    /** The driver's own limit for {@code withTransaction}. */
    private static final Duration RETRY_FOR = Duration.ofMinutes(2);

    @Override
    public boolean isChain(Class<?> type) {
        return MongoIterable.class.isAssignableFrom(type);
    }

    @Override
    public @Nullable Object call(Request request) {
        Scope now = router.routing().scopes().current();
        return run(router.plan(now == null || now.equals(request.scope()) ? request : request.in(now)));
    }

    @Override
    public @Nullable Object finish(Request request, Object proxy, Method method, List<@Nullable Object> arguments)
            throws Throwable {
        Invocation terminal = new Invocation(method.getName(), arguments);
        if (Operation.of(request.call().name()) == Operation.WHOLE) {
            return call(request.endingWith(terminal));
        }
        return switch (terminal.name()) {
            case "first", "explain", "toCollection" -> single(call(request.endingWith(terminal)));
            default ->
                new MappedIterable<>(() -> (RoutedCursor) Objects.requireNonNull(call(request)), item -> item)
                        .invoke(terminal);
        };
    }

    @Nullable
    Object run(Plan plan) {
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
        Request request = plan.request();
        Object session = request.session() == null ? null : sessionOn(shard, request.session());
        try {
            return router.routing().dispatcher().<@Nullable Object>run(plan.call(), plan.route(), shard, () -> {
                Object started = request.start(router.blockingDatabase(shard, request.target()), session);
                if (!(started instanceof MongoIterable<?> iterable)) {
                    return loaded(plan, started);
                }
                return request.terminal() != null
                        ? loaded(plan, request.terminal().invokeOn(iterable))
                        : cursor(plan, iterable.cursor());
            });
        } catch (MongoException failure) {
            throw MongoFailures.translate(shard, failure);
        }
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
            router.remember(plan.loads(), result, plan.request().target().codecs());
        }
        return result;
    }

    private Object sessionOn(String shard, RoutedSession session) {
        Object open = session.bind(shard);
        return open != null
                ? open
                : session.enlist(shard, router.store().direct().factory(shard).getSession(session.options()));
    }

    private static @Nullable Object single(@Nullable Object result) {
        if (!(result instanceof RoutedCursor cursor)) {
            return result;
        }
        try (cursor) {
            return cursor.hasNext() ? cursor.next() : null;
        }
    }

    static @Nullable Object endTransaction(RoutedSession session, boolean commit) {
        RoutedSession.Ending ending = session.end();
        if (ending.session() instanceof ClientSession real) {
            try {
                if (commit && ending.doomed() == null) {
                    real.commitTransaction();
                } else {
                    real.abortTransaction();
                }
            } catch (MongoException failure) {
                // Callers retry a commit by the labels of the driver's own exception.
                throw failure.getErrorLabels().isEmpty()
                        ? MongoFailures.translate(String.valueOf(ending.shard()), failure)
                        : failure;
            }
        }
        if (commit && ending.doomed() != null) {
            throw ending.doomed();
        }
        return null;
    }

    /** Retries as the driver's method of the same name does. */
    static @Nullable Object withTransaction(ClientSession session, Invocation call) {
        long deadline = System.nanoTime() + RETRY_FOR.toNanos();
        boolean onlyCommit = false;
        Object result = null;
        while (true) {
            try {
                if (!onlyCommit) {
                    session.startTransaction(Objects.requireNonNullElse(
                            call.argument(TransactionOptions.class),
                            TransactionOptions.builder().build()));
                    result = ((TransactionBody<?>) Objects.requireNonNull(call.argument(0))).execute();
                }
                if (onlyCommit || session.hasActiveTransaction()) {
                    session.commitTransaction();
                }
                return result;
            } catch (RuntimeException failure) {
                if (session.hasActiveTransaction()) {
                    session.abortTransaction();
                }
                onlyCommit = hasLabel(failure, MongoException.UNKNOWN_TRANSACTION_COMMIT_RESULT_LABEL);
                if (System.nanoTime() - deadline > 0
                        || !(onlyCommit || hasLabel(failure, MongoException.TRANSIENT_TRANSACTION_ERROR_LABEL))) {
                    throw failure;
                }
            }
        }
    }

    private static boolean hasLabel(Throwable failure, String label) {
        return (failure instanceof ShardUnavailableException ? failure.getCause() : failure)
                        instanceof MongoException mongo
                && mongo.hasErrorLabel(label);
    }
}
