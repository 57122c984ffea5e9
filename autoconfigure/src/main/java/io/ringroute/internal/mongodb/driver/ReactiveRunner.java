package io.ringroute.internal.mongodb.driver;

import com.mongodb.ClientSessionOptions;
import com.mongodb.MongoException;
import com.mongodb.reactivestreams.client.ClientSession;
import com.mongodb.reactivestreams.client.MongoDatabase;
import io.ringroute.DataMovedException;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.request.Results;
import io.ringroute.internal.mongodb.request.RoutedSession;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.mongodb.routing.RequestLock;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.mongodb.shard.OneDatabase;
import io.ringroute.internal.mongodb.shard.SessionPools;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscriber;
import org.springframework.data.mongodb.ReactiveMongoDatabaseFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.util.context.ContextView;

/**
 * Carries out plans as publishers. A call for one shard stays on the reactive driver from end to end. Merging runs on
 * Reactor's bounded elastic scheduler, and reads a shard's next batch only when the subscriber asks for more.
 */
public record ReactiveRunner(MongoRouter router, Map<String, ReactiveMongoDatabaseFactory> shards) implements Runner {

    @Override
    public boolean isChain(Class<?> type) {
        return type != Publisher.class && Publisher.class.isAssignableFrom(type);
    }

    /** Plans at subscription, when the scope is known. */
    @Override
    public Flux<Object> call(Request request) {
        return Flux.deferContextual(context -> {
            Scope scope = scopeIn(context, router.scopes());
            Flux<Object> results =
                    attempt(request.in(scope), router.admission().gate().deadline());
            if (request.operation().writesDocuments()) {
                // A write that was sent goes on whether or not anyone waits for it, so its lock must stay too.
                return Mono.fromFuture(
                        results.singleOrEmpty().contextWrite(context).toFuture(), true);
            }
            return request.endsWith("first") ? results.take(1) : results;
        });
    }

    private Flux<Object> attempt(Request request, long deadline) {
        AtomicBoolean repeatable = new AtomicBoolean();
        return Flux.using(
                        () -> new RequestLock(router, request, false),
                        lock -> {
                            Plan plan = Planners.plan(router, request, lock);
                            lock.planned();
                            repeatable.set(lock.mayBeRepeated());
                            return run(plan, lock)
                                    .doOnNext(result -> {
                                        lock.confirm();
                                        repeatable.set(false);
                                    })
                                    .doOnComplete(lock::confirm);
                        },
                        RequestLock::close)
                .onErrorResume(
                        failure -> failure instanceof DataMovedException
                                && repeatable.get()
                                && System.nanoTime() - deadline < 0,
                        outdated -> attempt(request, deadline))
                .onErrorResume(
                        RequestLock.Wait.class,
                        wait -> await(wait, deadline).thenMany(Flux.defer(() -> attempt(request, deadline))));
    }

    private Mono<?> await(RequestLock.Wait wait, long deadline) {
        CutOverGate gate = router.admission().gate();
        String lapsed = wait.lapsed;
        long left = deadline - System.nanoTime();
        if (left <= 0) {
            return Mono.error(gate.waitedInVain(wait.route));
        }
        return lapsed != null
                ? Mono.fromRunnable(() -> router.sessions().membership().renew(lapsed))
                        .subscribeOn(Schedulers.boundedElastic())
                : Mono.fromFuture(gate.changeAfter(wait.route), true)
                        .timeout(Duration.ofNanos(left), Mono.error(() -> gate.waitedInVain(wait.route)))
                        .publishOn(Schedulers.parallel());
    }

    @Override
    @SuppressWarnings("unchecked") // The subscriber takes the class that the request decodes to.
    public @Nullable Object finish(Request request, Invocation terminal) {
        if (terminal.name().equals("subscribe")) {
            call(request).subscribe((Subscriber<Object>) Objects.requireNonNull(terminal.argument(0)));
            return null;
        }
        return call(request.endingWith(terminal));
    }

    public static @Nullable Scope scopeIn(ContextView context, Scopes scopes) {
        return context.getOrDefault(scopes.contextKey(), scopes.current());
    }

    private Flux<Object> run(Plan plan, RequestLock lock) {
        if (plan instanceof Plan.Direct direct) {
            return direct(direct, lock);
        } else if (plan instanceof Plan.Done done) {
            return Mono.justOrEmpty(done.value()).flux();
        } else if (plan instanceof Plan.Blocking blocking) {
            return Mono.fromSupplier(blocking.next())
                    .subscribeOn(Schedulers.boundedElastic())
                    .flatMapMany(next -> run(next, lock));
        } else if (plan instanceof Plan.Merged merged) {
            return Flux.using(merged.results()::get, ReactiveRunner::drain, Results::close, false)
                    .subscribeOn(Schedulers.boundedElastic())
                    .cancelOn(Schedulers.boundedElastic());
        }
        Plan.Then then = (Plan.Then) plan;
        return run(then.first(), lock)
                .singleOrEmpty()
                .map(Optional::of)
                .defaultIfEmpty(Optional.empty())
                .<Supplier<Plan>>map(result -> () -> then.onResult().apply(result.orElse(null)))
                .onErrorResume(
                        RuntimeException.class,
                        failure -> Mono.just(() -> then.onFailure().apply(failure)))
                .flatMapMany(next -> run(next.get(), lock));
    }

