package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.scope.Scope;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** What one thread has said about where its statements go. */
public final class ThreadState {

    /** Who decides the shard. */
    enum Mode {
        /** The scope, and else the transaction. */
        PLAIN,
        /** The caller, who also reports the call. */
        PINNED,
        /** The transaction, whatever the scope says: the statements are for entities that it has loaded. */
        FOLLOWING,
        /** A schema tool, which may work on a shard that takes no traffic yet. */
        MAINTENANCE
    }

    /** Atomic because a connection may be closed by another thread than the one that used it. */
    public final AtomicInteger held = new AtomicInteger();

    Mode mode = Mode.PLAIN;

    /** The caller's shard, when it is PINNED or in MAINTENANCE. */
    @Nullable
    String shard;

    /** The scope in which the mode was set. */
    @Nullable
    Scope scope;

    @Nullable
    TransactionBinding binding;

    /** The shard of the thread's latest statement or routed call. */
    @Nullable
    String latestShard;

    /** Null unless the thread is probing a data source. */
    RoutingProbe.@Nullable Reached probe;

    /** The hold that the thread's routes are claimed in. Once closed, it is kept for the next call. */
    @Nullable
    RouteLock routeLock;

    /** How many calls that rely on the hold the thread is inside. */
    int depth;

    boolean heldByTransaction;

    /** The last route that was made outside any call or transaction, and so is claimed by none. */
    @Nullable
    Route unheld;

    /** A statement that is about to be prepared, and whose tables are all on the home shard. */
    @Nullable
    String homeSql;

    /** A statement that the mapper is about to prepare, and that names a table which is on every shard. */
    @Nullable
    String partitionedSql;
}
