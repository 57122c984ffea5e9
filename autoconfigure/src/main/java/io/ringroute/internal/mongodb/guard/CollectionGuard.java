package io.ringroute.internal.mongodb.guard;

import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.bson.Document;
import org.jspecify.annotations.Nullable;
import org.springframework.data.mongodb.core.convert.MongoConverter;
import org.springframework.data.mongodb.core.mapping.event.AfterConvertCallback;
import org.springframework.data.mongodb.core.mapping.event.BeforeSaveCallback;

/** Stops an entity with a key from being saved to, or read in a scope from, a collection that is not placed by it. */
public final class CollectionGuard implements BeforeSaveCallback<Object>, AfterConvertCallback<Object> {

    private static final Log LOG = LogFactory.getLog(CollectionGuard.class);

    private final Supplier<MongoRouter> router;
    private final Set<Class<?>> warned = ConcurrentHashMap.newKeySet();

    public CollectionGuard(Supplier<MongoRouter> router) {
        this.router = router;
    }

    @Override
    public Object onBeforeSave(Object entity, Document document, String collection) {
        check(entity, collection, true, router.get().scopes().current());
        return entity;
    }

    @Override
    public Object onAfterConvert(Object entity, Document document, String collection) {
        router.get().references().takeNote();
        check(entity, collection, false, router.get().scopes().current());
        return entity;
    }

    void check(Object entity, String collection, boolean saving, @Nullable Scope scope) {
        MongoRouter mongo = router.get();
        boolean inTenant = scope != null && scope.key() != null;
        // An aggregation may turn one collection's documents into another's entities, and those documents have passed
        // the tenant filter.
        if (!saving && (!inTenant || mongo.catalog().lookup(collection).isPartitioned())) {
            return;
        }
        RoutingException refusal = mongo.catalog().misplacement(entity.getClass(), collection);
        if (refusal != null && (inTenant || mongo.router().hasSeveralShards())) {
            throw refusal;
        } else if (refusal != null && warned.add(entity.getClass())) {
            LOG.warn(refusal.getMessage() + " This will be refused once a second shard is listed.");
        }
    }

    /**
     * For the reactive template, which converts on a thread that may not have the subscriber's scope. An entity whose
     * references were read without that scope is converted again within it.
     */
    Object withReferencesIn(@Nullable Scope scope, Object entity, Document document, String collection) {
        MongoRouter mongo = router.get();
        if (!mongo.references().takeNote()
                || scope == null
                || scope.key() == null
                || scope.equals(scopes().current())) {
            return entity;
        }
        MongoConverter converter = mongo.catalog().converter();
        if (!mongo.catalog().isEntityOf(entity.getClass(), collection)) {
            throw new ScopeViolationException(
                    "The references in this projection of " + KeyText.quote(collection)
                            + " cannot be limited to one tenant. Read the entity itself, or set spring.reactor.context-propagation=auto.");
        }
        Object again = scopes().within(scope, () -> converter.read(entity.getClass(), document));
        mongo.references().takeNote();
        return again;
    }

    Scopes scopes() {
        return router.get().scopes();
    }
}
