package io.ringroute.internal.jpa.query.merge;

import io.ringroute.internal.jpa.event.SessionOrigins;
import io.ringroute.internal.jpa.query.read.QueryReading;
import io.ringroute.internal.jpa.unit.JpaTable;
import io.ringroute.internal.jpa.unit.JpaUnit;
import io.ringroute.internal.jpa.unit.ShardSessions;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.relational.merge.Paging;
import io.ringroute.internal.relational.merge.Row;
import io.ringroute.internal.relational.merge.Unmergeable;
import io.ringroute.internal.routing.Call;
import jakarta.persistence.NoResultException;
import jakarta.persistence.NonUniqueResultException;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.hibernate.LockMode;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.query.Query;
import org.hibernate.query.sqm.internal.AbstractSqmSelectionQuery;
import org.hibernate.query.sqm.internal.AppliedGraphs;
import org.hibernate.sql.results.internal.TupleImpl;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/** One run of a select on several shards: runs the {@link SelectPart} on each, and merges their rows. */
public final class ScatteredSelect {

    private static final Object[] NO_VALUES = {};

    private final JpaUnit unit;
    private final ShardCalls calls;
    private final AbstractSqmSelectionQuery<?> query;
    private final SelectPart part;
    private final ShardSessions sessions;
    private final Consumer<Query<?>> settings;
    private final JpaTable table;
    private final Call call;
    private final Route route;
    private final boolean fetchesCollections;
    private final RowRange range;

    /** @param settings gives a part the arguments and hints of the query */
    public ScatteredSelect(
            JpaUnit unit,
            AbstractSqmSelectionQuery<?> query,
            SelectPart part,
            QueryReading reading,
            ShardSessions sessions,
            Consumer<Query<?>> settings) {
        if (query.getQueryOptions().getTupleTransformer() != null
                || query.getQueryOptions().getResultListTransformer() != null) {
            throw Unmergeable.because("has a result transformer");
        }
        this.unit = unit;
        this.calls = unit.calls;
        this.query = query;
        this.part = part;
        this.sessions = sessions;
        this.settings = settings;
        table = reading.table();
        call = reading.call();
        route = reading.route();
        fetchesCollections =
                part.fetchesCollections() || AppliedGraphs.containsCollectionFetches(query.getQueryOptions());
        range = RowRange.of(query, fetchesCollections);
    }

    public List<@Nullable Object> list(boolean streamed) {
        if (query.getLockOptions().getLockMode().greaterThan(LockMode.READ) && !route.isSingle()) {
            throw calls.inOneTransaction(call, route.shards());
        }
        if (part.selectsEntities() && !route.isSingle()) {
            sessions.shareReferencesOf(table);
        }
        return read(range, streamed);
    }

    /** The number of results, whatever page is set. */
    public long count() {
        if (RowRange.isInText(query)) {
            throw Unmergeable.because("is counted, and has a limit in its text");
        } else if (part.isDistinct() || part.aggregates() != null) {
            return read(RowRange.ALL, true).size();
        }
        Supplier<Long> count = () -> sessions.run(table, session -> {
            Query<?> own = part.criteriaIn(session);
            settings.accept(own);
            return own.getResultCount();
        });
        return sessions.scatters().readEach(table, call, route, count).stream()
                .mapToLong(Long::longValue)
                .sum();
    }

    /** Runs the select on its shards. {@code itself} runs the application's own query on the thread's shard. */
    @Nullable
    public Object single(Terminal terminal, Supplier<@Nullable Object> itself) {
        // A transaction that has no shard takes that of the one entity, and loads it again so that it is managed.
        boolean locks = query.getLockOptions().getLockMode().greaterThan(LockMode.READ);
        boolean binds = calls.inTransaction()
                && part.selectsOneEntity()
                && range.offset() == 0
                && (locks || (calls.boundShard() == null && !SessionOrigins.spansShards(query.getSession())));
        if (locks && !binds && !route.isSingle() && sessions.scatters().joinsTransaction()) {
            throw calls.inOneTransaction(call, route.shards());
        }
        Paging paging = paging(range, false);
        List<List<Row<@Nullable Object>>> parts = binds
                ? sessions.scatters().search(table, call, route, () -> fetch(paging))
                : sessions.scatters().readEach(table, call, route, () -> fetch(paging));
        List<@Nullable Object> results = merge(parts, paging);
        if (results.size() > 1) {
            throw new NonUniqueResultException(
                    "Query did not return a unique result: " + results.size() + " results were returned");
        } else if (results.isEmpty() && terminal == Terminal.SINGLE) {
            throw new NoResultException("No result found for query");
        }
        Object result = results.isEmpty() ? null : results.get(0);
        if (binds && result != null) {
            return calls.admitted(table, call, route, shardOf(result, parts), itself);
        }
        return terminal == Terminal.OPTIONAL ? Optional.ofNullable(result) : result;
    }

