package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.topology.Secrets;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import javax.sql.DataSource;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.ConnectionCallback;
import org.springframework.jdbc.core.JdbcOperations;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Finds out where a data source leads by using it, since a wrapper need not say what it wraps. The probe is a call of
 * {@link Connection#nativeSQL}, which every wrapper must pass on and which runs nothing on a database.
 */
public final class RoutingProbe {

    /** The text that a routed connection answers itself. */
    static final String SQL = "select 'ringroute_probe'";

    private static final Log LOG = LogFactory.getLog(RoutingProbe.class);

    /** What one thread's probe has reached. */
    private static final class Reached {
        boolean shards;

        @Nullable
        RoutedConnection connection;
    }

    private interface Use {
        void run() throws SQLException;
    }

    @SuppressWarnings("ThreadLocalUsage") // For each instance, so that two applications in a JVM stay apart.
    private final ThreadLocal<@Nullable Reached> running = new ThreadLocal<>();

    private final SqlRouter router;
    private final Map<Object, Boolean> answers = Collections.synchronizedMap(new WeakHashMap<>());

    RoutingProbe(SqlRouter router) {
        this.router = router;
    }

    /** Whether the data source is the routed one, however wrapped, and not another that the application has. */
    public boolean leadsToShards(@Nullable DataSource candidate) {
        return candidate != null
                && remembered(candidate, () -> {
                    try (Connection connection = candidate.getConnection()) {
                        connection.nativeSQL(SQL);
                    }
                });
    }

    public boolean leadsToShards(JdbcOperations candidate) {
        ConnectionCallback<String> probe = connection -> connection.nativeSQL(SQL);
        return remembered(candidate, () -> candidate.execute(probe));
    }

    /** Whether a connection that the caller has opened, and will close, is a routed one. */
    public boolean isRouted(Connection connection) {
        return behind(connection) != null;
    }

    /** Tells any running probe that it has reached the shards, for a data source that opens its own connections to them. */
    public void answer() {
        answer(null);
    }

    void answer(@Nullable RoutedConnection connection) {
        Reached reached = running.get();
        if (reached != null) {
            reached.shards = true;
            reached.connection = connection;
        }
    }

    /** The routed connection inside any wrappers, or null if the connection is to another database. */
    @Nullable
    RoutedConnection behind(Connection connection) {
        return connection instanceof RoutedConnection routed
                ? routed
                : send(() -> connection.nativeSQL(SQL)).connection;
    }

    private boolean remembered(Object candidate, Use use) {
        Boolean known = answers.get(candidate);
        if (known == null) {
            known = leadsToShards(candidate, use);
            answers.put(candidate, known);
        }
        return known;
    }

    private boolean leadsToShards(Object candidate, Use use) {
        if (TransactionSynchronizationManager.isSynchronizationActive()) {
            // Spring may keep the connection for the caller's later statements.
            return send(use).shards;
        }
        // A wrapper may ask for the database's metadata, before any shard takes traffic.
        Reached reached = router.asSchemaTool(router.anyShard(), () -> send(use));
        if (reached.connection != null && !reached.connection.closed && router.router.hasSeveralShards()) {
            throw new SetupException(
                    "A " + candidate.getClass().getName() + " keeps the connections of the routed DataSource open, so"
                            + " they would stay on the shard of an earlier call.",
                    "Remove that pool. Each shard has one already, which spring.datasource.hikari configures.");
        }
        return reached.shards;
    }

    private Reached send(Use use) {
        Reached outer = running.get();
        Reached reached = new Reached();
        running.set(reached);
        try {
            use.run();
        } catch (SQLException | RuntimeException failure) {
            // Another database may be down. Counting it as not routed is safe: entities with a key are then refused on
            // it.
            LOG.debug("A data source could not be probed: " + Secrets.describe(failure));
        } finally {
            running.set(outer);
        }
        return reached;
    }
}
