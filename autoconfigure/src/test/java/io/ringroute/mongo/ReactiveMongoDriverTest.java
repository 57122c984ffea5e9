package io.ringroute.mongo;

import com.mongodb.client.MongoDatabase;

class ReactiveMongoDriverTest extends MongoDriverContract {

    @Override
    MongoDatabase open() {
        return BlockingView.of(cluster.app);
    }
}
