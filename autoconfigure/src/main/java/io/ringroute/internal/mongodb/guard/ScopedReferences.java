package io.ringroute.internal.mongodb.guard;

import com.mongodb.DBRef;
import io.ringroute.internal.key.PrivateField;
import io.ringroute.internal.key.SpringField;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import java.util.List;
import java.util.function.Supplier;
import org.bson.Document;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.data.mongodb.core.convert.DbRefProxyHandler;
import org.springframework.data.mongodb.core.convert.DbRefResolver;
import org.springframework.data.mongodb.core.convert.DbRefResolverCallback;
import org.springframework.data.mongodb.core.convert.LazyLoadingProxy;
import org.springframework.data.mongodb.core.convert.LazyLoadingProxyFactory;
import org.springframework.data.mongodb.core.convert.ReferenceLookupDelegate;
import org.springframework.data.mongodb.core.mapping.MongoPersistentEntity;
import org.springframework.data.mongodb.core.mapping.MongoPersistentProperty;

/** Ties each {@code @DBRef} and {@code @DocumentReference} that a converter reads to the scope of that moment. */
record ScopedReferences(DbRefResolver resolver, Supplier<@Nullable MongoRouter> router, LazyLoadingProxyFactory proxies)
        implements DbRefResolver {

    private static final PrivateField<DbRefResolver> RESOLVER =
            SpringField.CONVERTER_REFERENCE_RESOLVER.as(DbRefResolver.class);

    static void install(@Nullable Object given, Supplier<@Nullable MongoRouter> router) {
        if (given == null) {
            return;
        }
        Object converter = AopProxyUtils.getSingletonTarget(given);
        if (converter != null) {
            install(converter, router);
        } else if (RESOLVER.isIn(given) && !(RESOLVER.require(given) instanceof ScopedReferences)) {
            RESOLVER.write(
                    given,
                    new ScopedReferences(RESOLVER.require(given), router, new LazyLoadingProxyFactory(failure -> {
                        // The proxy inside has translated it.
                        throw failure;
                    })));
        }
    }

    @Override
    public @Nullable Object resolveDbRef(
            MongoPersistentProperty property,
            @Nullable DBRef reference,
            DbRefResolverCallback callback,
            DbRefProxyHandler handler) {
        Supplier<@Nullable Object> read = bind(() -> callback.resolve(property));
        return noted(property, resolver.resolveDbRef(property, reference, same -> read.get(), handler));
    }

    @Override
    public @Nullable Object resolveReference(
            MongoPersistentProperty property, Object source, ReferenceLookupDelegate lookup, MongoEntityReader reader) {
        Object resolved = resolver.resolveReference(property, source, lookup, reader);
        if (resolved instanceof LazyLoadingProxy lazy) {
            Supplier<@Nullable Object> read = bind(lazy::getTarget);
            resolved = proxies.createLazyLoadingProxy(property, same -> read.get(), lazy.getSource());
        }
        return noted(property, resolved);
    }

    private Supplier<@Nullable Object> bind(Supplier<@Nullable Object> read) {
        MongoRouter mongo = router.get();
        return mongo == null ? read : mongo.references().bind(read);
    }

    private @Nullable Object noted(MongoPersistentProperty property, @Nullable Object resolved) {
        MongoRouter mongo = router.get();
        if (mongo != null && mongo.catalog().entityKeys().of(property.getActualType()) != null) {
            mongo.references().noteReferenceToKeyedEntity();
        }
        return resolved;
    }

    @Override
    public DBRef createDbRef(
            org.springframework.data.mongodb.core.mapping.@Nullable DBRef annotation,
            MongoPersistentEntity<?> entity,
            Object id) {
        return resolver.createDbRef(annotation, entity, id);
    }

    @Override
    public @Nullable Document fetch(DBRef reference) {
        return resolver.fetch(reference);
    }

    @Override
    public List<Document> bulkFetch(List<DBRef> references) {
        return resolver.bulkFetch(references);
    }
}
