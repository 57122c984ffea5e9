package io.ringroute.internal.jpa.query.merge;

import io.ringroute.internal.jpa.unit.JpaTable;
import io.ringroute.internal.jpa.unit.JpaUnit;
import org.hibernate.query.sqm.internal.AbstractSqmSelectionQuery;
import org.hibernate.query.sqm.internal.AppliedGraphs;
import org.hibernate.query.sqm.tree.select.SqmDynamicInstantiation;
import org.hibernate.query.sqm.tree.select.SqmJpaCompoundSelection;
import org.hibernate.query.sqm.tree.select.SqmQuerySpec;
import org.hibernate.query.sqm.tree.select.SqmSelectStatement;
import org.hibernate.query.sqm.tree.select.SqmSelectableNode;

/**
 * Says which queries may be merged by their SQL. Hibernate loads the rest of an entity from the shard of the row that it is
 * reading, so an entity's row must come from one shard, and be the current one until the entity is complete.
 */
public final class TextMerges {

    private TextMerges() {}

    public static boolean canServe(JpaUnit unit, AbstractSqmSelectionQuery<?> query, Terminal terminal) {
        if (!(query.getSqmStatement() instanceof SqmSelectStatement<?> select)) {
            return false;
        }
        SqmQuerySpec<?> first = select.getQueryPart().getFirstQuerySpec();
        boolean limitInText = select.getQueryPart() instanceof SqmQuerySpec<?> && RowRange.isInText(query);
        if (terminal == Terminal.COUNT) {
            // Hibernate's SQL for such a count is wrong on one database too.
            return !limitInText;
        } else if (first.getSelectClause().getSelections().stream()
                .noneMatch(item -> hasEntity(unit, item.getSelectableNode()))) {
            return true;
        }
        // With a fetched collection, a cursor reads into the next entity's rows, and a limit moves into a derived
        // table.
        boolean fetchesCollections =
                select.containsCollectionFetches() || AppliedGraphs.containsCollectionFetches(query.getQueryOptions());
        boolean readsAll = terminal != Terminal.STREAM
                && terminal != Terminal.OTHER
                && !limitInText
                && query.getQueryOptions().getLimit().isEmpty();
        return (readsAll || !fetchesCollections)
                && select.getQueryPart() instanceof SqmQuerySpec<?>
                && first.getGroupByClauseExpressions().isEmpty();
    }

    private static boolean hasEntity(JpaUnit unit, SqmSelectableNode<?> node) {
        if (node instanceof SqmDynamicInstantiation<?> constructor) {
            return constructor.getArguments().stream().anyMatch(each -> hasEntity(unit, each.getSelectableNode()));
        } else if (node instanceof SqmJpaCompoundSelection<?> tuple) {
            return tuple.getSelectionItems().stream().anyMatch(each -> hasEntity(unit, each));
        }
        JpaTable table = unit.table(node.getJavaType());
        return table != null && table.isSpread();
    }
}
