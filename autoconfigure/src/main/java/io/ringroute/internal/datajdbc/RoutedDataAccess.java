package io.ringroute.internal.datajdbc;

import io.ringroute.internal.jdbc.routing.Nesting;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.relational.merge.RowMerge;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.OptimisticLockingFailureException;
import org.springframework.data.domain.Pageable;
import org.springframework.data.domain.Sort;
import org.springframework.data.jdbc.core.convert.DataAccessStrategy;
import org.springframework.data.jdbc.core.convert.DelegatingDataAccessStrategy;
import org.springframework.data.jdbc.core.convert.Identifier;
import org.springframework.data.jdbc.core.convert.InsertSubject;
import org.springframework.data.mapping.PersistentPropertyPath;
import org.springframework.data.relational.core.conversion.IdValueSource;
import org.springframework.data.relational.core.mapping.RelationalPersistentProperty;
import org.springframework.data.relational.core.query.Query;
import org.springframework.data.relational.core.sql.LockMode;

/** Spring Data JDBC's access to the database, through which both its repositories and its template go. */
final class RoutedDataAccess extends DelegatingDataAccessStrategy {

    /** A marker type. A template that counts it gets {@code PASSED} only if the template's calls come through this class. */
    interface SelfTest {
        long PASSED = -1;
    }

    private final DataAccessStrategy access;
    private final ShardCalls calls;
    private final AggregateCatalog catalog;
    private final RowMerge merge;

    RoutedDataAccess(DataAccessStrategy access, ShardCalls calls, AggregateCatalog catalog) {
        super(access);
        this.access = access;
        this.calls = calls;
        this.catalog = catalog;
        this.merge = new RowMerge(calls.sql());
    }

    AggregateTable table(Class<?> type) {
        return catalog.table(type, access);
    }

    private <T> AggregateReads<T> reads(Class<T> type) {
        return new AggregateReads<>(calls, merge, access, table(type), type);
    }

    private AggregateWrites writes(Class<?> type) {
        return new AggregateWrites(calls, table(type));
    }

    private AggregateWrites writes(PersistentPropertyPath<RelationalPersistentProperty> child) {
        return writes(child.getBaseProperty().getOwner().getType());
    }

    @Override
    public <T> @Nullable Object insert(T instance, Class<T> type, Identifier parent, IdValueSource ids) {
        Supplier<@Nullable Object> insert = () -> access.insert(instance, type, parent, ids);
        return parent.size() > 0
                ? calls.within(Nesting.FOLLOW_TRANSACTION, insert)
                : insertRoots(type, ids, List.of(instance), insert);
    }

    @Override
    public <T> @Nullable Object[] insert(List<InsertSubject<T>> subjects, Class<T> type, IdValueSource ids) {
        Supplier<@Nullable Object[]> insert = () -> access.insert(subjects, type, ids);
        return subjects.isEmpty() || subjects.get(0).getIdentifier().size() > 0
                ? calls.within(Nesting.FOLLOW_TRANSACTION, insert)
                : insertRoots(
                        type,
                        ids,
                        subjects.stream().map(InsertSubject::getInstance).toList(),
                        insert);
    }

    private <R extends @Nullable Object> R insertRoots(
            Class<?> type, IdValueSource ids, List<?> roots, Supplier<R> insert) {
        return ids == IdValueSource.GENERATED
                ? catalog.generatingIds(
                        table(type), roots, keyed -> writes(type).roots(keyed, insert))
                : writes(type).roots(roots, insert);
    }

    @Override
    public <T> int upsert(T instance, Class<? super T> type) {
        // Unlike an upsert, a plain insert cannot overwrite the row of another tenant that takes the id meanwhile.
        BooleanSupplier insert = () -> {
            insertAs(instance, type);
            return true;
        };
        return writes(type).update(instance, () -> access.upsert(instance, type) > 0, insert) ? 1 : 0;
    }

    private <T> void insertAs(Object instance, Class<T> type) {
        access.insert(type.cast(instance), type, Identifier.empty(), IdValueSource.PROVIDED);
    }

    @Override
    public <S> boolean update(S instance, Class<S> type) {
        return writes(type).update(instance, () -> access.update(instance, type), () -> false);
    }

    @Override
    public <S> boolean updateWithVersion(S instance, Class<S> type, Number version) {
        return writes(type).update(instance, () -> access.updateWithVersion(instance, type, version), () -> {
            throw gone(type);
        });
    }

    @Override
    public void delete(Object id, Class<?> type) {
        writes(type).byIds(List.of(id), own -> own.forEach(each -> access.delete(each, type)));
    }

    @Override
    public void delete(Iterable<Object> ids, Class<?> type) {
        writes(type).byIds(ids, unlessEmpty(own -> access.delete(own, type)));
    }

    @Override
    public void delete(Object id, PersistentPropertyPath<RelationalPersistentProperty> child) {
        writes(child).byIds(List.of(id), own -> own.forEach(each -> access.delete(each, child)));
    }

    @Override
    public void delete(Iterable<Object> ids, PersistentPropertyPath<RelationalPersistentProperty> child) {
        writes(child).byIds(ids, unlessEmpty(own -> access.delete(own, child)));
    }

    @Override
    public <T> void deleteWithVersion(Object id, Class<T> type, Number version) {
        AtomicBoolean deleted = new AtomicBoolean();
        writes(type).byIds(List.of(id), unlessEmpty(own -> {
            access.deleteWithVersion(id, type, version);
            deleted.set(true);
        }));
        if (!deleted.get()) {
            throw gone(type);
        }
    }

