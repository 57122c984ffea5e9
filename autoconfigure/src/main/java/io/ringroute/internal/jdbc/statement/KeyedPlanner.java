package io.ringroute.internal.jdbc.statement;

import io.ringroute.RoutingException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jdbc.catalog.KeyColumn;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.routing.Access;
import io.ringroute.internal.jdbc.routing.ShardConnection;
import io.ringroute.internal.jdbc.routing.ShardConnection.Usual;
import io.ringroute.internal.jdbc.statement.Plan.Part;
import io.ringroute.internal.jdbc.text.KeyChange;
import io.ringroute.internal.jdbc.text.NewRow;
import io.ringroute.internal.jdbc.text.Parameters;
import io.ringroute.internal.jdbc.text.Reading;
import io.ringroute.internal.jdbc.text.StatementKind;
import io.ringroute.internal.jdbc.text.TableUse;
import io.ringroute.internal.jdbc.text.parse.Edits;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Route.Targeting;
import io.ringroute.internal.scope.Scope;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Plans one request that uses keyed tables or their children. It needs the shards of every row that it reads or writes. */
final class KeyedPlanner {

    private final Planner planner;
    private final ShardConnection connection;
    private final Request request;
    private final Tables tables;
    private final Reading reading;
    private final Text text;
    private final @Nullable Scope scope;
    private final KeyRoutes routes;

    KeyedPlanner(Planner planner, Request request, Tables tables, Text text, @Nullable Scope scope) {
        this.planner = planner;
        this.request = request;
        this.tables = tables;
        this.text = text;
        this.scope = scope;
        connection = planner.connection;
        reading = tables.reading;
        routes = new KeyRoutes(planner, request, scope);
    }

    Plan plan() throws SQLException {
        List<Route> ofRows = List.of();
        Route route = null;
        if (!reading.newRows().isEmpty()) {
            ofRows = new ArrayList<>(reading.newRows().size());
            for (NewRow row : reading.newRows()) {
                Route own = routes.of(row);
                if (own != null) {
                    ofRows.add(own);
                }
            }
        }
        for (TableUse use : tables.spread) {
            route = use.isInserted() ? route : union(route, routes.of(use));
        }
        boolean readsRows = route != null && route.targeting() != Targeting.EMPTY;
        for (Route own : ofRows) {
            route = union(route, own);
        }
        Route all = Objects.requireNonNull(route);
        checkKeyChanges(all);
        Route found = all.targeting() == Targeting.SCATTER
                        && reading.kind() == StatementKind.SELECT
                        && reading.tables().size() == 1
                        && reading.tables().get(0).view() == null
                ? connection.byUniqueValue(reading.tables().get(0).table().dataset(), all, reading.text(), request::get)
                : all;
        if (found.targeting() == Targeting.UNIQUE) {
            return onSeveral(found);
        }
        if (all.targeting() == Targeting.EMPTY) {
            return onNoShard(all);
        } else if (all.isSingle()) {
            return new Plan(
                    request,
                    tables,
                    scope,
                    ofRows.isEmpty() ? List.of(all) : ofRows,
                    List.of(part(all, all.shard(), Access.KEYED)));
        } else if (reading.writesInCte()) {
            throw refusal(all, "writes in a common table expression");
        } else if (ofRows.isEmpty()) {
            return onSeveral(all);
        } else if (readsRows || tables.listedRows == 0 || reading.kind() != StatementKind.INSERT) {
            throw refusal(all, "inserts rows on one shard that depend on another's rows");
        }
        return new Plan(request, tables, scope, ofRows, split(ofRows));
    }

    private Part part(Route route, String shard, Access access) {
        return new Part(route, shard, access, text, List.of());
    }

    /** A table that no row can match gives the same answer on every shard. */
    private static Route union(@Nullable Route one, Route other) {
        if (one == null || one.targeting() == Targeting.EMPTY) {
            return other;
        } else if (other.targeting() == Targeting.EMPTY || one.equals(other)) {
            return one;
        }
        boolean scatters = one.targeting() == Targeting.SCATTER || other.targeting() == Targeting.SCATTER;
        return new Route(
                other.topology(),
                Stream.concat(one.shards().stream(), other.shards().stream())
                        .distinct()
                        .sorted()
                        .toList(),
                scatters ? Targeting.SCATTER : Targeting.KEYED,
                Objects.equals(one.key(), other.key()) ? one.key() : null);
    }

