package io.ringroute.internal.autoconfigure.testing;

import de.bwaldvogel.mongo.MongoServer;
import de.bwaldvogel.mongo.backend.memory.MemoryBackend;
import io.ringroute.internal.autoconfigure.properties.ListedStores;
import io.ringroute.internal.autoconfigure.properties.OnRingroute;
import io.ringroute.internal.key.SetupException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.BeanFactoryAware;
import org.springframework.beans.factory.support.DefaultSingletonBeanRegistry;
import org.springframework.boot.autoconfigure.AutoConfigurationImportEvent;
import org.springframework.boot.autoconfigure.AutoConfigurationImportListener;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.EnvironmentAware;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.Environment;
import org.springframework.core.env.MapPropertySource;
import org.springframework.util.ClassUtils;

/** Puts empty databases in memory in place of the application's. It acts just before Boot's conditions are read. */
public final class EmbeddedShards implements AutoConfigurationImportListener, EnvironmentAware, BeanFactoryAware {

    private static final String SETTING = "ringroute.test.shards";
    private static final int MAX_SHARDS = 64;

    private @Nullable Environment environment;
    private @Nullable BeanFactory beans;

    @Override
    public void setEnvironment(Environment environment) {
        this.environment = environment;
    }

    @Override
    public void setBeanFactory(BeanFactory beans) {
        this.beans = beans;
    }

    @Override
    public void onAutoConfigurationImportEvent(AutoConfigurationImportEvent event) {
        if (!(environment instanceof ConfigurableEnvironment sources)
                || !(beans instanceof DefaultSingletonBeanRegistry closer)
                || sources.getPropertySources().contains(SETTING)
                || !OnRingroute.isEnabled(sources)) {
            return;
        }
        int count = Binder.get(sources).bind(SETTING, Integer.class).orElseGet(() -> 0);
        if (count == 0) {
            return;
        } else if (count < 0 || count > MAX_SHARDS) {
            throw new SetupException(
                    SETTING + " is " + count + ".", "Give a number up to " + MAX_SHARDS + ", such as 3.");
        } else if (!isPresent("org.springframework.test.context.TestContext")) {
            throw new SetupException(
                    SETTING + " is set outside a test, where it would lose all data at the next stop.",
                    "Set it in the tests' properties alone.");
        }
        // The listed names are kept, since pins and ranges may use them.
        Set<String> shards = new TreeSet<>(ListedStores.names(sources));
        for (int i = 0; shards.size() < count; i++) {
            shards.add("s" + i);
        }
        ListedStores stores = storesOf(ListedStores.in(sources));
        Map<String, Object> settings = new HashMap<>();
        if (stores.jdbc()) {
            shards.forEach(shard -> addH2(shard, settings, closer));
        }
        if (stores.mongodb()) {
            String server = InMemoryMongo.start(closer);
            shards.forEach(shard -> settings.put("ringroute.shards." + shard + ".mongodb.uri", server + "/" + shard));
        }
        sources.getPropertySources().addFirst(new MapPropertySource(SETTING, settings));
    }

    /** The stores that the application lists, or else all that can be embedded. */
    private static ListedStores storesOf(ListedStores listed) {
        boolean jdbc = isPresent("org.h2.Driver");
        boolean mongodb = isPresent("de.bwaldvogel.mongo.MongoServer");
        if ((listed.jdbc() && !jdbc) || (listed.mongodb() && !mongodb) || (!jdbc && !mongodb)) {
            throw new SetupException(
                    SETTING + " needs an embedded database for each of the application's stores.",
                    "Add com.h2database:h2 for SQL, or de.bwaldvogel:mongo-java-server for MongoDB, to the tests' dependencies.");
        }
        return listed.none() ? new ListedStores(mongodb, jdbc) : listed;
    }

    private static boolean isPresent(String type) {
        return ClassUtils.isPresent(type, null);
    }

    private static void addH2(String shard, Map<String, Object> settings, DefaultSingletonBeanRegistry closer) {
        String url = "jdbc:h2:mem:" + shard + "-" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1;DB_CLOSE_ON_EXIT=FALSE";
        String prefix = "ringroute.shards." + shard + ".jdbc.";
        settings.put(prefix + "url", url);
        settings.put(prefix + "username", "sa");
        settings.put(prefix + "password", "");
        settings.put(prefix + "hikari.driver-class-name", "org.h2.Driver");
        closer.registerDisposableBean(prefix + "embedded", () -> shutDown(url));
    }

    private static void shutDown(String url) throws SQLException {
        try (Connection connection = DriverManager.getConnection(url, "sa", "");
                Statement statement = connection.createStatement()) {
            statement.execute("shutdown");
        }
    }

    /** A class of its own, because the server is optional. */
    private static final class InMemoryMongo {

        static String start(DefaultSingletonBeanRegistry closer) {
            MongoServer server = new MongoServer(new MemoryBackend());
            server.bind("127.0.0.1", 0);
            closer.registerDisposableBean("ringrouteEmbeddedMongo", server::shutdownNow);
            return "mongodb://127.0.0.1:" + server.getLocalAddress().getPort();
        }
    }
}
