package io.ringroute.internal.jdbc.statement;

import io.ringroute.RoutingException;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.reference.ReferenceWrite;
import io.ringroute.internal.jdbc.routing.ShardConnection;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import io.ringroute.internal.jdbc.statement.Plan.Part;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.relational.merge.Unmergeable;
import io.ringroute.internal.scope.Scope;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One execution of a statement, from its plan to its results. No data that it is routed to moves until it is closed. */
final class Execution implements AutoCloseable {

    final PlainStatement statement;
    ShardConnection connection;
    final RouteLock lock;
    private final @Nullable Scope scope;
    private final Planner planner;

    Execution(PlainStatement statement, @Nullable Scope scope) {
        this.statement = statement;
        this.scope = scope;
        connection = statement.connection;
        lock = connection.lockRoutes();
        planner = new Planner(statement.shared, connection, lock);
    }

    /** Gives what the JDBC method gives. */
    Object run(Request request, Way way) throws SQLException {
        Plan plan = withIds(planner.plan(request, scope));
        admit(plan);
        if (isCopied(plan) && (plan.call().write() || connection.inTransaction())) {
            return copying(List.of(plan)).run(() -> runWhole(plan, way));
        } else if (plan.parts().size() > 1 && !plan.call().write()) {
            return merge(plan, way);
        } else if (plan.parts().size() > 1) {
            // A repository method that began a transaction only for this write commits shard by shard, as JPQL does.
            connection = connection.isInOwnTransaction() ? connection.outsideTransaction() : connection;
            return new SplitWrite(this, List.of(plan)).runOne(way);
        }
        return runWhole(plan, way);
    }

    private Plan withIds(Plan plan) throws SQLException {
        IdCalls ids = plan.tables().idCalls;
        return ids.areElsewhere(plan, connection)
                ? planner.plan(ids.answered(plan, connection, lock), plan.scope())
                : plan;
    }

    private Object runWhole(Plan plan, Way way) throws SQLException {
        Part part = plan.parts().get(0);
        BorrowedConnection borrowed = reach(plan, part);
        Statement physical = take(plan, part, borrowed);
        Object result = send(plan, part, borrowed, physical, way);
        statement.results.ofOne(physical, part.shard(), planner.checkOfChanges(plan));
        return way == Way.QUERY ? statement.results.show((ResultSet) result) : result;
    }

    long[] runBatch(List<Request> items, boolean large) throws SQLException {
        List<Plan> plans = planner.plan(items, scope);
        if (items.size() > 1 && (planner.awaitsEarlierItem || plans.stream().anyMatch(this::needsItsTurn))) {
            return oneByOne(items, large);
        }
        plans.set(0, withIds(plans.get(0)));
        plans.forEach(this::admit);
        if (plans.stream().noneMatch(this::isCopied)) {
            return new SplitWrite(this, plans).runBatch(large);
        } else if (plans.stream()
                .allMatch(plan -> isCopied(plan)
                        && plan.request().sql().equals(items.get(0).sql()))) {
            return copying(plans).run(() -> new SplitWrite(this, plans).runBatch(large));
        }
        return oneByOne(items, large);
    }

    private boolean isCopied(Plan plan) {
        return plan.tables().changesReferences && statement.shared.copiesWrites(plan.scope());
    }

    private ReferenceWrite copying(List<Plan> plans) {
        return new ReferenceWrite(
                statement.shared.references,
                connection,
                lock,
                plans.get(0).tables().reading,
                plans.stream()
                        .<ReferenceWrite.Arguments>map(plan -> (target, position, parameter) ->
                                plan.tables().asWritten.bind(target, position, parameter, plan.request()))
                        .toList());
    }

    /** Whether an item of a batch changes the session, or needs what an earlier item leaves there. */
    private boolean needsItsTurn(Plan plan) {
        IdCalls ids = plan.tables().idCalls;
        return plan.tables().session.changesSession()
                || (!ids.calls().isEmpty() && (planner.followsOtherText || ids.areElsewhere(plan, connection)));
    }

    private long[] oneByOne(List<Request> items, boolean large) throws SQLException {
        long[] counts = new long[items.size()];
        for (int i = 0; i < counts.length; i++) {
            counts[i] = runBatch(List.of(items.get(i)), large)[0];
        }
        return counts;
    }

