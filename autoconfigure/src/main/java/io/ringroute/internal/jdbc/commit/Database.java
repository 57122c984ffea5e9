package io.ringroute.internal.jdbc.commit;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.topology.Secrets;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One shard's database, as two-phase commit sees it from outside any transaction. */
final class Database {

    /** MySQL's codes for XA RECOVER without the privilege. */
    private static final Set<Integer> DENIED = Set.of(1227, 1401);

    final String shard;
    private final SqlShardStore store;
    private final Supplier<String> installation;

    private volatile @Nullable Engine engine;
    private volatile @Nullable String tag;
    private volatile boolean prepares;
    private volatile boolean decides;

    /** Whether the latest {@link #prepared} was empty only because this login may not list them. */
    volatile boolean isBlind;

    Database(String shard, SqlShardStore store, Supplier<String> installation) {
        this.shard = shard;
        this.store = store;
        this.installation = installation;
    }

    /** Null if the server has no two-phase commit that is supported. */
    @Nullable
    Protocol protocol() {
        Engine known = engine;
        if (known == null) {
            known = control(Engine::of);
            engine = known;
        }
        return Protocol.of(known);
    }

    Protocol requireProtocol() {
        Protocol protocol = protocol();
        if (protocol == null) {
            throw refusal("Shard '" + shard + "' is not PostgreSQL, MariaDB, MySQL or H2. Write to each database in a"
                    + " transaction of its own.");
        }
        return protocol;
    }

    BranchName name(String decider, String transaction) {
        return new BranchName(tag(), BranchName.tag(decider), transaction);
    }

    private String tag() {
        String known = tag;
        if (known == null) {
            String query = requireProtocol().databaseName;
            String name = control(connection -> Sql.texts(connection, query)).get(0);
            known = BranchName.digest(installation.get() + " " + shard + " " + name)
                    .substring(0, 16);
            tag = known;
        }
        return known;
    }

    /** The branches of this shard that are prepared now. */
    List<BranchName> prepared() {
        Protocol protocol = protocol();
        List<String> names = protocol == null ? List.of() : control(connection -> list(connection, protocol));
        return names.stream()
                .map(BranchName::parse)
                .filter(Objects::nonNull)
                .filter(name -> name.database().equals(tag()))
                .toList();
    }

    /** A user that may not list them is not allowed to prepare any. */
    private List<String> list(Connection connection, Protocol protocol) throws SQLException {
        try {
            List<String> names = Sql.texts(connection, protocol.listPrepared);
            isBlind = false;
            return names;
        } catch (SQLException failure) {
            if (DENIED.contains(failure.getErrorCode())) {
                isBlind = true;
                return List.of();
            }
            throw failure;
        }
    }

    /** What keeps the database from being prepared, with the remedy. Empty if nothing does. */
    String obstacle() {
        Protocol protocol = protocol();
        if (prepares || protocol == null) {
            return "";
        }
        String obstacle = control(connection -> obstacle(connection, protocol));
        prepares = obstacle.isEmpty();
        return obstacle;
    }

    private String obstacle(Connection connection, Protocol protocol) throws SQLException {
        if (protocol == Protocol.POSTGRESQL) {
            return Sql.texts(connection, "show max_prepared_transactions").contains("0")
                    ? needsPreparedTransactions()
                    : "";
        }
        try {
            Sql.texts(connection, protocol.listPrepared);
            return "";
        } catch (SQLException failure) {
            if (!DENIED.contains(failure.getErrorCode())) {
                throw failure;
            }
            return "The user of shard '" + shard + "' may not list prepared transactions. Grant it XA_RECOVER_ADMIN.";
        }
    }

    String needsPreparedTransactions() {
        return "The server of shard '" + shard + "' needs max_prepared_transactions above 0, and above the number of"
                + " commits at one time. Set it to max_connections, and restart PostgreSQL.";
    }

    void requirePrepares() {
        requireProtocol();
        String obstacle = obstacle();
        if (!obstacle.isEmpty()) {
            throw refusal(obstacle);
        }
    }

    /** Creates the table of decisions at its first use. */
    void requireDecides() {
        Protocol protocol = requireProtocol();
        decides = decides
                || control(connection -> {
                    try {
                        Decisions.create(connection, protocol);
                        return true;
                    } catch (SQLException failure) {
                        throw cannotDecide(failure);
                    }
                });
    }

    /** For a failure to create or write the table of decisions. */
    RoutingException cannotDecide(SQLException failure) {
        decides = false;
        return SqlFailures.isConnectionLost(failure)
                ? SqlFailures.unavailable(shard, failure)
                : refusal("The table " + Decisions.TABLE + " cannot be created or written on shard '" + shard + "': "
                        + Secrets.describe(failure) + " Create it on every shard, and grant the application select,"
                        + " insert, update and delete on it: " + Decisions.DDL);
    }

    static RoutingException refusal(String reason) {
        return new RoutingException("This transaction wrote to several databases, which needs two-phase commit. Nothing"
                + " was committed. " + reason);
    }

    <T> T control(SqlWork<Connection, T> work) {
        return store.control(shard, work);
    }
}
