package io.ringroute.internal.insight.load;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import java.util.List;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;

/**
 * A kind of query, without its values.
 *
 * @param fixed the stored fields that it gives one value for, with the key that a scope supplies
 * @param other the remaining fields that it mentions
 */
public record QueryShape(Dataset dataset, String operation, List<String> fixed, List<String> other) {

    private static final int MAX_FIELDS = 24;
    private static final int MAX_NAME = 128;

    static QueryShape of(Dataset dataset, Call call, Route route) {
        Call.Shape shape = call.shape() == null
                ? new Call.Shape(new TreeSet<>(), new TreeSet<>())
                : call.shape().get();
        SortedSet<String> fixed = new TreeSet<>(shape.fixed());
        if (route.key() != null && dataset.key() != null) {
            dataset.key().parts().forEach(part -> fixed.add(part.path()));
        }
        return new QueryShape(dataset, call.operation(), bounded(fixed), bounded(shape.other()));
    }

    private static List<String> bounded(Set<String> fields) {
        return fields.stream()
                .filter(field -> field.length() <= MAX_NAME)
                .limit(MAX_FIELDS)
                .toList();
    }
}
