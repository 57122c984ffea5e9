package io.ringroute.internal.jpa.filter;

import io.ringroute.RoutingException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.metamodel.mapping.PluralAttributeMapping;
import org.hibernate.sql.ast.SqlAstJoinType;
import org.hibernate.sql.ast.spi.AbstractSqlAstWalker;
import org.hibernate.sql.ast.tree.AbstractUpdateOrDeleteStatement;
import org.hibernate.sql.ast.tree.MutationStatement;
import org.hibernate.sql.ast.tree.SqlAstNode;
import org.hibernate.sql.ast.tree.cte.CteStatement;
import org.hibernate.sql.ast.tree.cte.CteTableGroup;
import org.hibernate.sql.ast.tree.delete.DeleteStatement;
import org.hibernate.sql.ast.tree.expression.FunctionExpression;
import org.hibernate.sql.ast.tree.expression.Literal;
import org.hibernate.sql.ast.tree.expression.SelfRenderingExpression;
import org.hibernate.sql.ast.tree.expression.SqlSelectionExpression;
import org.hibernate.sql.ast.tree.from.FromClause;
import org.hibernate.sql.ast.tree.from.FunctionTableReference;
import org.hibernate.sql.ast.tree.from.LazyTableGroup;
import org.hibernate.sql.ast.tree.from.MutatingTableReferenceGroupWrapper;
import org.hibernate.sql.ast.tree.from.NamedTableReference;
import org.hibernate.sql.ast.tree.from.QueryPartTableReference;
import org.hibernate.sql.ast.tree.from.TableGroup;
import org.hibernate.sql.ast.tree.from.TableGroupJoin;
import org.hibernate.sql.ast.tree.from.TableReference;
import org.hibernate.sql.ast.tree.from.TableReferenceJoin;
import org.hibernate.sql.ast.tree.from.ValuesTableReference;
import org.hibernate.sql.ast.tree.insert.InsertSelectStatement;
import org.hibernate.sql.ast.tree.predicate.GroupedPredicate;
import org.hibernate.sql.ast.tree.predicate.InSubQueryPredicate;
import org.hibernate.sql.ast.tree.predicate.Junction;
import org.hibernate.sql.ast.tree.predicate.Predicate;
import org.hibernate.sql.ast.tree.select.QuerySpec;
import org.hibernate.sql.ast.tree.select.SelectStatement;
import org.hibernate.sql.ast.tree.update.UpdateStatement;
import org.jspecify.annotations.Nullable;

/**
 * Places the tenant filter's conditions in one SQL statement, so that it reads each table as if the table held the
 * scope's rows alone.
 *
 * <p>A from clause is followed from left to right, with the list of tables that are <i>open</i>: those whose other
 * tenants' rows may still be in the result so far. A condition in {@code on} closes a table whose unmatched rows the join
 * drops. The side that a join preserves stays open, and {@code where} closes what is left.
 *
 * <pre>
 * join          on            open afterwards
 * inner, left   right         left
 * cross                       left, right
 * right         left          right
 * full          left, right   left, right; a row may now lack either
 * </pre>
 *
 * Hibernate shares nodes among the statements of one bulk change, so placing a condition twice has no further effect.
 */
final class FilterPlacement extends AbstractSqlAstWalker {

    /** An alias that Hibernate made, where it is declared. */
    private static final Pattern ALIAS = Pattern.compile("[ )]+(\\p{L}+\\d+_\\d+)(?![\\w.])");

    private final FilterConditions conditions;
    private final LateralEmulation laterals;
    private final boolean bulk;
    private final Set<String> aliases = new HashSet<>();
    private boolean loader;

    /** @param bulk whether the statement may use Hibernate's temporary tables, which no mapping names */
    FilterPlacement(FilterConditions conditions, SessionFactoryImplementor factory, boolean bulk) {
        laterals = new LateralEmulation(factory);
        this.conditions = conditions;
        this.bulk = bulk;
    }

    /** The aliases of the tables that were met. */
    Set<String> aliases() {
        return aliases;
    }

    /**
     * For the select by which Hibernate loads an entity or a collection. {@link LoadGuard} checks the entities, and an
     * entity's collections are its tenant's too, so only the collections of an owner that all tenants share are filtered.
     */
    void filterLoader(SelectStatement statement) {
        loader = true;
        if (conditions.hasSharedCollections()) {
            statement.accept(this);
        }
    }

