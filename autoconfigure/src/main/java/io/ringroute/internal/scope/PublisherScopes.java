package io.ringroute.internal.scope;

import java.util.Objects;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.util.ClassUtils;
import reactor.core.publisher.ConnectableFlux;
import reactor.core.publisher.Flux;
import reactor.core.publisher.GroupedFlux;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/** Gives a scope to a {@code Mono} or {@code Flux}, whose work runs after the call that made it has returned. */
public final class PublisherScopes {

    private static final boolean REACTOR_PRESENT =
            ClassUtils.isPresent("reactor.core.publisher.Mono", PublisherScopes.class.getClassLoader());

    private PublisherScopes() {}

    /** Safe to call without Reactor on the class path. */
    public static boolean isPublisher(@Nullable Object value) {
        return REACTOR_PRESENT && WithReactor.isPublisher(value);
    }

    /** Whether a method with this return type may give a {@code Mono} or a {@code Flux}, and its caller takes any. */
    public static boolean isPublisherType(Class<?> type) {
        return REACTOR_PRESENT && WithReactor.isPublisherType(type);
    }

    /**
     * Makes the publisher anew for each subscriber, and runs it in the subscriber's scope. For a subscriber without a
     * scope, the scope of this call is used.
     */
    public static Object defer(Class<?> type, Scopes scopes, Assembly assembly) {
        return WithReactor.defer(type, scopes, assembly);
    }

    /** A call that returns a publisher. */
    @FunctionalInterface
    public interface Assembly {
        @Nullable
        Object publisher() throws Throwable;
    }

    /** Runs the publisher in the scope that {@code choice} derives from each subscriber's. If that throws, the subscription fails. */
    @SuppressWarnings("unchecked") // A Mono stays a Mono, and a Flux a Flux.
    public static <T extends @Nullable Object> T bind(
            T publisher, Scopes scopes, Function<@Nullable Scope, Scope> choice) {
        return (T) WithReactor.bind(Objects.requireNonNull(publisher), scopes, choice);
    }

    /** Fails the publisher if the check throws, which is run at its start and at its end. */
    @SuppressWarnings("unchecked")
    public // A Mono stays a Mono, and a Flux a Flux.
    static <T extends @Nullable Object> T checking(T publisher, Runnable check) {
        return (T) WithReactor.checking(Objects.requireNonNull(publisher), check);
    }

    private static final class WithReactor {

        static boolean isPublisherType(Class<?> type) {
            return type == Mono.class || type == Flux.class || type == Publisher.class;
        }

        static Object defer(Class<?> type, Scopes scopes, Assembly assembly) {
            Scope caller = scopes.current();
            Function<ContextView, Publisher<?>> subscribe = context -> {
                Scope subscriber = context.getOrDefault(scopes.contextKey(), scopes.current());
                Scope scope = subscriber != null ? subscriber : caller;
                Scope previous = scopes.swap(scope);
                try {
                    Object made = Objects.requireNonNullElse(assembly.publisher(), Mono.empty());
                    return (Publisher<?>)
                            (scope != null && isPublisher(made) ? bind(made, scopes, any -> scope) : made);
                } catch (Throwable failure) {
                    return Mono.error(failure);
                } finally {
                    scopes.swap(previous);
                }
            };
            return type == Mono.class
                    ? Mono.deferContextual(context -> (Mono<?>) subscribe.apply(context))
                    : Flux.deferContextual(context -> Flux.<Object>from(subscribe.apply(context)));
        }

        static Object checking(Object publisher, Runnable check) {
            return publisher instanceof Mono<?> mono
                    ? Mono.fromRunnable(check).then(mono).doOnSuccess(result -> check.run())
                    : Mono.fromRunnable(check).thenMany((Flux<?>) publisher).doOnComplete(check);
        }

        /** The two kinds left out are fed by a subscription made elsewhere, and would lose their type. */
        static boolean isPublisher(@Nullable Object value) {
            return value instanceof Mono<?>
                    || (value instanceof Flux<?>
                            && !(value instanceof ConnectableFlux<?> || value instanceof GroupedFlux<?, ?>));
        }

        static Object bind(Object publisher, Scopes scopes, Function<@Nullable Scope, Scope> choice) {
            String key = scopes.contextKey();
            UnaryOperator<Context> write =
                    context -> context.put(key, choice.apply(context.getOrDefault(key, scopes.current())));
            return publisher instanceof Mono<?> mono
                    ? mono.contextWrite(write)
                    : ((Flux<?>) publisher).contextWrite(write);
        }
    }
}
