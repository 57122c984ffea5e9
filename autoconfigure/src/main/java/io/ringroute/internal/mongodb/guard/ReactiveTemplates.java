package io.ringroute.internal.mongodb.guard;

import io.ringroute.internal.mongodb.request.FilterProbe;
import io.ringroute.internal.mongodb.shard.MongoStore;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import io.ringroute.internal.topology.Threads;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.bson.Document;
import org.jspecify.annotations.Nullable;
import org.springframework.data.mongodb.core.ReactiveBulkOperations;
import org.springframework.data.mongodb.core.ReactiveMongoOperations;
import org.springframework.data.mongodb.core.ReactiveSessionCallback;
import org.springframework.data.mongodb.core.ReactiveSessionScoped;
import org.springframework.data.mongodb.core.convert.MongoConverter;
import org.springframework.data.mongodb.repository.support.ReactiveMongoRepositoryFactoryBean;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** {@link ReactiveMongoOperations} and what belongs to it. */
final class ReactiveTemplates implements TemplateKind {

    @Override
    public Class<?> type() {
        return ReactiveMongoOperations.class;
    }

    @Override
    public Class<?> repositoryFactory() {
        return ReactiveMongoRepositoryFactoryBean.class;
    }

    @Override
    public Class<?> bulkOperations() {
        return ReactiveBulkOperations.class;
    }

    @Override
    public Class<?> sessionScoped() {
        return ReactiveSessionScoped.class;
    }

    @Override
    public Class<?> sessionCallback() {
        return ReactiveSessionCallback.class;
    }

    @Override
    public MongoConverter converter(Object template) {
        return ((ReactiveMongoOperations) template).getConverter();
    }

    @Override
    public String collectionOf(Object template, Class<?> entity) {
        return ((ReactiveMongoOperations) template).getCollectionName(entity);
    }

    @Override
    public void send(Object template, FilterProbe probe, Scopes scopes) {
        await(((ReactiveMongoOperations) template)
                .execute(FilterProbe.COLLECTION, collection -> collection.countDocuments(probe))
                .contextWrite(context -> context.put(scopes.contextKey(), probe.scope())));
    }

    @Override
    public boolean leadsToShard(Object template, Set<String> databaseNames, Duration timeout) {
        return await(((ReactiveMongoOperations) template)
                .execute(database -> databaseNames.contains(database.getName())
                        ? database.getCollection(MongoStore.RECORDS)
                                .withTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
                                .find()
                                .first()
                        : Mono.<Document>empty()));
    }

    @Override
    public @Nullable Object checked(Supplier<@Nullable Object> call, Consumer<@Nullable Scope> check, Scopes scopes) {
        Object result = call.get();
        Mono<Void> passed = Mono.deferContextual(context -> {
            check.accept(context.getOrDefault(scopes.contextKey(), scopes.current()));
            return Mono.empty();
        });
        return result instanceof Mono<?> one
                ? passed.then(one)
                : result instanceof Flux<?> many ? passed.thenMany(many) : result;
    }

    @Override
    public @Nullable Object checkedOnArrival(
            @Nullable Object argument, BiConsumer<Object, @Nullable Scope> check, Scopes scopes) {
        return argument instanceof Mono<?> coming
                ? Mono.deferContextual(context -> {
                    Scope scope = context.getOrDefault(scopes.contextKey(), scopes.current());
                    return coming.doOnNext(entity -> check.accept(entity, scope));
                })
                : argument;
    }

    /** Gives whether there was a result. It may run on a thread where Reactor forbids {@code block()}. */
    private static boolean await(Flux<?> results) {
        return Threads.await(results.hasElements().toFuture());
    }
}
