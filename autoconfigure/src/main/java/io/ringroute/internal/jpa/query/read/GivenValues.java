package io.ringroute.internal.jpa.query.read;

import org.hibernate.query.spi.QueryParameterBinding;
import org.hibernate.query.spi.QueryParameterBindings;
import org.hibernate.query.sqm.internal.AbstractSqmSelectionQuery;
import org.hibernate.query.sqm.tree.expression.JpaCriteriaParameter;
import org.hibernate.query.sqm.tree.expression.SqmExpression;
import org.hibernate.query.sqm.tree.expression.SqmLiteral;
import org.hibernate.query.sqm.tree.expression.SqmParameter;
import org.hibernate.query.sqm.tree.expression.ValueBindJpaCriteriaParameter;
import org.jspecify.annotations.Nullable;

/** Reads the values that a query was given: its literals, and the arguments of its parameters. */
public final class GivenValues {

    /** A value that only the database knows. It is of no key's type, so it narrows nothing. */
    static final Object UNKNOWN = new Object();

    private GivenValues() {}

    public static @Nullable Object of(SqmExpression<?> expression, AbstractSqmSelectionQuery<?> query) {
        if (expression instanceof SqmLiteral<?> literal) {
            return literal.getLiteralValue();
        } else if (expression instanceof ValueBindJpaCriteriaParameter<?> value) {
            return value.getValue();
        } else if (expression instanceof SqmParameter<?> parameter
                && (parameter.getName() != null || parameter.getPosition() != null)) {
            QueryParameterBindings bindings = query.getQueryParameterBindings();
            QueryParameterBinding<?> binding = parameter.getName() != null
                    ? bindings.getBinding(parameter.getName())
                    : bindings.getBinding(parameter.getPosition());
            return !binding.isBound()
                    ? UNKNOWN
                    : binding.isMultiValued() ? binding.getBindValues() : binding.getBindValue();
        } else if (expression instanceof JpaCriteriaParameter<?> unnamed) {
            try {
                return query.getParameterValue(unnamed);
            } catch (IllegalArgumentException | IllegalStateException unbound) {
                return UNKNOWN;
            }
        }
        return UNKNOWN;
    }
}
