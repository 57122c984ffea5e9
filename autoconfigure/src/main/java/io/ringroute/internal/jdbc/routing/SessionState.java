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
final class SessionState {

    /** PostgreSQL's state for a statement that cannot run, or means nothing, in a transaction that is under way. */
    private static final String ACTIVE_TRANSACTION = "25001";

    private SessionState() {}

    static <S extends Statement, R> R execute(
            SqlRouter router, BorrowedConnection borrowed, @Nullable Scope scope, S statement, SqlWork<S, R> execution)
            throws SQLException {
        if (!needsTransaction(router, borrowed, scope)) {
            applyTenant(router, borrowed, scope);
            return execution.apply(statement);
        }
        boolean autoCommit = borrowed.connection.getAutoCommit();
        boolean first = !borrowed.working;
        try {
            return autoCommit
                    ? inOwnTransaction(router, borrowed, scope, statement, execution)
                    : inOpenTransaction(router, borrowed, scope, statement, execution);
        } catch (SQLException failure) {
            if (!first
                    || failure instanceof BatchUpdateException
                    || !ACTIVE_TRANSACTION.equals(failure.getSQLState())) {
                throw failure;
            }
            // Such as VACUUM or SET TRANSACTION, which touch no tenant's rows. Nothing else has been done yet.
            if (!autoCommit) {
                borrowed.connection.rollback();
                forget(borrowed);
            }
            return execution.apply(statement);
        }
    }

    private static boolean needsTransaction(SqlRouter router, BorrowedConnection borrowed, @Nullable Scope scope) {
        return borrowed.pooledMember != Membership.UNFENCED
                || (!borrowed.ownsSession
                        && router.tenantSetting != null
                        && hasKey(router.transactions().policyScope(scope)));
    }

    private static boolean hasKey(@Nullable Scope scope) {
        return scope != null && scope.key() != null;
    }

    private static <S extends Statement, R> R inOpenTransaction(
            SqlRouter router, BorrowedConnection borrowed, @Nullable Scope scope, S statement, SqlWork<S, R> execution)
            throws SQLException {
        fence(router, borrowed);
        applyTenant(router, borrowed, scope);
        return execution.apply(statement);
    }

    private static <S extends Statement, R> R inOwnTransaction(
            SqlRouter router, BorrowedConnection borrowed, @Nullable Scope scope, S statement, SqlWork<S, R> execution)
            throws SQLException {
        Connection connection = borrowed.connection;
        int fetchSize = statement.getFetchSize();
        // A cursor would not outlive the commit.
        statement.setFetchSize(0);
        connection.setAutoCommit(false);
        try {
            R result = inOpenTransaction(router, borrowed, scope, statement, execution);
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

    /** For work that is about to be done in the open transaction, if there is one. */
    static void fence(SqlRouter router, BorrowedConnection borrowed) throws SQLException {
        if (!borrowed.fenced && !borrowed.connection.getAutoCommit()) {
            borrowed.working = true;
            router.fence.fenceTransaction(borrowed);
        }
    }

    private static void applyTenant(SqlRouter router, BorrowedConnection borrowed, @Nullable Scope scope)
            throws SQLException {
        if (router.tenantSetting != null) {
            router.tenantSetting.apply(borrowed, router.transactions().policyScope(scope));
        }
    }

    /** For a rollback within a transaction, which may take the lock and the setting back. */
    static void forget(BorrowedConnection borrowed) {
        borrowed.fenced = false;
        TenantSetting.forget(borrowed);
    }

    static void transactionEnded(BorrowedConnection borrowed) {
        borrowed.working = false;
        forget(borrowed);
    }
}
