package io.ringroute.internal.datajdbc;

import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.relational.Condition;
import io.ringroute.internal.relational.KeyConditions;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.data.relational.core.query.Criteria;
import org.springframework.data.relational.core.query.CriteriaDefinition;
import org.springframework.data.relational.core.query.Query;
import org.springframework.data.relational.core.sql.SqlIdentifier;
import org.springframework.data.util.Pair;

/** Reads the key from Spring Data's criteria, and adds a scope's key to them. */
final class CriteriaReading {

    private CriteriaReading() {}

    static Condition of(Query query, AggregateTable table) {
        return query.getCriteria().map(criteria -> chain(criteria, table)).orElse(Condition.NONE);
    }

    /** The query limited to the scope's key, if there is one. */
    static Query withTenantFilter(Query query, AggregateTable table, @Nullable Key scope) {
        if (scope == null) {
            return query;
        }
        Criteria all = Criteria.empty();
        List<Object> values = table.valuesOf(scope);
        for (int slot = 0; slot < values.size(); slot++) {
            all = all.and(table.slots().get(slot).path()).is(values.get(slot));
        }
        CriteriaDefinition own = query.getCriteria().orElseGet(Criteria::empty);
        return Query.query(own.isEmpty() ? all : all.and(own))
                .columns(query.getColumns().toArray(SqlIdentifier[]::new))
                .sort(query.getSort())
                .limit(query.getLimit())
                .offset(query.getOffset());
    }

    /** A chain is written to SQL without brackets, so AND binds more tightly than OR. */
    private static Condition chain(CriteriaDefinition last, AggregateTable table) {
        Deque<CriteriaDefinition> links = new ArrayDeque<>();
        for (CriteriaDefinition link = last; link != null; link = link.getPrevious()) {
            links.addFirst(link);
        }
        List<Condition> alternatives = new ArrayList<>();
        for (CriteriaDefinition link : links) {
            if (!link.isGroup() && (link.getColumn() == null || SqlIdentifier.EMPTY.equals(link.getColumn()))) {
                continue;
            }
            Condition condition = link.isGroup() ? group(link, table) : comparison(link, table);
            if (alternatives.isEmpty() || link.getCombinator() == CriteriaDefinition.Combinator.OR) {
                alternatives.add(condition);
            } else {
                alternatives.add(alternatives.remove(alternatives.size() - 1).and(condition));
            }
        }
        return alternatives.stream().reduce(Condition::or).orElse(Condition.NONE);
    }

    /** The members of a larger group run together without brackets, so it narrows nothing. */
    private static Condition group(CriteriaDefinition group, AggregateTable table) {
        return group.getGroup().stream()
                .map(member -> chain(member, table))
                .reduce((left, right) -> left.and(right).negated())
                .orElse(Condition.NONE);
    }

    private static Condition comparison(CriteriaDefinition link, AggregateTable table) {
        String name = Objects.requireNonNull(link.getColumn()).getReference();
        List<Columns.Leaf> leaves = table.columns().under(name);
        String path = leaves.size() == 1 && !leaves.get(0).path().startsWith(name + ".")
                ? leaves.get(0).path()
                : name;
        KeyConditions key = new KeyConditions(table, path);
        Object value = link.getValue();
        CriteriaDefinition.Comparator comparator = link.isIgnoreCase() ? null : link.getComparator();
        KeyFilter filter = comparator == null
                ? KeyFilter.ANY
                : switch (comparator) {
                    case EQ -> key.equalTo(value);
                    case IS_NULL -> key.equalTo(null);
                    case IN -> key.in(value);
                    case GT, GTE -> key.between(value, null, true);
                    case LT, LTE -> key.between(null, value, comparator == CriteriaDefinition.Comparator.LTE);
                    case BETWEEN ->
                        value instanceof Pair<?, ?> ends
                                ? key.between(ends.getFirst(), ends.getSecond(), true)
                                : KeyFilter.ANY;
                    default -> KeyFilter.ANY;
                };
        return Condition.on(path, filter, comparator == CriteriaDefinition.Comparator.EQ)
                .withValue(value);
    }
}
