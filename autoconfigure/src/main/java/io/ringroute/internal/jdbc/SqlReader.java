package io.ringroute.internal.jdbc;

import io.ringroute.internal.insight.DataReader;
import io.ringroute.internal.insight.Deadline;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Catalog;
import io.ringroute.internal.routing.Dataset;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.UncategorizedSQLException;

/** Reads tables for the advisor and the stored size. Every name in its SQL comes from the mapping. */
public final class SqlReader implements DataReader {

    private static final int FETCH_SIZE = 2000;

    /** Past this many rows, PostgreSQL's own estimate saves a scan. */
    private static final long ESTIMATE_ABOVE = 2_000_000;

    private interface RowHandler {
        void accept(ResultSet row) throws SQLException;
    }

    private final SqlRouter router;
    private final Supplier<Stream<SqlMapping>> mappings;

    public SqlReader(SqlRouter router, Supplier<Stream<SqlMapping>> mappings) {
        this.router = router;
        this.mappings = mappings;
    }

    @Override
    public Store store() {
        return Store.JDBC;
    }

    @Override
    public List<Field> fields(Catalog.Entry entity) {
        Class<?> type = entity.type();
        return type == null
                ? List.of()
                : mappings.get()
                        .map(mapping -> mapping.fieldsOf(type))
                        .filter(fields -> !fields.isEmpty())
                        .findFirst()
                        .orElse(List.of());
    }

    @Override
    public boolean isSpread(Catalog.Entry entity) {
        Class<?> type = entity.type();
        return entity.dataset().key() != null
                || (type != null && mappings.get().anyMatch(mapping -> mapping.followsRoot(type)));
    }

    @Override
    public long count(String shard, Dataset dataset, Deadline deadline) {
        return on(shard, connection -> number(connection, "select count(*) from " + dataset.name(), deadline));
    }

    @Override
    public long estimate(String shard, Dataset dataset, Deadline deadline) {
        long guess = on(
                shard,
                connection -> RowSampling.of(connection) == RowSampling.POSTGRESQL
                        ? number(
                                connection,
                                "select reltuples::bigint from pg_class where oid = to_regclass('"
                                        + dataset.name().replace("'", "''") + "')",
                                deadline)
                        : 0);
        return guess > ESTIMATE_ABOVE ? guess : count(shard, dataset, deadline);
    }

    @Override
    public List<Group> largest(String shard, Dataset dataset, List<Field> fields, int limit, Deadline deadline) {
        String sql = "select " + columns(fields) + ", count(*) from " + dataset.name() + " group by " + columns(fields)
                + " order by count(*) desc";
        return on(shard, connection -> {
            List<Group> groups = new ArrayList<>();
            query(
                    connection,
                    sql,
                    limit,
                    deadline,
                    row -> groups.add(new Group(
                            IntStream.range(0, fields.size())
                                    .mapToObj(i -> value(row, i + 1, fields.get(i)))
                                    .toList(),
                            row.getLong(fields.size() + 1))));
            return groups;
        });
    }

    @Override
    public void read(String shard, Dataset dataset, List<Field> fields, double chance, Deadline deadline, Rows rows) {
        on(shard, connection -> {
            RowSampling sampling = RowSampling.of(connection);
            String position = sampling.position(connection, dataset.name());
            String filter = chance < 1 ? sampling.byChance(chance) : "";
            SplittableRandom random = new SplittableRandom(shard.hashCode());
            String sql = "select " + columns(fields) + (position == null ? "" : ", " + position) + " from "
                    + dataset.name() + Objects.requireNonNullElse(filter, "");
            query(connection, sql, 0, deadline, row -> {
                deadline.check(shard);
                if (filter != null || random.nextDouble() < chance) {
                    rows.accept(
                            position == null ? Rows.UNORDERED : sampling.positionIn(row, fields.size() + 1),
                            i -> value(row, i + 1, fields.get(i)));
                }
            });
            return shard;
        });
    }

    /** In a transaction, because PostgreSQL's driver streams rows only in one. */
    private <T> T on(String shard, SqlWork<Connection, T> work) {
        return router.direct(shard, connection -> {
            try {
                connection.setAutoCommit(false);
                try {
                    return work.apply(connection);
                } finally {
                    connection.rollback();
                }
            } catch (SQLException failure) {
                throw new UncategorizedSQLException("Reading shard '" + shard + "'", null, failure);
            }
        });
    }

    private static long number(Connection connection, String sql, Deadline deadline) throws SQLException {
        AtomicLong number = new AtomicLong();
        query(connection, sql, 1, deadline, row -> number.set(row.getLong(1)));
        return number.get();
    }

    private static void query(Connection connection, String sql, int maxRows, Deadline deadline, RowHandler handler)
            throws SQLException {
        try (Statement statement = connection.createStatement()) {
            // H2 keeps a timeout for the whole connection, which goes back to the pool.
            int usualTimeout = statement.getQueryTimeout();
            statement.setQueryTimeout((int) Math.min(Integer.MAX_VALUE / 1000, (deadline.millisLeft() + 999) / 1000));
            statement.setMaxRows(maxRows);
            statement.setFetchSize(maxRows == 0 ? FETCH_SIZE : maxRows);
            try (ResultSet rows = statement.executeQuery(sql)) {
                while (rows.next()) {
                    handler.accept(rows);
                }
            } finally {
                statement.setQueryTimeout(usualTimeout);
            }
        }
    }

    private static String columns(List<Field> fields) {
        return fields.stream().map(Field::stored).collect(Collectors.joining(", "));
    }

    private static @Nullable Object value(ResultSet row, int column, Field field) {
        try {
            Object value = row.getObject(column);
            if (value instanceof Timestamp time) {
                return field.type() == Instant.class ? time.toInstant() : time.toLocalDateTime();
            } else if (value instanceof java.sql.Date date) {
                return date.toLocalDate();
            } else if (value instanceof Number ordinal && field.type().isEnum()) {
                Object[] constants = field.type().getEnumConstants();
                return ordinal.intValue() >= 0 && ordinal.intValue() < constants.length
                        ? constants[ordinal.intValue()]
                        : value;
            } else if (value instanceof byte[] bytes && field.type() == UUID.class && bytes.length == 2 * Long.BYTES) {
                ByteBuffer halves = ByteBuffer.wrap(bytes);
                return new UUID(halves.getLong(), halves.getLong());
            }
            return value;
        } catch (SQLException failure) {
            throw new UncategorizedSQLException("Reading " + field.name(), null, failure);
        }
    }
}
