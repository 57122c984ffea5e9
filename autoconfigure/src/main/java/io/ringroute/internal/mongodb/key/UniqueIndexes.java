package io.ringroute.internal.mongodb.key;

import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.mongodb.bson.Filters;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;

/** Warns, once for each, of unique indexes that leave out the key. */
public final class UniqueIndexes {

    private static final Log LOG = LogFactory.getLog(UniqueIndexes.class);

    private final Set<String> warned = ConcurrentHashMap.newKeySet();

    /** @param index with {@code key} and {@code unique}, as the server lists it */
    public void check(CollectionKey key, BsonDocument index) {
        if (!index.get("unique", BsonBoolean.FALSE).equals(BsonBoolean.TRUE)) {
            return;
        }
        Set<String> fields = index.getDocument("key", new BsonDocument()).keySet();
        List<String> missing = key.fields().subList(0, key.parts()).stream()
                .map(KeyField::path)
                .filter(path -> !fields.contains(path))
                .toList();
        String message = "The unique index on " + fields + " of '"
                + key.dataset().name() + "' holds only within a shard, because it leaves out the partition key. Add "
                + missing + " to it.";
        if (!missing.isEmpty() && !fields.equals(Set.of(Filters.ID)) && warned.add(message)) {
            LOG.warn(KeyText.printable(message));
        }
    }
}
