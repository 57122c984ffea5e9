package io.ringroute.internal.mongodb.driver;

import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.proxy.Proxies;
import io.ringroute.internal.mongodb.request.Operation;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.request.RoutedSession;
import io.ringroute.internal.mongodb.request.Target;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Stands in for a database or collection of either driver, and turns each call into a {@link Request}. */
public record DriverProxy(
        Runner runner, Target target, @Nullable RoutedSession session) implements Proxies.Handler {

    @Override
    public @Nullable Object handle(Object proxy, Method method, List<@Nullable Object> arguments) {
        Invocation call = new Invocation(method.getName(), arguments);
        Operation operation = Operation.of(call.name());
        if (operation == Operation.SETTING) {
            return call.name().equals("getCodecRegistry")
                    ? target.codecs()
                    : call.invokeOn(runner.router().targets().sample(target));
        } else if (operation == Operation.DERIVE) {
            return Proxies.of(
                    method.getReturnType(),
                    new DriverProxy(runner, runner.router().targets().after(target, call), session));
        }
        RoutedSession used = session;
        if (call.argument(0) instanceof com.mongodb.session.ClientSession given) {
            used = SessionProxy.stateOf(given);
            call = new Invocation(call.name(), arguments.subList(1, arguments.size()));
        }
        Request request = new Request(
                target, call, List.of(), null, runner.router().scopes().current(), used);
        return runner.isChain(method.getReturnType())
                ? Proxies.of(method.getReturnType(), new Chain(runner, request))
                : runner.call(request);
    }

    /** Stands in for an iterable or a publisher. Nothing is routed until the results are asked for, since the filter may come last. */
    private static final class Chain implements Proxies.Handler {

        private final Runner runner;
        private final Request start;
        private final List<Invocation> modifiers = new ArrayList<>();

        Chain(Runner runner, Request start) {
            this.runner = runner;
            this.start = start;
        }

        @Override
        public @Nullable Object handle(Object proxy, Method method, List<@Nullable Object> arguments) {
            Invocation call = new Invocation(method.getName(), arguments);
            if (method.getName().equals("batchSize")
                    || (runner.isChain(method.getReturnType())
                            && method.getReturnType().equals(proxy.getClass().getInterfaces()[0]))) {
                modifiers.add(call);
                return proxy;
            }
            return runner.finish(
                    new Request(
                            start.target(), start.call(), List.copyOf(modifiers), null, start.scope(), start.session()),
                    call);
        }
    }
}
