package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.placement.Route;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Finds the shard of a row by a unique value, for a read that gives no key. */
public interface Finders {

    /** A value that a column must equal, and how the query sends it. */
    record Given(Object value, Binder binder) {}

    /** Sets a parameter. */
    interface Binder {
        void bind(PreparedStatement statement, int position) throws SQLException;
    }

    /** Whether {@link #shardsOf} may have an answer for the table. */
    default boolean canFind(Dataset table) {
        return false;
    }

    /**
     * The shards that have committed a row with these values, or null if that is not known.
     *
     * @param values by column, as SQL writes it
     */
    default @Nullable List<String> shardsOf(Dataset table, Map<String, Given> values) {
        return null;
    }

    /**
     * Narrows a scatter, whose route the caller keeps locked, to where a row with the values can be.
     *
     * @param bound the transaction's shard, which may have such a row that is not committed
     */
    default Route narrow(Dataset table, Route route, @Nullable String bound, Supplier<Map<String, Given>> values) {
        List<String> found = route.targeting() == Route.Targeting.SCATTER && !route.isSingle() && canFind(table)
                ? shardsOf(table, values.get())
                : null;
        if (found == null) {
            return route;
        }
        List<String> shards = route.shards().stream()
                .filter(shard -> found.contains(shard) || shard.equals(bound))
                .toList();
        return new Route(
                route.topology(),
                shards.isEmpty() ? List.of(route.topology().home()) : shards,
                Route.Targeting.UNIQUE,
                null);
    }

    /** The values that a select from one table requires of its columns. */
    default Map<String, Given> valuesIn(String select, IntFunction<@Nullable Object> parameters) {
        return Map.of();
    }
}
