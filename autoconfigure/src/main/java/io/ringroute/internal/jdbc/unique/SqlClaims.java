package io.ringroute.internal.jdbc.unique;

import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.Cursors;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.catalog.Syntax;
import io.ringroute.internal.jdbc.commit.Resolver;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.routing.WatchedConnection;
import io.ringroute.internal.jdbc.routing.WriteWatcher;
import io.ringroute.internal.jdbc.shard.RecordTable;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.rebalance.store.Membership;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.internal.unique.ClaimStore;
import io.ringroute.internal.unique.Claims;
import io.ringroute.internal.unique.Uniqueness;
import io.ringroute.internal.unique.Value;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataAccessException;

/** Connects {@link Claims} to the SQL shards, and has each write that matters run as a {@link ClaimedWrite}. */
public final class SqlClaims implements ClaimStore<GlobalIndex>, WriteWatcher, AutoCloseable {

    private static final int SCANNED_AT_ONCE = 500;

    final Claims<GlobalIndex> claims;
    final ClaimTable table = new ClaimTable(this::engine);
    private final TopologyKeeper keeper;
    private final CutOverGate gate;
    private final SqlRouter sql;
    private final SqlShardStore store;
    private final SqlCatalog catalog;
    private final SqlTables tables;
    private final Resolver resolver;
    private final Membership membership;
    private volatile @Nullable Layout layout;

    public SqlClaims(
            TopologyKeeper keeper,
            CutOverGate gate,
            SqlRouter sql,
            SqlShardStore store,
            SqlCatalog catalog,
            SqlTables tables,
            Resolver resolver,
            Membership membership,
            @Nullable Uniqueness setting,
            Duration interval) {
        this.keeper = keeper;
        this.gate = gate;
        this.sql = sql;
        this.store = store;
        this.catalog = catalog;
        this.tables = tables;
        this.resolver = resolver;
        this.membership = membership;
        claims = new Claims<>(this, keeper, setting, interval);
    }

    public Claims<?> claims() {
        return claims;
    }

    Syntax syntax() {
        return catalog.syntax();
    }

    Engine engine() {
        return catalog.syntax().engine();
    }

    @Override
    public <S extends Statement> S wrap(S statement, @Nullable String text) {
        return claims.areOn() && (text == null || !layout().writesOf(text).isEmpty())
                ? Recording.wrap(statement)
                : statement;
    }

    @Override
    public @Nullable Watch watch(Statement statement, @Nullable String text) throws SQLException {
        if (!claims.areOn()) {
            return null;
        } else if (text != null && statement.getResultSetConcurrency() == ResultSet.CONCUR_UPDATABLE) {
            layout().refuseUpdatableRows(text);
        }
        Recording recording = Recording.of(statement);
        List<Recording.Item> batch = recording == null ? List.of() : recording.batch();
        List<Recording.Item> items =
                !batch.isEmpty() && (text == null || batch.get(0).sql() == null)
                        ? batch
                        : List.of(recording == null ? new Recording.Item(null, Map.of()) : recording.current());
        List<ClaimedWrite.Target> targets = new ArrayList<>();
        for (int i = 0; i < items.size(); i++) {
            String own = items.get(i).sql() != null ? items.get(i).sql() : text;
            for (Write write : own == null ? List.<Write>of() : layout().writesOf(own)) {
                for (Write.Condition condition : write.conditions(items.get(i).parameters())) {
                    // A statement from before claims were needed may be a batch, whose counts then say nothing of one
                    // item.
                    targets.add(new ClaimedWrite.Target(write, recording == null ? Integer.MAX_VALUE : i, condition));
                }
            }
        }
        return targets.isEmpty()
                ? null
                : new Watch() {
                    @Override
                    public <R> R run(WatchedConnection connection, SqlRouter.Work<R, SQLException> execution)
                            throws SQLException {
                        return new ClaimedWrite(SqlClaims.this, connection, statement, batch.size(), targets)
                                .run(execution);
                    }
                };
    }

