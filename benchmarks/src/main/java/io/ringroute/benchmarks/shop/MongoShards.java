package io.ringroute.benchmarks.shop;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Indexes;
import io.ringroute.benchmarks.harness.Apps;
import io.ringroute.testing.Mongod;
import java.util.List;
import java.util.stream.LongStream;
import org.bson.Document;

/** Four databases with a filled collection {@code item}. */
public final class MongoShards {

    /** Waiting for the disk after each write would hide what routing costs. */
    public static final String NO_WAIT_FOR_DISK = "&w=1";

    public final List<Mongod.Database> databases;
    public final Tenants tenants = new Tenants(4);

    public MongoShards(Mongod server) {
        this(Apps.several(4, server::newDatabase));
    }

    public MongoShards(List<Mongod.Database> empty) {
        databases = empty.stream()
                .map(each -> new Mongod.Database(each.uri() + NO_WAIT_FOR_DISK, each.direct()))
                .toList();
    }

    /** Call it once Ringroute has started: it refuses to begin on shards that hold data which it did not place. */
    public void fill() {
        for (int shard = 0; shard < databases.size(); shard++) {
            fill(databases.get(shard).direct(), tenants.idsOn(shard));
        }
    }

    public void fill(MongoDatabase database, LongStream ids) {
        MongoCollection<Document> items = database.getCollection("item");
        items.createIndex(Indexes.ascending("amount"));
        items.insertMany(ids.mapToObj(id -> document(id).append("_id", id)).toList());
    }

    /** Without an id. */
    public Document document(long number) {
        return new Document("tenant", tenants.owner(number)).append("amount", Tenants.amount(number));
    }
}
