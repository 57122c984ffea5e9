package io.ringroute.internal.jdbc.text.walk;

import io.ringroute.internal.jdbc.text.parse.ParsedSql;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.walk.Term.ColumnOf;
import io.ringroute.internal.jdbc.text.walk.Term.Value;
import java.math.BigDecimal;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import net.sf.jsqlparser.expression.AnyComparisonExpression;
import net.sf.jsqlparser.expression.AnyType;
import net.sf.jsqlparser.expression.ArrayConstructor;
import net.sf.jsqlparser.expression.BinaryExpression;
import net.sf.jsqlparser.expression.CastExpression;
import net.sf.jsqlparser.expression.DateTimeLiteralExpression;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.expression.Function;
import net.sf.jsqlparser.expression.operators.conditional.AndExpression;
import net.sf.jsqlparser.expression.operators.conditional.OrExpression;
import net.sf.jsqlparser.expression.operators.relational.EqualsTo;
import net.sf.jsqlparser.expression.operators.relational.ExistsExpression;
import net.sf.jsqlparser.expression.operators.relational.InExpression;
import net.sf.jsqlparser.expression.operators.relational.ParenthesedExpressionList;
import net.sf.jsqlparser.schema.Column;
import net.sf.jsqlparser.statement.select.Select;
import org.jspecify.annotations.Nullable;

/** Reads expressions into terms, and conditions into facts. What it does not know yields no term and no fact. */
final class Conditions {

    private static final Pattern LENGTH = Pattern.compile("\\(\\s*(\\d{1,9})");
    /** Bare words that JSqlParser takes for columns, and a server does not. */
    private static final Set<String> NOT_COLUMNS =
            Set.of("default", "current_user", "session_user", "current_role", "current_schema", "current_catalog");

    private final ParsedSql sql;
    private final Tokens tokens;
    private final Map<Object, Source> subqueries;
    /** MySQL's {@code :=} binds less tightly than AND, which JSqlParser does not know. */
    private final boolean assigns;

    Conditions(ParsedSql sql, Map<Object, Source> subqueries) {
        this.sql = sql;
        this.subqueries = subqueries;
        tokens = sql.tokens();
        assigns = tokens.isMySql() && IntStream.range(0, tokens.size()).anyMatch(i -> tokens.are(i, ":", "="));
    }

    /** The condition's subqueries must have been walked. */
    Fact factOf(@Nullable Expression condition, Scope scope) {
        Span span = condition == null || assigns ? null : sql.findSpan(condition);
        if (condition == null || span == null) {
            return Fact.NOTHING;
        }
        List<Expression> alternatives = operands(condition, OrExpression.class);
        // An OR that JSqlParser has put within an operand would make the other operands seem to hold always.
        if (alternatives.size() != orsIn(span) + 1) {
            return Fact.NOTHING;
        }
        List<Fact> any = new ArrayList<>();
        for (Expression alternative : alternatives) {
            any.add(new Fact.All(operands(alternative, AndExpression.class).stream()
                    .map(operand -> atom(operand, scope))
                    .toList()));
        }
        return any.size() == 1 ? any.get(0) : new Fact.Any(any);
    }

    private int orsIn(Span span) {
        int count = 0;
        int first = tokens.indexAt(span.start());
        for (int i = first, end = tokens.indexAt(span.end()); i < end; i++) {
            Token token = tokens.get(i);
            if (token.depth() == tokens.get(first).depth()
                    && (token.is("or")
                            || token.is("xor")
                            || (!tokens.syntax().pipesConcatenate() && tokens.are(i, "|", "|")))) {
                count++;
            }
        }
        return count;
    }

    /** Without recursion, since a chain is as deep as it is long. */
    private static List<Expression> operands(Expression chain, Class<? extends BinaryExpression> operator) {
        List<Expression> operands = new ArrayList<>();
        Deque<Expression> pending = new ArrayDeque<>(List.of(chain));
        while (!pending.isEmpty()) {
            Expression next = pending.pop();
            if (operator.isInstance(next)) {
                pending.push(operator.cast(next).getRightExpression());
                pending.push(operator.cast(next).getLeftExpression());
            } else {
                operands.add(next);
            }
        }
        return operands;
    }