    Layout layout() {
        Layout known = layout;
        long version = catalog.version();
        if (known == null) {
            return readLayout(false);
        } else if (known.version == version) {
            return known;
        }
        try {
            Layout read = readLayout(true);
            if (!known.indexes().equals(read.indexes())) {
                claims.indexesChanged();
            }
            return read;
        } catch (RoutingException lockedOrRefused) {
            // DDL in the caller's open transaction locks its table's description. A census reports any refusal.
            claims.indexesChanged();
            Layout kept = new Layout(version, known.tables, catalog);
            layout = kept;
            return kept;
        }
    }

    @Override
    public List<GlobalIndex> readIndexes() {
        List<GlobalIndex> indexes = readLayout(false).indexes();
        if (!indexes.isEmpty()) {
            resolver.requirePrepares(
                    home(),
                    "With ringroute.unique=global, a write of "
                            + indexes.get(0).dataset().label() + " commits on the home shard too.");
        }
        return indexes;
    }

    private Layout readLayout(boolean impatient) {
        long version = catalog.version();
        String shard = sql.anyShard();
        // The catalog and the ids may need the connection for checks too, so they are asked outside it.
        Map<Table, List<String>> names = store.control(shard, connection -> {
            Map<Table, List<String>> all = new LinkedHashMap<>();
            for (Table each : Table.ofApplication(connection)) {
                String name = Table.quote(connection, each.name());
                all.put(
                        each,
                        each.schema() == null || each.schema().equals(connection.getSchema())
                                ? List.of(name)
                                : List.of(Table.quote(connection, each.schema()), name));
            }
            return all;
        });
        Map<Table, Relation> spread = new LinkedHashMap<>();
        Map<Table, List<String>> generated = new HashMap<>();
        names.forEach((each, name) -> {
            Relation relation = catalog.find(name);
            if (relation.kind() == Relation.Kind.TABLE
                    && relation.dataset() != null
                    && relation.dataset().distribution().isSpread()) {
                spread.put(each, relation);
                generated.put(
                        each,
                        relation.columns().stream()
                                .map(Relation.Column::name)
                                .filter(column -> tables.isGenerated(each.name(), column))
                                .toList());
            }
        });
        var syntax = catalog.syntax();
        SqlWork<Connection, Map<String, UniqueTable>> reading = connection -> {
            IndexReader reader = new IndexReader(connection, syntax);
            Map<String, UniqueTable> byName = new LinkedHashMap<>();
            for (Map.Entry<Table, Relation> each : spread.entrySet()) {
                UniqueTable read = reader.read(
                        each.getKey(),
                        String.join(".", Objects.requireNonNull(names.get(each.getKey()))),
                        each.getValue(),
                        Objects.requireNonNull(generated.get(each.getKey()))::contains);
                if (read != null) {
                    byName.put(each.getValue().name(), read);
                }
            }
            return byName;
        };
        Map<String, UniqueTable> found = store.control(shard, connection -> {
            try {
                return impatient && syntax.engine() == Engine.POSTGRESQL
                        ? SqlWork.withoutWaiting(connection, reading)
                        : reading.apply(connection);
            } catch (DataAccessException failure) {
                throw failure.getCause() instanceof SQLException own ? own : new SQLException(failure);
            }
        });
        for (Relation relation : spread.values()) {
            for (UniqueTable whole : List.copyOf(found.values())) {
                // A partition has the dataset of its table, and a write may name either.
                if (whole.dataset().equals(relation.dataset())
                        && !found.computeIfAbsent(relation.name(), name -> whole)
                                .equals(whole)) {
                    throw new SetupException(
                            "With ringroute.unique=global, a partition or heir of "
                                    + whole.dataset().label()
                                    + " cannot have a unique index of its own that lacks the partition key.",
                            "Add the partition key to the index of " + relation + ".");
                }
            }
        }
        Layout read = new Layout(version, found, catalog);
        layout = read;
        return read;
    }

    @Override
    public void scan(GlobalIndex index, String shard, Consumer<List<Value>> action) {
        sql.direct(shard, connection -> {
            Cursors.begin(connection, index.engine());
            try (Statement statement = connection.createStatement()) {
                statement.setFetchSize(Cursors.fetchSize(index.engine(), SCANNED_AT_ONCE, true));
                ResultSet rows = statement.executeQuery("select " + index.select() + " from " + index.table());
                List<Value> values = new ArrayList<>();
                for (boolean more = true; more; ) {
                    more = rows.next();
                    Value value = more ? index.read(rows, 1) : null;
                    if (value != null) {
                        values.add(value);
                    }
                    if (values.size() == SCANNED_AT_ONCE || (!more && !values.isEmpty())) {
                        action.accept(values);
                        values = new ArrayList<>();
                    }
                }
            } finally {
                Cursors.end(connection, index.engine());
            }
            return true;
        });
    }

