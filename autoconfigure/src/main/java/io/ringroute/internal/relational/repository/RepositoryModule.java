package io.ringroute.internal.relational.repository;

import org.jspecify.annotations.Nullable;
import org.springframework.data.repository.core.NamedQueries;
import org.springframework.data.repository.core.RepositoryInformation;
import org.springframework.data.repository.core.support.RepositoryFactoryBeanSupport;

/** One Spring Data module whose repositories are routed. */
public interface RepositoryModule {

    /**
     * Null for a repository of another module, or of a database that is no shard.
     *
     * @param target the module's base implementation of the repository
     */
    @Nullable
    RepositoryAdapter adapt(
            RepositoryFactoryBeanSupport<?, ?, ?> factoryBean,
            RepositoryInformation repository,
            Object target,
            NamedQueries namedQueries);
}