    private Fact atom(Expression atom, Scope scope) {
        if (atom instanceof ParenthesedExpressionList<?> list && list.size() == 1) {
            return factOf(list.get(0), scope);
        } else if (atom instanceof EqualsTo equals && equals.getOldOracleJoinSyntax() == 0) {
            return equal(equals.getLeftExpression(), equals.getRightExpression(), scope);
        } else if (atom instanceof InExpression in && !in.isNot()) {
            Expression right = in.getRightExpression();
            if (right instanceof Select select) {
                return inSubquery(in.getLeftExpression(), select, true, scope);
            }
            return right instanceof ParenthesedExpressionList<?> list
                    ? among(in.getLeftExpression(), list, scope)
                    : Fact.NOTHING;
        } else if (atom instanceof ExistsExpression exists && !exists.isNot()) {
            Source subquery = subqueries.get(exists.getRightExpression());
            Query query = subquery == null ? null : subquery.query;
            // An aggregate gives a row even if no row meets its condition.
            return query != null && query.branches.size() == 1 && query.branches.get(0).groups == null
                    ? query.branches.get(0).condition
                    : Fact.NOTHING;
        }
        return Fact.NOTHING;
    }

    private Fact equal(Expression left, Expression right, Scope scope) {
        if (right instanceof AnyComparisonExpression any) {
            return any.getAnyType() == AnyType.ALL ? Fact.NOTHING : inSubquery(left, any.getSelect(), true, scope);
        } else if (right instanceof Function any
                && ("any".equalsIgnoreCase(any.getName()) || "some".equalsIgnoreCase(any.getName()))
                && any.getParameters() != null
                && any.getParameters().size() == 1) {
            return inArray(left, any.getParameters().get(0), scope);
        } else if (bare(right) instanceof Select select) {
            return inSubquery(left, select, false, scope);
        }
        List<? extends Expression> lefts = row(left);
        List<? extends Expression> rights = row(right);
        return lefts.size() != rights.size()
                ? Fact.NOTHING
                : new Fact.All(IntStream.range(0, lefts.size())
                        .mapToObj(i -> equal(termOf(lefts.get(i), scope), termOf(rights.get(i), scope)))
                        .toList());
    }

    static Fact equal(@Nullable Term left, @Nullable Term right) {
        if (left instanceof ColumnOf column && right != null) {
            return right instanceof Value value
                    ? new Fact.Among(column, List.of(value))
                    : new Fact.Same(column, (ColumnOf) right);
        }
        return left instanceof Value && right instanceof ColumnOf ? equal(right, left) : Fact.NOTHING;
    }

    private Fact among(Expression left, List<? extends Expression> items, Scope scope) {
        if (row(left).size() > 1) {
            return new Fact.Any(
                    items.stream().map(item -> equal(left, item, scope)).toList());
        } else if (items.size() == 1) {
            return equal(left, items.get(0), scope);
        }
        if (!(termOf(left, scope) instanceof ColumnOf column)) {
            return Fact.NOTHING;
        }
        List<Value> values = new ArrayList<>();
        for (Expression item : items) {
            if (!(termOf(item, scope) instanceof Value value)) {
                return Fact.NOTHING;
            }
            values.add(value);
        }
        return new Fact.Among(column, values);
    }

    private Fact inArray(Expression left, Expression array, Scope scope) {
        if (bare(array) instanceof ArrayConstructor listed && listed.getExpressions() != null) {
            return among(left, listed.getExpressions(), scope);
        }
        return termOf(array, scope) instanceof Value value
                ? equal(termOf(left, scope), new Term.Elements(value))
                : Fact.NOTHING;
    }

    /** @param anyRow false for a scalar subquery, in which a row that does not match still counts, as an error */
    private Fact inSubquery(Expression left, Select select, boolean anyRow, Scope scope) {
        Source subquery = subqueries.get(select);
        if (subquery == null) {
            return Fact.NOTHING;
        }
        List<? extends Expression> lefts = row(left);
        Fact fact = new Fact.All(IntStream.range(0, lefts.size())
                .mapToObj(i -> equal(termOf(lefts.get(i), scope), new ColumnOf(subquery, i)))
                .toList());
        if (anyRow) {
            subquery.facts.add(fact);
        }
        return fact;
    }

