package io.ringroute.internal.jdbc.statement;

import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.reference.ReferenceTables;
import io.ringroute.internal.jdbc.reference.ReferenceWrite;
import io.ringroute.internal.jdbc.routing.Access;
import io.ringroute.internal.jdbc.routing.ShardConnection;
import io.ringroute.internal.jdbc.routing.ShardConnection.Usual;
import io.ringroute.internal.jdbc.routing.StatementOptions;
import io.ringroute.internal.jdbc.statement.Plan.Part;
import io.ringroute.internal.jdbc.text.Reading;
import io.ringroute.internal.jdbc.text.StatementKind;
import io.ringroute.internal.jdbc.text.TableUse;
import io.ringroute.internal.jdbc.text.filter.FilteredSql;
import io.ringroute.internal.jdbc.text.filter.StatementFilter;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scope;
import java.sql.SQLException;
import java.sql.SQLSyntaxErrorException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Plans the requests of one execution by their tables. The first row that matches wins.
 *
 * <pre>
 * the statement has                 | it goes to
 * ----------------------------------+-----------------------------------------------------
 * no table, but the session's state | the shard that has that state: see SessionUse
 * a library's own DDL or sequence   | the home shard, if the library's tables are there
 * a write to a reference table      | the home shard, and its rows to the others: see ReferenceWrite
 * a home table's sequence           | the home shard
 * tables that are not known         | the usual shard
 * keyed tables or their children    | their keys' shards: see KeyedPlanner
 * tables of which each shard has one| the usual shard
 * home tables                       | the home shard
 * reference or system tables, none  | the usual shard; else the home shard, if any will do
 * </pre>
 *
 * The usual shard is the one that {@code RoutingContext} gives, by the scope, the call and the transaction.
 */
final class Planner {

    private static final Pattern REPLACE = Pattern.compile("(?is)(\\s|/\\*.*?\\*/|--[^\\n]*+)*+replace\\b");

    final PlainStatements shared;
    final ShardConnection connection;
    final Router router;
    final Probes probes;
    private final RouteLock lock;

    /** The shard and the text of each write to one copy, which a batch repeats. */
    private final Set<List<String>> noted = new HashSet<>();

    /** Whether the batch has an earlier item with another text, whose rows a probe cannot see yet. */
    boolean followsOtherText;

    /** Whether an item cannot be planned before the earlier ones have run, so that its plan must not be used. */
    boolean awaitsEarlierItem;

    /** The shard that an earlier item of the batch will bind the transaction to. */
    private @Nullable String expected;

    Planner(PlainStatements shared, ShardConnection connection, RouteLock lock) {
        this.shared = shared;
        this.connection = connection;
        this.lock = lock;
        router = shared.router;
        probes = new Probes(shared, connection, lock);
    }

    /** Plans every item, and so checks every key, before any is sent. */
    List<Plan> plan(List<Request> items, @Nullable Scope scope) throws SQLException {
        boolean inTransaction = connection.inTransaction();
        List<Plan> plans = new ArrayList<>(items.size());
        followsOtherText = false;
        awaitsEarlierItem = false;
        expected = null;
        for (Request item : items) {
            followsOtherText |= !item.sql().equals(items.get(0).sql());
            Plan plan = plan(item, item.scope() != null ? item.scope() : scope);
            Part first = plan.parts().get(0);
            if (inTransaction && expected == null && first.access() == Access.KEYED) {
                expected = first.shard();
            }
            plans.add(plan);
        }
        return plans;
    }

    /**
     * For a select that cannot be merged, in code that is working on one shard: the same select on the only shard that has
     * rows for it, or null.
     */
    @Nullable
    Plan onOneShard(Plan plan) throws SQLException {
        Part first = plan.parts().get(0);
        if ((boundShard() == null && !connection.namesShard(plan.scope())) || !Probes.canProbe(plan.tables().reading)) {
            return null;
        }
        Plan narrowed = new KeyedPlanner(this, plan.request(), plan.tables(), first.text(), plan.scope())
                .whereRowsAre(first.route(), Access.BESIDE);
        return narrowed.parts().size() == 1 ? narrowed : null;
    }

    @Nullable
    String boundShard() {
        return expected != null ? expected : connection.keyedShard();
    }

