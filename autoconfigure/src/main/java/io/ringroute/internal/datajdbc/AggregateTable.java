package io.ringroute.internal.datajdbc;

import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jdbc.routing.Author;
import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.Placement;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.relational.EntityTable;
import io.ringroute.internal.relational.IdLookup;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.relational.SqlColumn;
import io.ringroute.internal.routing.LoadedKeys;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.data.jdbc.core.convert.DataAccessStrategy;
import org.springframework.data.relational.core.dialect.LockClause;
import org.springframework.data.relational.core.mapping.RelationalPersistentProperty;
import org.springframework.jdbc.core.ConnectionCallback;
import org.springframework.jdbc.core.JdbcOperations;

/** The root table of an aggregate. */
final class AggregateTable extends EntityTable {

    private final ShardCalls calls;
    private final LoadedKeys loadedKeys;
    private final Columns columns;
    private final DataAccessStrategy access;
    private final IdLookup ids;

    AggregateTable(
            Dataset dataset,
            @Nullable EntityKey key,
            Columns columns,
            ShardCalls calls,
            LoadedKeys loadedKeys,
            DataAccessStrategy access) {
        super(dataset, key);
        this.calls = calls;
        this.loadedKeys = loadedKeys;
        this.columns = columns;
        this.access = access;
        this.ids = new IdLookup(calls, this);
    }

    Columns columns() {
        return columns;
    }

    IdLookup ids() {
        return ids;
    }

    @Override
    public Class<?> type() {
        return columns.entity().getType();
    }

    @Override
    public String idPath() {
        RelationalPersistentProperty id = columns.entity().getIdProperty();
        return id == null ? "" : id.getName();
    }

    @Override
    public @Nullable SqlColumn column(String path) {
        List<Columns.Leaf> leaves = columns.under(path);
        return leaves.size() == 1 ? leaves.get(0).column() : null;
    }

    @Override
    public List<SqlColumn> idColumns() {
        return columns.under(idPath()).stream().map(Columns.Leaf::column).toList();
    }

    @Override
    protected List<@Nullable Object> storedId(Object id) {
        List<@Nullable Object> values = new ArrayList<>();
        for (Columns.Leaf leaf : columns.under(idPath())) {
            Object value = columns.read(leaf, id, 1);
            values.add(value == null ? null : leaf.column().stored().apply(value));
        }
        return values;
    }

    @Nullable
    Object idOf(Object entity) {
        return columns.entity().getIdentifierAccessor(entity).getIdentifier();
    }

    /** Looks on the connection of the running call, and locks the row so that the answer stays true. */
    Presence lock(Object id, List<?> slotValues) {
        boolean canLock = access.getDialect().lock().getClausePosition() == LockClause.Position.AFTER_ORDER_BY;
        ConnectionCallback<Presence> find =
                connection -> find(connection, id, slotValues, canLock ? " for update" : "");
        JdbcOperations jdbc = access.getJdbcOperations().getJdbcOperations();
        return calls.sql().writtenBy(Author.mapper(null), () -> Objects.requireNonNull(jdbc.execute(find)));
    }

    /** Whether the id is the key, or a part of it. */
    boolean idIsKey() {
        return slots().stream().anyMatch(slot -> slot.path().equals(idPath()));
    }

    List<?> slotValuesOf(Object entity) {
        return slots().stream().map(slot -> slot.read(entity)).toList();
    }

    /** Notes the key that an aggregate was just loaded or stored with. */
    void remember(Object entity) {
        Object id = isPartitioned() && hasKey(entity) ? idOf(entity) : null;
        if (id != null) {
            loadedKeys.remember(dataset().name(), id, key().recordKeyOf(entity));
        }
    }

    /** Asks no shard unless the aggregate was lately seen with another key, or the check is strict. */
    @Override
    public void checkKeyUnchanged(Object entity, RecordKey now, Route route) {
        Object id = idOf(entity);
        Placement placement = route.topology().placement();
        RecordKey earlier = id == null ? null : loadedKeys.otherKey(dataset().name(), id, now);
        if (loadedKeys.isStrict()) {
            refuseOtherKey(entity, placement.owners());
        } else if (earlier != null) {
            refuseOtherKey(entity, List.of(placement.ownerOf(earlier.key(), earlier.split())));
        }
    }

    /** Refuses if one of the shards has the aggregate's id under another key. */
    void refuseOtherKey(Object entity, List<String> shards) {
        Object id = idOf(entity);
        if (id == null) {
            return;
        }
        List<?> values = slotValuesOf(entity);
        for (String shard : shards) {
            // Only its own connection sees that a transaction has deleted the row in order to insert it anew.
            Presence presence = shard.equals(calls.boundShard())
                    ? calls.at(this, shard, () -> lock(id, values))
                    : calls.sql().direct(shard, connection -> find(connection, id, values));
            if (presence == Presence.OTHER_KEY) {
                throw otherKey();
            }
        }
    }

    /** For an id that is stored under another key than the one being written. */
    RoutingException otherKey() {
        RoutingException changed = LoadedKeys.keyChanged(dataset().label());
        Key tenantKey = calls.tenantKey(this);
        return tenantKey == null
                ? changed
                : new ScopeViolationException("The id of this " + dataset().label() + " is stored with another key than"
                        + " it has in the scope of " + tenantKey + ". Give a new record an id of its own. "
                        + changed.getMessage());
    }
}
