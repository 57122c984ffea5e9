package io.ringroute.mongo;

import com.mongodb.client.MongoDatabase;

class BlockingMongoDriverTest extends MongoDriverContract {

    @Override
    MongoDatabase open() {
        return cluster.template.getDb();
    }
}
