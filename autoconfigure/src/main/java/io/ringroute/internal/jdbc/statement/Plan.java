package io.ringroute.internal.jdbc.statement;

import io.ringroute.internal.jdbc.routing.Access;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.scope.Scope;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one request sends, and where.
 *
 * @param routes what is admitted and counted: one route, or one for each row of an insert
 * @param parts never empty. Several parts of a select are merged.
 */
record Plan(Request request, Tables tables, @Nullable Scope scope, List<Route> routes, List<Part> parts) {

    /**
     * One statement on one shard.
     *
     * @param rows the positions of the rows that it inserts, if the insert has been split; else empty
     */
    record Part(Route route, String shard, Access access, Text text, List<Integer> rows) {}

    Call call() {
        return tables.call;
    }

    /** The shards that it is sent to, and those that are left out only because a probe found no row there. */
    List<String> shards() {
        return Stream.concat(
                        parts.stream().map(Part::shard),
                        routes.stream()
                                .filter(route -> route.targeting() != Route.Targeting.EMPTY)
                                .flatMap(route -> route.shards().stream()))
                .distinct()
                .toList();
    }

    /** The number of rows that a split insert has, or 0. */
    int size() {
        return parts.stream().mapToInt(part -> part.rows().size()).sum();
    }
}
