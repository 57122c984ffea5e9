package io.ringroute.internal.jdbc.routing;

import io.ringroute.CrossShardException;
import io.ringroute.internal.scope.Scope;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.transaction.support.TransactionSynchronization;

/** The shard of one Spring transaction. Bound to the thread, except while the transaction is suspended. */
final class TransactionBinding implements TransactionSynchronization {

    final String shard;

    /** The last scope that the transaction worked in. Noted only for row-level security. */
    @Nullable
    Scope lastScope;

    /** What chose the shard. */
    private Subject subject = Subject.UNKNOWN;

    private final ThreadState thread;
    private @Nullable CrossShardException refusal;

    TransactionBinding(String shard, ThreadState thread) {
        this.shard = shard;
        this.thread = thread;
    }

    /** Throws for another shard than the transaction's. */
    void use(String wanted, Subject wantedFor, @Nullable Scope scope) {
        if (!shard.equals(wanted)) {
            throw refuse(List.of(wanted), wantedFor);
        }
        if (subject.equals(Subject.UNKNOWN)) {
            subject = wantedFor;
        }
        if (scope != null) {
            lastScope = scope;
        }
    }

    CrossShardException refuse(Collection<String> wanted, Subject wantedFor) {
        CrossShardException exception = new CrossShardException(shard, subject.name(), wanted, wantedFor.name());
        if (refusal == null) {
            refusal = exception;
        }
        return exception;
    }

    /** Fails the commit even if the application caught the refusal, because only part of the work was done. */
    @Override
    public void beforeCommit(boolean readOnly) {
        if (refusal != null) {
            throw refusal;
        }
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
