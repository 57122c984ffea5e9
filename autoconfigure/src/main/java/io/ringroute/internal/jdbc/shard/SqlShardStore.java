package io.ringroute.internal.jdbc.shard;

import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.key.StoredKeys;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.topology.PerShard;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.ShardRegistry;
import io.ringroute.internal.topology.ShardStore;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Keeps the topology on SQL databases. Tables and columns are named as SQL writes them, with any quotes. */
public final class SqlShardStore implements ShardStore {

    private static final int FETCH_SIZE = 1000;

    private final ShardPools pools;
    private final Set<String> toolTables;
    private final Map<String, StoredKeys> declared = new ConcurrentHashMap<>();
    private final Map<String, String> lastRead = new ConcurrentHashMap<>();
    private final PerShard<Queue<Runnable>> owed;

    /** @param toolTables the tables whose rows are not the application's data, in lower case */
    public SqlShardStore(ShardPools pools, Set<String> toolTables) {
        this.pools = pools;
        this.toolTables = toolTables;
        owed = pools.registry().attach(shard -> new LinkedBlockingQueue<>());
        pools.registry().onRemoved(lastRead::remove);
    }

    public ShardRegistry registry() {
        return pools.registry();
    }

    @Override
    public Store kind() {
        return Store.JDBC;
    }

    @Override
    public Set<String> shards() {
        return pools.shards();
    }

    @Override
    public @Nullable String readRecord(String shard) {
        try {
            RecordTable.Row row = readRow(shard);
            return lastRead.compute(shard, (same, old) -> row == null ? null : row.text());
        } catch (ShardUnavailableException down) {
            if (pools.pool(shard).mayBeBusy() && lastRead.containsKey(shard)) {
                return lastRead.get(shard);
            }
            // A server that turns a new connection away still serves those that it has.
            if (!SqlFailures.isRejection(down.getCause())) {
                pools.abortLent(shard);
            }
            throw down;
        }
    }

    public RecordTable.@Nullable Row readRow(String shard) {
        return control(shard, connection -> Optional.ofNullable(RecordTable.read(connection)))
                .orElse(null);
    }

    @Override
    public boolean writeRecord(String shard, long expectedVersion, long version, String text) {
        return control(
                shard,
                connection ->
                        RecordTable.write(connection, shard, expectedVersion, new RecordTable.Row(version, text)));
    }

    @Override
    public @Nullable String readHeartbeat(String shard) {
        return control(shard, connection -> Optional.ofNullable(RecordTable.readHeartbeat(connection)))
                .orElse(null);
    }

    @Override
    public void writeHeartbeat(String shard, String text) {
        control(shard, connection -> RecordTable.writeHeartbeat(connection, text));
    }

    @Override
    public Set<String> populated(String shard) {
        return control(shard, connection -> {
            Set<String> names = new TreeSet<>();
            for (Table table : Table.ofApplication(connection)) {
                if (!table.view() && !isToolTable(table.name()) && hasRow(connection, table.sql(connection))) {
                    names.add(table.name());
                }
            }
            return names;
        });
    }

    @Override
    public boolean holdsData(String shard, String dataset) {
        return control(shard, connection -> hasRow(connection, dataset));
    }

    /** Whether the table belongs to a migration tool, say, so that its rows are not the application's data. */
    public boolean isToolTable(String name) {
        return toolTables.contains(name.toLowerCase(Locale.ROOT));
    }

