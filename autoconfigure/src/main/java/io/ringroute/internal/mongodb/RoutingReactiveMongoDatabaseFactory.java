package io.ringroute.internal.mongodb;

import com.mongodb.ClientSessionOptions;
import com.mongodb.reactivestreams.client.ClientSession;
import com.mongodb.reactivestreams.client.MongoDatabase;
import java.util.Map;
import java.util.function.Supplier;
import org.bson.codecs.configuration.CodecRegistry;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.support.PersistenceExceptionTranslator;
import org.springframework.data.mongodb.ReactiveMongoDatabaseFactory;
import reactor.core.publisher.Mono;

/** The factory that the reactive template, repositories and transaction manager are built on. */
public final class RoutingReactiveMongoDatabaseFactory implements ReactiveMongoDatabaseFactory {

    private final Supplier<MongoRouter> router;
    private final Map<String, ReactiveMongoDatabaseFactory> shards;
    private final @Nullable RoutedSession session;

    public RoutingReactiveMongoDatabaseFactory(
            Supplier<MongoRouter> router, Map<String, ReactiveMongoDatabaseFactory> shards) {
        this(router, shards, null);
    }

    private RoutingReactiveMongoDatabaseFactory(
            Supplier<MongoRouter> router,
            Map<String, ReactiveMongoDatabaseFactory> shards,
            @Nullable RoutedSession session) {
        this.router = router;
        this.shards = shards;
        this.session = session;
    }

    @Override
    public Mono<MongoDatabase> getMongoDatabase() {
        return database(null);
    }

    @Override
    public Mono<MongoDatabase> getMongoDatabase(String name) {
        return database(name);
    }

    private Mono<MongoDatabase> database(@Nullable String name) {
        return Mono.fromSupplier(() -> Proxies.of(
                MongoDatabase.class,
                new DriverProxy(
                        new ReactiveRunner(router.get(), shards), router.get().database(name), session)));
    }

    @Override
    public PersistenceExceptionTranslator getExceptionTranslator() {
        return shards.values().iterator().next().getExceptionTranslator();
    }

    @Override
    public CodecRegistry getCodecRegistry() {
        return shards.values().iterator().next().getCodecRegistry();
    }

    @Override
    public Mono<ClientSession> getSession(ClientSessionOptions options) {
        return Mono.fromSupplier(() -> Proxies.of(
                ClientSession.class, new SessionProxy(new RoutedSession(options), ReactiveRunner::endTransaction)));
    }

    @Override
    public ReactiveMongoDatabaseFactory withSession(ClientSession given) {
        return new RoutingReactiveMongoDatabaseFactory(router, shards, SessionProxy.stateOf(given));
    }

    @Override
    public boolean isTransactionActive() {
        return session != null && session.isInTransaction();
    }
}
