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

    /** Who writes the statements that are made now; null for the application. */
    @Nullable
    Author author;

    /** The shard of the row of hand-written SQL that is being read. */
    @Nullable
    String rowShard;

    /** Whether Hibernate's next select is to be routed by its text. */
    boolean readsRendered;

    /** The context of the flush that is writing a row of the home shard just now, if any. */
    @Nullable
    RoutingContext homeRowOf;

    /** Where the latest statement or routed call went. Routing never reads it. */
    @Nullable
    String latestShard;

    /** Pushes the context, runs the work, and pops the context. */
    <T extends @Nullable Object> T within(RoutingContext inner, Supplier<T> work) {
        RoutingContext outer = context;
        Author outerAuthor = author;
        String outerRow = rowShard;
        boolean rendered = readsRendered;
        context = inner;
        author = null;
        rowShard = null;
        readsRendered = false;
        try {
            return work.get();
        } finally {
            context = outer;
            author = outerAuthor;
            rowShard = outerRow;
            readsRendered = rendered;
        }
    }

    /** What is known about the tables of the statement that is being prepared. Each announcement is used once. */
    Tables takeTables(@Nullable String sql) {
        Tables tables = announced(sql);
        next = null;
        return tables;
    }

    /** A wrapper of the data source may have added a comment to the text. */
    Tables announced(@Nullable String sql) {
        return next != null && sql != null && (sql.equals(next.sql) || sql.contains(next.sql))
                ? next.tables
                : Tables.UNKNOWN;
    }
}
