package io.ringroute.internal.jdbc.text.walk;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The names that are visible at one place in a statement, in their folded form.
 *
 * @param aliases those of the select list, which some servers let a condition use
 */
record Scope(@Nullable Scope outer, Map<String, Query> ctes, List<Source> sources, Set<String> aliases) {

    static final Scope EMPTY = new Scope(null, Map.of(), List.of(), Set.of());

    Scope with(List<Source> visible) {
        return new Scope(this, Map.of(), List.copyOf(visible), Set.of());
    }

    @Nullable
    Query cte(String name) {
        return ctes.containsKey(name) || outer == null ? ctes.get(name) : outer.cte(name);
    }

    /** Null if there is any doubt about which column is meant. */
    Term.@Nullable ColumnOf column(@Nullable String qualifier, String name) {
        List<Source> candidates = qualifier == null
                ? sources
                : sources.stream().filter(each -> qualifier.equals(each.alias)).toList();
        Term.ColumnOf found = null;
        boolean doubt = qualifier == null ? aliases.contains(name) : !candidates.isEmpty();
        for (Source source : candidates) {
            List<String> columns = source.columns;
            int position = columns == null ? -1 : columns.indexOf(name);
            doubt |= source.hasUnknownNames() || position >= 0;
            if (position >= 0 && (qualifier != null || !source.merged.contains(position))) {
                if (found != null) {
                    return null;
                }
                found = new Term.ColumnOf(source, position);
            }
        }
        if (qualifier != null && candidates.size() > 1) {
            return null;
        }
        return found != null || doubt || outer == null ? found : outer.column(qualifier, name);
    }

    /** The nearest source that has such a column, or may have one. */
    @Nullable
    Source source(@Nullable String qualifier, String name) {
        for (Source source : sources) {
            if (qualifier != null
                    ? qualifier.equals(source.alias)
                    : source.columns == null || source.columns.contains(name)) {
                return source;
            }
        }
        return outer == null
                        || (qualifier == null
                                && (aliases.contains(name) || sources.stream().anyMatch(Source::hasUnknownNames)))
                ? null
                : outer.source(qualifier, name);
    }
}
