package io.ringroute.internal.repository.jpa;

import io.ringroute.internal.repository.merge.Paging;
import io.ringroute.internal.repository.merge.Row;
import io.ringroute.internal.repository.merge.SortTerm;
import io.ringroute.internal.routing.Route;
import jakarta.persistence.EntityManager;
import jakarta.persistence.Query;
import jakarta.persistence.criteria.Nulls;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.query.hql.HqlTranslator;
import org.hibernate.query.spi.HqlInterpretation;
import org.hibernate.query.sqm.internal.AbstractSqmSelectionQuery;
import org.hibernate.query.sqm.internal.AppliedGraphs;
import org.hibernate.query.sqm.internal.SqmQueryImpl;
import org.hibernate.query.sqm.spi.InterpretationsKeySource;
import org.hibernate.query.sqm.tree.SqmCopyContext;
import org.hibernate.query.sqm.tree.SqmStatement;
import org.hibernate.query.sqm.tree.domain.SqmPath;
import org.hibernate.query.sqm.tree.expression.SqmAliasedNodeRef;
import org.hibernate.query.sqm.tree.expression.SqmExpression;
import org.hibernate.query.sqm.tree.select.SqmDynamicInstantiation;
import org.hibernate.query.sqm.tree.select.SqmJpaCompoundSelection;
import org.hibernate.query.sqm.tree.select.SqmQuerySpec;
import org.hibernate.query.sqm.tree.select.SqmSelectClause;
import org.hibernate.query.sqm.tree.select.SqmSelectStatement;
import org.hibernate.query.sqm.tree.select.SqmSelectableNode;
import org.hibernate.query.sqm.tree.select.SqmSelection;
import org.hibernate.query.sqm.tree.select.SqmSortSpecification;
import org.hibernate.sql.results.internal.TupleImpl;
import org.jspecify.annotations.Nullable;

/**
 * One select on several shards. Each runs a copy that also selects the values it sorts by, so that any projection can be
 * merged, and that starts at the first row.
 */
final class ScatteredSelect {

    /** Runs work on every shard of the route. */
    interface EachShard {
        List<List<Row<@Nullable Object>>> run(Supplier<List<Row<@Nullable Object>>> work);
    }

    private final JpaUnit unit;
    private final AbstractSqmSelectionQuery<?> query;
    private final ShardSessions sessions;
    private final JpaTable table;
    private final Consumer<Query> settings;
    private final SqmSelectStatement<Object> statement;
    private final SqmQuerySpec<Object> spec;
    private final List<SqmSelectableNode<?>> selected = new ArrayList<>();
    private final List<SortTerm> terms = new ArrayList<>();
    private final @Nullable Aggregates aggregates;
    private boolean distinct;
    private List<List<Row<@Nullable Object>>> parts = List.of();

