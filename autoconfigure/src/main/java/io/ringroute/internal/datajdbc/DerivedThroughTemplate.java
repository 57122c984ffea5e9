package io.ringroute.internal.datajdbc;

import io.ringroute.internal.relational.MethodResults;
import java.util.ArrayList;
import java.util.List;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.data.convert.DtoInstantiatingConverter;
import org.springframework.data.domain.Pageable;
import org.springframework.data.domain.SliceImpl;
import org.springframework.data.domain.Sort;
import org.springframework.data.jdbc.core.JdbcAggregateOperations;
import org.springframework.data.jdbc.repository.query.JdbcQueryMethod;
import org.springframework.data.relational.core.query.Criteria;
import org.springframework.data.relational.core.query.Query;
import org.springframework.data.relational.repository.Lock;
import org.springframework.data.relational.repository.query.RelationalParametersParameterAccessor;
import org.springframework.data.relational.repository.query.RelationalQueryCreator;
import org.springframework.data.repository.query.ResultProcessor;
import org.springframework.data.repository.query.ReturnedType;
import org.springframework.data.repository.query.parser.PartTree;
import org.springframework.data.support.PageableExecutionUtils;

/** Runs a derived query as criteria, which can take the tenant filter and be scattered. Spring Data would render it straight to SQL. */
record DerivedThroughTemplate(
        JdbcAggregateOperations template,
        JdbcQueryMethod method,
        PartTree tree,
        @Nullable Lock lock,
        Class<?> type) implements MethodInterceptor {

    @Override
    public @Nullable Object invoke(MethodInvocation invocation) {
        var arguments = new RelationalParametersParameterAccessor(method, invocation.getArguments());
        return MethodResults.as(invocation.getMethod(), run(arguments));
    }

    private @Nullable Object run(RelationalParametersParameterAccessor arguments) {
        Query sorted = new RelationalQueryCreator<Query>(tree, arguments) {
            @Override
            protected Query complete(@Nullable Criteria criteria, Sort sort) {
                return RoutedDataAccess.sorted(criteria == null ? Query.empty() : Query.query(criteria), sort);
            }
        }.createQuery(arguments.getSort());
        Query matches = sorted.getCriteria().map(Query::query).orElseGet(Query::empty);
        if (lock != null) {
            template.getDataAccessStrategy().acquireLockByQuery(matches, lock.value(), type);
        }
        if (tree.isDelete()) {
            return template.deleteAllByQuery(matches, type);
        } else if (tree.isCountProjection()) {
            return template.count(matches, type);
        } else if (tree.isExistsProjection()) {
            return template.exists(matches, type);
        }
        ResultProcessor processor = method.getResultProcessor().withDynamicProjection(arguments);
        Object found = find(sorted, matches, arguments.getPageable());
        ReturnedType returned = processor.getReturnedType();
        return !returned.isProjecting() || returned.getReturnedType().isInterface()
                ? processor.processResult(found)
                : processor.processResult(
                        found,
                        new DtoInstantiatingConverter(
                                returned.getReturnedType(),
                                template.getConverter().getMappingContext(),
                                template.getConverter().getEntityInstantiators()));
    }

    private @Nullable Object find(Query sorted, Query matches, Pageable page) {
        Query query = tree.isLimiting() ? sorted.limit(tree.getResultLimit().max()) : sorted;
        if (page.isPaged()) {
            query = query.offset(page.getOffset()).limit(page.getPageSize() + (method.isSliceQuery() ? 1 : 0));
        }
        if (method.isStreamQuery()) {
            return template.streamAll(query, type);
        } else if (!method.isCollectionQuery() && !method.isPageQuery() && !method.isSliceQuery()) {
            return template.findOne(query, type).orElse(null);
        }
        List<Object> rows = new ArrayList<>(template.findAll(query, type));
        if (method.isSliceQuery()) {
            boolean more = page.isPaged() && rows.size() > page.getPageSize();
            return new SliceImpl<>(more ? rows.subList(0, page.getPageSize()) : rows, page, more);
        }
        return method.isPageQuery()
                ? PageableExecutionUtils.getPage(rows, page, () -> template.count(matches, type))
                : rows;
    }
}
