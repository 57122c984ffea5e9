package io.ringroute.internal.jdbc;

import io.ringroute.RoutingException;
import io.ringroute.internal.rebalance.Membership;
import io.ringroute.internal.routing.Scope;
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
            SqlRouter router, Loan loan, @Nullable Scope scope, S statement, SqlWork<S, R> execution)
            throws SQLException {
        if (!needsTransaction(router, loan, scope)) {
            applyTenant(router, loan, scope);
            return execution.apply(statement);
        }
        boolean autoCommit = loan.connection.getAutoCommit();
        boolean first = !loan.working;
        try {
            return autoCommit
                    ? inOwnTransaction(router, loan, scope, statement, execution)
                    : inOpenTransaction(router, loan, scope, statement, execution);
        } catch (SQLException failure) {
            if (!first
                    || failure instanceof BatchUpdateException
                    || !ACTIVE_TRANSACTION.equals(failure.getSQLState())) {
                throw failure;
            }
            // Such as VACUUM or SET TRANSACTION, which touch no tenant's rows. Nothing else has been done yet.
            if (!autoCommit) {
                loan.connection.rollback();
                forget(loan);
            }
            return execution.apply(statement);
        }
    }

    private static boolean needsTransaction(SqlRouter router, Loan loan, @Nullable Scope scope) {
        return loan.pooledMember != Membership.UNFENCED
                || (!loan.ownsSession && router.tenantSetting != null && hasKey(router.policyScope(scope)));
    }

    private static boolean hasKey(@Nullable Scope scope) {
        return scope != null && scope.key() != null;
    }

    private static <S extends Statement, R> R inOpenTransaction(
            SqlRouter router, Loan loan, @Nullable Scope scope, S statement, SqlWork<S, R> execution)
            throws SQLException {
        fence(router, loan);
        applyTenant(router, loan, scope);
        return execution.apply(statement);
    }

    private static <S extends Statement, R> R inOwnTransaction(
            SqlRouter router, Loan loan, @Nullable Scope scope, S statement, SqlWork<S, R> execution)
            throws SQLException {
        Connection connection = loan.connection;
        int fetchSize = statement.getFetchSize();
        // A cursor would not outlive the commit.
        statement.setFetchSize(0);
        connection.setAutoCommit(false);
        try {
            R result = inOpenTransaction(router, loan, scope, statement, execution);
            SQLWarning warning = statement.getWarnings();
            if (warning != null && ACTIVE_TRANSACTION.equals(warning.getSQLState())) {
                throw new RoutingException("Behind a connection pooler, BEGIN cannot be sent in auto-commit mode."
                        + " Use @Transactional, or setAutoCommit(false).");
            }
            connection.setAutoCommit(true);
            return result;
        } catch (SQLException | RuntimeException failure) {
            undo(loan);
            throw failure;
        } finally {
            transactionEnded(loan);
            if (!statement.isClosed()) {
                statement.setFetchSize(fetchSize);
            }
        }
    }

    private static void undo(Loan loan) {
        try {
            loan.connection.rollback();
            loan.connection.setAutoCommit(true);
        } catch (SQLException broken) {
            loan.abortNow();
        }
    }

    /** For work that is about to be done in the open transaction, if there is one. */
    static void fence(SqlRouter router, Loan loan) throws SQLException {
        if (!loan.fenced && !loan.connection.getAutoCommit()) {
            loan.working = true;
            router.fence.fenceTransaction(loan);
        }
    }

    private static void applyTenant(SqlRouter router, Loan loan, @Nullable Scope scope) throws SQLException {
        if (router.tenantSetting != null) {
            router.tenantSetting.apply(loan, router.policyScope(scope));
        }
    }

    /** For a rollback within a transaction, which may take the lock and the setting back. */
    static void forget(Loan loan) {
        loan.fenced = false;
        TenantSetting.forget(loan);
    }

    static void transactionEnded(Loan loan) {
        loan.working = false;
        forget(loan);
    }
}
