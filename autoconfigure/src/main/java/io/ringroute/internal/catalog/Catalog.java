package io.ringroute.internal.catalog;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The entities that one store has mapped. */
public interface Catalog {

    /**
     * A collection or table, and its entity class.
     *
     * @param type null for a collection that only the configuration describes
     */
    record Entry(Dataset dataset, @Nullable Class<?> type) {}

    /** Every known collection or table, with a key or without. Each key has been declared to the keeper on return. */
    List<Entry> entries();
}
