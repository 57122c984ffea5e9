package io.ringroute.mongo;

import com.mongodb.client.MongoDatabase;
import com.mongodb.client.MongoIterable;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Collection;
import java.util.List;
import org.reactivestreams.Publisher;
import org.springframework.context.ApplicationContext;
import org.springframework.data.mongodb.ReactiveMongoDatabaseFactory;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import reactor.core.publisher.Flux;
import reactor.core.scheduler.Schedulers;

/**
 * The reactive database behind the blocking driver's interfaces, so that one suite tests both. It subscribes on a thread
 * that may not block, and the scope reaches that thread only through the Reactor context.
 */
record BlockingView(Object reactive, Scopes scopes) implements InvocationHandler {

    static MongoDatabase of(ApplicationContext app) {
        return view(
                MongoDatabase.class,
                app.getBean(ReactiveMongoDatabaseFactory.class)
                        .getMongoDatabase()
                        .block(),
                app.getBean(Scopes.class));
    }

    private static <T> T view(Class<T> type, Object reactive, Scopes scopes) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(), new Class<?>[] {type}, new BlockingView(reactive, scopes)));
    }

    @Override
    @SuppressWarnings("unchecked")
    public Object invoke(Object proxy, Method method, Object[] arguments) {
        if (method.getName().equals("into")) {
            ((Collection<Object>) arguments[0]).addAll(await((Publisher<?>) reactive));
            return arguments[0];
        }
        Method twin = ClassUtils.getMethod(
                reactive.getClass().getInterfaces()[0], method.getName(), method.getParameterTypes());
        Object result = ReflectionUtils.invokeMethod(twin, reactive, arguments);
        if (MongoIterable.class.isAssignableFrom(method.getReturnType())
                || method.getName().matches("getCollection|with.*")) {
            return view(method.getReturnType(), result, scopes);
        }
        return result instanceof Publisher<?> publisher
                ? await(publisher).stream().findFirst().orElse(null)
                : result;
    }

    private List<?> await(Publisher<?> publisher) {
        Scope scope = scopes.current();
        return scopes.within(
                null,
                () -> Flux.from(publisher)
                        .contextWrite(context -> scope == null ? context : context.put(scopes.contextKey(), scope))
                        .subscribeOn(Schedulers.parallel())
                        .collectList()
                        .block());
    }
}
