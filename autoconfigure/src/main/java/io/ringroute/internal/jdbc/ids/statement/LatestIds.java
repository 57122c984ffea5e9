package io.ringroute.internal.jdbc.ids.statement;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.ids.Counter;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What currval, lastval and last_insert_id would answer. A thread stands in for the server's session. */
final class LatestIds {

    private final Map<String, Long> byCounter = new HashMap<>();
    private @Nullable Long any;
    private boolean uncertain;

    void drawn(Counter counter, long id) {
        byCounter.put(counter.name(), id);
    }

    /** @param id null if the server has made the latest id */
    void setLatest(@Nullable Long id) {
        any = id;
        uncertain = false;
    }

    /** After a statement whose last id only the server has seen. */
    void lose(@Nullable Counter counter) {
        uncertain = true;
        if (counter != null) {
            byCounter.remove(counter.name());
        }
    }

    @Nullable
    Long of(@Nullable Counter counter) {
        Long id = counter == null ? any : byCounter.get(counter.name());
        if (counter == null ? uncertain : id == null) {
            throw new RoutingException(
                    "The latest id" + (counter == null ? "" : " of " + counter) + " is not known: this"
                            + " thread has drawn none, or its last insert was an upsert or had a select. Read the insert's"
                            + " generated keys, or use RETURNING.");
        }
        return id;
    }
}