    Plan plan(Request request, @Nullable Scope scope) throws SQLException {
        Tables tables = Tables.of(shared.readings.of(request.sql()));
        Text text = filtered(tables.reading, tables.asWritten, request, scope);
        Usual session = scope != null && scope.shard() != null ? null : bySession(tables, scope);
        return checkFunctions(
                session != null ? on(session, request, tables, text, scope) : byTables(request, tables, text, scope));
    }

    /** Null unless the statement has no table, and is about the connection's own session. */
    private @Nullable Usual bySession(Tables tables, @Nullable Scope scope) throws SQLException {
        if (!tables.hasNone) {
            return null;
        }
        String shard = tables.session.shardOfVariables(connection);
        shard = shard != null ? shard : tables.idCalls.shard(connection);
        if (tables.reading.calls("found_rows") && !connection.shardsOfLastRead().isEmpty()) {
            if (connection.shardsOfLastRead().size() > 1) {
                throw new RoutingException("found_rows() cannot follow a select on several shards. Select count(*).");
            }
            shard = connection.shardsOfLastRead().get(0);
        }
        if (shard != null) {
            return new Usual(shardRoute(shard), Access.REFERENCE);
        }
        return tables.session.isRepeatable(connection) && !connection.namesShard(scope) && !connection.hasUsualShard()
                ? new Usual(router.routeUnkeyed(null), connection.accessForSetting())
                : null;
    }

    /** A stored function sees the rows of one shard, which is enough only if the application has pointed to that shard. */
    private Plan checkFunctions(Plan plan) throws SQLException {
        Scope scope = plan.scope();
        Tables tables = plan.tables();
        if (!tables.areKnown
                || (tables.suitsAnyShard && tables.reading.tables().isEmpty())
                || !router.hasSeveralShards()
                || connection.isFilteredByMapper()
                || (scope != null && scope.shard() != null)) {
            return plan;
        }
        Plan checked = plan;
        for (Map.Entry<String, List<TableUse>> function :
                tables.reading.tablesOfFunctions().entrySet()) {
            List<TableUse> spread = isOnNamedShard(plan)
                    ? List.of()
                    : function.getValue().stream().filter(TableUse::isSpread).toList();
            if (!spread.isEmpty() && checked.parts().size() > 1 && !plan.call().write()) {
                checked = Objects.requireNonNullElse(onOneShard(plan), plan);
            }
            Part first = checked.parts().get(0);
            boolean byKey = !tables.spread.isEmpty() && first.route().targeting() != Route.Targeting.SCATTER;
            if (!spread.isEmpty()
                    && (checked.parts().size() > 1 || !(byKey || first.shard().equals(boundShard())))) {
                throw new RoutingException("This SQL runs " + function.getKey() + ", which uses "
                        + spread.get(0).table()
                        + " and would see only one shard's rows of it. Give the SQL a partition key, or select the"
                        + " function by itself in Partitions.run(key, ...) or onEachShard(...).");
            }
            try {
                checkHomeTables(checked, atHome(function.getValue()));
            } catch (RoutingException refusal) {
                throw refusal.getClass() != RoutingException.class
                        ? refusal
                        : new RoutingException("This SQL runs " + function.getKey() + ", which uses a home table and"
                                + " would get another shard's copy of it. Give that table a key, or do that work in a"
                                + " statement of its own. " + refusal.getMessage());
            }
        }
        return checked;
    }

    private boolean isOnNamedShard(Plan plan) {
        return plan.parts().size() == 1
                && connection.namesShard(plan.scope())
                && (!plan.tables().spread.isEmpty()
                        || plan.parts().get(0).shard().equals(connection.shardForUndeclared(plan.scope())));
    }

    private static List<TableUse> atHome(List<TableUse> uses) {
        return uses.stream()
                .filter(use -> use.table().distribution() == Distribution.HOME)
                .toList();
    }