    /** A publisher cannot carry the null that {@code distinct} may find. */
    private static Flux<Object> drain(Results<@Nullable Object> results) {
        return Flux.generate(sink -> {
            Object next = null;
            while (next == null && results.hasNext()) {
                next = results.next();
            }
            if (next == null) {
                sink.complete();
            } else {
                sink.next(next);
            }
        });
    }

    private Flux<Object> direct(Plan.Direct plan, RequestLock lock) {
        String shard = plan.route().shard();
        Request request = plan.sent(lock);
        ReactiveMongoDatabaseFactory factory = MongoShards.require(shards.get(shard), shard);
        String other = request.target().database();
        long start = System.nanoTime();
        AtomicBoolean reported = new AtomicBoolean();
        Consumer<Boolean> report = failed -> {
            if (!reported.getAndSet(true)) {
                router.admission().executed(plan.call(), plan.route(), shard, start, failed);
            }
        };
        Mono<MongoDatabase> database = other == null
                ? factory.getMongoDatabase()
                        .doOnNext(given ->
                                OneDatabase.require(router.store().direct().database(shard), given.getName()))
                : factory.getMongoDatabase(other);
        Function<@Nullable Object, Flux<Object>> send = session -> database.flatMapMany(opened -> {
            if (session != null) {
                lock.check();
            }
            return send(request, request.target().open(opened), session);
        });
        return inSession(plan, lock, factory, send)
                .doOnEach(signal -> {
                    report.accept(signal.isOnError());
                    if (plan.loads() != null) {
                        router.remember(
                                plan.loads(), signal.get(), request.target().codecs());
                    }
                })
                .onErrorMap(MongoException.class, failure -> lock.explain(shard, failure));
    }

    private static Flux<Object> send(Request request, Object opened, @Nullable Object session) {
        Object started = Objects.requireNonNull(request.startOn(opened, session));
        return Flux.from((Publisher<?>)
                (request.terminal() == null ? started : request.terminal().applyTo(started)));
    }

    /** Sends in the caller's session, or else sends a write in a session that can be fenced. */
    private Flux<Object> inSession(
            Plan.Direct plan,
            RequestLock lock,
            ReactiveMongoDatabaseFactory factory,
            Function<@Nullable Object, Flux<Object>> send) {
        String shard = plan.route().shard();
        RoutedSession session = plan.request().session();
        if (session != null) {
            Object open = session.bind(shard, plan.call(), plan.readsHome());
            return (open != null
                            ? Mono.just(open)
                            : borrow(shard, factory, session.options())
                                    .map(borrowed -> session.enlist(shard, borrowed)))
                    .flatMapMany(send)
                    .doOnError(session::failed);
        } else if (!plan.call().write()
                || !lock.needsFence(shard, plan.request().target())) {
            return send.apply(null);
        }
        return borrow(shard, factory, SessionPools.PLAIN)
                .flatMapMany(borrowed -> send.apply(borrowed.session)
                        .doOnComplete(() -> borrowed.giveBack(true))
                        .doOnError(failure -> borrowed.giveBack(MongoFailures.isAnswer(failure))));
    }

    private Mono<SessionPools.BorrowedSession> borrow(
            String shard, ReactiveMongoDatabaseFactory factory, ClientSessionOptions options) {
        SessionPools.Kind kind = new SessionPools.Kind("reactive", options);
        SessionPools.BorrowedSession idle = router.sessions().poll(shard, kind);
        return idle != null
                ? Mono.just(idle)
                : Mono.fromSupplier(() -> router.sessions()
                                .lend(
                                        shard,
                                        kind,
                                        () -> Objects.requireNonNull(
                                                factory.getSession(options).block())))
                        .subscribeOn(Schedulers.boundedElastic());
    }

    public static Mono<Void> endTransaction(RoutedSession session, boolean commit) {
        return Mono.defer(() -> {
            RoutedSession.Ending ending = session.end();
            Mono<Void> ended = !(ending.session() instanceof ClientSession real)
                    ? Mono.empty()
                    : Mono.from(commit && ending.doomed() == null ? real.commitTransaction() : real.abortTransaction());
            if (ending.beside() instanceof ClientSession reader) {
                ended = Mono.from(reader.abortTransaction()).then(ended);
            }
            ended = ended.doOnSuccess(none -> session.ended())
                    .doOnError(session::failed)
                    .doOnCancel(() -> session.failed(new CancellationException()));
            if (session.hasFollowUps()) {
                ended = ended.then(
                        Mono.<Void>fromRunnable(session::runFollowUps).subscribeOn(Schedulers.boundedElastic()));
            }
            return commit && ending.doomed() != null ? ended.then(Mono.error(ending.doomed())) : ended;
        });
    }
}
