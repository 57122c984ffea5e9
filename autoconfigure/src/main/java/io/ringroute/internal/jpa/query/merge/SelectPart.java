package io.ringroute.internal.jpa.query.merge;

import io.ringroute.internal.jpa.query.read.WhereClause;
import io.ringroute.internal.jpa.unit.JpaTable;
import io.ringroute.internal.jpa.unit.JpaUnit;
import io.ringroute.internal.relational.merge.SortTerm;
import io.ringroute.internal.relational.merge.Unmergeable;
import jakarta.persistence.criteria.Nulls;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.query.Query;
import org.hibernate.query.hql.HqlTranslator;
import org.hibernate.query.spi.HqlInterpretation;
import org.hibernate.query.sqm.internal.SqmQueryImpl;
import org.hibernate.query.sqm.tree.SqmCopyContext;
import org.hibernate.query.sqm.tree.SqmStatement;
import org.hibernate.query.sqm.tree.domain.SqmPath;
import org.hibernate.query.sqm.tree.expression.JpaCriteriaParameter;
import org.hibernate.query.sqm.tree.expression.SqmAliasedNodeRef;
import org.hibernate.query.sqm.tree.expression.SqmExpression;
import org.hibernate.query.sqm.tree.expression.ValueBindJpaCriteriaParameter;
import org.hibernate.query.sqm.tree.select.SqmDynamicInstantiation;
import org.hibernate.query.sqm.tree.select.SqmJpaCompoundSelection;
import org.hibernate.query.sqm.tree.select.SqmQuerySpec;
import org.hibernate.query.sqm.tree.select.SqmSelectClause;
import org.hibernate.query.sqm.tree.select.SqmSelectStatement;
import org.hibernate.query.sqm.tree.select.SqmSelectableNode;
import org.hibernate.query.sqm.tree.select.SqmSelection;
import org.hibernate.query.sqm.tree.select.SqmSortSpecification;
import org.jspecify.annotations.Nullable;

/**
 * What each shard runs for a scattered select: a copy that starts at the first row and also selects the values it sorts
 * by, so that any projection can be merged. It depends on the statement alone, so all runs of one text share it.
 */
public final class SelectPart {

    private final JpaUnit unit;
    private final JpaTable table;
    private final SqmSelectStatement<Object> statement;
    private final SqmQuerySpec<Object> spec;
    private final List<SqmSelectableNode<?>> selected = new ArrayList<>();
    private final List<SortTerm> terms = new ArrayList<>();
    private final @Nullable Aggregates aggregates;
    private final boolean distinct;
    private final boolean selectsEntities;
    private final boolean selectsOneEntity;
    private final boolean selectsReference;
    private final boolean fetchesCollections;

    /** The text that Hibernate caches the part under, so that its SQL is made only once. Null for a criteria query. */
    private final @Nullable String name;

    /** Refuses a statement whose answers could not be merged. */
    public SelectPart(JpaUnit unit, JpaTable table, SqmSelectStatement<?> whole, @Nullable String name) {
        this.unit = unit;
        this.table = table;
        this.name = name;
        statement = copyOf(whole);
        spec = statement.getQuerySpec();
        flattenTuple();
        spec.getSelectClause().getSelections().forEach(each -> selected.add(each.getSelectableNode()));
        spellOutAliases();
        dropRowRange();
        boolean grouped = !spec.getGroupByClauseExpressions().isEmpty() || spec.getHavingClausePredicate() != null;
        if (grouped) {
            checkGroups();
        }
        aggregates = Aggregates.areIn(spec) && !grouped
                ? new Aggregates(unit, spec, value -> isOnOneShard(List.of(value)))
                : null;
        // Only plain values, missing entities and reference tables' rows can repeat between shards.
        distinct = aggregates == null
                && spec.isDistinct()
                && leaves().stream()
                        .allMatch(leaf -> unit.spreadTable(leaf) == null || OptionalPaths.mayBeNull(leaf, spec));
        if (aggregates == null) {
            selectSortValues();
        }
        selectsEntities = selected.stream().anyMatch(this::isEntity);
        selectsOneEntity = selected.size() == 1 && selectsEntities;
        selectsReference = selectsOneEntity && unit.spreadTable(selected.get(0)) == null;
        fetchesCollections = statement.containsCollectionFetches();
    }

