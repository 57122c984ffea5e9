package io.ringroute.internal.tenant;

import io.micrometer.context.ContextRegistry;
import io.micrometer.context.ContextSnapshotFactory;
import io.ringroute.internal.scope.Scopes;
import org.springframework.core.task.support.ContextPropagatingTaskDecorator;

/**
 * Runs a task in the scope that submitted it, or in none. It carries nothing else, since whether traces or security
 * contexts propagate is the application's choice.
 */
public final class ScopeTaskDecorator extends ContextPropagatingTaskDecorator {

    public ScopeTaskDecorator(Scopes scopes) {
        super(ContextSnapshotFactory.builder()
                .contextRegistry(new ContextRegistry().registerThreadLocalAccessor(new ScopeAccessor(scopes)))
                .clearMissing(true)
                .build());
    }
}
