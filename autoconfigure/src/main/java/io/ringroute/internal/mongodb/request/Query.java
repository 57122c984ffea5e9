package io.ringroute.internal.mongodb.request;

import com.mongodb.client.FindIterable;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.Collation;
import io.ringroute.internal.mongodb.bson.Filters;
import org.bson.BsonDocument;
import org.bson.RawBsonDocument;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/** A filter, with the collation and the variables that decide what it matches. */
public record Query(
        BsonDocument filter,
        @Nullable Collation collation,
        @Nullable Bson let) {

    public static Query of(BsonDocument filter, Request request) {
        return new Query(filter, (Collation) request.valueOf("collation"), (Bson) request.valueOf("let"));
    }

    public Query with(BsonDocument changed) {
        return new Query(changed, collation, let);
    }

    public boolean isById() {
        return Filters.equality(filter, Filters.ID) != null;
    }

    public FindIterable<RawBsonDocument> on(MongoCollection<?> collection) {
        return collection
                .find(filter, RawBsonDocument.class)
                .collation(collation)
                .let(let);
    }
}
