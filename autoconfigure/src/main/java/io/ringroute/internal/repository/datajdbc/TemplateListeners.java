package io.ringroute.internal.repository.datajdbc;

import io.ringroute.internal.repository.ShardCalls;
import java.util.function.Supplier;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.data.jdbc.core.JdbcAggregateTemplate;
import org.springframework.data.mapping.callback.EntityCallback;
import org.springframework.data.mapping.callback.EntityCallbacks;
import org.springframework.data.relational.core.mapping.RelationalMappingContext;
import org.springframework.data.relational.core.mapping.RelationalPersistentEntity;
import org.springframework.data.relational.core.mapping.RelationalPersistentProperty;
import org.springframework.data.relational.core.mapping.event.BeforeSaveCallback;

/** Keeps a template's callbacks and event listeners from taking the shard of a repository's call for the whole. */
final class TemplateListeners {

    private static final String PUBLISHER = "eventDelegate.publisher";

    private TemplateListeners() {}

    /** Repositories share a template, so it may have been done already. */
    static void setApart(JdbcAggregateTemplate template, ShardCalls calls) {
        DirectFieldAccessor fields = new DirectFieldAccessor(template);
        if (fields.getPropertyValue("entityCallbacks") instanceof EntityCallbacks callbacks
                && !(callbacks instanceof Callbacks)) {
            template.setEntityCallbacks(
                    new Callbacks(callbacks, calls, template.getConverter().getMappingContext()));
        }
        if (fields.getPropertyValue(PUBLISHER) instanceof ApplicationEventPublisher publisher
                && !(publisher instanceof Events)) {
            fields.setPropertyValue(PUBLISHER, new Events(publisher, calls));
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
            return calls.withListeners(drawsId ? callbacks : () -> calls.sql().callingBack(callbacks));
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
            calls.withListeners(() -> calls.sql().callingBack(() -> {
                real.publishEvent(event);
                return event;
            }));
        }
    }
}
