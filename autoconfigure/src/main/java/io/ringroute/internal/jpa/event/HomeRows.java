package io.ringroute.internal.jpa.event;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jpa.mapping.MappedEntity;
import org.hibernate.event.service.spi.EventListenerRegistry;
import org.hibernate.event.spi.EventType;
import org.jspecify.annotations.Nullable;

/** Sends a flush's statements for an entity of the home shard there, even if their text does not say so, as a call's does not. */
record HomeRows(SessionShards shards) {

    void install(EventListenerRegistry registry) {
        registry.getEventListenerGroup(EventType.PRE_INSERT).appendListener(event -> next(event.getEntity()));
        registry.getEventListenerGroup(EventType.PRE_UPDATE).appendListener(event -> next(event.getEntity()));
        registry.getEventListenerGroup(EventType.PRE_DELETE).appendListener(event -> next(event.getEntity()));
        registry.getEventListenerGroup(EventType.PRE_COLLECTION_RECREATE)
                .appendListener(event -> next(event.getAffectedOwnerOrNull()));
        registry.getEventListenerGroup(EventType.PRE_COLLECTION_UPDATE)
                .appendListener(event -> next(event.getAffectedOwnerOrNull()));
        registry.getEventListenerGroup(EventType.PRE_COLLECTION_REMOVE)
                .appendListener(event -> next(event.getAffectedOwnerOrNull()));
        registry.getEventListenerGroup(EventType.POST_INSERT).prependListener(event -> next(null));
        registry.getEventListenerGroup(EventType.POST_UPDATE).prependListener(event -> next(null));
        registry.getEventListenerGroup(EventType.POST_DELETE).prependListener(event -> next(null));
        registry.getEventListenerGroup(EventType.POST_COLLECTION_RECREATE).prependListener(event -> next(null));
        registry.getEventListenerGroup(EventType.POST_COLLECTION_UPDATE).prependListener(event -> next(null));
        registry.getEventListenerGroup(EventType.POST_COLLECTION_REMOVE).prependListener(event -> next(null));
    }

    /** Never vetoes. */
    private boolean next(@Nullable Object instance) {
        MappedEntity entity = instance == null ? null : shards.of(instance);
        shards.sql.flushesHomeRow(entity != null && entity.distribution() == Distribution.HOME);
        return false;
    }
}
