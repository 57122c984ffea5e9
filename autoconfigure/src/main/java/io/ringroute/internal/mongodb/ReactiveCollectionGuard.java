package io.ringroute.internal.mongodb;

import org.bson.Document;
import org.reactivestreams.Publisher;
import org.springframework.data.mongodb.core.mapping.event.ReactiveAfterConvertCallback;
import org.springframework.data.mongodb.core.mapping.event.ReactiveBeforeSaveCallback;
import reactor.core.publisher.Mono;

/** The {@link CollectionGuard} of the reactive template. */
public final class ReactiveCollectionGuard
        implements ReactiveBeforeSaveCallback<Object>, ReactiveAfterConvertCallback<Object> {

    private final CollectionGuard guard;

    public ReactiveCollectionGuard(CollectionGuard guard) {
        this.guard = guard;
    }

    @Override
    public Publisher<Object> onBeforeSave(Object entity, Document document, String collection) {
        return checked(entity, collection, true);
    }

    @Override
    public Publisher<Object> onAfterConvert(Object entity, Document document, String collection) {
        return checked(entity, collection, false);
    }

    private Mono<Object> checked(Object entity, String collection, boolean saving) {
        return Mono.deferContextual(context -> {
            guard.check(entity, collection, saving, ReactiveRunner.scopeIn(context, guard.scopes()));
            return Mono.just(entity);
        });
    }
}
