package io.ringroute.internal.jpa.event;

import io.ringroute.internal.jdbc.routing.Nesting;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import java.util.function.BiConsumer;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.event.spi.EventType;
import org.hibernate.jpa.event.spi.CallbackRegistry;
import org.hibernate.jpa.event.spi.CallbackRegistryConsumer;
import org.hibernate.jpa.event.spi.CallbackType;
import org.jspecify.annotations.Nullable;

/** Runs the entities' callbacks, such as {@code @PrePersist}, so that their plain SQL is routed as the application's. */
public final class ApplicationCallbacks implements CallbackRegistry {

    private record Around(Class<?> type, BiConsumer<Object, Runnable> advice) {}

    @SuppressWarnings("ThreadLocalUsage") // For each persistence unit.
    private final ThreadLocal<@Nullable Around> around = new ThreadLocal<>();

    private final CallbackRegistry real;
    private final SqlRouter sql;

    private ApplicationCallbacks(CallbackRegistry real, SqlRouter sql) {
        this.real = real;
        this.sql = sql;
    }

    /** Must be called before {@link Listeners#install}, which wraps Hibernate's own listeners out of reach. */
    public static ApplicationCallbacks install(SessionFactoryImplementor factory, SqlRouter sql) {
        ApplicationCallbacks ours =
                new ApplicationCallbacks(factory.getEventEngine().getCallbackRegistry(), sql);
        for (EventType<?> type : EventType.values()) {
            factory.getEventListenerRegistry()
                    .getEventListenerGroup(type)
                    .fireEventOnEachListener(ours, (listener, registry) -> {
                        if (listener instanceof CallbackRegistryConsumer consumer) {
                            consumer.injectCallbackRegistry(registry);
                        }
                    });
        }
        return ours;
    }

    boolean hasPrePersist(Object entity) {
        return real.hasRegisteredCallbacks(entity.getClass(), CallbackType.PRE_PERSIST);
    }

    void prePersist(Object entity) {
        run(entity, CallbackType.PRE_PERSIST, CallbackRegistry::preCreate);
    }

    /** During the work, hands the advice each entity of the type that is about to be persisted, and its callbacks. */
    void aroundPrePersist(Class<?> type, BiConsumer<Object, Runnable> advice, Runnable work) {
        Around outer = around.get();
        around.set(new Around(type, advice));
        try {
            work.run();
        } finally {
            around.set(outer);
        }
    }

    @Override
    public boolean hasRegisteredCallbacks(Class<?> entity, CallbackType type) {
        return real.hasRegisteredCallbacks(entity, type);
    }

    @Override
    public void preCreate(Object entity) {
        Around present = around.get();
        if (present != null && present.type() == entity.getClass()) {
            present.advice().accept(entity, () -> prePersist(entity));
        } else {
            prePersist(entity);
        }
    }

    @Override
    public void postCreate(Object entity) {
        run(entity, CallbackType.POST_PERSIST, CallbackRegistry::postCreate);
    }

    @Override
    public boolean preUpdate(Object entity) {
        return run(entity, CallbackType.PRE_UPDATE, CallbackRegistry::preUpdate);
    }

    @Override
    public void postUpdate(Object entity) {
        run(entity, CallbackType.POST_UPDATE, CallbackRegistry::postUpdate);
    }

    @Override
    public void preRemove(Object entity) {
        run(entity, CallbackType.PRE_REMOVE, CallbackRegistry::preRemove);
    }

    @Override
    public void postRemove(Object entity) {
        run(entity, CallbackType.POST_REMOVE, CallbackRegistry::postRemove);
    }

    @Override
    public boolean postLoad(Object entity) {
        return run(entity, CallbackType.POST_LOAD, CallbackRegistry::postLoad);
    }

    @Override
    public void release() {
        real.release();
    }

    /** Returns whether the entity has such a callback. */
    private boolean run(Object entity, CallbackType type, BiConsumer<CallbackRegistry, Object> callback) {
        return real.hasRegisteredCallbacks(entity.getClass(), type)
                && sql.within(Nesting.ENTITY_CALLBACK, () -> {
                    callback.accept(real, entity);
                    return true;
                });
    }
}
