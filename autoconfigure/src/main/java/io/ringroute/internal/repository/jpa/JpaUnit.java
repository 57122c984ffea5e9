package io.ringroute.internal.repository.jpa;

import io.ringroute.internal.jpa.JpaCatalog;
import io.ringroute.internal.repository.ShardCalls;
import io.ringroute.internal.repository.merge.RowMerge;
import io.ringroute.internal.routing.Dataset;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.EntityTransaction;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.persister.entity.EntityPersister;
import org.jspecify.annotations.Nullable;

/** One persistence unit, and what its routed queries share. */
final class JpaUnit {

    final ShardCalls calls;
    final RowMerge merge;
    final EntityManagerFactory factory;
    private final JpaCatalog catalog;
    private final Map<Class<?>, Optional<JpaTable>> tables = new ConcurrentHashMap<>();

    JpaUnit(ShardCalls calls, JpaCatalog catalog, EntityManagerFactory factory) {
        this.calls = calls;
        this.merge = new RowMerge(calls.sql());
        this.catalog = catalog;
        this.factory = factory;
    }

    SessionFactoryImplementor hibernate() {
        return factory.unwrap(SessionFactoryImplementor.class);
    }

    /** Null if the class is no entity. */
    @Nullable
    JpaTable table(@Nullable Class<?> type) {
        return type == null ? null : tables.computeIfAbsent(type, this::map).orElse(null);
    }

    private Optional<JpaTable> map(Class<?> type) {
        EntityPersister persister = hibernate().getMappingMetamodel().findEntityDescriptor(type);
        Dataset dataset = persister == null ? null : catalog.datasetOf(type);
        return dataset == null
                ? Optional.empty()
                : Optional.of(new JpaTable(
                        dataset, calls.routing().entityKeys().of(type), persister, catalog.followsRoot(type)));
    }

    /** Runs one shard's part in a persistence context and a transaction of its own. Its entities end up detached. */
    <T> T apart(boolean commit, Function<EntityManager, T> work) {
        try (EntityManager manager = factory.createEntityManager()) {
            EntityTransaction transaction = manager.getTransaction();
            transaction.begin();
            try {
                T result = work.apply(manager);
                if (commit) {
                    transaction.commit();
                }
                return result;
            } finally {
                if (transaction.isActive()) {
                    transaction.rollback();
                }
            }
        }
    }
}
