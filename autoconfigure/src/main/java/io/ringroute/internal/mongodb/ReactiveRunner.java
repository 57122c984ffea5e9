package io.ringroute.internal.mongodb;

import com.mongodb.MongoException;
import com.mongodb.reactivestreams.client.ClientSession;
import com.mongodb.reactivestreams.client.MongoDatabase;
import io.ringroute.internal.routing.Scope;
import io.ringroute.internal.routing.Scopes;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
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
record ReactiveRunner(MongoRouter router, Map<String, ReactiveMongoDatabaseFactory> shards) implements Runner {

    @Override
    public boolean isChain(Class<?> type) {
        return type != Publisher.class && Publisher.class.isAssignableFrom(type);
    }

    /** Plans at subscription, when the scope is known. */
    @Override
    public Flux<Object> call(Request request) {
        return Flux.deferContextual(context -> {
            Scope scope = scopeIn(context, router.routing().scopes());
            Flux<Object> results = run(router.plan(request.in(scope)));
            return request.endsWith("first") ? results.take(1) : results;
        });
    }

    @Override
    @SuppressWarnings("unchecked") // The subscriber takes the class that the request decodes to.
    public @Nullable Object finish(Request request, Object proxy, Method method, List<@Nullable Object> arguments) {
        if (method.getName().equals("subscribe")) {
            call(request).subscribe((Subscriber<Object>) Objects.requireNonNull(arguments.get(0)));
            return null;
        }
        return call(request.endingWith(new Invocation(method.getName(), arguments)));
    }

    static @Nullable Scope scopeIn(ContextView context, Scopes scopes) {
        return context.getOrDefault(scopes.contextKey(), scopes.current());
    }

    private Flux<Object> run(Plan plan) {
        if (plan instanceof Plan.Direct direct) {
            return direct(direct);
        } else if (plan instanceof Plan.Done done) {
            return Mono.justOrEmpty(done.value()).flux();
        } else if (plan instanceof Plan.Blocking blocking) {
            return Mono.fromSupplier(blocking.next())
                    .subscribeOn(Schedulers.boundedElastic())
                    .flatMapMany(this::run);
        } else if (plan instanceof Plan.Merged merged) {
            return Flux.using(merged.results()::get, ReactiveRunner::drain, Results::close, false)
                    .subscribeOn(Schedulers.boundedElastic())
                    .cancelOn(Schedulers.boundedElastic());
        }
        Plan.Then then = (Plan.Then) plan;
        return run(then.first())
                .singleOrEmpty()
                .map(Optional::of)
                .defaultIfEmpty(Optional.empty())
                .<Supplier<Plan>>map(result -> () -> then.onResult().apply(result.orElse(null)))
                .onErrorResume(
                        RuntimeException.class,
                        failure -> Mono.just(() -> then.onFailure().apply(failure)))
                .flatMapMany(next -> run(next.get()));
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

    private Flux<Object> direct(Plan.Direct plan) {
        String shard = plan.route().shard();
        Request request = plan.request();
        ReactiveMongoDatabaseFactory factory = MongoShards.require(shards.get(shard), shard);
        String other = request.target().database();
        long start = System.nanoTime();
        AtomicBoolean reported = new AtomicBoolean();
        Consumer<Boolean> report = failed -> {
            if (!reported.getAndSet(true)) {
                router.routing().dispatcher().executed(plan.call(), plan.route(), shard, start, failed);
            }
        };
        return Mono.zip(
                        other == null ? factory.getMongoDatabase() : factory.getMongoDatabase(other),
                        sessionOn(shard, factory, request.session()))
                .flatMapMany(
                        opened -> send(request, opened.getT1(), opened.getT2().orElse(null)))
                .doOnEach(signal -> {
                    report.accept(signal.isOnError());
                    if (plan.loads() != null) {
                        router.remember(
                                plan.loads(), signal.get(), request.target().codecs());
                    }
                })
                .onErrorMap(MongoException.class, failure -> MongoFailures.translate(shard, failure));
    }

    private static Flux<Object> send(Request request, MongoDatabase database, @Nullable Object session) {
        Object started = Objects.requireNonNull(request.start(database, session));
        return Flux.from((Publisher<?>)
                (request.terminal() == null ? started : request.terminal().applyTo(started)));
    }

    private static Mono<Optional<Object>> sessionOn(
            String shard, ReactiveMongoDatabaseFactory factory, @Nullable RoutedSession session) {
        Object open = session == null ? null : session.bind(shard);
        return session == null || open != null
                ? Mono.just(Optional.ofNullable(open))
                : factory.getSession(session.options()).map(fresh -> Optional.of(session.enlist(shard, fresh)));
    }

    static Mono<Void> endTransaction(RoutedSession session, boolean commit) {
        return Mono.defer(() -> {
            RoutedSession.Ending ending = session.end();
            Mono<Void> ended = !(ending.session() instanceof ClientSession real)
                    ? Mono.empty()
                    : Mono.from(commit && ending.doomed() == null ? real.commitTransaction() : real.abortTransaction());
            return commit && ending.doomed() != null ? ended.then(Mono.error(ending.doomed())) : ended;
        });
    }
}
