package io.ringroute.internal.mongodb.spring;

import io.ringroute.internal.mongodb.driver.ReactiveRunner;
import io.ringroute.internal.scope.ScopeKeys;
import org.reactivestreams.Publisher;
import org.springframework.data.mongodb.core.mapping.event.BeforeConvertCallback;
import org.springframework.data.mongodb.core.mapping.event.ReactiveBeforeConvertCallback;
import reactor.core.publisher.Mono;

/** Fills a document's null key. It has no order, so it comes after the application's callbacks, which may set the key. */
public record KeyFromScope(ScopeKeys keys) implements BeforeConvertCallback<Object> {

    @Override
    public Object onBeforeConvert(Object entity, String collection) {
        return keys.fill(entity);
    }

    /** The same for the reactive template, in the subscriber's scope. */
    public record Reactive(ScopeKeys keys) implements ReactiveBeforeConvertCallback<Object> {

        @Override
        public Publisher<Object> onBeforeConvert(Object entity, String collection) {
            return Mono.deferContextual(
                    context -> Mono.just(keys.fill(entity, ReactiveRunner.scopeIn(context, keys.scopes()))));
        }
    }
}
