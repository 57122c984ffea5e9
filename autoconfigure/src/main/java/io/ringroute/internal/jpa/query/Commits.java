package io.ringroute.internal.jpa.query;

import io.ringroute.RoutingException;
import jakarta.persistence.RollbackException;
import org.hibernate.HibernateException;
import org.hibernate.Transaction;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Lets a refusal that is thrown during a commit reach the application unwrapped. */
final class Commits {

    private Commits() {}

    /**
     * Spring would wrap the refusal in a TransactionSystemException. A transaction that the application commits by itself
     * still throws JPA's RollbackException.
     */
    static Object reportingRefusals(Transaction real) {
        return HibernateProxies.of(real, (proxy, method, arguments) -> {
            try {
                return HibernateProxies.forward(proxy, real, method, arguments);
            } catch (RollbackException failure) {
                throw refusalIn(failure) instanceof RoutingException refusal
                                && TransactionSynchronizationManager.isActualTransactionActive()
                        ? refusal
                        : failure;
            }
        });
    }

    /** Hibernate wraps once more what is thrown after the flush. */
    private static @Nullable Throwable refusalIn(RollbackException failure) {
        return failure.getCause() instanceof HibernateException wrapper ? wrapper.getCause() : failure.getCause();
    }
}
