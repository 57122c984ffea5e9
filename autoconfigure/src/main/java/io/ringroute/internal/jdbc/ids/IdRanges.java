package io.ringroute.internal.jdbc.ids;

import io.ringroute.internal.jdbc.routing.SqlRouter;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** Checks that the shards' id ranges are disjoint, as ringroute.jdbc.disjoint-ids promises, by their counters and rows. */
public record IdRanges(SqlRouter router) {

    /** Describes the first overlap among the shards, if there is one. */
    public Optional<String> overlap(GeneratedIds ids, List<String> shards) {
        Map<String, IdCounter> counters = new TreeMap<>();
        for (String shard : shards) {
            router.direct(shard, connection -> IdCounter.read(connection, ids))
                    .ifPresent(counter -> counters.put(shard, counter));
        }
        for (Map.Entry<String, IdCounter> one : counters.entrySet()) {
            for (Map.Entry<String, IdCounter> other : counters.entrySet()) {
                IdCounter counter = one.getValue();
                if (!one.getKey().equals(other.getKey())
                        && (counter.overlaps(other.getValue())
                                || on(other.getKey(), jdbc -> counter.isTakenOn(jdbc, ids)))) {
                    return Optional.of("ringroute.jdbc.disjoint-ids is true, but the ids of " + ids.entity()
                            + " in the table '" + ids.table() + "' overlap: shard '" + one.getKey()
                            + "' goes on from " + counter.next() + ", among numbers that shard '" + other.getKey()
                            + "' has given out or is about to.");
                }
            }
        }
        return Optional.empty();
    }

    private <T> T on(String shard, Function<JdbcTemplate, T> work) {
        return router.direct(
                shard, connection -> work.apply(new JdbcTemplate(new SingleConnectionDataSource(connection, true))));
    }
}