    /** For a statement that matches no row, which must not choose its transaction's shard. */
    private Plan onNoShard(Route route) {
        String shard = Objects.requireNonNullElse(planner.boundShard(), route.shard());
        return new Plan(request, tables, scope, List.of(route), List.of(part(route, shard, Access.REFERENCE)));
    }

    private Plan onSeveral(Route route) throws SQLException {
        StatementKind kind = reading.kind();
        boolean changes = kind == StatementKind.UPDATE
                || kind == StatementKind.DELETE
                || kind == StatementKind.MERGE
                || (kind == StatementKind.INSERT && Probes.canProbe(reading));
        boolean inTransaction = connection.inTransaction() && !connection.isInOwnTransaction();
        if (kind == StatementKind.SELECT && !reading.writes()) {
            // A lock or a snapshot cannot span shards, but the rows may not either.
            boolean needsOneShard = inTransaction && (reading.locks() || connection.needsSnapshot());
            return needsOneShard && Probes.canProbe(reading) && (reading.locks() || connection.keyedShard() != null)
                    ? whereRowsAre(route, Access.BESIDE)
                    : onEach(route, route.shards(), Access.BESIDE);
        } else if (kind == StatementKind.LOCK && connection.keyedShard() != null) {
            return Planner.on(
                    new Usual(planner.shardRoute(Objects.requireNonNull(connection.keyedShard())), Access.KEYED),
                    request,
                    tables,
                    text,
                    scope);
        } else if (kind == StatementKind.LOCK || kind == StatementKind.EXPLAIN || kind == StatementKind.SELECT) {
            throw refusal(route, "is of a kind whose answers cannot be merged");
        } else if (kind == StatementKind.INSERT && !reading.isTied() && changes && !planner.followsOtherText) {
            // The select numbers, groups or limits its rows, which one shard can do if it has them all.
            Plan plan = whereRowsAre(route, Access.KEYED);
            if (plan.parts().size() > 1) {
                throw refusal(route, "inserts rows that are numbered, grouped or limited over all of them");
            }
            return plan;
        } else if (kind != StatementKind.TRUNCATE && !reading.isTied()) {
            throw refusal(
                    route, "has a join or a subquery whose rows the key does not tie to the rows that it changes");
        } else if (changes && (inTransaction || (reading.limitsRows() && !planner.followsOtherText))) {
            return whereRowsAre(route, Access.KEYED);
        } else if (reading.limitsRows()) {
            throw refusal(route, "has a limit, which the shards cannot agree on");
        }
        return onEach(route, route.shards(), Access.KEYED);
    }

    /** Looks first for the shards that have rows to match, in the hope that there is only one. */
    Plan whereRowsAre(Route route, Access ifSeveral) throws SQLException {
        String bound = planner.boundShard();
        List<String> found = new ArrayList<>(Stream.ofNullable(bound).toList());
        for (String shard : route.shards()) {
            if (!shard.equals(bound) && planner.probes.matches(request, tables, shard)) {
                found.add(shard);
            }
        }
        if (found.isEmpty()) {
            return onNoShard(route);
        } else if (found.size() > 1 && reading.limitsRows() && reading.writes()) {
            throw refusal(route, "has a limit, which the shards cannot agree on");
        }
        return found.size() > 1 && ifSeveral == Access.BESIDE
                ? onEach(route, route.shards(), ifSeveral)
                : onEach(route, found, Access.KEYED);
    }

    private Plan onEach(Route route, List<String> shards, Access access) {
        return new Plan(
                request,
                tables,
                scope,
                List.of(route),
                shards.stream().map(shard -> part(route, shard, access)).toList());
    }

