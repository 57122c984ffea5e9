package io.ringroute.internal.mongodb.spring;

import com.mongodb.client.result.DeleteResult;
import io.ringroute.internal.mongodb.key.EntityHints;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.convert.MongoConverter;

/** Deletes an entity on its key's shard without asking the other shards. A plain {@link MongoTemplate} is routed too. */
public class RoutingMongoTemplate extends MongoTemplate {

    private final EntityHints hints;

    public RoutingMongoTemplate(MongoDatabaseFactory factory, MongoConverter converter, MongoRouter router) {
        super(factory, converter);
        this.hints = router.hints();
    }

    @Override
    public DeleteResult remove(Object entity, String collectionName) {
        Object outer = hints.swap(entity);
        try {
            return super.remove(entity, collectionName);
        } finally {
            hints.swap(outer);
        }
    }
}