    /** How many values of a row the application asked for. Those of the {@link #terms} follow them. */
    int width() {
        return selected.size();
    }

    List<SortTerm> terms() {
        return terms;
    }

    /** Null unless the select gives one row of aggregates. */
    @Nullable
    Aggregates aggregates() {
        return aggregates;
    }

    /** Whether the merge must drop rows that are equal in every term. */
    boolean isDistinct() {
        return distinct;
    }

    boolean selectsEntities() {
        return selectsEntities;
    }

    boolean selectsOneEntity() {
        return selectsOneEntity;
    }

    /** Whether the selected entity is of a reference table, so that several shards may return the same one. */
    boolean selectsReference() {
        return selectsReference;
    }

    boolean fetchesCollections() {
        return fetchesCollections;
    }

    /** The part as a query of one shard's session, with no arguments yet. */
    Query<?> queryIn(SessionImplementor session) {
        if (name == null) {
            return criteriaIn(session);
        }
        HqlInterpretation<Object> shared = unit.hibernate()
                .getQueryEngine()
                .getInterpretationCache()
                .resolveHqlInterpretation(name, Object.class, new HqlTranslator() {
                    @Override
                    @SuppressWarnings("unchecked") // It is asked for objects, just above.
                    public <R> SqmStatement<R> translate(String unused, Class<R> type) {
                        return (SqmStatement<R>) copyOf(statement);
                    }
                });
        return new SqmQueryImpl<>(name, shared, Object.class, session);
    }

    /** As {@link #queryIn}, with a tree that no other query shares. */
    Query<?> criteriaIn(SessionImplementor session) {
        return session.createQuery(copyOf(statement));
    }

    /** Copying fills caches in the tree that it reads, so threads take turns. */
    private synchronized SqmSelectStatement<Object> copyOf(SqmSelectStatement<?> tree) {
        return tree.createCopy(SqmCopyContext.noParamCopyContext(), Object.class);
    }

    /** A tuple of the criteria API is one selection, beside which no other may stand. */
    private void flattenTuple() {
        if (spec.getSelectClause().resolveJpaSelection() instanceof SqmJpaCompoundSelection<?> compound) {
            SqmSelectClause flat = new SqmSelectClause(spec.isDistinct(), spec.nodeBuilder());
            compound.getSelectionItems().forEach(item -> flat.add(new SqmSelection<>(item, spec.nodeBuilder())));
            spec.setSelectClause(flat);
        }
    }

    /**
     * Removes the limit and offset, which apply to the merged rows. JPQL keeps the parameters of a dropped clause, but
     * a criteria query would not.
     */
    private void dropRowRange() {
        if (Stream.of(spec.getOffsetExpression(), spec.getFetchExpression())
                .anyMatch(each -> each instanceof JpaCriteriaParameter<?>
                        && !(each instanceof ValueBindJpaCriteriaParameter<?>))) {
            throw Unmergeable.because("has a criteria parameter for its limit or offset, where it could have a number");
        }
        spec.setOffsetExpression(null);
        spec.setFetchExpression(null);
    }

    private void checkGroups() {
        List<SqmExpression<?>> groups = spec.getGroupByClauseExpressions();
        if (!isOnOneShard(groups)) {
            throw Unmergeable.because("groups its rows by neither the key nor an entity");
        } else if (!isOnOneShard(groups.stream()
                .filter(value -> unit.identified(value) == null || !OptionalPaths.mayBeNull(value, spec))
                .toList())) {
            throw Unmergeable.because(
                    "groups by an entity that may be null, and every shard would have that group (an inner join or 'is not null' rules it out)");
        }
    }

    /** Whether rows that are equal in all of these are on one shard. */
    private boolean isOnOneShard(List<? extends SqmExpression<?>> values) {
        return values.stream().anyMatch(value -> unit.identified(value) != null)
                || (table.isPartitioned()
                        && values.stream()
                                        .map(value -> WhereClause.slotOf(
                                                table, spec.getRootList().get(0), value))
                                        .filter(slot -> slot >= 0)
                                        .distinct()
                                        .count()
                                == table.slots().size());
    }

