package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.scope.Scope;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.transaction.support.TransactionSynchronization;

/** The shards of one Spring transaction. Bound to the thread, except while the transaction is suspended. */
final class TransactionBinding extends ShardBinding implements TransactionSynchronization {

    /** The last scope that the transaction worked in. Noted only for row-level security. */
    @Nullable
    Scope lastScope;

    private final ThreadState thread;

    TransactionBinding(ThreadState thread, boolean roams) {
        super(roams);
        this.thread = thread;
    }

    @Override
    public void beforeCommit(boolean readOnly) {
        check();
    }

    @Override
    public void suspend() {
        thread.binding = null;
    }

    @Override
    public void resume() {
        thread.binding = this;
    }

    @Override
    public void afterCompletion(int status) {
        thread.binding = null;
    }

    /** First, so that listeners that run after the commit are free to use any shard. */
    @Override
    public int getOrder() {
        return Ordered.HIGHEST_PRECEDENCE;
    }
}
