package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.cutover.RouteLock;
import org.springframework.core.Ordered;
import org.springframework.transaction.support.TransactionSynchronization;

/** A Spring transaction's share of its thread's hold. A route may be claimed long before the flush that uses it. */
final class TransactionLock implements TransactionSynchronization {

    private final RouteLock routeLock;
    private final ThreadState thread;

    TransactionLock(RouteLock routeLock, ThreadState thread) {
        this.routeLock = routeLock;
        this.thread = thread;
    }

    /** A batch may run countless transactions inside this one, and their claims must not pile up here. */
    @Override
    public void suspend() {
        thread.heldByTransaction = false;
        if (thread.depth == 0) {
            thread.routeLock = null;
        }
    }

    @Override
    public void resume() {
        thread.heldByTransaction = true;
        thread.routeLock = routeLock;
    }

    @Override
    public void afterCompletion(int status) {
        thread.heldByTransaction = false;
        routeLock.close();
    }

    @Override
    public int getOrder() {
        return Ordered.HIGHEST_PRECEDENCE;
    }
}
