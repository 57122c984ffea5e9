package io.ringroute.internal.jdbc.routing;

import io.ringroute.CrossShardException;
import io.ringroute.RoutingException;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.scope.Scope;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.UncategorizedSQLException;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Binds the thread's transaction to its shards, by the rules of {@link ShardBinding}. */
public final class TransactionShards {

    private final SqlRouter sql;

    TransactionShards(SqlRouter sql) {
        this.sql = sql;
    }

    /** Binds the running transaction, if there is one. If it is on another shard, throws and makes it roll back. */
    public void bind(String shard, @Nullable String entity) {
        bind(shard, Access.KEYED, entity);
    }

    public void bind(String shard, Access access, @Nullable String entity) {
        bind(sql.thread(), shard, access, Subject.entity(entity));
    }

    /** Binds a transaction that the application began on the connection itself, unknown to Spring. */
    public void bind(Connection connection, String shard, Access access, @Nullable String entity) {
        try (RouteLock routeLock = sql.routeLocks.share(sql.thread().lock)) {
            routed(connection).bind(shard, access, routeLock, Subject.entity(entity));
        } catch (SQLException failure) {
            throw new UncategorizedSQLException("Binding a transaction", null, failure);
        }
    }

    void bind(ThreadState thread, String shard, Access access, Subject subject) {
        if (thread.binding == null && SqlTransactions.isBindable()) {
            String connected = connectedShard(thread);
            thread.binding = new TransactionBinding(thread, connected == null && roams());
            TransactionSynchronizationManager.registerSynchronization(thread.binding);
            if (connected != null) {
                thread.binding.use(connected, Access.KEYED, Subject.UNKNOWN);
            }
        }
        if (thread.binding != null) {
            thread.binding.use(shard, access, subject);
            Scope scope = sql.tenantSetting == null ? null : sql.scopes.current();
            thread.binding.lastScope = scope != null ? scope : thread.binding.lastScope;
        }
        if (access == Access.KEYED || access == Access.BESIDE || thread.latestShard == null) {
            thread.latestShard = shard;
        }
    }

    /** Whether Spring's transaction may visit any number of shards, because it only reads. */
    public boolean roams() {
        return TransactionSynchronizationManager.isCurrentTransactionReadOnly() && !needsSnapshot();
    }

    /** Whether Spring's transaction, or else the pools, ask for more than READ_COMMITTED, which no two shards can give. */
    public boolean needsSnapshot() {
        Integer level = TransactionSynchronizationManager.getCurrentTransactionIsolationLevel();
        try {
            return level != null
                    ? level > Connection.TRANSACTION_READ_COMMITTED
                    : sql.dataSource().defaults().needsSnapshot();
        } catch (SQLException failure) {
            throw new UncategorizedSQLException("Reading the isolation level", null, failure);
        }
    }

    /** Refuses a read of several shards if the running transaction {@linkplain #needsSnapshot needs a snapshot}. */
    public void requireScatter(String what) {
        if (SqlTransactions.isActive() && needsSnapshot()) {
            throw noSnapshot(what);
        }
    }

    static RoutingException noSnapshot(@Nullable String what) {
        return new RoutingException(
                "A read of " + what + " needs several shards, but its transaction asks for more than"
                        + " READ_COMMITTED, and shards have no common snapshot. Give it the partition key, use READ_COMMITTED,"
                        + " or make it outside the transaction (NOT_SUPPORTED).");
    }

    /** Whether Spring has a SQL transaction that can be given a shard, or has one. */
    public boolean isManagedBySpring() {
        // The binding answers without a walk over the thread's resources, and this is asked for each entity.
        return sql.thread().binding != null || SqlTransactions.isBindable();
    }

    /** The keyed shard of the running transaction, or null if there is none or it has not used one yet. */
    public @Nullable String boundShard() {
        ThreadState thread = sql.thread();
        if (thread.binding != null) {
            return thread.binding.keyedShard();
        } else if (!SqlTransactions.isBindable()) {
            return null;
        }
        String connected = connectedShard(thread);
        return connected != null || thread.context.access() != Access.KEYED ? connected : sql.pinnedShard(thread);
    }

    /** A transaction of another store, begun inside the SQL one, suspends the binding but not the connection. */
    private @Nullable String connectedShard(ThreadState thread) {
        return thread.connections.get() == 0
                ? null
                : SqlTransactions.connections()
                        .map(sql.probe()::behind)
                        .filter(Objects::nonNull)
                        .map(RoutedConnection::transactionShard)
                        .filter(Objects::nonNull)
                        .findFirst()
                        .orElse(null);
    }

    /** Where the running transaction's SQL goes if nothing else routes it, or null. */
    @Nullable
    String defaultShard() {
        ThreadState thread = sql.thread();
        return thread.binding != null ? thread.binding.defaultShard(thread.context.isFollowing()) : boundShard();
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
