package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.jdbc.routing.RoutingContext.Tables;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One thread's {@link RoutingContext} and the resources bound to the thread, together so that one look-up finds all. */
final class ThreadState {

    /** Hibernate's statement inspector passes this to {@code prepareStatement}, which has no parameter for it. */
    record NextStatement(String sql, Tables tables) {}

    /** How many connections the thread has borrowed. Atomic, because another thread may close one. */
    final AtomicInteger connections = new AtomicInteger();

    final ThreadLocks.State lock = new ThreadLocks.State();

    RoutingContext context = RoutingContext.ROOT;

    @Nullable
    TransactionBinding binding;

    @Nullable
    NextStatement next;

    /** Where the latest statement or routed call went. Routing never reads it. */
    @Nullable
    String latestShard;

    /** Pushes the context, runs the work, and pops the context. */
    <T extends @Nullable Object> T within(RoutingContext inner, Supplier<T> work) {
        RoutingContext outer = context;
        context = inner;
        try {
            return work.get();
        } finally {
            context = outer;
        }
    }

    /** What is known about the tables of the statement that is being prepared. Each announcement is used once. */
    Tables takeTables(@Nullable String sql) {
        NextStatement announced = next;
        next = null;
        return announced != null && announced.sql.equals(sql) ? announced.tables : Tables.UNKNOWN;
    }
}
