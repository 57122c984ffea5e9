package io.ringroute.internal.relational;

import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.routing.Call;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a where clause says about the key, and which properties it names.
 *
 * @param fixed the properties that every match has one given value in
 * @param named every property that it mentions
 * @param values the given values of the fixed properties, where they are known
 */
public record Condition(KeyFilter filter, Set<String> fixed, Set<String> named, Map<String, Object> values) {

    public Condition(KeyFilter filter, Set<String> fixed, Set<String> named) {
        this(filter, fixed, named, Map.of());
    }

    public static final Condition NONE = new Condition(KeyFilter.ANY, Set.of(), Set.of());

    public static Condition on(String path, KeyFilter filter, boolean fixed) {
        return new Condition(filter, fixed ? Set.of(path) : Set.of(), Set.of(path));
    }

    /** For a condition on one property, which fixes it to the value if it fixes it at all. */
    public Condition withValue(@Nullable Object value) {
        return value == null || fixed.isEmpty()
                ? this
                : new Condition(filter, fixed, named, Map.of(fixed.iterator().next(), value));
    }

    public Condition and(Condition other) {
        Map<String, Object> both = new HashMap<>(values);
        both.putAll(other.values);
        return new Condition(filter.and(other.filter), union(fixed, other.fixed), union(named, other.named), both);
    }

    /** Each side may fix a property to another value, so together they fix none. */
    public Condition or(Condition other) {
        return new Condition(KeyFilter.anyOf(List.of(filter, other.filter)), Set.of(), union(named, other.named));
    }

    public Condition negated() {
        return new Condition(KeyFilter.ANY, Set.of(), named);
    }

    /** In column names. What has no single column keeps its property's name. */
    public Call.Shape shape(EntityTable table) {
        SortedSet<String> fixedColumns = new TreeSet<>();
        SortedSet<String> otherColumns = new TreeSet<>();
        for (String path : named) {
            SqlColumn column = table.column(path);
            String name = column == null ? path : column.bareName();
            (fixed.contains(path) ? fixedColumns : otherColumns).add(name);
        }
        return new Call.Shape(fixedColumns, otherColumns);
    }

    private static Set<String> union(Set<String> left, Set<String> right) {
        return Stream.concat(left.stream(), right.stream()).collect(Collectors.toSet());
    }
}
