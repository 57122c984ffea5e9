package io.ringroute.internal.jpa.query;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.routing.Access;
import io.ringroute.internal.jdbc.routing.Author;
import io.ringroute.internal.jdbc.routing.Nesting;
import io.ringroute.internal.jdbc.routing.RoutingContext;
import io.ringroute.internal.jdbc.routing.SqlTransactions;
import io.ringroute.internal.jpa.query.merge.ScatteredSelect;
import io.ringroute.internal.jpa.query.merge.SelectPart;
import io.ringroute.internal.jpa.query.merge.Terminal;
import io.ringroute.internal.jpa.query.merge.TextMerges;
import io.ringroute.internal.jpa.query.read.QueryReading;
import io.ringroute.internal.jpa.query.read.Sources;
import io.ringroute.internal.jpa.unit.JpaTable;
import io.ringroute.internal.jpa.unit.JpaUnit;
import io.ringroute.internal.jpa.unit.ShardSessions;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.relational.merge.Unmergeable;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.scope.Scope;
import jakarta.persistence.criteria.CriteriaDelete;
import jakarta.persistence.criteria.CriteriaUpdate;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.query.Query;
import org.hibernate.query.sqm.internal.AbstractSqmSelectionQuery;
import org.hibernate.query.sqm.tree.SqmCopyContext;
import org.hibernate.query.sqm.tree.SqmDeleteOrUpdateStatement;
import org.hibernate.query.sqm.tree.SqmDmlStatement;
import org.hibernate.query.sqm.tree.SqmStatement;
import org.hibernate.query.sqm.tree.expression.SqmLiteralNull;
import org.hibernate.query.sqm.tree.insert.SqmInsertStatement;
import org.hibernate.query.sqm.tree.update.SqmUpdateStatement;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** A query that picks its shards when it is run, since only then does it have its arguments. */
final class RoutedQuery implements InvocationHandler {

    private final ParsedQueries parsedQueries;
    private final JpaUnit unit;
    private final ShardCalls calls;
    private final AbstractSqmSelectionQuery<?> query;
    private final QuerySettings settings;

    RoutedQuery(ParsedQueries parsedQueries, AbstractSqmSelectionQuery<?> query) {
        this.parsedQueries = parsedQueries;
        this.unit = parsedQueries.unit;
        this.calls = unit.calls;
        this.query = query;
        this.settings = new QuerySettings(query);
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // A setter returns the query itself.
    public @Nullable Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
        Terminal terminal = Terminal.of(method.getName());
        if (terminal != null) {
            return calls.sql().withRouteLock(() -> run(terminal, method, arguments));
        }
        if (method.getName().equals("unwrap") && arguments[0] == null) {
            return proxy;
        }
        if (method.getName().equals("setProperties")) {
            settings.addProperties(() -> ReflectionUtils.invokeMethod(method, query, arguments));
            return proxy;
        }
        Object result = HibernateProxies.forward(proxy, query, method, arguments);
        if (result != query || method.getName().equals("unwrap")) {
            return result;
        }
        settings.add(method, arguments);
        return proxy;
    }

    private @Nullable Object run(Terminal terminal, Method method, Object[] arguments) {
        boolean write = terminal == Terminal.UPDATE;
        Supplier<@Nullable Object> watched =
                write ? this::updateItself : () -> ReflectionUtils.invokeMethod(method, query, arguments);
        Supplier<@Nullable Object> itself = () -> calls.within(
                Nesting.LISTENERS, () -> unit.unlinks.children().visibleTo(query.getSession(), null, watched));
        ParsedQuery parsed = parsedQueries.of(query);
        Sources sources = parsed.sources();
        if (write) {
            checkCopiedWrite(sources);
        }
        if (sources.hasUnknown() || sources.free().isEmpty()) {
            // Such a query is routed as plain SQL. The tenant filter refuses it if that would miss rows.
            RoutingContext.Entity routed = calls.sql().context().queriedEntity();
            return !sources.hasUnknown() || (routed != null && routed.isSpread())
                    ? itself.get()
                    : calls.within(Nesting.APPLICATION_CALL, itself);
        }
        JpaTable first = sources.free().get(0).table();
        if (write) {
            checkReferences(first);
        }
        if (sources.free().size() == 1 && calls.isRoutedQuery(first)) {
            return itself.get();
        }
        QueryReading reading;
        try {
            reading = QueryReading.of(unit, query, sources, write);
        } catch (Unmergeable refusal) {
            return byText(terminal, watched, refusal);
        }
        JpaTable table = reading.table();
        Call call = reading.call();
        Route route = reading.route();
        boolean hasTransaction =
                SqlTransactions.isActive() || query.getSession().isTransactionInProgress();
        if (write && !hasTransaction) {
            // Hibernate refuses, as on one database.
            return itself.get();
        } else if (write && route.targeting() == Route.Targeting.EMPTY) {
            return 0;
        } else if (calls.isDirect(route)) {
            return calls.on(table, call, route, itself);
        }
        ShardSessions sessions = new ShardSessions(unit, query.getSession(), hasTransaction);
        if (write) {
            return updateEach(sessions, table, call, route);
        }
        try {
            return scatter(terminal, parsed.part(table, query.getExpectedResultType()), reading, sessions, itself);
        } catch (Unmergeable refusal) {
            return byText(terminal, watched, refusal);
        }
    }