    /**
     * Refuses SQL that reads a filtered table in a node which this walker could not look into.
     *
     * @return whether the text had an alias that the walker met, which shows that aliases can be told
     */
    boolean checkNoneMissed(String sql) {
        return checkNoneMissed(sql, aliases);
    }

    private boolean checkNoneMissed(String sql, Set<String> known) {
        boolean recognised = false;
        for (Matcher alias = ALIAS.matcher(sql); !loader && alias.find(); ) {
            boolean met = known.contains(alias.group(1));
            recognised |= met;
            String table = met ? null : conditions.tableEndingAt(sql, alias.start());
            if (table != null) {
                throw unrecognised("the expression that reads the table " + table);
            }
        }
        return recognised;
    }

    /** The statement to run in place of this one, whose own where clause cannot be changed. */
    MutationStatement filtered(MutationStatement statement) {
        if (statement instanceof InsertSelectStatement insert) {
            visitInsertStatement(insert);
            return insert;
        } else if (statement instanceof DeleteStatement delete) {
            return new DeleteStatement(
                    delete,
                    delete.getTargetTable(),
                    delete.getMutationTarget(),
                    delete.getFromClause(),
                    restrictionOf(delete),
                    delete.getReturningColumns());
        } else if (statement instanceof UpdateStatement update) {
            return new UpdateStatement(
                    update,
                    update.getTargetTable(),
                    update.getMutationTarget(),
                    update.getFromClause(),
                    update.getAssignments(),
                    restrictionOf(update),
                    update.getReturningColumns());
        }
        throw unrecognised("a statement of the kind " + statement.getClass().getSimpleName());
    }

    private @Nullable Predicate restrictionOf(AbstractUpdateOrDeleteStatement statement) {
        Predicate given = statement.getRestriction();
        List<TableFilter> open = visitChange(statement);
        TableFilter target = conditions.filterOf(statement.getTargetTable());
        if (target != null && statement.getFromClause().getRoots().isEmpty() && !picksFromTemporaryTable(given)) {
            open.add(target);
        }
        if (open.isEmpty()) {
            return given;
        }
        Junction all = new Junction(Junction.Nature.CONJUNCTION);
        if (given != null && !given.isEmpty()) {
            all.add(given);
        }
        close(open, given, all::add);
        return all;
    }

    /**
     * Whether the rows are picked by ids in one of Hibernate's temporary tables. Those ids are filtered already, and an
     * earlier step may have changed the rows since.
     */
    private boolean picksFromTemporaryTable(@Nullable Predicate restriction) {
        return restriction instanceof InSubQueryPredicate among
                && !among.isNegated()
                && among.getSubQuery().getQueryPart() instanceof QuerySpec ids
                && ids.getFromClause().getRoots().size() == 1
                && ids.getFromClause().getRoots().get(0).getPrimaryTableReference() instanceof NamedTableReference table
                && !conditions.isMapped(table);
    }

    private List<TableFilter> visitChange(AbstractUpdateOrDeleteStatement statement) {
        statement.getCteStatements().values().forEach(this::visitCteStatement);
        if (statement instanceof UpdateStatement update) {
            update.getAssignments().forEach(this::visit);
        }
        visit(statement.getRestriction());
        aliases.add(statement.getTargetTable().getIdentificationVariable());
        return follow(statement.getFromClause(), false);
    }

    /** Reached only inside a common table expression, where it changes the rows that a filtered select has picked. */
    @Override
    public void visitDeleteStatement(DeleteStatement statement) {
        visitChange(statement);
    }

    /** As {@link #visitDeleteStatement}. */
    @Override
    public void visitUpdateStatement(UpdateStatement statement) {
        visitChange(statement);
    }

    private void visitCteStatement(CteStatement table) {
        noteCommonTable(table);
        visit(table.getCteDefinition());
    }

    private void noteCommonTable(CteStatement table) {
        if (!table.isRecursive()) {
            laterals.mayApplyTo(table.getCteDefinition());
        }
    }

    @Override
    public void visitSelectStatement(SelectStatement statement) {
        statement.getCteStatements().values().forEach(this::noteCommonTable);
        super.visitSelectStatement(statement);
    }

