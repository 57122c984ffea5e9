package io.ringroute.internal.jdbc.insight;

import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.insight.DataReader;
import io.ringroute.internal.insight.Deadline;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.key.ColumnCodec;
import io.ringroute.internal.jdbc.key.StoredKeys;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.placement.Store;
import java.lang.reflect.Field;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.sql.Types;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.UncategorizedSQLException;
import org.springframework.jdbc.core.RowCallbackHandler;
import org.springframework.util.StringUtils;

/** Reads tables for the advisor and the stored size. Every name in its SQL comes from the mapping, the settings or the table itself. */
public final class SqlReader implements DataReader {

    private static final int FETCH_SIZE = 2000;

    /** Past this many rows, PostgreSQL's own estimate saves a scan. */
    private static final long ESTIMATE_ABOVE = 2_000_000;

    private final SqlRouter router;
    private final Supplier<Stream<SqlMapping>> mappings;

    /** By table, the codec of each field that could be a key, so that sampled values are those that a call would give. */
    private final Map<String, Map<Field, ColumnCodec>> codecs = new ConcurrentHashMap<>();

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
        if (type == null) {
            return router.direct(router.anyShard(), connection -> columnsOf(connection, entity.dataset()));
        }
        for (SqlMapping mapping : mappings.get().toList()) {
            List<Field> fields = mapping.fieldsOf(type);
            if (!fields.isEmpty()) {
                codecs.put(
                        entity.dataset().name(),
                        fields.stream()
                                .filter(field -> KeyType.of(field.type()) != null)
                                .collect(Collectors.toMap(
                                        field -> field, field -> mapping.codecOf(type, field.name()))));
                return fields;
            }
        }
        return List.of();
    }

    /** For a table without an entity. Leaves out the columns that cannot be grouped by, such as JSON. */
    private static List<Field> columnsOf(Connection connection, Dataset table) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet none = statement.executeQuery("select * from " + table.name() + " where 1 = 0")) {
            ResultSetMetaData columns = none.getMetaData();
            List<Field> fields = new ArrayList<>();
            for (int i = 1; i <= columns.getColumnCount(); i++) {
                Class<?> type = columns.getColumnTypeName(i).equalsIgnoreCase("uuid")
                        ? UUID.class
                        : typeOf(columns.getColumnType(i));
                if (type != null) {
                    String name = columns.getColumnName(i);
                    fields.add(new Field(name.toLowerCase(Locale.ROOT), Table.quote(connection, name), type));
                }
            }
            return fields;
        }
    }

    private static @Nullable Class<?> typeOf(int sqlType) {
        return switch (sqlType) {
            case Types.CHAR, Types.VARCHAR, Types.LONGVARCHAR, Types.NCHAR, Types.NVARCHAR -> String.class;
            case Types.TINYINT, Types.SMALLINT, Types.INTEGER, Types.BIGINT -> Long.class;
            case Types.NUMERIC, Types.DECIMAL -> BigDecimal.class;
            case Types.BIT, Types.BOOLEAN -> Boolean.class;
            case Types.DATE -> LocalDate.class;
            case Types.TIMESTAMP -> LocalDateTime.class;
            default -> null;
        };
    }

    @Override
    public long count(String shard, Dataset dataset, Deadline deadline) {
        return on(shard, connection -> number(connection, "select count(*) from " + dataset.name(), deadline));
    }

    @Override
    public long estimate(String shard, Dataset dataset, Deadline deadline) {
        long guess = on(
                shard,
                connection -> Engine.of(connection) == Engine.POSTGRESQL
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
        String sql = "select " + columns(dataset, fields) + ", count(*) from " + dataset.name() + " t group by "
                + fields.stream().map(field -> "t." + field.stored()).collect(Collectors.joining(", "))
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
                                    .mapToObj(i -> value(row, i + 1, dataset, fields.get(i)))
                                    .toList(),
                            row.getLong(fields.size() + 1))));
            return groups;
        });
    }

    @Override
    public void read(String shard, Dataset dataset, List<Field> fields, double chance, Deadline deadline, Rows rows) {
        on(shard, connection -> {
            RowSampling sampling = new RowSampling(Engine.of(connection));
            String position = sampling.position(connection, dataset.name());
            String filter = chance < 1 ? sampling.byChance(chance) : "";
            SplittableRandom random = new SplittableRandom(shard.hashCode());
            String sql = "select " + columns(dataset, fields) + (position == null ? "" : ", " + position) + " from "
                    + dataset.name() + " t" + Objects.requireNonNullElse(filter, "");
            query(connection, sql, 0, deadline, row -> {
                deadline.check(shard);
                if (filter != null || random.nextDouble() < chance) {
                    rows.accept(
                            position == null ? Rows.UNORDERED : sampling.positionIn(row, fields.size() + 1),
                            i -> value(row, i + 1, dataset, fields.get(i)));
                }
            });
            return shard;
        });
    }

    /** In a transaction, because PostgreSQL's driver streams rows only in one. */
    private <T> T on(String shard, SqlWork<Connection, T> work) {
        return router.direct(shard, connection -> {
            connection.setAutoCommit(false);
            try {
                return work.apply(connection);
            } finally {
                connection.rollback();
            }
        });
    }

    private static long number(Connection connection, String sql, Deadline deadline) throws SQLException {
        AtomicLong number = new AtomicLong();
        query(connection, sql, 1, deadline, row -> number.set(row.getLong(1)));
        return number.get();
    }

    private static void query(
            Connection connection, String sql, int maxRows, Deadline deadline, RowCallbackHandler handler)
            throws SQLException {
        try (Statement statement = connection.createStatement()) {
            // H2 keeps a timeout for the whole connection, which goes back to the pool.
            int usualTimeout = statement.getQueryTimeout();
            statement.setQueryTimeout((int) Math.min(Integer.MAX_VALUE / 1000, (deadline.millisLeft() + 999) / 1000));
            statement.setMaxRows(maxRows);
            statement.setFetchSize(maxRows == 0 ? FETCH_SIZE : maxRows);
            try (ResultSet rows = statement.executeQuery(sql)) {
                while (rows.next()) {
                    handler.processRow(rows);
                }
            } finally {
                statement.setQueryTimeout(usualTimeout);
            }
        }
    }

    private Optional<ColumnCodec> codecOf(Dataset dataset, Field field) {
        return Optional.ofNullable(codecs.getOrDefault(dataset.name(), Map.of()).get(field));
    }

    private String columns(Dataset dataset, List<Field> fields) {
        return fields.stream()
                .map(field -> codecOf(dataset, field)
                        .map(codec -> codec.readExpression("t"))
                        .orElse("t." + field.stored()))
                .collect(Collectors.joining(", "));
    }

    private @Nullable Object value(ResultSet row, int column, Dataset dataset, Field field) {
        try {
            ColumnCodec codec = codecOf(dataset, field).orElse(null);
            Object value = codec == null ? row.getObject(column) : StoredKeys.load(codec, row, column);
            if (value instanceof Timestamp time) {
                return field.type() == Instant.class ? time.toInstant() : time.toLocalDateTime();
            } else if (value instanceof java.sql.Date date) {
                return date.toLocalDate();
            } else if (codec == null && value instanceof byte[] bytes) {
                // Only a key is read from a column of bytes, and it is then a UUID.
                return StoredKeys.uuidIn(ByteBuffer.wrap(bytes));
            } else if (codec == null
                    && value instanceof String text
                    && row.getMetaData().getColumnType(column) == Types.CHAR) {
                return StringUtils.trimTrailingCharacter(text, ' ');
            }
            return value;
        } catch (SQLException failure) {
            throw new UncategorizedSQLException("Reading " + field.name(), null, failure);
        }
    }
}
