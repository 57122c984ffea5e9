package io.ringroute.internal.mongodb.request;

import io.ringroute.RoutingException;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.scope.Scope;
import org.bson.BsonDocument;
import org.bson.codecs.configuration.CodecRegistry;
import org.bson.conversions.Bson;

/** A filter that notes whether it reaches the tenant filter. It cannot be encoded, so no server ever gets it. */
public final class FilterProbe implements Bson {

    public static final String COLLECTION = MongoShards.OWN_PREFIX + "probe";

    private final Scope scope = Scope.of(Key.of(COLLECTION));
    private volatile boolean filtered;

    /** The scope in which to send this filter. */
    public Scope scope() {
        return scope;
    }

    public boolean wasFiltered() {
        return filtered;
    }

    public void arrivedIn(Request request) {
        filtered = scope.equals(request.scope())
                && request.target().database() == null
                && COLLECTION.equals(request.target().collection());
    }

    @Override
    public <T> BsonDocument toBsonDocument(Class<T> documentClass, CodecRegistry codecs) {
        throw new RoutingException("This call only tests whether the template is routed.");
    }
}