    private Plan byTables(Request request, Tables tables, Text text, @Nullable Scope scope) throws SQLException {
        checkOneCopy(request, tables, scope);
        if (followsLibraryHome(tables, scope)) {
            return on(new Usual(router.routeUnkeyed(null), Access.HOME), request, tables, text, scope);
        } else if (tables.changesReferences && shared.copiesWrites(scope)) {
            checkReferenceWrite(tables, scope);
            return on(new Usual(router.routeUnkeyed(null), Access.REFERENCE), request, tables, text, scope);
        } else if (!tables.areKnown) {
            return unknown(request, tables, text, scope);
        }
        boolean onShard = scope != null && scope.shard() != null;
        if (!onShard && drawsAtHome(tables, scope)) {
            return on(new Usual(router.routeUnkeyed(null), Access.REFERENCE), request, tables, text, scope);
        }

        List<TableUse> home = tables.home;
        boolean local = !tables.local.isEmpty();
        String usual = tables.undeclared.isEmpty() ? null : connection.shardForUndeclared(scope);
        for (TableUse use : tables.undeclared) {
            if (onShard || isLocal(use, usual, tables)) {
                local = true;
            } else {
                home = new ArrayList<>(home);
                home.add(use);
            }
        }
        Plan plan;
        if (!tables.spread.isEmpty()) {
            plan = new KeyedPlanner(this, request, tables, text, scope).plan();
            if (local && !onShard) {
                checkLocalTables(plan, usual);
            }
        } else if (local) {
            requireTables(tables, scope);
            plan = on(requireUsual(scope), request, tables, text, scope);
        } else if (!home.isEmpty()) {
            return on(new Usual(router.routeUnkeyed(scope), Access.HOME), request, tables, text, scope);
        } else {
            return on(anywhere(tables, scope), request, tables, text, scope);
        }
        if (!onShard && !home.isEmpty()) {
            checkHomeTables(plan, home);
        }
        return plan;
    }

    /** For a statement whose text will not pass through here. */
    Plan planUnseen(StatementOptions options, @Nullable Scope scope) {
        Tables none = Tables.of(shared.readings.of(""));
        return on(requireUsual(scope), new Request("", null, options), none, none.asWritten, scope);
    }

    /** The text with the tenant filter, if it needs one. */
    Text filtered(Reading reading, Text text, Request request, @Nullable Scope scope) {
        Key key = scope == null || !shared.confine ? null : scope.key();
        if (key == null) {
            return text;
        }
        checkForgottenKeys(reading);
        FilteredSql filter =
                connection.isFilteredByMapper() ? StatementFilter.ofHibernate(reading) : StatementFilter.of(reading);
        filter.checkNewKeys(parameter -> text.value(parameter, request), key);
        return filter.isChanged() ? new Text(text, filter, key) : text;
    }

    /** The filter cannot limit an undeclared table. A plain insert shows and changes no neighbour's row. */
    private void checkForgottenKeys(Reading reading) {
        boolean adds = reading.kind() == StatementKind.INSERT && !reading.skipsRows();
        for (TableUse use : Tables.of(reading).undeclared) {
            if (!(adds && use.isWritten()) && shared.catalog.looksKeyed(use.table())) {
                throw new ScopeViolationException("This SQL cannot be limited to a tenant's scope, because nothing"
                        + " declares " + use.table() + ", which has a column that is named like the key. Give it its"
                        + " key in ringroute.jdbc.tables, or a place if every tenant may see all its rows.");
            }
        }
    }

    /** A library creates its tables, and draws their ids, where those tables are. */
    private boolean followsLibraryHome(Tables tables, @Nullable Scope scope) {
        boolean unscopedDdl = tables.reading.kind() == StatementKind.DDL && !connection.namesShard(scope);
        return (unscopedDdl || tables.mayDrawNumber)
                && (scope == null || scope.shard() == null)
                && router.hasSeveralShards()
                && shared.catalog.followsLibraryHome(tables.reading.text(), connection.shardForUndeclared(scope));
    }

    /** Only the home shard's copy of a sequence counts for a table that is written there. */
    private boolean drawsAtHome(Tables tables, @Nullable Scope scope) {
        if (!tables.drawsNumber || !router.hasSeveralShards()) {
            return false;
        }
        for (Relation table : shared.numberedBy.apply(tables.reading.text())) {
            Distribution place = table.isUndeclared()
                    ? shared.catalog.placeOf(table, connection.shardForUndeclared(scope), false)
                    : table.distribution();
            if (place != Distribution.HOME && place != Distribution.REFERENCE) {
                continue;
            } else if (!tables.spread.isEmpty() || !tables.local.isEmpty()) {
                throw new RoutingException("This SQL uses rows of any shard, but draws from the sequence of " + table
                        + ", which counts on the home shard. Select the value first, and give it as a parameter.");
            }
            return tables.home.isEmpty() && tables.undeclared.isEmpty();
        }
        return false;
    }

