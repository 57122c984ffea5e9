package io.ringroute.internal.jpa.query.merge;

import io.ringroute.internal.jpa.query.read.GivenValues;
import io.ringroute.internal.relational.merge.Paging;
import io.ringroute.internal.relational.merge.Unmergeable;
import org.hibernate.query.common.FetchClauseType;
import org.hibernate.query.sqm.internal.AbstractSqmSelectionQuery;
import org.hibernate.query.sqm.tree.expression.SqmExpression;
import org.hibernate.query.sqm.tree.select.SqmQuerySpec;
import org.hibernate.query.sqm.tree.select.SqmSelectStatement;
import org.jspecify.annotations.Nullable;

/**
 * Which of its rows a select asks for, in its text or through its settings.
 *
 * @param limit {@link Paging#ALL} for no limit
 */
record RowRange(int offset, int limit) {

    static final RowRange ALL = new RowRange(0, Paging.ALL);

    static boolean isInText(AbstractSqmSelectionQuery<?> query) {
        SqmQuerySpec<?> spec = specOf(query);
        return spec.getFetchExpression() != null || spec.getOffsetExpression() != null;
    }

    static RowRange of(AbstractSqmSelectionQuery<?> query, boolean fetchesCollections) {
        RowRange set = new RowRange(query.getFirstResult(), query.getMaxResults());
        if (!isInText(query)) {
            return set;
        } else if (fetchesCollections
                || Boolean.TRUE.equals(query.getQueryOptions().isLimitInMemoryEnabled())) {
            // Hibernate applies such a limit in steps of its own, and on one database may skip the offset twice.
            throw Unmergeable.because(
                    "has a limit in its text and fetches a collection or limits in memory, where a Limit or a Pageable could be merged");
        } else if (!query.getQueryOptions().getLimit().isEmpty()) {
            // As in Hibernate, either setting takes the place of the text's whole clause.
            return set;
        }
        SqmQuerySpec<?> spec = specOf(query);
        if (spec.getFetchExpression() != null && spec.getFetchClauseType() != FetchClauseType.ROWS_ONLY) {
            throw Unmergeable.because("fetches a percentage of its rows, or rows with their ties");
        }
        return new RowRange(
                count(spec.getOffsetExpression(), query, 0), count(spec.getFetchExpression(), query, Paging.ALL));
    }

    private static int count(@Nullable SqmExpression<?> expression, AbstractSqmSelectionQuery<?> query, int absent) {
        if (expression == null) {
            return absent;
        } else if (GivenValues.of(expression, query) instanceof Number number
                && number.intValue() >= 0
                && number.intValue() == number.doubleValue()) {
            return number.intValue();
        }
        throw Unmergeable.because("has a limit or an offset that is no count of rows");
    }

    private static SqmQuerySpec<?> specOf(AbstractSqmSelectionQuery<?> query) {
        return ((SqmSelectStatement<?>) query.getSqmStatement()).getQuerySpec();
    }
}