    @Nullable
    Term termOf(Expression expression, Scope scope) {
        Expression bare = bare(expression);
        return bare instanceof Column column ? columnOf(column, scope) : valueOf(bare, sql.findSpan(bare));
    }

    /** Takes literals and parameters from the tokens, which have the server's reading of them. */
    private @Nullable Value valueOf(Expression bare, @Nullable Span span) {
        if (bare instanceof CastExpression cast) {
            Expression operand = bare(cast.getLeftExpression());
            Span place = sql.findSpan(operand);
            List<Token> all = span == null ? List.of() : tokens.in(span);
            if (place == null && operand instanceof CastExpression) {
                place = span;
            } else if (place == null && cast.isImplicitCast() && all.size() == 2) {
                place = all.get(1).span();
            } else if (place == null && all.size() > 2 && all.get(1).is(":")) {
                place = all.get(0).span();
            }
            Value value = valueOf(operand, place);
            return value == null || cast.getColDataType() == null
                    ? null
                    : cast(value, ParsedSql.written(cast.getColDataType().toString()));
        }
        List<Token> own = span == null ? List.of() : tokens.in(span);
        Token last = own.isEmpty() || own.size() > 2 ? null : own.get(own.size() - 1);
        Object value = last == null ? null : last.value();
        if (last == null || value == null) {
            return null;
        } else if (own.size() == 1) {
            return last.type() == Token.Type.PARAMETER ? new Term.Parameter((int) value) : new Term.Literal(value);
        } else if (own.get(0).is("-") && last.type() == Token.Type.NUMBER) {
            return new Term.Literal(value instanceof Long small ? (Object) (-small) : ((BigDecimal) value).negate());
        }
        return bare instanceof DateTimeLiteralExpression && own.get(0).is("date")
                ? cast(new Term.Literal(value), "date")
                : null;
    }

    private Value cast(Value value, String type) {
        Matcher length = LENGTH.matcher(type);
        String family = Term.familyOf(type);
        // MySQL's CHAR does not pad, and is its only way to cast to text.
        return new Term.Cast(
                value,
                tokens.isMySql() && family.equals("char") ? "text" : family,
                length.find() ? Integer.valueOf(length.group(1)) : null);
    }

    @Nullable
    ColumnOf columnOf(Column column, Scope scope) {
        String qualifier = column.getTable() == null ? null : column.getTable().getName();
        String name = column.getColumnName();
        if ((qualifier == null && isKeyword(name)) || column.getArrayConstructor() != null) {
            return null;
        }
        ColumnOf found = scope.column(qualifier == null ? null : tableName(qualifier), columnName(name));
        // With a schema, the qualifier passes over an alias of the same name.
        return found != null
                        && qualifier != null
                        && column.getTable().getSchemaName() != null
                        && found.source().item != null
                        && found.source().item.getAlias() != null
                ? null
                : found;
    }

    @Nullable
    Source sourceOf(Column column, Scope scope) {
        String qualifier = column.getTable() == null ? null : column.getTable().getName();
        String name = column.getColumnName();
        return qualifier == null && isKeyword(name)
                ? null
                : scope.source(qualifier == null ? null : tableName(qualifier), columnName(name));
    }

    private boolean isKeyword(String name) {
        return NOT_COLUMNS.contains(name.toLowerCase(Locale.ROOT))
                || (!tokens.isMySql() && name.equalsIgnoreCase("user"));
    }

    String tableName(String inTree) {
        return tokens.syntax().tables().ofWritten(ParsedSql.written(inTree));
    }

    String columnName(String inTree) {
        // MySQL takes a string as an alias.
        return inTree.startsWith("'") ? "" : tokens.syntax().columns().ofWritten(ParsedSql.written(inTree));
    }

    static Expression bare(Expression expression) {
        Expression bare = expression;
        while (bare instanceof ParenthesedExpressionList<?> list && list.size() == 1) {
            bare = list.get(0);
        }
        return bare;
    }

    /** The items of a row value, or else the expression alone. */
    static List<? extends Expression> row(Expression expression) {
        Expression bare = bare(expression);
        if (bare instanceof Function row && "row".equalsIgnoreCase(row.getName()) && row.getParameters() != null) {
            return row.getParameters();
        }
        return bare instanceof ParenthesedExpressionList<?> list ? list : List.of(bare);
    }
}
