package io.ringroute.internal.jdbc.routing;

import io.ringroute.CrossShardException;
import io.ringroute.RoutingException;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.scope.Scope;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.UncategorizedSQLException;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Binds each transaction to the first shard that it uses, and refuses a second. */
public final class TransactionShards {

    private final SqlRouter sql;

    TransactionShards(SqlRouter sql) {
        this.sql = sql;
    }

    /** Binds the running transaction, if there is one. If it is on another shard, throws and makes it roll back. */
    public void bind(String shard, @Nullable String entity) {
        bind(sql.thread(), shard, Subject.entity(entity));
    }

    /** Binds a transaction that the application began on the connection itself, unknown to Spring. */
    public void bind(Connection connection, String shard, @Nullable String entity) {
        try (RouteLock routeLock = sql.routeLocks.share(sql.thread().lock)) {
            routed(connection).bind(shard, routeLock, Subject.entity(entity));
        } catch (SQLException failure) {
            throw new UncategorizedSQLException("Binding a transaction", null, failure);
        }
    }

    void bind(ThreadState thread, String shard, Subject subject) {
        if (thread.binding == null && SqlTransactions.isBindable()) {
            thread.binding = new TransactionBinding(shard, thread);
            TransactionSynchronizationManager.registerSynchronization(thread.binding);
        }
        if (thread.binding != null) {
            thread.binding.use(shard, subject, sql.tenantSetting == null ? null : sql.scopes.current());
        }
        thread.latestShard = shard;
    }

    /** Whether Spring has a SQL transaction that can be given a shard, or has one. */
    public boolean isManagedBySpring() {
        // The binding answers without a walk over the thread's resources, and this is asked for each entity.
        return sql.thread().binding != null || SqlTransactions.isBindable();
    }

    /** The shard of the running transaction, or null if there is none or it has not touched one yet. */
    public @Nullable String boundShard() {
        ThreadState thread = sql.thread();
        if (thread.binding != null) {
            return thread.binding.shard;
        } else if (!SqlTransactions.isBindable()) {
            return null;
        }
        // A transaction of another store, begun inside the SQL one, suspends the binding but not the connection.
        Optional<String> connected = thread.connections.get() == 0
                ? Optional.empty()
                : SqlTransactions.connections()
                        .map(sql.probe()::behind)
                        .filter(Objects::nonNull)
                        .map(RoutedConnection::transactionShard)
                        .filter(Objects::nonNull)
                        .findFirst();
        return connected.isPresent() ? connected.get() : sql.pinnedShard(thread);
    }

    /** The shard of a transaction that the application began on the connection itself, or null. */
    public @Nullable String boundShard(Connection connection) {
        return routed(connection).transactionShard();
    }

    /** The exception for a call that needs these shards in a bound transaction, which will now roll back. */
    public CrossShardException refuse(Collection<String> wanted, @Nullable String entity) {
        bind(Objects.requireNonNull(boundShard(), "No transaction is bound."), null);
        return Objects.requireNonNull(sql.thread().binding).refuse(wanted, Subject.entity(entity));
    }

    /** The scope whose key a statement shows to row-level security. A flush may come after its scope has ended. */
    @Nullable
    Scope policyScope(@Nullable Scope scope) {
        ThreadState thread = sql.thread();
        return scope == null && thread.context.isFollowing() && thread.binding != null
                ? thread.binding.lastScope
                : scope;
    }

    private RoutedConnection routed(Connection connection) {
        RoutedConnection routed = sql.probe().behind(connection);
        if (routed == null) {
            throw new RoutingException("This session was given a connection that is not from the routed DataSource."
                    + " Open it without one, or take the connection from that DataSource.");
        }
        return routed;
    }
}