    @Override
    public void visitInsertStatement(InsertSelectStatement statement) {
        statement.getCteStatements().values().forEach(this::noteCommonTable);
        super.visitInsertStatement(statement);
        aliases.add(statement.getTargetTable().getIdentificationVariable());
        if (statement.getConflictClause() != null) {
            statement.getConflictClause().getAssignments().forEach(this::visit);
            visit(statement.getConflictClause().getPredicate());
        }
    }

    @Override
    public void visitQuerySpec(QuerySpec query) {
        Predicate given = query.getWhereClauseRestrictions();
        super.visitQuerySpec(query);
        List<TableFilter> open = follow(query.getFromClause(), laterals.mayDropWhereOf(query));
        close(open, given, query::applyPredicate);
        // Where Hibernate emulates a full join, its branches would add their own conditions to one shared conjunction.
        if (!(given instanceof Junction own && own.getNature() == Junction.Nature.CONJUNCTION)
                && query.getWhereClauseRestrictions() instanceof Junction made
                && made.getNature() == Junction.Nature.CONJUNCTION
                && hasFullJoin(query.getFromClause())) {
            Junction copy = new Junction(Junction.Nature.CONJUNCTION);
            made.getPredicates().forEach(copy::add);
            made.getPredicates().clear();
            query.applyPredicate(new GroupedPredicate(copy));
        }
    }

    private static boolean hasFullJoin(FromClause from) {
        return from.queryTableGroupJoins(join -> join.getJoinType() == SqlAstJoinType.FULL ? join : null) != null;
    }

    /** A table in the text of {@code sql()} could hide behind the alias of one that has been filtered. */
    @Override
    public void visitSelfRenderingExpression(SelfRenderingExpression expression) {
        if (expression instanceof FunctionExpression function
                && "sql".equals(function.getFunctionName())
                && !function.getArguments().isEmpty()
                && function.getArguments().get(0) instanceof Literal literal
                && literal.getLiteralValue() instanceof String text) {
            checkNoneMissed(text, Set.of());
        }
        super.visitSelfRenderingExpression(expression);
    }

    /** Does nothing, since {@link #follow} visits the from clause in the order in which Hibernate writes it. */
    @Override
    public void visitFromClause(FromClause from) {}

    /**
     * Skips a reference to an item of the select list, which is visited there. Hibernate's walker would recurse for
     * ever.
     */
    @Override
    public void visitSqlSelectionExpression(SqlSelectionExpression expression) {}

    /** Follows the tables in the order in which Hibernate writes them, and returns those that are left open. */
    private List<TableFilter> follow(FromClause from, boolean closeAll) {
        List<TableFilter> open = new ArrayList<>();
        from.getRoots().forEach(root -> followRoot(root, closeAll, open));
        return open;
    }

    private void followRoot(TableGroup root, boolean closeAll, List<TableFilter> all) {
        if (root.isVirtual()) {
            Consumer<TableGroupJoin> asRoot = join -> {
                visit(join.getPredicate());
                followRoot(join.getJoinedGroup(), closeAll, all);
            };
            root.visitTableGroupJoins(asRoot);
            root.visitNestedTableGroupJoins(asRoot);
        } else if (root.isInitialized()) {
            List<TableFilter> open = enter(root, true, true);
            followJoinsOf(root, open, null);
            if (closeAll && !open.isEmpty()) {
                laterals.requireInFromClause(root, open);
            } else {
                all.addAll(open);
            }
        }
    }

    /** @param postponed inside parentheses, takes the joins that are written after them */
    private void followJoinsOf(TableGroup group, List<TableFilter> open, @Nullable List<TableGroupJoin> postponed) {
        group.visitNestedTableGroupJoins(join -> follow(join, open, postponed));
        group.visitTableGroupJoins(postponed == null ? join -> follow(join, open, null) : postponed::add);
    }

