package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.key.PrivateField;
import io.ringroute.internal.key.SpringField;
import java.sql.Connection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.DefaultTransactionDefinition;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.ResourceHolder;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Spring's SQL transactions, known by the resources that they bind to the thread. No transaction manager is asked: an
 * application may have several, and some of them may be another store's.
 */
public final class SqlTransactions {

    /** For each kind of SQL resource, the field that is true if a SQL transaction began on the resource. */
    private static final List<PrivateField<Boolean>> BEGUN = Stream.of(
                    SpringField.JDBC_TRANSACTION_ACTIVE, SpringField.JPA_TRANSACTION_ACTIVE)
            .filter(SpringField::isOwnerPresent)
            .map(field -> field.as(Boolean.class))
            .toList();

    private SqlTransactions() {}

    /** Initialises this class, so that a missing private field stops the start and not the first call. */
    static void requireSupport() {}

    /** Whether the thread has a transaction. One that has only another store's resources does not count. */
    public static boolean isActive() {
        if (!TransactionSynchronizationManager.isActualTransactionActive()) {
            return false;
        }
        boolean otherStore = false;
        for (Object resource :
                TransactionSynchronizationManager.getResourceMap().values()) {
            PrivateField<Boolean> begun = begunOf(resource);
            if (begun != null && begun.require(resource)) {
                return true;
            }
            otherStore |= begun == null && resource instanceof ResourceHolder;
        }
        return !otherStore;
    }

    /** Whether there is a SQL transaction that can still be given a shard. After its commit it is active, but cannot. */
    public static boolean isBindable() {
        return isActive() && TransactionSynchronizationManager.isSynchronizationActive();
    }

    /** Whether the thread is in a transaction of MongoDB, say, and in none of SQL. */
    public static boolean isOtherStoreActive() {
        return TransactionSynchronizationManager.isActualTransactionActive() && !isActive();
    }

    /** Runs the work with the thread's SQL transaction suspended, as {@code NOT_SUPPORTED} would. */
    public static <T extends @Nullable Object> T suspending(Supplier<T> work) {
        Suspender suspender = new Suspender();
        TransactionStatus none = suspender.getTransaction(
                new DefaultTransactionDefinition(TransactionDefinition.PROPAGATION_NOT_SUPPORTED));
        try {
            return work.get();
        } finally {
            suspender.commit(none);
        }
    }

    /** The connections that Spring has bound to the thread. */
    static Stream<Connection> connections() {
        return TransactionSynchronizationManager.getResourceMap().values().stream()
                .filter(resource -> resource instanceof ConnectionHolder holder && holder.getConnectionHandle() != null)
                .map(holder -> ((ConnectionHolder) holder).getConnection());
    }

    private static @Nullable PrivateField<Boolean> begunOf(Object resource) {
        for (PrivateField<Boolean> begun : BEGUN) {
            if (begun.isIn(resource)) {
                return begun;
            }
        }
        return null;
    }

    /** Suspends the transaction of any SQL manager, and never begins one. */
    @SuppressWarnings("serial")
    private static final class Suspender extends AbstractPlatformTransactionManager {

        private final Map<Object, Object> suspended = new HashMap<>();

        @Override
        protected Object doGetTransaction() {
            return suspended;
        }

        @Override
        protected boolean isExistingTransaction(Object transaction) {
            return isActive();
        }

        @Override
        protected Object doSuspend(Object transaction) {
            suspended.putAll(TransactionSynchronizationManager.getResourceMap());
            suspended.values().removeIf(resource -> begunOf(resource) == null);
            suspended.keySet().forEach(TransactionSynchronizationManager::unbindResource);
            return suspended;
        }

        @Override
        protected void doResume(@Nullable Object transaction, Object resources) {
            suspended.forEach(TransactionSynchronizationManager::bindResource);
        }

        @Override
        protected void doBegin(Object transaction, TransactionDefinition definition) {
            throw new UnsupportedOperationException();
        }

        @Override
        protected void doCommit(DefaultTransactionStatus status) {
            throw new UnsupportedOperationException();
        }

        @Override
        protected void doRollback(DefaultTransactionStatus status) {
            throw new UnsupportedOperationException();
        }
    }
}
