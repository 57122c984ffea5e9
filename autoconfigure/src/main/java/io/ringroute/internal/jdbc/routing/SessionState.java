package io.ringroute.internal.jdbc.routing;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import io.ringroute.internal.jdbc.shard.TenantSetting;
import io.ringroute.internal.rebalance.store.Membership;
import io.ringroute.internal.scope.Scope;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/**
 * Gives a statement the fence's lock and the tenant setting. Behind a pooler the server's session passes to other clients
 * between transactions, so both are taken for one transaction only, and a statement in auto-commit mode is given one.
 */
record SessionState(SqlRouter router) {

    /** PostgreSQL's state for a statement that cannot run, or means nothing, in a transaction that is under way. */
    private static final String ACTIVE_TRANSACTION = "25001";

    <S extends Statement, R> R execute(
            BorrowedConnection borrowed, @Nullable Scope scope, S statement, SqlWork<S, R> execution)
            throws SQLException {
        if (!needsTransaction(borrowed, scope)) {
            applyTenant(borrowed, scope);
            return execution.apply(statement);
        }
        boolean autoCommit = borrowed.connection.getAutoCommit();
        boolean first = !borrowed.working;
        try {
            return autoCommit
                    ? inOwnTransaction(borrowed, scope, statement, execution)
                    : inOpenTransaction(borrowed, scope, statement, execution);
        } catch (SQLException failure) {
            if (!first
                    || failure instanceof BatchUpdateException
                    || !ACTIVE_TRANSACTION.equals(failure.getSQLState())) {
                throw failure;
            }
            // VACUUM or SET TRANSACTION, say, which touch no tenant's rows. It is the first statement, so retry it
            // bare.
            if (!autoCommit) {
                borrowed.connection.rollback();
                forget(borrowed);
            }
            return execution.apply(statement);
        }
    }

    private boolean needsTransaction(BorrowedConnection borrowed, @Nullable Scope scope) {
        if (borrowed.pooledMember != Membership.UNFENCED) {
            return true;
        }
        Scope shown = borrowed.ownsSession || router.tenantSetting == null
                ? null
                : router.transactions().policyScope(scope);
        return shown != null && shown.key() != null;
    }

    private <S extends Statement, R> R inOpenTransaction(
            BorrowedConnection borrowed, @Nullable Scope scope, S statement, SqlWork<S, R> execution)
            throws SQLException {
        fence(borrowed);
        applyTenant(borrowed, scope);
        return execution.apply(statement);
    }

    private <S extends Statement, R> R inOwnTransaction(
            BorrowedConnection borrowed, @Nullable Scope scope, S statement, SqlWork<S, R> execution)
            throws SQLException {
        Connection connection = borrowed.connection;
        int fetchSize = statement.getFetchSize();
        // A cursor would not outlive the commit.
        statement.setFetchSize(0);
        connection.setAutoCommit(false);
        try {
            R result = inOpenTransaction(borrowed, scope, statement, execution);
            SQLWarning warning = statement.getWarnings();
            if (warning != null && ACTIVE_TRANSACTION.equals(warning.getSQLState())) {
                throw new RoutingException("Behind a connection pooler, BEGIN cannot be sent in auto-commit mode."
                        + " Use @Transactional, or setAutoCommit(false).");
            }
            connection.setAutoCommit(true);
            return result;
        } catch (SQLException | RuntimeException failure) {
            undo(borrowed);
            throw failure;
        } finally {
            transactionEnded(borrowed);
            if (!statement.isClosed()) {
                statement.setFetchSize(fetchSize);
            }
        }
    }

    private static void undo(BorrowedConnection borrowed) {
        try {
            borrowed.connection.rollback();
            borrowed.connection.setAutoCommit(true);
        } catch (SQLException broken) {
            borrowed.abortNow();
        }
    }

    /** Takes the fence's lock for the open transaction, if there is one and it has not taken the lock yet. */
    void fence(BorrowedConnection borrowed) throws SQLException {
        if (!borrowed.fenced && !borrowed.connection.getAutoCommit()) {
            borrowed.working = true;
            router.fence.fenceTransaction(borrowed);
        }
    }

    private void applyTenant(BorrowedConnection borrowed, @Nullable Scope scope) throws SQLException {
        if (router.tenantSetting != null) {
            router.tenantSetting.apply(borrowed, router.transactions().policyScope(scope));
        }
    }

    /** Called on a rollback to a savepoint, which may undo the fence's lock and the tenant setting. */
    static void forget(BorrowedConnection borrowed) {
        borrowed.fenced = false;
        TenantSetting.forget(borrowed);
    }

    static void transactionEnded(BorrowedConnection borrowed) {
        borrowed.working = false;
        forget(borrowed);
    }
}