    private void follow(TableGroupJoin join, List<TableFilter> left, @Nullable List<TableGroupJoin> postponed) {
        TableGroup group = join.getJoinedGroup();
        if (group.isVirtual() || !group.isInitialized()) {
            if (group.isVirtual() || group instanceof LazyTableGroup) {
                followJoinsOf(group, left, postponed);
            }
            return;
        }
        SqlAstJoinType type = join.getJoinType();
        visit(join.getPredicate());
        List<TableFilter> right =
                enter(group, group.isRealTableGroup(), type == SqlAstJoinType.INNER || type == SqlAstJoinType.LEFT);
        List<TableGroupJoin> later = postponed == null ? new ArrayList<>() : postponed;
        if (group.isRealTableGroup()) {
            group.visitNestedTableGroupJoins(nested -> follow(nested, right, later));
        }
        switch (type) {
            case INNER -> {
                close(right, join.getPredicate(), join::applyPredicate);
                left.removeIf(filter -> filter.isIn(join.getPredicate()));
            }
            case LEFT -> close(right, join.getPredicate(), join::applyPredicate);
            case CROSS -> left.addAll(right);
            case RIGHT -> {
                close(left, join.getPredicate(), join::applyPredicate);
                left.clear();
                left.addAll(right);
            }
            case FULL -> {
                left.addAll(right);
                close(left, join.getPredicate(), join::applyPredicate);
                left.replaceAll(TableFilter::orAbsent);
            }
            default -> throw unrecognised("a " + type + " join");
        }
        if (!group.isRealTableGroup()) {
            group.visitNestedTableGroupJoins(nested -> follow(nested, left, postponed));
        }
        group.visitTableGroupJoins(later::add);
        if (postponed == null) {
            later.forEach(next -> follow(next, left, null));
        }
    }

    /**
     * Records the aliases of one entity's or collection's tables, and returns the filter that covers them all, if they
     * need one.
     *
     * @param whole whether a condition may name any of the group's tables, and not only the first
     * @param matchedOnly whether rows that match no row on the left are dropped
     */
    private List<TableFilter> enter(TableGroup group, boolean whole, boolean matchedOnly) {
        TableReference first = group.getPrimaryTableReference();
        aliases.add(first.getIdentificationVariable());
        TableFilter filter = filterOf(group, first);
        for (TableReferenceJoin join : group.getTableReferenceJoins()) {
            visit(join.getPredicate());
            aliases.add(join.getJoinedTableReference().getIdentificationVariable());
            TableFilter other = filterOf(group, join.getJoinedTableReference());
            if (other != null && filter == null) {
                close(List.of(other), join.getPredicate(), join::applyPredicate);
            } else if (other != null && whole && filter != null && filter.isExtensionOf(other)) {
                filter = other;
            }
        }
        // The rows of a collection that match a filtered owner belong to that owner.
        boolean followsOwner = matchedOnly
                && filter != null
                && !filter.comparesKey()
                && !(group instanceof MutatingTableReferenceGroupWrapper)
                && group.getModelPart() instanceof PluralAttributeMapping collection
                && conditions.isRestricted(collection.getCollectionDescriptor().getOwnerEntityPersister());
        return filter == null || followsOwner ? new ArrayList<>() : new ArrayList<>(List.of(filter));
    }

    private @Nullable TableFilter filterOf(TableGroup group, TableReference table) {
        if (table instanceof QueryPartTableReference subquery && subquery.isLateral()) {
            laterals.mayApplyTo(subquery.getStatement());
        }
        if (table instanceof QueryPartTableReference
                || table instanceof ValuesTableReference
                || table instanceof FunctionTableReference) {
            table.accept(this);
            return null;
        } else if (group instanceof CteTableGroup || (loader && !conditions.isSharedCollection(group))) {
            return null;
        } else if (table instanceof NamedTableReference named && (bulk || conditions.isMapped(named))) {
            return conditions.filterOf(named);
        }
        throw unrecognised("the table " + table.getTableId());
    }

    private static void close(List<TableFilter> open, @Nullable Predicate present, Consumer<Predicate> clause) {
        open.stream().filter(filter -> !filter.isIn(present)).toList().forEach(each -> clause.accept(each.predicate()));
    }

    private void visit(@Nullable SqlAstNode node) {
        if (node != null) {
            node.accept(this);
        }
    }

    private static RoutingException unrecognised(String what) {
        return new RoutingException(
                "The tenant filter does not recognise " + what
                        + " in this query, and so cannot limit it to a scope. Write the query without that, or split it in two.");
    }
}
