package io.ringroute.mongo;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import io.ringroute.Partitions;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.TestApp;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.Document;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.mongodb.core.MongoTemplate;

/** The shop on three real shards, beside one plain database to compare with. */
public final class Cluster implements AutoCloseable {

    public static final String A = TestApp.keyOn(0, 0);
    public static final String B = TestApp.keyOn(1, 0);
    public static final String C = TestApp.keyOn(2, 0);

    /** Shares a shard with A. */
    public static final String NEIGHBOUR = TestApp.keyOn(0, 1);

    public final List<Mongod.Database> shards = newShards(3);
    public final MongoDatabase plain = Mongod.shared(0).newDatabase().direct();
    public final ConfigurableApplicationContext app;
    public final MongoTemplate template;
    public final Partitions partitions;

    public Cluster(String... settings) {
        app = TestApp.of(Shop.class)
                .mongoShards(shards)
                .reactiveMongo()
                .with(settings)
                .start();
        template = app.getBean(MongoTemplate.class);
        partitions = app.getBean(Partitions.class);
    }

    public static List<Mongod.Database> newShards(int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> Mongod.shared(i).newDatabase())
                .toList();
    }

    public MongoCollection<Document> on(int shard, String collection) {
        return shards.get(shard).direct().getCollection(collection);
    }

    /** Looks in each shard directly. */
    public List<Long> counts(String collection) {
        return IntStream.range(0, shards.size())
                .mapToObj(shard -> on(shard, collection).countDocuments())
                .toList();
    }

    /** The indexes of the shards that the work sent commands to. */
    public List<Integer> touchedBy(Runnable work) {
        List<String> names =
                shards.stream().map(shard -> shard.direct().getName()).toList();
        return app.getBean(Shop.Wire.class).during(work).stream()
                .map(event -> names.indexOf(event.getDatabaseName()))
                .filter(index -> index >= 0)
                .distinct()
                .sorted()
                .toList();
    }

    public void empty() {
        Stream.concat(shards.stream().map(Mongod.Database::direct), Stream.of(plain))
                .forEach(database -> database.listCollectionNames().forEach(name -> {
                    if (!name.startsWith("ringroute_")
                            && !name.startsWith("system.")
                            && database.getCollection(name).find().first() != null) {
                        database.getCollection(name).deleteMany(new Document());
                    }
                }));
    }

    @Override
    public void close() {
        app.close();
    }
}
