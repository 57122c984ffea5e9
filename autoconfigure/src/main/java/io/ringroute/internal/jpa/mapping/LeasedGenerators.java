package io.ringroute.internal.jpa.mapping;

import io.ringroute.internal.jdbc.ids.Counter;
import io.ringroute.internal.jdbc.ids.Counters;
import io.ringroute.internal.jdbc.ids.GeneratedIds;
import io.ringroute.internal.jdbc.ids.Ids;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.key.PrivateField;
import io.ringroute.internal.key.SetupException;
import java.io.Serializable;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import org.aopalliance.intercept.MethodInterceptor;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.event.spi.EventType;
import org.hibernate.event.spi.PreInsertEvent;
import org.hibernate.generator.Generator;
import org.hibernate.id.enhanced.AbstractOptimizer;
import org.hibernate.id.enhanced.AccessCallback;
import org.hibernate.id.enhanced.Optimizer;
import org.hibernate.id.enhanced.SequenceStyleGenerator;
import org.hibernate.id.enhanced.TableGenerator;
import org.hibernate.metamodel.mapping.SelectableMapping;
import org.hibernate.persister.entity.EntityPersister;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.core.convert.support.DefaultConversionService;

/**
 * Gives Hibernate leased ids. A sequence or table generator gets them in place of its optimizer's. An identity insert
 * stays as Hibernate writes it, and is given its id below, like hand-written SQL.
 */
public final class LeasedGenerators {

    private final SessionFactoryImplementor factory;
    private final SqlTables tables;
    private final SqlRouter router;
    private final Ids ids;

    /** Entities can share a generator. */
    private final Set<Generator> replaced = Collections.newSetFromMap(new IdentityHashMap<>());

    /** The identity columns that are also the key, by the entity's name. */
    private final Map<String, GeneratedIds> keys = new HashMap<>();

    public LeasedGenerators(SessionFactoryImplementor factory, SqlTables tables, SqlRouter router) {
        this.factory = factory;
        this.tables = tables;
        this.router = router;
        ids = tables.ids();
    }

    public void install(Collection<MappedEntity> entities) {
        entities.forEach(this::install);
        if (!keys.isEmpty()) {
            factory.getEventListenerRegistry()
                    .getEventListenerGroup(EventType.PRE_INSERT)
                    .prependListener(this::setKey);
        }
    }

    private void install(MappedEntity entity) {
        EntityPersister persister = factory.getMappingMetamodel().getEntityDescriptor(entity.name());
        Generator generator = IdSources.generatorOf(persister);
        Class<?> type = persister.getIdentifierMapping().getJavaType().getJavaTypeClass();
        boolean idHoldsKey = entity.key() != null
                && entity.keyInId().size() == entity.key().properties().size()
                && persister.getIdentifierMapping().getJdbcTypeCount() > 1;
        if (IdSources.makesUuids(generator, type)) {
            SelectableMapping id = persister.getIdentifierMapping().getSelectable(0);
            tables.declareGenerated(id.getContainingTableExpression(), id.getSelectionExpression());
        }
        if (generator == null || !IdSources.isLocal(generator) || idHoldsKey || type == UUID.class) {
            return;
        }
        GeneratedIds source = IdSources.of(entity.dataset().label(), persister, factory);
        tables.declareIds(source, type, entity.isSpread());
        if (ids.areDisjoint() || !entity.isSpread()) {
            return;
        }
        boolean isKey = !entity.keyInId().isEmpty();
        if (generator instanceof SequenceStyleGenerator || generator instanceof TableGenerator) {
            if (replaced.add(generator)) {
                PrivateField<Optimizer> field = HibernateFields.optimizer(generator);
                field.write(generator, leasing(field.require(generator), source, type));
            }
        } else if (!generator.generatedOnExecution()) {
            SetupException unnumbered = Counters.unnumbered(source.entity());
            tables.unsafe(unnumbered.problem(), unnumbered.remedy());
        } else if (isKey) {
            keys.put(entity.name(), source);
        }
    }

    private Optimizer leasing(Optimizer own, GeneratedIds source, Class<?> idType) {
        Class<?> type = own instanceof AbstractOptimizer typed ? typed.getReturnClass() : idType;
        ProxyFactory proxy = new ProxyFactory(Optimizer.class, (MethodInterceptor) call ->
                call.getMethod().getName().equals("generate") && call.getArguments()[0] instanceof AccessCallback from
                        ? generate(own, from, source, type)
                        : call.proceed());
        proxy.setTarget(own);
        return (Optimizer) proxy.getProxy(Optimizer.class.getClassLoader());
    }

    private Object generate(Optimizer own, AccessCallback from, GeneratedIds source, Class<?> type) {
        Counter counter = ids.counterOf(source);
        if (counter != null) {
            return as(type, ids.next(counter, 1));
        }
        // All data is still on the home shard. If the id is the key, nothing else says so.
        return ids.isAwaitingSpread() && !router.isPinned()
                ? router.<Serializable>pinnedTo(router.anyShard(), () -> own.generate(from))
                : own.generate(from);
    }

    /** Runs before the listener that chooses the row's shard. */
    private boolean setKey(PreInsertEvent event) {
        EntityPersister persister = event.getPersister();
        GeneratedIds source = event.getId() == null ? keys.get(persister.getEntityName()) : null;
        Counter counter = source == null ? null : ids.counterOf(source);
        if (counter != null) {
            Class<?> type = persister.getIdentifierMapping().getJavaType().getJavaTypeClass();
            persister.setIdentifier(
                    event.getEntity(), as(type, ids.reserve(counter, 1).get(0)), event.getSession());
        }
        return false;
    }

    private static Object as(Class<?> type, long id) {
        return Objects.requireNonNull(
                DefaultConversionService.getSharedInstance().convert(id, type));
    }
}