    private Object merge(Plan plan, Way way) throws SQLException {
        if (way != Way.QUERY && way != Way.ANY) {
            throw new SQLException("A select gives rows, so it cannot be run by executeUpdate.", "07003");
        }
        Scatter scatter;
        try {
            scatter = new Scatter(this, plan, false);
        } catch (RoutingException unmergeable) {
            Plan narrowed = unmergeable instanceof Unmergeable
                            || plan.request().options().isUpdatable()
                    ? planner.onOneShard(plan)
                    : null;
            if (narrowed != null) {
                return runWhole(narrowed, way);
            } else if (!(unmergeable instanceof Unmergeable)) {
                throw unmergeable;
            }
            scatter = new Scatter(this, plan, true);
        }
        statement.scatter = scatter;
        connection.readOn(plan.shards());
        Rows rows = scatter.execute(lock);
        statement.results.ofSeveral(rows, -1, null);
        lock.check();
        return way == Way.QUERY ? rows.view : true;
    }

    /** The driver's statement, through which the application can do what is neither routed nor filtered. */
    Statement expose() throws SQLException {
        Request own = statement.ownRequest();
        Statement latest = statement.physicals.latest();
        if (statement.shared.confines(scope)) {
            throw new RoutingException("With ringroute.jdbc.confine, a statement in a key's scope cannot be unwrapped,"
                    + " because the driver's own has no tenant filter. Unwrap it in Partitions.acrossTenants(...).");
        } else if (latest != null && statement.results.isOfOneStatement()) {
            return latest;
        }
        Plan plan = own != null ? planner.plan(own, scope) : planner.planUnseen(statement.options, scope);
        if (plan.parts().size() > 1) {
            throw new RoutingException("This statement needs several shards, so it has no one driver's statement to"
                    + " unwrap. Set its key first, or run it in Partitions.run(key, ...) or onEachShard(...).");
        }
        Part part = plan.parts().get(0);
        statement.physicals.exposed = true;
        statement.physicals.release();
        return take(plan, part, reach(plan, part));
    }

    private void admit(Plan plan) {
        plan.tables().session.check(plan, connection);
        for (Route route : plan.routes()) {
            statement.shared.admission.admit(plan.call(), route, plan.scope());
        }
    }

    BorrowedConnection reach(Plan plan, Part part) throws SQLException {
        return connection.reach(part.shard(), part.access(), plan.tables().subject, lock);
    }

    /** The driver's statement for the part, with its parameters set. */
    Statement take(Plan plan, Part part, BorrowedConnection borrowed) throws SQLException {
        try {
            Statement physical = statement.physicals.take(
                    connection,
                    borrowed,
                    preparedText(plan, part),
                    plan.request().options());
            if (physical instanceof PreparedStatement prepared && preparedText(plan, part) != null) {
                part.text().bind(prepared, plan.request());
            }
            return physical;
        } catch (SQLException failure) {
            throw borrowed.explain(failure);
        }
    }

    /** Null if the part is sent by a statement that is not prepared. */
    static @Nullable String preparedText(Plan plan, Part part) {
        return plan.request().arguments() != null || part.text().bindsKey()
                ? part.text().sql()
                : null;
    }

    Object send(Plan plan, Part part, BorrowedConnection borrowed, Statement physical, Way way) throws SQLException {
        return send(
                plan,
                part,
                borrowed,
                physical,
                part.text().sql(),
                target -> preparedText(plan, part) != null
                        ? way.send((PreparedStatement) target)
                        : way.send(
                                target,
                                part.text().sql(),
                                plan.request().options().keys()));
    }

    /** @param sql null if the work sends several texts */
    <R> R send(
            Plan plan,
            Part part,
            BorrowedConnection borrowed,
            Statement physical,
            @Nullable String sql,
            SqlWork<Statement, R> work)
            throws SQLException {
        long start = System.nanoTime();
        boolean failed = true;
        try {
            SessionUse session = plan.tables().session;
            // A setting leaves nothing to commit.
            boolean isSetting = session.isRepeatable(connection);
            R result = connection.execute(borrowed, isSetting ? "select" : sql, plan.scope(), physical, work);
            failed = false;
            plan.tables().idCalls.note(plan, part.shard(), connection);
            if (session.changesSession()) {
                session.note(plan, connection, borrowed);
            }
            if (!plan.call().write() && !plan.tables().reading.tables().isEmpty()) {
                connection.readOn(part.route().isSingle() ? part.route().shards() : List.of(part.shard()));
            } else if (!isSetting) {
                connection.wroteOn(part.shard());
            }
            return result;
        } catch (SQLException failure) {
            throw part.text().explain(borrowed.explain(failure));
        } finally {
            statement.shared.admission.executed(plan.call(), part.route(), part.shard(), start, failed);
            if (plan.tables().mayChangeSchema) {
                statement.shared.schemaChanged(connection);
            }
        }
    }

    @Override
    public void close() {
        connection.unlockRoutes(lock);
    }
}
