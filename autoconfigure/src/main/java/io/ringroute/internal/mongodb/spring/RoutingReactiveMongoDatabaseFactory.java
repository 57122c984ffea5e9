package io.ringroute.internal.mongodb.spring;

import com.mongodb.ClientSessionOptions;
import com.mongodb.bulk.BulkWriteResult;
import com.mongodb.client.model.bulk.ClientBulkWriteResult;
import com.mongodb.reactivestreams.client.ClientSession;
import com.mongodb.reactivestreams.client.MongoCluster;
import com.mongodb.reactivestreams.client.MongoDatabase;
import io.ringroute.internal.mongodb.driver.ClientBulk;
import io.ringroute.internal.mongodb.driver.ClusterProxy;
import io.ringroute.internal.mongodb.driver.DriverProxy;
import io.ringroute.internal.mongodb.driver.ReactiveRunner;
import io.ringroute.internal.mongodb.driver.SessionProxy;
import io.ringroute.internal.mongodb.proxy.Proxies;
import io.ringroute.internal.mongodb.request.RoutedSession;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import java.util.Map;
import java.util.function.Supplier;
import org.bson.codecs.configuration.CodecRegistry;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.dao.support.PersistenceExceptionTranslator;
import org.springframework.data.mongodb.ReactiveMongoClusterCapable;
import org.springframework.data.mongodb.ReactiveMongoDatabaseFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The factory that the reactive template, repositories and transaction manager are built on. */
public class RoutingReactiveMongoDatabaseFactory implements ReactiveMongoDatabaseFactory {

    private final Supplier<MongoRouter> router;
    private final Map<String, ReactiveMongoDatabaseFactory> shards;
    private final @Nullable RoutedSession session;

    private RoutingReactiveMongoDatabaseFactory(
            Supplier<MongoRouter> router,
            Map<String, ReactiveMongoDatabaseFactory> shards,
            @Nullable RoutedSession session) {
        this.router = router;
        this.shards = shards;
        this.session = session;
    }

    public static ReactiveMongoDatabaseFactory of(
            Supplier<MongoRouter> router, Map<String, ReactiveMongoDatabaseFactory> shards) {
        return create(router, shards, null);
    }

    private static ReactiveMongoDatabaseFactory create(
            Supplier<MongoRouter> router,
            Map<String, ReactiveMongoDatabaseFactory> shards,
            @Nullable RoutedSession session) {
        return RoutingMongoDatabaseFactory.HAS_CLUSTER_API
                ? ClusterAware.of(router, shards, session)
                : new RoutingReactiveMongoDatabaseFactory(router, shards, session);
    }

    @Override
    public Mono<MongoDatabase> getMongoDatabase() {
        return Mono.fromSupplier(() -> database(null));
    }

    @Override
    public Mono<MongoDatabase> getMongoDatabase(String name) {
        return Mono.fromSupplier(() -> database(name));
    }

    private MongoDatabase database(@Nullable String name) {
        return Proxies.of(
                MongoDatabase.class,
                new DriverProxy(
                        new ReactiveRunner(router.get(), shards),
                        router.get().targets().database(name),
                        session));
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
        return create(router, shards, SessionProxy.stateOf(given));
    }

    @Override
    public boolean isTransactionActive() {
        return session != null && session.isInTransaction();
    }

    MongoCluster cluster() {
        return Proxies.of(
                MongoCluster.class,
                new ClusterProxy(
                        this::database,
                        this::getSession,
                        bulk -> Mono.fromSupplier(bulk).flatMap(RoutingReactiveMongoDatabaseFactory::write),
                        session));
    }

    private static Mono<ClientBulkWriteResult> write(ClientBulk bulk) {
        return Flux.fromIterable(bulk.runs())
                .concatMap(run -> Mono.defer(
                                () -> bulk.mayGoOn() ? Mono.from((Publisher<?>) bulk.send(run)) : Mono.empty())
                        .doOnNext(result -> bulk.succeeded(run, (BulkWriteResult) result))
                        .doOnError(RuntimeException.class, failure -> bulk.failed(run, failure))
                        .onErrorComplete(RuntimeException.class))
                .then(Mono.fromSupplier(bulk::finish));
    }

    /** A class of its own, because older releases of Spring Data lack the interface. */
    private static final class ClusterAware extends RoutingReactiveMongoDatabaseFactory
            implements ReactiveMongoClusterCapable {

        private ClusterAware(
                Supplier<MongoRouter> router,
                Map<String, ReactiveMongoDatabaseFactory> shards,
                @Nullable RoutedSession session) {
            super(router, shards, session);
        }

        static ReactiveMongoDatabaseFactory of(
                Supplier<MongoRouter> router,
                Map<String, ReactiveMongoDatabaseFactory> shards,
                @Nullable RoutedSession session) {
            return new ClusterAware(router, shards, session);
        }

        @Override
        public MongoCluster getMongoCluster() {
            return cluster();
        }
    }
}
