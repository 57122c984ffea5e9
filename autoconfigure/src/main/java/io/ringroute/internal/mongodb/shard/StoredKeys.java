package io.ringroute.internal.mongodb.shard;

import com.mongodb.client.AggregateIterable;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.Collation;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.StoredText;
import io.ringroute.internal.mongodb.key.CollectionKey;
import java.util.List;
import java.util.function.ObjLongConsumer;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonString;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** Lists the keys that a collection holds. */
public final class StoredKeys {

    private static final int BATCH = 5000;

    private StoredKeys() {}

    /** Gives each key with the number of its documents, and null for those that have no valid key. A key may come twice. */
    public static void forEach(
            MongoCollection<RawBsonDocument> collection,
            CollectionKey key,
            CollectionOptions options,
            ObjLongConsumer<@Nullable RecordKey> action) {
        BsonDocument fields = new BsonDocument();
        key.fields().forEach(field -> fields.put("k" + fields.size(), new BsonString("$" + field.path())));
        BsonDocument group =
                new BsonDocument(Filters.ID, fields).append("n", new BsonDocument("$sum", new BsonInt32(1)));
        AggregateIterable<RawBsonDocument> groups = collection
                .aggregate(List.of(new BsonDocument("$group", group)))
                .allowDiskUse(true)
                .batchSize(BATCH);
        if (options.collation(collection.getNamespace().getCollectionName()) != null) {
            groups.collation(Collation.builder().locale("simple").build());
        }
        groups.forEach(found -> action.accept(
                key.findKey(slot -> StoredText.field(found.getDocument(Filters.ID), "k" + slot)),
                found.getNumber("n").longValue()));
    }
}
