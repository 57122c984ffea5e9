package io.ringroute.internal.mongodb.guard;

import io.ringroute.internal.mongodb.driver.ReactiveRunner;
import io.ringroute.internal.scope.Scope;
import org.bson.Document;
import org.reactivestreams.Publisher;
import org.springframework.core.Ordered;
import org.springframework.data.mongodb.core.mapping.event.ReactiveAfterConvertCallback;
import org.springframework.data.mongodb.core.mapping.event.ReactiveBeforeSaveCallback;
import reactor.core.publisher.Mono;

/** The {@link CollectionGuard} of the reactive template. */
public final class ReactiveCollectionGuard
        implements ReactiveBeforeSaveCallback<Object>, ReactiveAfterConvertCallback<Object>, Ordered {

    private final CollectionGuard guard;

    public ReactiveCollectionGuard(CollectionGuard guard) {
        this.guard = guard;
    }

    /** Comes first, since it may replace the entity. */
    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    @Override
    public Publisher<Object> onBeforeSave(Object entity, Document document, String collection) {
        return checked(entity, document, collection, true);
    }

    @Override
    public Publisher<Object> onAfterConvert(Object entity, Document document, String collection) {
        return checked(entity, document, collection, false);
    }

    private Mono<Object> checked(Object entity, Document document, String collection, boolean saving) {
        return Mono.deferContextual(context -> {
            Scope scope = ReactiveRunner.scopeIn(context, guard.scopes());
            guard.check(entity, collection, saving, scope);
            return Mono.just(saving ? entity : guard.withReferencesIn(scope, entity, document, collection));
        });
    }
}