    ScatteredSelect(
            JpaUnit unit,
            AbstractSqmSelectionQuery<?> query,
            Consumer<Query> settings,
            ShardSessions sessions,
            JpaTable table) {
        this.sessions = sessions;
        this.table = table;
        this.unit = unit;
        this.query = query;
        this.settings = settings;
        statement = ((SqmSelectStatement<?>) query.getSqmStatement())
                .createCopy(SqmCopyContext.noParamCopyContext(), Object.class);
        spec = statement.getQuerySpec();
        if (spec.getSelectClause().resolveJpaSelection() instanceof SqmJpaCompoundSelection<?> compound) {
            // A tuple of the criteria API is one selection, beside which no other may stand.
            SqmSelectClause flat = new SqmSelectClause(spec.isDistinct(), spec.nodeBuilder());
            compound.getSelectionItems().forEach(item -> flat.add(new SqmSelection<>(item, spec.nodeBuilder())));
            spec.setSelectClause(flat);
        }
        spec.getSelectClause().getSelections().forEach(each -> selected.add(each.getSelectableNode()));
        spellOutAliases();
        boolean grouped = !spec.getGroupByClauseExpressions().isEmpty() || spec.getHavingClausePredicate() != null;
        List<SqmExpression<?>> groups = spec.getGroupByClauseExpressions();
        if (grouped && !isOnOneShard(groups)) {
            throw RoutedQuery.unmergeable("groups its rows by neither the key nor an entity");
        } else if (grouped
                && !isOnOneShard(groups.stream()
                        .filter(value -> unit.identified(value) == null || !OptionalPaths.mayBeNull(value, spec))
                        .toList())) {
            throw RoutedQuery.unmergeable(
                    "groups by an entity that may be null, and every shard would have that group (an inner join or 'is not null' rules it out)");
        } else if (query.getQueryOptions().getTupleTransformer() != null
                || query.getQueryOptions().getResultListTransformer() != null) {
            throw RoutedQuery.unmergeable("has a result transformer");
        } else if (spec.getFetchExpression() != null || spec.getOffsetExpression() != null) {
            throw RoutedQuery.unmergeable("has a limit in its text, where a Limit or a Pageable could be merged");
        }
        boolean aggregated = Aggregates.areIn(spec);
        aggregates = aggregated && !grouped ? new Aggregates(unit, spec, value -> isOnOneShard(List.of(value))) : null;
        if (aggregates == null) {
            selectSortValues();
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

    /** The copies run as criteria queries, in which Hibernate accepts no alias or position. */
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

    boolean selectsOneEntity() {
        return selected.size() == 1 && isEntity(selected.get(0));
    }

    /** Whether the number of all results is the sum of the shards' numbers. */
    boolean isCountedByShards() {
        return !distinct && aggregates == null;
    }

    /** The number of results on the thread's shard, whatever the page. */
    long count() {
        return sessions.run(table, manager -> copyOf(statement, manager).getResultCount());
    }

    long countByMerging(Route route, EachShard each) {
        return list(route, 0, Paging.ALL, true, each).size();
    }

    List<@Nullable Object> list(Route route, boolean streamed, EachShard each) {
        return list(route, query.getFirstResult(), query.getMaxResults(), streamed, each);
    }

    private List<@Nullable Object> list(Route route, int offset, int limit, boolean streamed, EachShard each) {
        Paging paging = Paging.of(
                offset,
                limit,
                streamed,
                unit.calls.routing().mergeMemory(),
                route.shards().size());
        List<List<Row<@Nullable Object>>> rows = each.run(() -> fetch(paging));
        parts = rows;
        if (aggregates != null) {
            Row<@Nullable Object> total = Row.ofNullable(shaped(aggregates.combine(route, rows)), List.of());
            rows = List.of(List.of(total));
        }
        List<@Nullable Object> merged = unit.merge.merge(route, rows, terms, distinct, paging);
        if (selectsOneEntity() && query.getExpectedResultType() != Object[].class) {
            // As Hibernate does, after the limit: a join may have repeated an entity.
            Set<@Nullable Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
            Set<Object> copies = new HashSet<>();
            boolean copied = unit.spreadTable(selected.get(0)) == null;
            merged.removeIf(entity -> (copied && entity != null)
                    ? !copies.add(unit.hibernate().getPersistenceUnitUtil().getIdentifier(entity))
                    : !seen.add(entity));
        }
        return merged;
    }

    /** Where a result of {@link #list} came from. */
    @SuppressWarnings("ReferenceEquality") // Entities of two shards may be equal.
    String shardOf(Object result, Route route) {
        return route.shards()
                .get(IntStream.range(0, parts.size())
                        .filter(part -> parts.get(part).stream().anyMatch(row -> row.value() == result))
                        .findFirst()
                        .orElseThrow());
    }

    private List<Row<@Nullable Object>> fetch(Paging paging) {
        return sessions.run(table, manager -> {
            org.hibernate.query.Query<?> copy = partIn(manager);
            if (aggregates == null && (paging.fetch() != Paging.ALL || paging.offset() > 0)) {
                copy.setMaxResults(Math.min(paging.fetch(), Paging.ALL - 1));
            }
            // A fetched collection repeats its owner, which keeps one row object so that the repeats can be dropped.
            IdentityHashMap<Object, Row<@Nullable Object>> entities = new IdentityHashMap<>();
            boolean repeats = statement.containsCollectionFetches()
                    || AppliedGraphs.containsCollectionFetches(query.getQueryOptions());
            boolean oneEntity = repeats && selectsOneEntity();
            List<Row<@Nullable Object>> rows = copy.setTupleTransformer((tuple, aliases) ->
                            oneEntity ? entities.computeIfAbsent(tuple[0], entity -> rowOf(tuple)) : rowOf(tuple))
                    .getResultList();
            return repeats ? rows.stream().distinct().toList() : rows;
        });
    }

    /** A query that has a text is cached by Hibernate under a text of its own, so that its SQL is made only once. */
    private org.hibernate.query.Query<?> partIn(EntityManager manager) {
        if (!(query instanceof InterpretationsKeySource source
                && source.getQueryStringCacheKey() instanceof String text)) {
            return copyOf(statement, manager);
        }
        String name = text + " /* one shard's part, for " + query.getExpectedResultType() + " */";
        HqlInterpretation<Object> shared = unit.hibernate()
                .getQueryEngine()
                .getInterpretationCache()
                .resolveHqlInterpretation(name, Object.class, new HqlTranslator() {
                    @Override
                    @SuppressWarnings("unchecked") // It is asked for objects, just above.
                    public <R> SqmStatement<R> translate(String unused, Class<R> type) {
                        return (SqmStatement<R>) treeOf(statement);
                    }
                });
        SqmQueryImpl<Object> part =
                new SqmQueryImpl<>(name, shared, Object.class, manager.unwrap(SessionImplementor.class));
        settings.accept(part);
        return part;
    }

    private synchronized SqmSelectStatement<Object> treeOf(SqmSelectStatement<?> tree) {
        return tree.createCopy(SqmCopyContext.noParamCopyContext(), Object.class);
    }

    /** Copying fills caches in the tree that it reads, so the shards' threads take turns. */
    private synchronized org.hibernate.query.Query<?> copyOf(SqmSelectStatement<?> tree, EntityManager manager) {
        org.hibernate.query.Query<?> copy = manager.createQuery(treeOf(tree)).unwrap(org.hibernate.query.Query.class);
        settings.accept(copy);
        return copy;
    }

    private Row<@Nullable Object> rowOf(@Nullable Object[] tuple) {
        return aggregates != null
                ? new Row<>(tuple.clone(), List.of())
                : Row.ofNullable(
                        shaped(tuple), Arrays.asList(Arrays.copyOfRange(tuple, selected.size(), tuple.length)));
    }

    /** What the original query would make of the row. */
    private @Nullable Object shaped(@Nullable Object[] tuple) {
        @Nullable Object[] own = Arrays.copyOf(tuple, selected.size());
        Class<?> type = query.getExpectedResultType();
        if (query.getTupleMetadata() != null) {
            return new TupleImpl(query.getTupleMetadata(), own);
        }
        Object value = own.length == 1 && type != Object[].class ? own[0] : own;
        if (value != null && type != null && !org.springframework.util.ClassUtils.isAssignableValue(type, value)) {
            throw RoutedQuery.unmergeable("builds a " + type.getSimpleName() + " without 'select new'");
        }
        return value;
    }

    private void selectSortValues() {
        List<SqmSelectableNode<?>> leaves = leaves();
        // Only plain values, missing entities and those that every shard has a copy of can repeat between shards.
        distinct = spec.isDistinct()
                && leaves.stream()
                        .allMatch(leaf -> unit.spreadTable(leaf) == null || OptionalPaths.mayBeNull(leaf, spec));
        for (SqmSortSpecification sort : List.copyOf(spec.getSortSpecifications())) {
            SqmExpression<?> expression = sort.getSortExpression();
            if (distinct
                    && !leaves.contains(expression)
                    && !(expression instanceof SqmPath<?> path
                            && path.getLhs() != null
                            && leaves.contains(path.getLhs()))) {
                throw RoutedQuery.unmergeable("sorts distinct values by something that it does not select");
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
        throw RoutedQuery.unmergeable("selects something that has no order");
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