    /**
     * Replaces aliases and positions by their expressions, since the copied tree runs as a criteria query, which
     * accepts neither.
     */
    private void spellOutAliases() {
        spec.setGroupByClauseExpressions(new ArrayList<>(spec.getGroupByClauseExpressions().stream()
                .<SqmExpression<?>>map(this::dereferenced)
                .toList()));
        List<SqmSortSpecification> order = new ArrayList<>();
        for (SqmSortSpecification sort : spec.getSortSpecifications()) {
            order.add(new SqmSortSpecification(
                    dereferenced(sort.getSortExpression()),
                    sort.getSortDirection(),
                    sort.getNullPrecedence(),
                    sort.isIgnoreCase()));
        }
        if (!order.isEmpty()) {
            spec.setSortSpecifications(order);
        }
    }

    /** What an alias or a position in the select clause stands for. */
    private SqmExpression<?> dereferenced(SqmExpression<?> expression) {
        return expression instanceof SqmAliasedNodeRef alias
                ? sortable(leaves().get(alias.getPosition() - 1))
                : expression;
    }

    private List<SqmSelectableNode<?>> leaves() {
        List<SqmSelectableNode<?>> leaves = new ArrayList<>();
        selected.forEach(node -> addLeaves(node, leaves));
        return leaves;
    }

    private void selectSortValues() {
        List<SqmSelectableNode<?>> leaves = leaves();
        for (SqmSortSpecification sort : List.copyOf(spec.getSortSpecifications())) {
            SqmExpression<?> expression = sort.getSortExpression();
            if (distinct
                    && !leaves.contains(expression)
                    && !(expression instanceof SqmPath<?> path
                            && path.getLhs() != null
                            && leaves.contains(path.getLhs()))) {
                throw Unmergeable.because("sorts distinct values by something that it does not select");
            }
            addTerm(sort.isIgnoreCase() ? lower(expression) : expression, sort.isAscending(), sort.getNullPrecedence());
        }
        if (distinct) {
            // Sorted by all of their values, equal rows meet in the merge, and the database decides what is equal.
            for (SqmSelectableNode<?> leaf : leaves) {
                List<SqmSortSpecification> order = new ArrayList<>(spec.getSortSpecifications());
                SqmExpression<?> value = leaf instanceof SqmPath<?> entity && isEntity(entity)
                        ? entity.get(Objects.requireNonNull(unit.table(entity.getJavaType()))
                                .idPath())
                        : sortable(leaf);
                order.add(new SqmSortSpecification(value));
                spec.setSortSpecifications(order);
                addTerm(value, true, Nulls.NONE);
            }
        }
    }

    @SuppressWarnings("unchecked") // Only text is sorted without case.
    private SqmExpression<?> lower(SqmExpression<?> expression) {
        return spec.nodeBuilder().lower((SqmExpression<String>) expression);
    }

    private void addTerm(SqmExpression<?> expression, boolean ascending, Nulls given) {
        Nulls nulls = given == Nulls.NONE
                ? unit.hibernate().getSessionFactoryOptions().getDefaultNullPrecedence()
                : given;
        terms.add(new SortTerm(
                SortColumns.of(unit, expression),
                ascending,
                (nulls == null || nulls == Nulls.NONE) ? null : nulls == Nulls.FIRST));
        spec.getSelectClause().add(new SqmSelection<>(expression, null, spec.nodeBuilder()));
    }

    private static SqmExpression<?> sortable(SqmSelectableNode<?> node) {
        if (node instanceof SqmExpression<?> expression) {
            return expression;
        }
        throw Unmergeable.because("selects something that has no order");
    }

    private static void addLeaves(SqmSelectableNode<?> node, List<SqmSelectableNode<?>> leaves) {
        if (node instanceof SqmDynamicInstantiation<?> constructor) {
            constructor.getArguments().forEach(argument -> addLeaves(argument.getSelectableNode(), leaves));
        } else {
            leaves.add(node);
        }
    }

    private boolean isEntity(SqmSelectableNode<?> node) {
        return node instanceof SqmPath<?> path && unit.table(path.getJavaType()) != null;
    }
}