    /**
     * Runs the application's own query, and has the SQL that Hibernate writes for it merged as hand-written SQL is. That
     * serves reports and long streams.
     */
    private @Nullable Object byText(Terminal terminal, Supplier<@Nullable Object> run, Unmergeable refusal) {
        if (!TextMerges.canServe(unit, query, terminal)) {
            throw refusal;
        }
        return calls.within(
                Nesting.LISTENERS,
                () -> unit.unlinks
                        .children()
                        .visibleTo(query.getSession(), null, () -> calls.sql().readingRendered(run)));
    }

    private @Nullable Object scatter(
            Terminal terminal,
            SelectPart part,
            QueryReading reading,
            ShardSessions sessions,
            Supplier<@Nullable Object> itself) {
        ScatteredSelect select = new ScatteredSelect(unit, query, part, reading, sessions, this::applySettings);
        if (calls.inTransaction() && !calls.scatters().joinsTransaction()) {
            sessions.keepForTransaction();
        }
        return switch (terminal) {
            case LIST -> select.list(false);
            case STREAM -> select.list(true).stream();
            case COUNT -> select.count();
            case SINGLE, SINGLE_OR_NULL, OPTIONAL -> select.single(terminal, itself);
            case UPDATE, OTHER -> throw Unmergeable.because("is scrolled, or run for a keyed page");
        };
    }

    /** Refuses a bulk statement that could make a row refer to another partition, since no listener sees its rows. */
    private void checkReferences(JpaTable target) {
        SqmStatement<?> statement = query.getSqmStatement();
        boolean refers = statement instanceof SqmUpdateStatement<?> update
                ? update.getSetClause().getAssignments().stream()
                        .anyMatch(each -> unit.identified(each.getTargetPath()) != null
                                && !(each.getValue() instanceof SqmLiteralNull<?>))
                : statement instanceof SqmInsertStatement<?> && target.isSpread();
        Scope scope = calls.scope();
        if (refers && (calls.router().hasSeveralShards() || (scope != null && scope.key() != null))) {
            throw new RoutingException("This statement writes ids or associations of "
                    + target.dataset().label()
                    + ", and cannot be checked to keep each row within its partition. Save the entities instead.");
        }
    }

    /** A write to reference rows runs on the home shard, so any temporary table of Hibernate's must be there too. */
    private int updateItself() {
        Supplier<Integer> update = () -> update(query.getSession(), (Query<?>) query);
        JpaTable target = copiedTarget();
        return target == null || parsedQueries.of(query).sources().hasUnknown()
                ? update.get()
                : calls.sql()
                        .pinnedTo(
                                calls.router().topology().home(),
                                Access.REFERENCE,
                                target,
                                target.dataset().label(),
                                false,
                                update);
    }

    /** The entity that the statement writes, if the changed rows are copied to the other shards. */
    private @Nullable JpaTable copiedTarget() {
        Scope scope = calls.scope();
        JpaTable target = query.getSqmStatement() instanceof SqmDmlStatement<?> change
                ? unit.table(change.getTarget().getJavaType())
                : null;
        return target != null
                        && calls.router().hasSeveralShards()
                        && (scope == null || scope.shard() == null)
                        && unit.catalog.isReference(target.dataset())
                ? target
                : null;
    }

    /** The SQL does not show this if Hibernate first collects the ids in a temporary table. */
    private void checkCopiedWrite(Sources sources) {
        JpaTable target = copiedTarget();
        for (Sources.Source source : sources.free()) {
            if (target != null && source.table().isSpread()) {
                throw new RoutingException(
                        "Every shard has a copy of " + target.dataset().label()
                                + ", and this write also uses rows that only one shard has, of "
                                + source.table().dataset().label() + ". Read those by a query of their own.");
            }
        }
    }

    private int updateEach(ShardSessions sessions, JpaTable table, Call call, Route route) {
        Supplier<Integer> update = () -> {
            int changed = sessions.run(table, this::updateIn);
            if (changed > 0) {
                // Hibernate may have sent the change as a query, whose count the connection does not see.
                calls.sql()
                        .transactions()
                        .bind(calls.sql().presentShard(), table.dataset().label());
            }
            return changed;
        };
        return sessions.scatters().writeEach(table, call, route, update).stream()
                .mapToInt(Integer::intValue)
                .sum();
    }

    private int updateIn(SessionImplementor shard) {
        SqmStatement<?> statement = query.getSqmStatement();
        Query<?> part;
        // Copying fills caches in the tree that it reads, so the shards' threads take turns.
        synchronized (statement) {
            SqmStatement<?> own = statement.copy(SqmCopyContext.noParamCopyContext());
            part = (own instanceof SqmUpdateStatement<?>
                            ? shard.createQuery((CriteriaUpdate<?>) own)
                            : shard.createQuery((CriteriaDelete<?>) own))
                    .unwrap(Query.class);
        }
        applySettings(part);
        return update(shard, part);
    }

    private int update(SharedSessionContractImplementor session, Query<?> own) {
        // Hibernate may make a temporary table for the ids, by statements that it does not announce.
        IntSupplier update = () -> calls.sql().writtenBy(Author.mapper(null), own::executeUpdate);
        return query.getSqmStatement() instanceof SqmDeleteOrUpdateStatement<?> change
                        && session.isTransactionInProgress()
                ? unit.unlinks.run(session, change, settings::applyTo, update)
                : update.getAsInt();
    }

    private void applySettings(Query<?> part) {
        // The caller stops waiting at this time, and the statement should not go on holding its connection.
        long seconds = calls.dispatcher().fanOut().timeout().toSeconds() + 1;
        part.setTimeout((int) Math.min(seconds, Short.MAX_VALUE));
        settings.applyTo(part);
    }
}
