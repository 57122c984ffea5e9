package io.ringroute.internal.mongodb.key;

import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.key.KeyText;
import java.util.List;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * Spring Data deletes an entity by its id alone. This class carries the entity's key down to the planner, so that the delete tries the
 * key's shard first and usually touches no other.
 */
public final class EntityHints {

    @SuppressWarnings("ThreadLocalUsage") // For each instance, so that two applications in a JVM stay apart.
    private final ThreadLocal<@Nullable Object> deleting = new ThreadLocal<>();

    private final EntityKeys keys;

    public EntityHints(EntityKeys keys) {
        this.keys = keys;
    }

    /** Sets the entity that this thread is deleting. Returns the earlier entity, which the caller must put back. */
    public @Nullable Object swap(@Nullable Object entity) {
        Object outer = deleting.get();
        deleting.set(entity);
        return outer;
    }

    /** Matches the key of the entity that this thread is deleting, if it has all of the collection's key. */
    public @Nullable BsonDocument conditionFor(CollectionKey collection) {
        Object entity = deleting.get();
        EntityKey key = entity == null ? null : keys.of(entity.getClass());
        if (entity == null
                || key == null
                || key.properties().size() != collection.fields().size()) {
            return null;
        }
        BsonDocument condition = new BsonDocument();
        for (int slot = 0; slot < collection.fields().size(); slot++) {
            Object value = key.properties().get(slot).read(entity);
            KeyField field = collection.fields().get(slot);
            List<BsonValue> forms = value == null ? List.of() : field.forms(KeyText.ofPart(value));
            if (forms.isEmpty()) {
                return null;
            }
            condition.putAll(field.condition(forms, false));
        }
        return condition;
    }
}