    /** Gives each shard an insert of its own rows. */
    private List<Part> split(List<Route> ofRows) {
        // If rows may be skipped, only the order of the parts shows the order of what they return.
        boolean inOrder = tables.maySkipRows
                && (reading.returnsRows() || request.options().returnsKeys());
        List<List<Integer>> groups = new ArrayList<>();
        Map<String, List<Integer>> latest = new HashMap<>();
        for (int row = 0; row < ofRows.size(); row++) {
            String shard = ofRows.get(row).shard();
            if (inOrder && !latest.containsKey(shard)) {
                latest.clear();
            }
            List<Integer> group = latest.computeIfAbsent(shard, absent -> new ArrayList<>());
            if (group.isEmpty()) {
                groups.add(group);
            }
            group.add(row);
        }
        List<Part> parts = new ArrayList<>();
        for (List<Integer> rows : groups) {
            Object[] pieces = rows.stream()
                    .flatMap(row -> Stream.of(", ", spanOf(row)))
                    .skip(1)
                    .toArray();
            Text own = new Text(
                    tables.asWritten,
                    new Edits(reading.sql())
                            .replace(spanOf(0).to(spanOf(ofRows.size() - 1)), pieces)
                            .build());
            Route route = ofRows.get(rows.get(0));
            if (planner.shared.confines(scope)) {
                own = planner.filtered(planner.shared.readings.of(own.sql()), own, request, scope);
            }
            parts.add(new Part(route, route.shard(), Access.KEYED, own, rows));
        }
        return parts;
    }

    private Span spanOf(int row) {
        return Objects.requireNonNull(reading.newRows().get(row).span());
    }

    private void checkKeyChanges(Route route) throws SQLException {
        if (!reading.writes() || !(planner.router.hasSeveralShards() || planner.shared.confines(scope))) {
            return;
        }
        for (KeyChange change : reading.keyChanges(request)) {
            Object value = change.value(request);
            boolean harmless = switch (change.kind()) {
                case KEY -> keepsKey(change, value, route);
                case LINK -> value == null || connection.namesShard(scope) || staysBeside(change, value, route);
                case ON_CONFLICT -> true;
            };
            if (!harmless) {
                throw new RoutingException("This SQL sets the column '" + change.column() + "' of " + change.table()
                        + ", but a row's partition key cannot change. Delete the row and insert another. If the value"
                        + " stays the same, leave the column out.");
            }
        }
    }

    /** Whether every row that is matched has the value already, as when an update lists all the columns. */
    private boolean keepsKey(KeyChange change, @Nullable Object value, Route route) throws SQLException {
        Relation table = change.table();
        int slot = table.slotOf(change.column());
        String assigned = table.key().get(slot).textOf(value);
        KeyFilter ofScope = routes.keyOfScope(Objects.requireNonNull(table.dataset()));
        String own = ofScope == null ? null : ofScope.soleValue(slot);
        if (own != null && routes.isLimited(table.dataset())) {
            // The tenant filter checks the value, computed or not.
            return true;
        } else if (value == null || value.equals(Parameters.UNKNOWN)) {
            return false;
        } else if (own != null
                && own.equals(assigned != null ? assigned : value.toString())
                && tables.spread.stream().noneMatch(TableUse::namesKeys)) {
            return true;
        } else if (reading.kind() != StatementKind.UPDATE || planner.followsOtherText) {
            return false;
        }
        KeyColumn column = table.key().get(slot);
        Text.Added key = assigned != null
                ? (target, position) -> column.bind(target, position, assigned)
                : (target, position) -> planner.probes.bind(target, position, value);
        for (String shard : route.shards()) {
            if (planner.probes.matchesOtherKey(request, tables, shard, column.column(), key)) {
                return false;
            }
        }
        return true;
    }

    /** Whether every child that is matched is on the shard of its new parent. */
    private boolean staysBeside(KeyChange change, Object value, Route route) throws SQLException {
        Relation.Link link = change.table().paths().stream()
                .map(path -> path.links().get(0))
                .filter(each -> each.columns().size() == 1
                        && each.columns().get(0).name().equals(change.column()))
                .findFirst()
                .orElse(null);
        if (route.targeting() != Targeting.SCATTER && route.isSingle()) {
            return true;
        } else if (link == null
                || value.equals(Parameters.UNKNOWN)
                || reading.kind() != StatementKind.UPDATE
                || planner.followsOtherText) {
            return false;
        }
        Dataset child = Objects.requireNonNull(change.table().dataset());
        String parents = planner.probes.shardOfParent(child, link, List.of(value), route.shards(), scope);
        for (String shard : route.shards()) {
            if (!shard.equals(parents) && planner.probes.matches(request, tables, shard)) {
                return false;
            }
        }
        return true;
    }

    private RoutingException refusal(Route route, String reason) {
        return new RoutingException(
                "This SQL on " + tables.spread.get(0).table() + " needs the shards " + route.shards()
                        + ", but it " + reason + ". Compare each table's key with one value, or run it in"
                        + " Partitions.run(key, ...) or onEachShard(...).");
    }
}
