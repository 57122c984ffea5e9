package io.ringroute.internal.mongodb.spring;

import com.mongodb.ClientSessionOptions;
import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoCluster;
import com.mongodb.client.MongoDatabase;
import io.ringroute.internal.mongodb.driver.BlockingRunner;
import io.ringroute.internal.mongodb.driver.BlockingTransactions;
import io.ringroute.internal.mongodb.driver.ClusterProxy;
import io.ringroute.internal.mongodb.driver.DriverProxy;
import io.ringroute.internal.mongodb.driver.SessionBindable;
import io.ringroute.internal.mongodb.driver.SessionProxy;
import io.ringroute.internal.mongodb.proxy.Proxies;
import io.ringroute.internal.mongodb.request.RoutedSession;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.mongodb.shard.OneDatabase;
import java.util.function.Supplier;
import org.bson.codecs.configuration.CodecRegistry;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.support.PersistenceExceptionTranslator;
import org.springframework.data.mongodb.MongoClusterCapable;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.core.MongoExceptionTranslator;
import org.springframework.util.ClassUtils;

/** The factory that templates, repositories, GridFS and the transaction manager are built on. */
public class RoutingMongoDatabaseFactory implements MongoDatabaseFactory {

    static final boolean HAS_CLUSTER_API = ClassUtils.isPresent(
            "org.springframework.data.mongodb.MongoClusterCapable", MongoDatabaseFactory.class.getClassLoader());

    private final Supplier<MongoRouter> router;
    private final @Nullable MongoDatabaseFactory original;
    private final @Nullable RoutedSession session;

    private RoutingMongoDatabaseFactory(
            Supplier<MongoRouter> router, @Nullable MongoDatabaseFactory original, @Nullable RoutedSession session) {
        this.router = router;
        this.original = original;
        this.session = session;
    }

    /** The original is the application's own factory, if that is the one shard. */
    public static RoutingMongoDatabaseFactory of(
            Supplier<MongoRouter> router, @Nullable MongoDatabaseFactory original) {
        return create(router, original, null);
    }

    private static RoutingMongoDatabaseFactory create(
            Supplier<MongoRouter> router, @Nullable MongoDatabaseFactory original, @Nullable RoutedSession session) {
        return HAS_CLUSTER_API
                ? ClusterAware.of(router, original, session)
                : new RoutingMongoDatabaseFactory(router, original, session);
    }

    @Override
    public MongoDatabase getMongoDatabase() {
        return database(null);
    }

    @Override
    public MongoDatabase getMongoDatabase(String name) {
        return database(name);
    }

    private MongoDatabase database(@Nullable String name) {
        MongoRouter mongo = router.get();
        if (original != null && name == null) {
            OneDatabase.require(mongo.store().direct().any(), original.getMongoDatabase());
        }
        return Proxies.of(
                MongoDatabase.class,
                new DriverProxy(new BlockingRunner(mongo), mongo.targets().database(name), session));
    }

    @Override
    public CodecRegistry getCodecRegistry() {
        return original != null
                ? original.getCodecRegistry()
                : getMongoDatabase().getCodecRegistry();
    }

    @Override
    public PersistenceExceptionTranslator getExceptionTranslator() {
        return original != null
                ? original.getExceptionTranslator()
                : MongoExceptionTranslator.DEFAULT_EXCEPTION_TRANSLATOR;
    }

    @Override
    public ClientSession getSession(ClientSessionOptions options) {
        return Proxies.of(ClientSession.class, new SessionProxy(new RoutedSession(options), BlockingTransactions::end));
    }

    @Override
    public MongoDatabaseFactory withSession(ClientSession given) {
        return create(router, original, SessionProxy.stateOf(given));
    }

    @Override
    public boolean isTransactionActive() {
        return session != null && session.isInTransaction();
    }

    /** For code that asks for a client. Its databases and sessions are this factory's. */
    public MongoClient client() {
        return Proxies.of(
                MongoClient.class,
                new ClusterProxy(
                        name -> SessionBindable.of(MongoDatabase.class, database(name)),
                        this::getSession,
                        bulk -> bulk.get().write(),
                        session));
    }

    /** A class of its own, because older releases of Spring Data lack the interface. */
    private static final class ClusterAware extends RoutingMongoDatabaseFactory implements MongoClusterCapable {

        private ClusterAware(
                Supplier<MongoRouter> router,
                @Nullable MongoDatabaseFactory original,
                @Nullable RoutedSession session) {
            super(router, original, session);
        }

        static RoutingMongoDatabaseFactory of(
                Supplier<MongoRouter> router,
                @Nullable MongoDatabaseFactory original,
                @Nullable RoutedSession session) {
            return new ClusterAware(router, original, session);
        }

        @Override
        public MongoCluster getMongoCluster() {
            return client();
        }
    }
}
