package io.ringroute.internal.relational;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.routing.RoutingContext;
import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyProperty;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Router;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.UncategorizedSQLException;

/** What routing needs to know about an entity's table. A slot is a position in the key's parts, followed by the split key. */
public abstract class EntityTable implements RoutingContext.Entity {

    /** Whether a shard has a row with an id, and under which key. */
    public enum Presence {
        ABSENT,
        SAME_KEY,
        OTHER_KEY
    }

    private final Dataset dataset;
    private final @Nullable EntityKey key;

    protected EntityTable(Dataset dataset, @Nullable EntityKey key) {
        this.dataset = dataset;
        this.key = key;
    }

    public final Dataset dataset() {
        return dataset;
    }

    public final boolean isPartitioned() {
        return key != null;
    }

    /** The key of a partitioned entity. */
    public final EntityKey key() {
        return Objects.requireNonNull(key);
    }

    /** The key's parts and then the split key; none for an entity on the home shard. */
    public final List<KeyProperty> slots() {
        return key == null ? List.of() : key.properties();
    }

    /** The id's property, or the empty path if the id's fields lie directly in the entity. */
    public abstract String idPath();

    /** The column of a property, or null if it does not map to exactly one. */
    public abstract @Nullable SqlColumn column(String path);

    public abstract List<SqlColumn> idColumns();

    public final boolean is(Distribution distribution) {
        return dataset.distribution() == distribution;
    }

    /** Whether its entities refer to reference entities, of which a persistence context must have one instance each. */
    public boolean leadsToReferences() {
        return false;
    }

    /** Whether a repository method depends on its thread, as one does that gets filters from a thread-local. */
    public boolean needsCallersThread() {
        return false;
    }

    @Override
    public final boolean isSpread() {
        return dataset.distribution().isSpread();
    }

    /** Refuses the write of a detached entity whose key has changed, unless the store does so itself. */
    public void checkKeyUnchanged(Object entity, RecordKey now, Route route) {}

    /** The id's values for {@link #idColumns()}, in their stored form. */
    protected abstract List<@Nullable Object> storedId(Object id);

    /** Whether the database compares the slot's values as {@link KeyType#compare} does. Text has a collation. */
    protected boolean isOrdered(KeyProperty slot) {
        return slot.type() == KeyType.INTEGER || slot.type() == KeyType.DATE;
    }

    /** The values of a scope's key, in the types of the entity's properties. */
    public final List<Object> valuesOf(Key scope) {
        List<Object> values = new ArrayList<>();
        for (int slot = 0; slot < scope.parts().size(); slot++) {
            Object value = key().parts().get(slot).parse(scope.parts().get(slot));
            if (value == null) {
                throw Router.cannotAddress(scope, dataset);
            }
            values.add(value);
        }
        return values;
    }

    /** Whether the entity's key is the scope's. */
    public final boolean belongsTo(Object entity, Key scope) {
        List<KeyProperty> parts = key().parts();
        for (int slot = 0; slot < parts.size(); slot++) {
            Object value = parts.get(slot).read(entity);
            if (value == null || !KeyText.ofPart(value).equals(scope.parts().get(slot))) {
                return false;
            }
        }
        return true;
    }

    /** Whether the key has a value yet. A generated id or a callback may still supply it. */
    public final boolean hasKey(Object entity) {
        for (KeyProperty slot : slots()) {
            if (slot.read(entity) == null) {
                return false;
            }
        }
        return true;
    }

    /** Looks for an id with plain SQL, and compares the row's first slots with the given values. */
    public final Presence find(Connection connection, Object id, List<?> slotValues) {
        return find(connection, id, slotValues, "");
    }

    /** Looks for the id, and ends the query with {@code lock}: a clause such as {@code " for update"}, or nothing. */
    protected final Presence find(Connection connection, Object id, List<?> slotValues, String lock) {
        List<SqlColumn> columns = new ArrayList<>();
        List<@Nullable Object> values = new ArrayList<>();
        for (int slot = 0; slot < slotValues.size(); slot++) {
            SqlColumn column = keyColumn(slot);
            columns.add(column);
            values.add(column.stored().apply(slotValues.get(slot)));
        }
        String sameKey = columns.isEmpty() ? "1" : "case when " + allEqual(columns) + " then 1 else 0 end";
        String sql = "select " + sameKey + " from " + idColumns().get(0).table() + " t where " + allEqual(idColumns())
                + lock;
        columns.addAll(idColumns());
        values.addAll(storedId(id));
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < columns.size(); i++) {
                columns.get(i).binder().bind(statement, i + 1, values.get(i));
            }
            try (ResultSet row = statement.executeQuery()) {
                return !row.next() ? Presence.ABSENT : row.getInt(1) == 1 ? Presence.SAME_KEY : Presence.OTHER_KEY;
            }
        } catch (SQLException failure) {
            throw new UncategorizedSQLException("Looking for a " + dataset.label() + " by its id", sql, failure);
        }
    }

    public final SqlColumn keyColumn(int slot) {
        return Objects.requireNonNull(column(slots().get(slot).path()));
    }

    private static String allEqual(List<SqlColumn> columns) {
        return columns.stream().map(column -> column.name() + " = ?").collect(Collectors.joining(" and "));
    }
}
