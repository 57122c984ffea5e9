package io.ringroute.internal.mongodb.routing;

import com.mongodb.client.MongoDatabase;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.mongodb.bson.BsonValues;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.catalog.MongoCatalog;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.key.EntityHints;
import io.ringroute.internal.mongodb.key.UniqueIndexes;
import io.ringroute.internal.mongodb.request.ClientModels;
import io.ringroute.internal.mongodb.request.ReferenceReads;
import io.ringroute.internal.mongodb.request.Targets;
import io.ringroute.internal.mongodb.shard.MongoShards.Purpose;
import io.ringroute.internal.mongodb.shard.MongoStore;
import io.ringroute.internal.mongodb.shard.SessionPools;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Admission;
import io.ringroute.internal.routing.Dispatcher;
import io.ringroute.internal.routing.LoadedKeys;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scopes;
import org.bson.BsonDocument;
import org.bson.BsonInt64;
import org.bson.BsonValue;
import org.bson.Document;
import org.bson.codecs.configuration.CodecRegistry;
import org.jspecify.annotations.Nullable;

/** Plans every request, for the blocking and the reactive path alike. */
public final class MongoRouter {

    private final Router router;
    private final Admission admission;
    private final Dispatcher dispatcher;
    private final Scopes scopes;
    private final LoadedKeys loadedKeys;
    private final MongoStore store;
    private final MongoCatalog catalog;
    private final UniqueIndexes uniqueIndexes = new UniqueIndexes();
    private final EntityHints hints;
    private final ReferenceReads references;
    private final SessionPools sessions;
    private final Targets targets;

    public MongoRouter(
            Router router,
            Admission admission,
            Dispatcher dispatcher,
            Scopes scopes,
            LoadedKeys loadedKeys,
            MongoCatalog catalog,
            SessionPools sessions) {
        ClientModels.selfTest();
        this.sessions = sessions;
        this.references = new ReferenceReads(scopes);
        this.router = router;
        this.admission = admission;
        this.dispatcher = dispatcher;
        this.scopes = scopes;
        this.loadedKeys = loadedKeys;
        this.store = catalog.store();
        this.catalog = catalog;
        this.targets = new Targets(store.direct(), this::home);
        this.hints = new EntityHints(catalog.entityKeys());
    }

    /** Warns of stored unique indexes that hold only within a shard. */
    public void checkIndexes() {
        store.shards().stream()
                .filter(shard -> admission.availability().isUp(Store.MONGODB, shard))
                .findFirst()
                .ifPresent(shard -> {
                    MongoDatabase database = store.direct().database(shard, Purpose.VERBATIM);
                    for (String name : MongoStore.collections(database, "*")) {
                        CollectionKey key = catalog.lookup(name);
                        if (key.isPartitioned()) {
                            database.getCollection(name)
                                    .listIndexes(BsonDocument.class)
                                    .forEach(index -> uniqueIndexes.check(key, index));
                        }
                    }
                });
    }

    /** A session of the blocking driver, for a shard that can fence. Check the call's hold afterwards. */
    public SessionPools.BorrowedSession borrowSession(String shard, SessionPools.Kind kind, Purpose client) {
        return sessions.take(
                shard, kind, () -> store.direct().factory(shard, client).getSession(kind.options()));
    }

    public Targets targets() {
        return targets;
    }

    /** Takes a document that the calling thread is about to get. */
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

    public static BsonValue comparable(BsonValue id) {
        return id.isInt32() ? new BsonInt64(id.asInt32().getValue()) : id;
    }

    String home() {
        return router.topology().home();
    }

    public Router router() {
        return router;
    }

    public Admission admission() {
        return admission;
    }

    public Dispatcher dispatcher() {
        return dispatcher;
    }

    public Scopes scopes() {
        return scopes;
    }

    public LoadedKeys loadedKeys() {
        return loadedKeys;
    }

    public MongoStore store() {
        return store;
    }

    public MongoCatalog catalog() {
        return catalog;
    }

    public UniqueIndexes uniqueIndexes() {
        return uniqueIndexes;
    }

    public SessionPools sessions() {
        return sessions;
    }

    public EntityHints hints() {
        return hints;
    }

    public ReferenceReads references() {
        return references;
    }
}
