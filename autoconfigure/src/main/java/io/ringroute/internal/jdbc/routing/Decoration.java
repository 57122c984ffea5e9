package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.jdbc.SqlWork;
import java.sql.CallableStatement;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;

/** Applies the {@link StatementDecorator} and the {@link WriteWatcher} to the statements that the application makes. */
public final class Decoration {

    private static final StatementDecorator NONE = new StatementDecorator() {};
    private static final WriteWatcher UNWATCHED = new WriteWatcher() {};

    private final SqlRouter router;
    private volatile StatementDecorator decorator = NONE;

    private volatile WriteWatcher watcher = UNWATCHED;

    private volatile Finders finders = new Finders() {};

    Decoration(SqlRouter router) {
        this.router = router;
    }

    public void use(StatementDecorator given) {
        decorator = given;
    }

    public void use(WriteWatcher writes, Finders reads) {
        watcher = writes;
        finders = reads;
    }

    public Finders finders() {
        return finders;
    }

    WriteWatcher watcher(RoutedConnection connection) {
        return isApplications(connection) ? watcher : UNWATCHED;
    }

    private boolean isApplications(RoutedConnection connection) {
        return connection.fixedShard == null && router.context().mode() != RoutingContext.Mode.TOOL;
    }

    private StatementDecorator of(RoutedConnection connection) {
        return isApplications(connection) ? decorator : NONE;
    }

    PreparedStatement prepare(RoutedConnection connection, String sql, SqlWork<String, PreparedStatement> next)
            throws SQLException {
        ThreadState thread = router.thread();
        ThreadState.NextStatement announced = thread.next;
        return of(connection).prepare(sql, text -> {
            // What Hibernate has announced holds for the edited text too.
            if (announced != null && sql.contains(announced.sql())) {
                thread.next = new ThreadState.NextStatement(text, announced.tables());
            }
            return next.apply(text);
        });
    }

    CallableStatement prepareCall(RoutedConnection connection, String sql, SqlWork<String, CallableStatement> next)
            throws SQLException {
        return of(connection).prepareCall(sql, next);
    }

    Statement decorate(RoutedConnection connection, Statement statement) {
        return of(connection).decorate(statement);
    }
}
