package io.ringroute.internal.datajdbc;

import io.ringroute.internal.jdbc.routing.Nesting;
import io.ringroute.internal.key.PrivateField;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.key.SpringField;
import io.ringroute.internal.relational.ShardCalls;
import java.util.Objects;
import java.util.function.Supplier;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.data.jdbc.core.JdbcAggregateOperations;
import org.springframework.data.jdbc.core.JdbcAggregateTemplate;
import org.springframework.data.mapping.callback.EntityCallback;
import org.springframework.data.mapping.callback.EntityCallbacks;
import org.springframework.data.relational.core.mapping.RelationalMappingContext;
import org.springframework.data.relational.core.mapping.RelationalPersistentEntity;
import org.springframework.data.relational.core.mapping.RelationalPersistentProperty;
import org.springframework.data.relational.core.mapping.event.BeforeSaveCallback;

/** Wraps a template's callbacks and event listeners, so that their own calls are routed afresh and not to the entity's shard. */
final class TemplateListeners {

    private final PrivateField<EntityCallbacks> entityCallbacks =
            SpringField.TEMPLATE_CALLBACKS.as(EntityCallbacks.class);
    private final PrivateField<Object> eventDelegate = SpringField.TEMPLATE_EVENT_DELEGATE.as(Object.class);
    private final PrivateField<ApplicationEventPublisher> eventPublisher =
            SpringField.DELEGATE_PUBLISHER.as(ApplicationEventPublisher.class);
    private final ShardCalls calls;

    TemplateListeners(ShardCalls calls) {
        this.calls = calls;
    }

    /** Repositories share a template, so its listeners may be wrapped already. */
    void wrap(JdbcAggregateOperations operations, String user) {
        Object target = operations;
        while (AopProxyUtils.getSingletonTarget(target) != null) {
            target = Objects.requireNonNull(AopProxyUtils.getSingletonTarget(target));
        }
        if (!(target instanceof JdbcAggregateTemplate template)) {
            throw new SetupException(
                    user + " uses a " + target.getClass().getName()
                            + ", whose callbacks could not be given shards of their own.",
                    "Give it a JdbcAggregateTemplate, a subclass of it, or a Spring AOP proxy of either.");
        }
        EntityCallbacks callbacks = entityCallbacks.read(template);
        if (callbacks != null && !(callbacks instanceof Callbacks)) {
            template.setEntityCallbacks(
                    new Callbacks(callbacks, calls, template.getConverter().getMappingContext()));
        }
        Object events = eventDelegate.require(template);
        ApplicationEventPublisher publisher = eventPublisher.read(events);
        if (publisher != null && !(publisher instanceof Events)) {
            eventPublisher.write(events, new Events(publisher, calls));
        }
    }

    private record Callbacks(EntityCallbacks real, ShardCalls calls, RelationalMappingContext mapping)
            implements EntityCallbacks {
        @Override
        public void addEntityCallback(EntityCallback<?> callback) {
            real.addEntityCallback(callback);
        }

        @Override
        @SuppressWarnings("rawtypes") // Spring Data declares it so.
        public <T> T callback(Class<? extends EntityCallback> type, T entity, Object... arguments) {
            Supplier<T> callbacks = () -> real.callback(type, entity, arguments);
            // Spring Data draws an id in this callback, and the sequence must be that of the entity's own shard.
            boolean drawsId = type == BeforeSaveCallback.class && hasSequence(entity.getClass());
            return calls.within(
                    Nesting.LISTENERS, drawsId ? callbacks : () -> calls.within(Nesting.ENTITY_CALLBACK, callbacks));
        }

        private boolean hasSequence(Class<?> type) {
            RelationalPersistentEntity<?> entity = mapping.getPersistentEntity(type);
            RelationalPersistentProperty id = entity == null ? null : entity.getIdProperty();
            return id != null && id.hasSequence();
        }
    }

    private record Events(ApplicationEventPublisher real, ShardCalls calls) implements ApplicationEventPublisher {
        @Override
        public void publishEvent(Object event) {
            calls.within(
                    Nesting.LISTENERS,
                    () -> calls.within(Nesting.ENTITY_CALLBACK, () -> {
                        real.publishEvent(event);
                        return event;
                    }));
        }
    }
}