    private List<@Nullable Object> read(RowRange wanted, boolean streamed) {
        Paging paging = paging(wanted, streamed);
        return merge(sessions.scatters().readEach(table, call, route, () -> fetch(paging)), paging);
    }

    private Paging paging(RowRange wanted, boolean streamed) {
        return Paging.of(
                wanted.offset(),
                wanted.limit(),
                streamed,
                calls.dispatcher().mergeMemory(),
                route.shards().size());
    }

    private List<@Nullable Object> merge(List<List<Row<@Nullable Object>>> parts, Paging paging) {
        Aggregates aggregates = part.aggregates();
        List<List<Row<@Nullable Object>>> rows = parts;
        if (aggregates != null) {
            Row<@Nullable Object> total = Row.ofNullable(shaped(aggregates.combine(route, parts)), NO_VALUES);
            rows = List.of(List.of(total));
        }
        List<@Nullable Object> merged = unit.merge.merge(route, rows, part.terms(), part.isDistinct(), paging);
        boolean givesEntities = part.selectsOneEntity()
                && query.getExpectedResultType() != Object[].class
                && query.getTupleMetadata() == null;
        if (givesEntities && (!paging.streamed() || fetchesCollections)) {
            // As Hibernate does, after the limit: a join may have repeated an entity. Its streams keep the repeats.
            Set<@Nullable Object> seen = Collections.newSetFromMap(new IdentityHashMap<>(merged.size()));
            Set<Object> referenceIds = new HashSet<>();
            merged.removeIf(entity -> (part.selectsReference() && entity != null)
                    ? !referenceIds.add(
                            unit.hibernate().getPersistenceUnitUtil().getIdentifier(entity))
                    : !seen.add(entity));
        }
        return merged;
    }

    @SuppressWarnings("ReferenceEquality") // Entities of two shards may be equal.
    private String shardOf(Object result, List<List<Row<@Nullable Object>>> parts) {
        return route.shards()
                .get(IntStream.range(0, parts.size())
                        .filter(i -> parts.get(i).stream().anyMatch(row -> row.value() == result))
                        .findFirst()
                        .orElseThrow());
    }

    /** The rows of the thread's shard. */
    private List<Row<@Nullable Object>> fetch(Paging paging) {
        return sessions.run(table, session -> {
            Query<?> own = part.queryIn(session);
            settings.accept(own);
            if (part.aggregates() == null && !fetchesCollections) {
                paging.checkStream(offset -> hasRowAt(offset, session));
            }
            if (part.aggregates() == null && (paging.fetch() != Paging.ALL || paging.offset() > 0)) {
                own.setMaxResults(Math.min(paging.fetch(), Paging.ALL - 1));
            }
            if (!fetchesCollections || !part.selectsOneEntity()) {
                return own.setTupleTransformer((tuple, aliases) -> rowOf(tuple)).getResultList();
            }
            // A fetched collection repeats its owner, which keeps one row object so that the repeats can be dropped.
            IdentityHashMap<Object, Row<@Nullable Object>> entities = new IdentityHashMap<>();
            return own
                    .setTupleTransformer((tuple, aliases) -> entities.computeIfAbsent(tuple[0], entity -> rowOf(tuple)))
                    .getResultList()
                    .stream()
                    .distinct()
                    .toList();
        });
    }

    private boolean hasRowAt(int offset, SessionImplementor session) {
        Query<?> probe = part.queryIn(session);
        settings.accept(probe);
        return !probe.setFirstResult(offset).setMaxResults(1).getResultList().isEmpty();
    }

    private Row<@Nullable Object> rowOf(@Nullable Object[] tuple) {
        return part.aggregates() != null
                ? new Row<>(tuple.clone(), NO_VALUES)
                : Row.ofNullable(shaped(tuple), Arrays.copyOfRange(tuple, part.width(), tuple.length));
    }

    /** Gives the row the result type of the application's query, without the columns that were added for the merge. */
    private @Nullable Object shaped(@Nullable Object[] tuple) {
        Class<?> type = query.getExpectedResultType();
        if (query.getTupleMetadata() != null) {
            return new TupleImpl(query.getTupleMetadata(), Arrays.copyOf(tuple, part.width()));
        }
        Object value = part.width() == 1 && type != Object[].class ? tuple[0] : Arrays.copyOf(tuple, part.width());
        if (value != null && type != null && !ClassUtils.isAssignableValue(type, value)) {
            throw Unmergeable.because("builds a " + type.getSimpleName() + " without 'select new'");
        }
        return value;
    }
}
