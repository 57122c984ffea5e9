package io.ringroute.internal.relational.repository;

import io.ringroute.internal.jdbc.routing.Nesting;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyProperty;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.relational.EntityTable;
import io.ringroute.internal.relational.MethodResults;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.WriteLedger;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataAccessResourceFailureException;
import org.springframework.dao.RecoverableDataAccessException;
import org.springframework.dao.TransientDataAccessResourceException;
import org.springframework.transaction.TransactionSystemException;

/** Routes saves and deletes of whole entities, by the key that each has. */
final class RepositoryWrites {

    private final ShardCalls calls;
    private final EntityTable table;

    private final Call call;
    private final boolean saves;

    RepositoryWrites(ShardCalls calls, EntityTable table, boolean saves) {
        this.calls = calls;
        this.table = table;

        this.call = Call.on(table.dataset(), saves ? "save" : "delete", true, null);
        this.saves = saves;
    }

    <T extends @Nullable Object> T one(Object entity, Supplier<T> work) {
        // A generated id or a callback may yet supply the key. The write is then routed, or refused, as it is made.
        // An entity to delete may be new, and then there is nothing to do, or be known by its id alone.
        if (!table.hasKey(entity)) {
            calls.tenantKey(table);
            return calls.within(Nesting.ROUTE_EACH_QUERY, work);
        }
        RecordKey key = table.key().recordKeyOf(entity);
        return calls.on(table, call, checked(entity, key, routeOf(key)), work);
    }

    /** Writes each shard's entities in one call, after every one has been checked. Results keep the batch's order. */
    @Nullable
    Object all(List<?> entities, Function<List<?>, @Nullable Object> work) {
        if (entities.isEmpty()) {
            return work.apply(entities);
        }
        List<@Nullable Route> routes = new ArrayList<>(entities.size());
        // Each route stays locked until the call ends, so one route for each key is enough.
        Map<RecordKey, Route> byKey = new HashMap<>();
        Map<String, List<Integer>> byShard = new LinkedHashMap<>();
        List<List<Integer>> groups = new ArrayList<>();
        for (Object entity : entities) {
            if (entity == null) {
                throw new IllegalArgumentException("Entity must not be null");
            }
            RecordKey key = table.hasKey(entity) ? table.key().recordKeyOf(entity) : keyFromScope(entity);
            Route route = key == null ? null : checked(entity, key, byKey.computeIfAbsent(key, this::routeOf));
            if (route == null) {
                groups.add(List.of(routes.size()));
            } else {
                byShard.computeIfAbsent(route.shard(), shard -> new ArrayList<>())
                        .add(routes.size());
            }
            routes.add(route);
        }
        if (byShard.size() > 1 && calls.inTransaction()) {
            throw calls.inOneTransaction(call, byShard.keySet());
        }
        routes.stream().filter(Objects::nonNull).forEach(route -> calls.admit(call, route));
        boolean unplaced = byShard.isEmpty() || (!saves && !groups.isEmpty());
        if (unplaced && (calls.inTransaction() || isOneShard())) {
            return calls.within(Nesting.ROUTE_EACH_QUERY, () -> work.apply(entities));
        }
        // Saves that wait for a callback's key go first, so that nothing is written if no callback sets one.
        groups.addAll(saves ? groups.size() : 0, byShard.values());
        if (groups.size() == 1 || calls.inTransaction() || isOneShard()) {
            Route route = routes.stream().filter(Objects::nonNull).findFirst().orElse(null);
            return write(route, () -> work.apply(entities));
        }
        return inTurn(entities, routes, groups, work);
    }

    /** Writes one group after another on the calling thread, whose context auditing and event listeners rely on. */
    private List<@Nullable Object> inTurn(
            List<?> entities,
            List<@Nullable Route> routes,
            List<List<Integer>> groups,
            Function<List<?>, @Nullable Object> work) {
        WriteLedger ledger = new WriteLedger(call, entities.size());
        List<@Nullable Object> results = new ArrayList<>(entities);
        for (List<Integer> positions : groups) {
            Route route = routes.get(positions.get(0));
            List<?> group = positions.stream().map(entities::get).toList();
            try {
                List<?> saved = MethodResults.elementsOf(write(route, () -> work.apply(group)));
                for (int i = 0; i < saved.size(); i++) {
                    results.set(positions.get(i), saved.get(i));
                }
                ledger.written(shardOf(route, results.get(positions.get(0))), positions);
            } catch (RuntimeException failure) {
                if (route == null
                        && positions.equals(groups.get(0))
                        && !table.hasKey(group.get(0))
                        && !isInDoubt(failure)) {
                    throw failure;
                }
                ledger.failed(shardOf(route, group.get(0)), failure, isInDoubt(failure) ? positions : List.of());
                throw ledger.toException();
            }
        }
        return results;
    }

    private @Nullable Object write(@Nullable Route route, Supplier<@Nullable Object> work) {
        return route == null
                ? calls.within(Nesting.ROUTE_EACH_QUERY, work)
                : calls.admitted(table, call, route, route.shard(), work);
    }

    private Route checked(Object entity, RecordKey key, Route route) {
        table.checkKeyUnchanged(entity, key, route);
        return route;
    }

    private Route routeOf(RecordKey key) {
        return calls.router().routeRecord(table.dataset(), key, calls.scope());
    }

    /** The only key that an entity which has none yet can be saved under, or null if the scope does not tell. */
    private @Nullable RecordKey keyFromScope(Object entity) {
        Key scope = calls.tenantKey(table);
        if (!saves || scope == null) {
            return null;
        }
        KeyProperty split = table.key().split();
        Object splitValue = split == null ? null : split.read(entity);
        return split != null && splitValue == null
                ? null
                : new RecordKey(scope.text(), splitValue == null ? null : KeyText.ofPart(splitValue));
    }

    private boolean isOneShard() {
        return calls.router().topology().placement().owners().size() == 1;
    }

    private String shardOf(@Nullable Route route, @Nullable Object entity) {
        if (route != null) {
            return route.shard();
        } else if (entity == null || !table.hasKey(entity)) {
            return "(none yet)";
        }
        RecordKey key = table.key().recordKeyOf(entity);
        return calls.router().topology().placement().ownerOf(key.key(), key.split());
    }

    /** A lost connection or a failed commit leaves it open whether the shard has committed. */
    private static boolean isInDoubt(RuntimeException failure) {
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof SQLException sql && sql.getSQLState() != null) {
                return sql.getSQLState().startsWith("08") || sql.getSQLState().startsWith("57P");
            }
        }
        return failure instanceof TransactionSystemException
                || failure instanceof DataAccessResourceFailureException
                || failure instanceof TransientDataAccessResourceException
                || failure instanceof RecoverableDataAccessException;
    }
}
