package io.ringroute.internal.jpa.query.merge;

import io.ringroute.internal.jpa.unit.JpaTable;
import io.ringroute.internal.jpa.unit.JpaUnit;
import io.ringroute.internal.relational.SqlColumn;
import io.ringroute.internal.relational.merge.SortTerm;
import io.ringroute.internal.relational.merge.Unmergeable;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Set;
import org.hibernate.query.sqm.tree.domain.SqmPath;
import org.hibernate.query.sqm.tree.expression.SqmExpression;
import org.hibernate.query.sqm.tree.expression.SqmFunction;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/** Finds the column that gives a sorted expression its type and collation. */
final class SortColumns {

    private SortColumns() {}

    /**
     * Null for a computed number or time, which needs no collation. Refuses any other expression that has no column.
     */
    static @Nullable SqlColumn of(JpaUnit unit, SqmExpression<?> expression) {
        if (expression instanceof SqmFunction<?> function
                && Set.of("lower", "upper").contains(function.getFunctionName())
                && function.getArguments().get(0) instanceof SqmPath<?> text
                && text.getJavaType() == String.class) {
            SqlColumn column = of(unit, text);
            if (column != null) {
                return column.inside(function.getFunctionName());
            }
        }
        Deque<String> names = new ArrayDeque<>();
        for (SqmPath<?> path = expression instanceof SqmPath<?> start ? start : null;
                path != null;
                path = path.getLhs()) {
            JpaTable owner = unit.table(path.getJavaType());
            if (owner != null) {
                SqlColumn column = names.isEmpty() ? null : owner.column(String.join(".", names));
                if (column != null) {
                    return column;
                }
                break;
            }
            names.addFirst(path.getReferencedPathSource().getPathName());
        }
        Class<?> type = expression.getJavaType();
        if (type == null || !SortTerm.hasNaturalOrder(ClassUtils.resolvePrimitiveIfNecessary(type))) {
            throw Unmergeable.because("orders by something that is neither a column, a number nor a time");
        }
        return null;
    }
}
