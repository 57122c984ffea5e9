package io.ringroute.internal.jdbc.catalog.live;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import java.nio.charset.StandardCharsets;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Compares the shards' copies of a table with the home shard's, by their committed rows. */
final class Copies {

    /** The most rows that a copy may have to be compared. */
    static final int MAX_ROWS = 10_000;

    private static final Log LOG = LogFactory.getLog(Copies.class);
    private static final int FETCH_SIZE = 1000;

    /** The caller's own transaction may hold the lock that a comparison waits for. */
    private static final int TIMEOUT_SECONDS = 10;

    /** A table, without a schema if that is the shard's own, and its columns. */
    record Rows(Table table, List<ServerColumn> columns) {}

    private final Supplier<SqlRouter> router;
    private final Set<List<String>> lastFoundEqual = ConcurrentHashMap.newKeySet();
    private final Set<String> warned = ConcurrentHashMap.newKeySet();

    Copies(Supplier<SqlRouter> router) {
        this.router = router;
    }

    /** Compares each time, because a write to the home copy may come from any instance or tool. */
    void requireEqual(Relation table, Rows rows, String home, List<String> shards) {
        // Nobody writes to a shard that is down.
        if (!router.get().isUp(home)
                && shards.stream().allMatch(shard -> lastFoundEqual.contains(List.of(table.name(), shard)))) {
            return;
        }
        Map<UUID, Integer> original = read(rows, home);
        for (String shard : shards) {
            if (original == null || !original.equals(read(rows, shard))) {
                lastFoundEqual.remove(List.of(table.name(), shard));
                throw new RoutingException("This query joins partitioned tables to " + table + ", which "
                        + (original == null
                                ? "has too many rows (over " + MAX_ROWS + ") to check that each shard has them"
                                : "has other rows on shard '" + shard + "' than on the home shard")
                        + ". Read it in a query of its own. Only if it is small and seldom written, copy it to every shard"
                        + " with ringroute.jdbc.tables[].place=reference.");
            }
            lastFoundEqual.add(List.of(table.name(), shard));
        }
        if (warned.add(table.name())) {
            LOG.warn("Each join of partitioned tables to " + table + " first compares its copies. If they are"
                    + " kept the same on every shard, save that work with ringroute.jdbc.tables[].place=reference.");
        }
    }

    /** Whether the home shard has each of this shard's rows, so that nothing is lost by ignoring this copy. */
    boolean isWithinHome(Rows rows, String home, String shard) {
        Map<UUID, Integer> copy = read(rows, shard);
        if (copy != null && !copy.isEmpty()) {
            scan(rows, home, 0, row -> {
                copy.computeIfPresent(row, (same, count) -> count == 1 ? null : count - 1);
                return !copy.isEmpty();
            });
        }
        return copy != null && copy.isEmpty();
    }

    /** Takes no lock, and needs no right to read the table. */
    boolean exists(Rows rows, String shard) {
        return router.get()
                .direct(
                        shard,
                        connection -> Table.in(
                                        connection,
                                        rows.table.schema() == null ? connection.getSchema() : rows.table.schema())
                                .stream()
                                .anyMatch(table -> table.name().equals(rows.table.name())));
    }

    boolean isEmpty(Rows rows, String shard) {
        return Map.of().equals(read(rows, shard));
    }

    /** How often each row's digest occurs. Null past the limit. */
    private @Nullable Map<UUID, Integer> read(Rows rows, String shard) {
        Map<UUID, Integer> found = new HashMap<>();
        AtomicInteger count = new AtomicInteger();
        scan(rows, shard, MAX_ROWS + 1, row -> {
            found.merge(row, 1, Integer::sum);
            return count.incrementAndGet() <= MAX_ROWS;
        });
        return count.get() > MAX_ROWS ? null : found;
    }

    /** Gives the action each row's digest while it returns true. A table that the shard lacks has no rows. */
    private void scan(Rows rows, String shard, int limit, Predicate<UUID> action) {
        List<ServerColumn> compared = rows.columns.stream()
                .filter(column -> !column.isTimeOfInsertion())
                .toList();
        String query = "select 1"
                + compared.stream().map(column -> ", " + column.sql()).collect(Collectors.joining()) + " from ";
        router.get().direct(shard, connection -> {
            // PostgreSQL streams only inside a transaction.
            connection.setAutoCommit(limit > 0);
            try (Statement statement = connection.createStatement()) {
                // H2 keeps a timeout for the whole connection, which goes back to the pool.
                int usualTimeout = statement.getQueryTimeout();
                statement.setQueryTimeout(TIMEOUT_SECONDS);
                statement.setMaxRows(limit);
                statement.setFetchSize(limit > 0 ? 0 : FETCH_SIZE);
                try (ResultSet row = statement.executeQuery(query + rows.table.sql(connection))) {
                    boolean more = true;
                    while (more && row.next()) {
                        more = action.test(digestOf(row, compared));
                    }
                } finally {
                    statement.setQueryTimeout(usualTimeout);
                }
                return true;
            } catch (SQLException failure) {
                if (SqlFailures.isMissingTable(failure)) {
                    return false;
                }
                throw failure;
            } finally {
                if (limit == 0) {
                    connection.rollback();
                }
            }
        });
    }

    private static UUID digestOf(ResultSet row, List<ServerColumn> columns) throws SQLException {
        StringBuilder values = new StringBuilder();
        for (int i = 0; i < columns.size(); i++) {
            ServerColumn column = columns.get(i);
            String value = column.kind() == Column.Kind.BINARY || column.type() == Types.BLOB
                    ? Arrays.toString(row.getBytes(i + 2))
                    : row.getString(i + 2);
            values.append(value == null ? "-" : value.length() + ":" + value);
        }
        return UUID.nameUUIDFromBytes(values.toString().getBytes(StandardCharsets.UTF_8));
    }
}