    private Plan unknown(Request request, Tables tables, Text text, @Nullable Scope scope) {
        StatementKind kind = tables.reading.kind();
        if (router.hasSeveralShards()
                && (kind == StatementKind.UNREADABLE || kind == StatementKind.DDL)
                && !connection.namesShard(scope)) {
            for (Relation table : tables.reading.mentions()) {
                if (table.distribution() != null && table.distribution().isSpread()) {
                    throw new RoutingException("This SQL names " + table + ", whose rows are on several shards, but "
                            + (kind == StatementKind.DDL
                                    ? "DDL is not routed by its text"
                                    : "cannot be read because " + tables.reading.problem())
                            + ". Run it in Partitions.run(key, ...), onShard(...) or onEachShard(...).");
                }
            }
        }
        Plan plan = on(requireUsual(scope), request, tables, text, scope);
        if (kind == StatementKind.UNREADABLE && (scope == null || scope.shard() == null)) {
            checkHomeTables(plan, atHome(tables.reading.evidentTables()));
        }
        return plan;
    }

    /** With no shard to ask, a table that the catalog lacks gets the error that a server would give. */
    private void requireTables(Tables tables, @Nullable Scope scope) throws SQLException {
        for (TableUse use : tables.local) {
            if (use.table().kind() == Relation.Kind.MISSING
                    && !connection.namesShard(scope)
                    && !connection.hasUsualShard()) {
                throw new SQLSyntaxErrorException(
                        "The table " + use.table()
                                + " does not exist. A temporary table needs Partitions.run(key, ...) or onShard(...).",
                        "42S02");
            }
        }
    }

    private boolean isLocal(TableUse use, @Nullable String usual, Tables tables) {
        return (usual != null || tables.spread.isEmpty())
                && shared.catalog.placeOf(use.table(), usual, use.isWritten()) == Distribution.LOCAL;
    }

    /** For a statement that every shard could run. */
    private Usual anywhere(Tables tables, @Nullable Scope scope) {
        boolean named = connection.namesShard(scope);
        String last = connection.shardOfLastWrite();
        String shard = named ? null : connection.transactionShard();
        if (last != null
                && (scope == null || scope.shard() == null)
                && (tables.followsLastWrite || (!named && shard == null))) {
            shard = last;
        }
        if (shard != null) {
            return new Usual(shardRoute(shard), Access.REFERENCE);
        } else if (!tables.reference.isEmpty() && !tables.reading.writes()) {
            return new Usual(router.routeReference(scope, connection.keyedShard()), Access.REFERENCE);
        } else if (!named
                && !tables.suitsAnyShard
                && tables.hasNone
                && !connection.hasUsualShard()
                && router.hasSeveralShards()) {
            throw new RoutingException("This SQL has no table, and what it calls may differ from shard to shard, as an"
                    + " advisory lock does. Run it in Partitions.run(key, ...) or onShard(...), or after a statement that"
                    + " gives its transaction a shard.");
        } else if (named || !tables.suitsAnyShard) {
            Usual usual = requireUsual(scope);
            return tables.reference.isEmpty() ? usual : new Usual(usual.route(), Access.REFERENCE);
        }
        return new Usual(router.routeUnkeyed(null), Access.REFERENCE);
    }

    /** Notes a write under {@code onShard}, which changes one copy of a reference table, and refuses one that cannot be seen. */
    private void checkOneCopy(Request request, Tables tables, @Nullable Scope scope) throws SQLException {
        if (request.options().isUpdatable()
                && tables.spread.isEmpty()
                && !tables.reference.isEmpty()
                && router.hasSeveralShards()) {
            throw new RoutingException(
                    "Every shard has a copy of " + tables.reference.get(0).table()
                            + ", and an updatable result set would change only one. Use an update statement.");
        }
        String shard = scope == null ? null : scope.shard();
        if (shard != null
                && tables.changesReferences
                && router.hasSeveralShards()
                && noted.add(List.of(shard, request.sql()))) {
            new ReferenceWrite(shared.references, connection, lock, tables.reading, List.of()).distrust(shard);
        }
    }