    @Override
    public <T> void deleteAll(Class<T> type) {
        forAll(writes(type), () -> access.deleteAll(type), own -> access.deleteByQuery(own, type));
    }

    @Override
    public void deleteAll(PersistentPropertyPath<RelationalPersistentProperty> child) {
        forAll(writes(child), () -> access.deleteAll(child), own -> access.deleteByQuery(own, child));
    }

    @Override
    public long deleteByQuery(Query query, Class<?> type) {
        return writes(type).byQuery(query, own -> access.deleteByQuery(own, type));
    }

    @Override
    public void deleteByQuery(Query query, PersistentPropertyPath<RelationalPersistentProperty> child) {
        writes(child).byQuery(query, uncounted(own -> access.deleteByQuery(own, child)));
    }

    @Override
    public <T> void acquireLockById(Object id, LockMode mode, Class<T> type) {
        writes(type).byIds(List.of(id), unlessEmpty(own -> access.acquireLockById(id, mode, type)));
    }

    @Override
    public <T> void acquireLockAll(LockMode mode, Class<T> type) {
        forAll(
                writes(type),
                () -> access.acquireLockAll(mode, type),
                own -> access.acquireLockByQuery(own, mode, type));
    }

    @Override
    public <T> void acquireLockByQuery(Query query, LockMode mode, Class<T> type) {
        writes(type).byQuery(query, uncounted(own -> access.acquireLockByQuery(own, mode, type)));
    }

    @Override
    public long count(Class<?> type) {
        return type == SelfTest.class ? SelfTest.PASSED : count(Query.empty(), type);
    }

    @Override
    public <T> long count(Query query, Class<T> type) {
        return calls.sql().withRouteLock(() -> reads(type).count(query));
    }

    @Override
    public <T> boolean exists(Query query, Class<T> type) {
        return calls.sql().withRouteLock(() -> reads(type).exists(query));
    }

    @Override
    public <T> boolean existsById(Object id, Class<T> type) {
        return calls.sql().withRouteLock(() -> reads(type).existsById(id));
    }

    @Override
    @SuppressWarnings("NullAway") // The interface allows null; the delegating superclass lacks the annotation.
    public <T> @Nullable T findById(Object id, Class<T> type) {
        return calls.sql().withRouteLock(() -> reads(type).byId(id));
    }

    @Override
    public <T> Iterable<T> findAllById(Iterable<?> ids, Class<T> type) {
        return calls.sql().withRouteLock(() -> reads(type).allById(ids));
    }

    @Override
    public <T> Stream<T> streamAllByIds(Iterable<?> ids, Class<T> type) {
        return calls.sql().withRouteLock(() -> reads(type).allById(ids).stream());
    }

    @Override
    public <T> Optional<T> findOne(Query query, Class<T> type) {
        return calls.sql().withRouteLock(() -> reads(type).one(query));
    }

    @Override
    public <T> Iterable<T> findAll(Class<T> type) {
        return findAll(Query.empty(), type);
    }

    @Override
    public <T> Iterable<T> findAll(Class<T> type, Sort sort) {
        return findAll(sorted(Query.empty(), sort), type);
    }

    @Override
    public <T> Iterable<T> findAll(Class<T> type, Pageable page) {
        return findAll(Query.empty(), type, page);
    }

    @Override
    public <T> Iterable<T> findAll(Query query, Class<T> type, Pageable page) {
        Query sorted = sorted(query, page.getSort());
        return findAll(page.isPaged() ? sorted.limit(page.getPageSize()).offset(page.getOffset()) : sorted, type);
    }

    @Override
    public <T> Iterable<T> findAll(Query query, Class<T> type) {
        return calls.sql().withRouteLock(() -> reads(type).all(query));
    }

    @Override
    public <T> Stream<T> streamAll(Class<T> type) {
        return streamAll(Query.empty(), type);
    }

    @Override
    public <T> Stream<T> streamAll(Class<T> type, Sort sort) {
        return streamAll(sorted(Query.empty(), sort), type);
    }

    @Override
    public <T> Stream<T> streamAll(Query query, Class<T> type) {
        return calls.sql().withRouteLock(() -> reads(type).stream(query));
    }

    /** Spring Data JDBC overlooks ignoreCase() in the sort of a repository method, but a query would refuse it. */
    static Query sorted(Query query, Sort sort) {
        return query.sort(Sort.by(sort.map(order -> order.isIgnoreCase()
                        ? new Sort.Order(order.getDirection(), order.getProperty(), order.getNullHandling())
                        : order)
                .toList()));
    }

    private static void forAll(AggregateWrites writes, Runnable unscoped, Consumer<Query> scoped) {
        writes.byQuery(
                Query.empty(),
                uncounted(own -> own.getCriteria().ifPresentOrElse(key -> scoped.accept(own), unscoped)));
    }

    private static ToLongFunction<Query> uncounted(Consumer<Query> statement) {
        return query -> {
            statement.accept(query);
            return 0;
        };
    }

    private static Consumer<List<Object>> unlessEmpty(Consumer<List<Object>> statement) {
        return ids -> {
            if (!ids.isEmpty()) {
                statement.accept(ids);
            }
        };
    }

    private static OptimisticLockingFailureException gone(Class<?> type) {
        return new OptimisticLockingFailureException("This " + type.getSimpleName() + " is no longer stored.");
    }
}
