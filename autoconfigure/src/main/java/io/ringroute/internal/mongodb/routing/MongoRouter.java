package io.ringroute.internal.mongodb.routing;

import com.mongodb.client.MongoDatabase;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.mongodb.bson.BsonValues;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.catalog.MongoCatalog;
import io.ringroute.internal.mongodb.internals.ClientModels;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.key.EntityHints;
import io.ringroute.internal.mongodb.key.UniqueIndexes;
import io.ringroute.internal.mongodb.request.Targets;
import io.ringroute.internal.mongodb.shard.MongoShards.Purpose;
import io.ringroute.internal.mongodb.shard.MongoStore;
import io.ringroute.internal.mongodb.shard.SessionPools;
import io.ringroute.internal.mongodb.unique.MongoClaims;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Admission;
import io.ringroute.internal.routing.Dispatcher;
import io.ringroute.internal.routing.LoadedKeys;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scopes;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonInt64;
import org.bson.BsonValue;
import org.bson.Document;
import org.bson.codecs.configuration.CodecRegistry;
import org.jspecify.annotations.Nullable;

/** The parts that all MongoDB requests share, whether blocking or reactive. */
public record MongoRouter(
        Router router,
        Admission admission,
        Dispatcher dispatcher,
        Scopes scopes,
        LoadedKeys loadedKeys,
        MongoCatalog catalog,
        SessionPools sessions,
        Targets targets,
        ReferenceReads references,
        EntityHints hints,
        UniqueIndexes uniqueIndexes,
        MongoClaims unique) {

    public MongoRouter(
            Router router,
            Admission admission,
            Dispatcher dispatcher,
            Scopes scopes,
            LoadedKeys loadedKeys,
            MongoCatalog catalog,
            SessionPools sessions,
            MongoClaims unique) {
        this(
                router,
                admission,
                dispatcher,
                scopes,
                loadedKeys,
                catalog,
                sessions,
                new Targets(catalog.store().direct(), () -> router.topology().home()),
                new ReferenceReads(scopes),
                new EntityHints(catalog.entityKeys()),
                new UniqueIndexes(unique.claims::areWanted),
                unique);
        ClientModels.selfTest();
    }

    public MongoStore store() {
        return catalog.store();
    }

    /** Warns of stored unique indexes that hold only within a shard. */
    public void checkIndexes() {
        store().shards().stream()
                .filter(shard -> admission.availability().isUp(Store.MONGODB, shard))
                .findFirst()
                .ifPresent(shard -> checkIndexes(store().direct().database(shard, Purpose.VERBATIM)));
    }

    private void checkIndexes(MongoDatabase database) {
        for (String name : MongoStore.collections(database, "*")) {
            CollectionKey key = catalog.lookup(name);
            if (key.isPartitioned()) {
                database.getCollection(name).listIndexes(BsonDocument.class).forEach(index -> {
                    if (BsonBoolean.TRUE.equals(index.get("unique"))) {
                        uniqueIndexes.check(key, index.getDocument("key").keySet());
                    }
                });
            }
        }
    }

    /** A session of the blocking driver, for a shard that can fence. Check the call's route lock afterwards. */
    public SessionPools.BorrowedSession borrowSession(String shard, SessionPools.Kind kind, Purpose client) {
        return sessions.take(
                shard, kind, () -> store().direct().factory(shard, client).getSession(kind.options()));
    }

    /** Checks that the calling thread may see a document that it has read, and remembers the document's key. */
    public void loaded(CollectionKey key, @Nullable Object document, CodecRegistry codecs) {
        RecordKey found = document instanceof Document && key.isPartitioned() ? key.findKey(document, codecs) : null;
        if (found != null) {
            references.checkReader(key, found.key());
            remember(key, document, found, codecs);
        }
    }

    /** Notes the key that a document has, to catch a later save with another. */
    public void remember(CollectionKey key, @Nullable Object document, CodecRegistry codecs) {
        RecordKey found = document instanceof Document && key.isPartitioned() ? key.findKey(document, codecs) : null;
        if (found != null) {
            remember(key, document, found, codecs);
        }
    }

    public void remember(CollectionKey key, @Nullable Object document, RecordKey found, CodecRegistry codecs) {
        if (document instanceof Document stored && stored.get(Filters.ID) != null) {
            loadedKeys.remember(key.dataset().name(), comparable(BsonValues.of(stored.get(Filters.ID), codecs)), found);
        }
    }

    /** The id in a form in which 7 equals 7L, as on the server. */
    public static BsonValue comparable(BsonValue id) {
        return id.isInt32() ? new BsonInt64(id.asInt32().getValue()) : id;
    }
}