    private void checkReferenceWrite(Tables tables, @Nullable Scope scope) {
        Reading reading = tables.reading;
        String usual = tables.undeclared.isEmpty() ? null : connection.shardForUndeclared(scope);
        String problem = null;
        if (!tables.spread.isEmpty()
                || tables.local.stream().anyMatch(use -> use.table().kind() != Relation.Kind.MISSING)
                || tables.undeclared.stream().anyMatch(use -> isLocal(use, usual, tables))
                || (!tables.areKnown
                        && reading.mentions().stream()
                                .anyMatch(table -> table.distribution() != null
                                        && table.distribution().isSpread()))) {
            problem = "also uses rows that only one shard has. Read those by a query of their own";
        } else if (!tables.local.isEmpty() && !router.topology().home().equals(connection.shardForUndeclared(scope))) {
            problem = "runs on the home shard, which does not have "
                    + tables.local.get(0).table()
                    + ". If that is a temporary table, read its rows by a query of their own";
        } else if (reading.kind() == StatementKind.TRUNCATE) {
            problem = "cannot be rolled back on every server. Use delete";
        } else if (REPLACE.matcher(reading.text()).lookingAt()) {
            problem = "deletes rows unseen. Use insert ... on duplicate key update";
        }
        if (problem != null) {
            throw new RoutingException("Every shard has a copy of " + ReferenceTables.writtenBy(reading)
                    + ", and this write " + problem + ".");
        } else if (reading.kind() != StatementKind.INSERT && reading.kind() != StatementKind.SELECT) {
            // It may cascade to keyed rows on any shard, which must not be moving meanwhile.
            router.lockAllSql();
        }
    }

    /** Each shard's own table cannot stand in for another's. */
    private void checkLocalTables(Plan plan, @Nullable String usual) {
        Tables tables = plan.tables();
        List<String> shards = plan.shards();
        for (String shard : shards) {
            if (usual != null && !usual.equals(shard)) {
                tables.undeclared.forEach(use -> shared.catalog.requireCopies(use.table(), List.of(usual, shard)));
            }
        }
        if (shards.size() > 1 && !tables.local.isEmpty()) {
            Relation table = tables.local.get(0).table();
            throw new RoutingException("This SQL needs several shards, but " + table
                    + (table.kind() == Relation.Kind.MISSING
                            ? " is a temporary table or does not exist"
                            : " has other rows on each")
                    + ". Give it the partition key, or run it in Partitions.onEachShard(...).");
        }
    }

    private void checkHomeTables(Plan plan, List<TableUse> home) {
        String homeShard = router.topology().home();
        List<String> others =
                plan.shards().stream().filter(shard -> !shard.equals(homeShard)).toList();
        for (TableUse use : others.isEmpty() ? List.<TableUse>of() : home) {
            if (use.isWritten() && !plan.tables().areKnown) {
                throw new RoutingException("This SQL changes " + use.table()
                        + ", which is on the home shard, but would go to "
                        + others + " because " + plan.tables().reading.problem()
                        + ". Write it in another way, or run it in Partitions.onShard(\"" + homeShard + "\", ...).");
            } else if (use.isWritten() || connection.hasWritten(homeShard)) {
                throw new RoutingException("This SQL needs the shards " + others + ", but " + use.table()
                        + " is on the home shard, and is changed by the statement or may have been by its transaction."
                        + " Use a statement of its own for that table. If every shard is to have its rows, give it"
                        + " ringroute.jdbc.tables[].place=reference.");
            }
            shared.catalog.requireCopies(use.table(), others);
        }
    }

    Usual requireUsual(@Nullable Scope scope) {
        return connection.usual(scope, lock);
    }

    Route shardRoute(String shard) {
        return new Route(router.topology(), List.of(shard), Route.Targeting.SHARD, null);
    }

    static Plan on(Usual place, Request request, Tables tables, Text text, @Nullable Scope scope) {
        Route route = place.route();
        return new Plan(
                request,
                tables,
                scope,
                List.of(route),
                List.of(new Part(route, route.shard(), place.access(), text, List.of())));
    }

    /** Null unless the plan's result set is updatable, and a change could misplace a row or give it another key. */
    @Nullable
    RowChanges checkOfChanges(Plan plan) {
        return plan.request().options().isUpdatable()
                        && !plan.tables().spread.isEmpty()
                        && (router.hasSeveralShards() || shared.confines(plan.scope()))
                ? new RowChanges(
                        shared,
                        Objects.requireNonNull(plan.tables().spread.get(0).table()),
                        plan.scope(),
                        plan.parts().get(0).route())
                : null;
    }
}
