package io.ringroute.internal.jpa.mapping;

import io.ringroute.internal.jdbc.tables.SqlTables;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.persister.entity.EntityPersister;

/** Refuses the mappings and settings that are harmless on one database and corrupt data on several. */
public final class MappingChecks {

    private final SessionFactoryImplementor factory;
    private final SqlTables report;

    public MappingChecks(SessionFactoryImplementor factory, SqlTables report) {
        this.factory = factory;
        this.report = report;
    }

    public void check(Map<String, MappedEntity> entities, EntityMapper mapper) {
        List<MappedEntity> spread =
                entities.values().stream().filter(entity -> entity.isSpread()).toList();
        spread.forEach(this::check);
        factory.getMappingMetamodel().forEachCollectionDescriptor(collection -> {
            MappedEntity owner =
                    entities.get(collection.getOwnerEntityPersister().getEntityName());
            if (collection.hasCache() && owner != null && owner.isSpread()) {
                cached(collection.getRole());
            }
        });
        if (!spread.isEmpty() && factory.getSessionFactoryOptions().isQueryCacheEnabled()) {
            report.unsafe(
                    "Hibernate's query cache is on. Its keys name no shard, so one shard's result would answer for another.",
                    "Set hibernate.cache.use_query_cache=false.");
        }
        mapper.cascadesToShared().forEach(this::cascaded);
        mapper.linksToOrFromHome()
                .forEach(link -> checkLink(
                        link, Objects.requireNonNull(entities.get(link.from().getEntityName()))));
    }

    private void check(MappedEntity entity) {
        EntityPersister persister = factory.getMappingMetamodel().getEntityDescriptor(entity.name());
        if (persister.canWriteToCache() || persister.hasNaturalIdCache()) {
            cached(entity.dataset().label());
        }
    }

    private void cached(String name) {
        report.unsafe(
                name + " is in Hibernate's second-level cache, whose keys name no shard and which no scope limits.",
                "Remove its @Cache or @Cacheable. Entities that live on the home shard may stay cached.");
    }

    /** A row that tenants share would be duplicated on each shard that uses it. */
    private void cascaded(EntityMapper.Link link) {
        String target = link.to().getMappedClass().getSimpleName();
        report.unsafe(
                link.from().getMappedClass().getSimpleName() + "." + link.property()
                        + " is a @ManyToMany that cascades PERSIST to " + target
                        + ", which has no key, so nothing says whose a new " + target + " is.",
                "If each " + target + " belongs to one tenant, give it a @PartitionKey. If all tenants share them,"
                        + " take PERSIST out of the cascade, and they become a reference table.");
    }

    private void checkLink(EntityMapper.Link link, MappedEntity from) {
        String association = from.dataset().label() + "." + link.property();
        String target = link.to().getMappedClass().getSimpleName();
        if (!from.isSpread()) {
            report.unsafe(
                    association + " belongs to an entity with no key, but its " + target
                            + " rows are divided between the shards.",
                    "Give " + from.dataset().label()
                            + " the same @PartitionKey, or replace the association with a query.");
        }
    }
}