    private static boolean hasRow(Connection connection, String table) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setMaxRows(1);
            try (ResultSet rows = statement.executeQuery("select 1 from " + table)) {
                return rows.next() || isHiddenByPolicy(connection, table);
            }
        } catch (SQLException failure) {
            // A table that the application may not read holds none of its data.
            if (SqlFailures.isMissingTable(failure)
                    || SqlFailures.isDenied(failure)
                    || "3F000".equals(failure.getSQLState())) {
                return false;
            }
            throw failure;
        }
    }

    /** Row-level security shows us no rows, so a table that has any pages must count as holding some. */
    private static boolean isHiddenByPolicy(Connection connection, String table) throws SQLException {
        if (Engine.of(connection) != Engine.POSTGRESQL) {
            return false;
        }
        try (var ask = connection.prepareStatement(
                "select row_security_active(t) and (pg_relation_size(t) > 0 or exists (select from pg_partition_tree(t) where pg_relation_size(relid) > 0)) from to_regclass(?) t")) {
            ask.setString(1, table);
            try (ResultSet answer = ask.executeQuery()) {
                return answer.next() && answer.getBoolean(1);
            }
        }
    }

    @Override
    public void forEachKey(String shard, String dataset, KeyDefinition key, Consumer<@Nullable RecordKey> action) {
        if (control(shard, connection -> isHiddenByPolicy(connection, dataset))) {
            throw new SetupException(
                    "The keys of '" + dataset + "' on shard '" + shard
                            + "' cannot be checked, because row-level security hides its rows.",
                    "Start once as a user that bypasses row-level security.");
        }
        forEachVisibleKey(shard, dataset, key, action);
    }

    public void declare(String dataset, StoredKeys keys) {
        declared.put(dataset, keys);
    }

    /** Whether this instance knows how the table stores its key. The record names only the columns. */
    public boolean isDeclared(String dataset) {
        return declared.containsKey(dataset);
    }

    public StoredKeys keysOf(String dataset, KeyDefinition key) {
        StoredKeys known = declared.get(dataset);
        return known != null && known.definition().equals(key) ? known : new StoredKeys(key, List.of());
    }

    /** Leaves out the rows that row-level security hides. */
    public void forEachVisibleKey(
            String shard, String dataset, KeyDefinition key, Consumer<@Nullable RecordKey> action) {
        StoredKeys keys = keysOf(dataset, key);
        String query = keys.query(
                dataset, key.fields().stream().map(KeyDefinition.Field::path).toList());
        try (Connection connection = pools.pool(shard).borrow(0)) {
            boolean autoCommit = connection.getAutoCommit();
            // PostgreSQL streams only inside a transaction.
            connection.setAutoCommit(false);
            try (Statement statement = connection.createStatement()) {
                statement.setFetchSize(FETCH_SIZE);
                try (ResultSet rows = statement.executeQuery(query)) {
                    while (rows.next()) {
                        action.accept(keys.read(rows, 1));
                    }
                }
            } finally {
                connection.rollback();
                connection.setAutoCommit(autoCommit);
            }
        } catch (SQLException failure) {
            throw explain(shard, failure);
        }
    }

    /** Runs only what the shard missed: a shard that was merely away must not meet ddl-auto=create again. */
    @Override
    public void prepare(String shard) {
        Queue<Runnable> steps = owedBy(shard);
        for (Runnable step = steps.peek(); step != null; step = steps.peek()) {
            step.run();
            steps.remove();
        }
    }

    public Queue<Runnable> owedBy(String shard) {
        return owed.get(shard);
    }

    public <T> T control(String shard, SqlWork<Connection, T> work) {
        AtomicBoolean connected = new AtomicBoolean();
        try {
            return pools.pool(shard).control(connection -> {
                connected.set(true);
                return work.apply(connection);
            });
        } catch (SQLException failure) {
            throw connected.get() ? explain(shard, failure) : SqlFailures.unavailable(shard, failure);
        }
    }

    private static RoutingException explain(String shard, SQLException failure) {
        return SqlFailures.isConnectionLost(failure)
                ? SqlFailures.unavailable(shard, failure)
                : new SetupException(
                        "Shard '" + shard + "' refused a statement of Ringroute's own: " + Secrets.describe(failure),
                        "Let the application read its tables, and write those whose names begin with ringroute_.",
                        SqlFailures.withoutSecrets(failure));
    }
}
