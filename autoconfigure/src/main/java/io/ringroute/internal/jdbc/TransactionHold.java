package io.ringroute.internal.jdbc;

import io.ringroute.internal.routing.Hold;
import org.springframework.core.Ordered;
import org.springframework.transaction.support.TransactionSynchronization;

/** A Spring transaction's share of its thread's hold. A route may be claimed long before the flush that uses it. */
final class TransactionHold implements TransactionSynchronization {

    private final Hold hold;
    private final ThreadState thread;

    TransactionHold(Hold hold, ThreadState thread) {
        this.hold = hold;
        this.thread = thread;
    }

    /** A batch may run countless transactions inside this one, and their claims must not pile up here. */
    @Override
    public void suspend() {
        thread.heldByTransaction = false;
        if (thread.depth == 0) {
            thread.hold = null;
        }
    }

    @Override
    public void resume() {
        thread.heldByTransaction = true;
        thread.hold = hold;
    }

    @Override
    public void afterCompletion(int status) {
        thread.heldByTransaction = false;
        hold.close();
    }

    @Override
    public int getOrder() {
        return Ordered.HIGHEST_PRECEDENCE;
    }
}