    @Override
    public boolean has(GlobalIndex index, String shard, Value value) {
        return sql.direct(shard, connection -> index.areIn(connection, List.of(value)))
                .get(0);
    }

    @Override
    public List<List<String>> holdersOf(GlobalIndex index, List<Value> values) {
        return holdersAfterCutOver(index, values, null);
    }

    /**
     * For each value, shards that have it besides the writer's, whose own index has spoken. A writer's row locks can hold up
     * a cut-over, so it waits for one only if all that it finds of a value may be an orphan.
     */
    List<List<String>> otherHoldersOf(GlobalIndex index, List<Value> values, String writer) {
        try (RouteLock lock = gate.open()) {
            ChunkMove move = gate.lockDespiteOrphans(lock).move();
            List<List<String>> holders = ask(index, values, writer, lock);
            if (move == null || !move.has(ChunkMove.Flag.SQL_SURPLUS) || !holders.contains(List.of(move.orphans()))) {
                return holders;
            }
        }
        return holdersAfterCutOver(index, values, writer);
    }

    private List<List<String>> holdersAfterCutOver(GlobalIndex index, List<Value> values, @Nullable String writer) {
        try (RouteLock lock = gate.lockEverything()) {
            return ask(index, values, writer, lock);
        }
    }

    private List<List<String>> ask(GlobalIndex index, List<Value> values, @Nullable String writer, RouteLock lock) {
        List<List<String>> holders =
                values.stream().<List<String>>map(value -> new ArrayList<>()).toList();
        for (String shard : keeper.current().placement().owners()) {
            if (!shard.equals(writer)) {
                awaitWrites(shard);
                List<Boolean> found = sql.direct(shard, connection -> index.areIn(connection, values));
                for (int i = 0; i < values.size(); i++) {
                    if (found.get(i)) {
                        holders.get(i).add(shard);
                    }
                }
            }
        }
        lock.check();
        return holders;
    }

    @Override
    public void awaitWrites() {
        keeper.current().placement().owners().forEach(this::awaitWrites);
    }

    /** Under XA the home shard may commit first, and so release a claim while its row is only prepared. */
    private void awaitWrites(String shard) {
        if ((engine() == Engine.MARIADB || engine() == Engine.MYSQL)
                && !shard.equals(home())
                && !resolver.settlesWithinLockTimeout(shard)) {
            throw new ShardUnavailableException(
                    shard, "a transaction there is in doubt, and may hold a unique value.", null);
        }
    }

    private String home() {
        return keeper.current().home();
    }

    <T extends @Nullable Object> T atHome(SqlWork<Connection, T> work) {
        return sql.direct(home(), work);
    }

    @Override
    public Store kind() {
        return Store.JDBC;
    }

    @Override
    public Membership membership() {
        return membership;
    }

    @Override
    public String readState(String shard) {
        return store.control(shard, RecordTable::readUnique);
    }

    @Override
    public void writeState(String shard, String text) {
        store.control(shard, connection -> RecordTable.writeUnique(connection, text));
    }

    @Override
    public void prepare() {
        engine();
        store.control(home(), connection -> {
            table.create(connection, home());
            return true;
        });
    }

    @Override
    public Map<String, String> shardsOf(Collection<String> digests) {
        return atHome(connection -> table.shardsOf(connection, digests));
    }

    @Override
    public int add(Collection<String> digests, String shard) {
        return atHome(connection -> table.add(connection, digests, shard));
    }

    @Override
    public void redirect(String digest, String shard) {
        atHome(connection -> {
            table.redirect(connection, digest, shard);
            return true;
        });
    }

    @Override
    public Map<String, Long> stampsAfter(String digest, int limit) {
        return atHome(connection -> table.stampsAfter(connection, digest, limit));
    }

    @Override
    public void delete(Map<String, Long> stamps) {
        atHome(connection -> {
            table.delete(connection, stamps);
            return true;
        });
    }

    @Override
    public void close() {
        claims.close();
    }
}
