package io.ringroute.internal.relational.repository;

import io.ringroute.internal.relational.EntityTable;
import java.lang.reflect.Method;
import org.aopalliance.intercept.MethodInterceptor;
import org.jspecify.annotations.Nullable;

/** What differs between a JPA repository and a Spring Data JDBC one. */
public interface RepositoryAdapter {

    /** Where the query of a method comes from. */
    enum Source {
        NAME,
        /** A language that the adapter can read and add the tenant filter to. */
        QUERY_LANGUAGE,
        /** Hand-written SQL, or a procedure. */
        SQL
    }

    EntityTable table();

    /** The module's own implementation of a repository, which an application's base class extends. */
    Class<?> baseClass();

    Source sourceOf(Method method);

    /** Whether a fragment was generated ahead of time from the repository's query methods. */
    boolean isGenerated(Class<?> fragment);

    /**
     * An interceptor that runs a derived query in the method's place, so that the query can be given the tenant filter or be
     * scattered. Null if the store does
     * both below the method.
     */
    @Nullable
    MethodInterceptor substitute(Method method, DerivedQuery query);
}
