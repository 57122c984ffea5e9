package io.ringroute.internal.mongodb.guard;

import io.ringroute.internal.mongodb.request.FilterProbe;
import io.ringroute.internal.mongodb.shard.MongoStore;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.data.mongodb.core.BulkOperations;
import org.springframework.data.mongodb.core.MongoOperations;
import org.springframework.data.mongodb.core.SessionCallback;
import org.springframework.data.mongodb.core.SessionScoped;
import org.springframework.data.mongodb.core.convert.MongoConverter;
import org.springframework.data.mongodb.repository.support.MongoRepositoryFactoryBean;

/** {@link MongoOperations} and what belongs to it. */
final class BlockingTemplates implements TemplateKind {

    @Override
    public Class<?> type() {
        return MongoOperations.class;
    }

    @Override
    public Class<?> repositoryFactory() {
        return MongoRepositoryFactoryBean.class;
    }

    @Override
    public Class<?> bulkOperations() {
        return BulkOperations.class;
    }

    @Override
    public Class<?> sessionScoped() {
        return SessionScoped.class;
    }

    @Override
    public Class<?> sessionCallback() {
        return SessionCallback.class;
    }

    @Override
    public MongoConverter converter(Object template) {
        return ((MongoOperations) template).getConverter();
    }

    @Override
    public String collectionOf(Object template, Class<?> entity) {
        return ((MongoOperations) template).getCollectionName(entity);
    }

    @Override
    public void send(Object template, FilterProbe probe, Scopes scopes) {
        scopes.<@Nullable Long>within(
                probe.scope(),
                () -> ((MongoOperations) template)
                        .execute(FilterProbe.COLLECTION, collection -> collection.countDocuments(probe)));
    }

    @Override
    public boolean leadsToShard(Object template, Set<String> databaseNames, Duration timeout) {
        return Boolean.TRUE.equals(((MongoOperations) template)
                .execute(database -> databaseNames.contains(database.getName())
                        && database.getCollection(MongoStore.RECORDS)
                                        .withTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
                                        .find()
                                        .first()
                                != null));
    }

    @Override
    public @Nullable Object checked(Supplier<@Nullable Object> call, Consumer<@Nullable Scope> check, Scopes scopes) {
        check.accept(scopes.current());
        return call.get();
    }
}
