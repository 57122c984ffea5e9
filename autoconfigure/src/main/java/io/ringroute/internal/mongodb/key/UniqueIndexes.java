package io.ringroute.internal.mongodb.key;

import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.mongodb.bson.Filters;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** Warns, once for each, of unique indexes that leave out the key. */
public final class UniqueIndexes {

    private static final Log LOG = LogFactory.getLog(UniqueIndexes.class);

    private final Set<String> warned = ConcurrentHashMap.newKeySet();

    private final BooleanSupplier areGlobal;

    public UniqueIndexes(BooleanSupplier areGlobal) {
        this.areGlobal = areGlobal;
    }

    /** Takes the fields of a unique index. */
    public void check(CollectionKey key, Set<String> fields) {
        List<String> missing = key.paths().subList(0, key.parts()).stream()
                .filter(path -> !fields.contains(path))
                .toList();
        String message = "The unique index on " + fields + " of '"
                + key.dataset().name() + "' holds only within a shard, because it leaves out the partition key. Add "
                + missing + " to it. Or set ringroute.unique=global.";
        if (!missing.isEmpty()
                && !fields.equals(Set.of(Filters.ID))
                && !areGlobal.getAsBoolean()
                && warned.add(message)) {
            LOG.warn(KeyText.printable(message));
        }
    }
}
