package io.ringroute.benchmarks.calls;

import com.mongodb.ConnectionString;
import com.mongodb.MongoClientSettings;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Sorts;
import io.micrometer.core.instrument.binder.mongodb.MongoMetricsCommandListener;
import io.ringroute.benchmarks.harness.Apps;
import io.ringroute.benchmarks.harness.Comparison;
import io.ringroute.benchmarks.harness.MongoCluster;
import io.ringroute.benchmarks.shop.MongoShards;
import io.ringroute.benchmarks.shop.MongoShop;
import io.ringroute.benchmarks.shop.Tenants;
import io.ringroute.testing.Mongod;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.bson.Document;
import org.springframework.context.ApplicationContext;
import org.springframework.data.mongodb.MongoDatabaseFactory;

/** Calls on the driver's own collections, where no mapping hides the cost of routing. */
public final class MongoCalls {

    private static final String BASELINE = "Direct connection";
    private static final String RINGROUTE = "Ringroute";
    private static final String NOISE = "The same again (noise)";

    /** A way's databases: one for each shard if the caller must pick, else one. */
    private record Way(List<MongoCollection<Document>> items, List<MongoCollection<Document>> sales) {
        static Way of(List<MongoDatabase> databases) {
            return new Way(
                    databases.stream().map(each -> each.getCollection("item")).toList(),
                    databases.stream().map(each -> each.getCollection("sale")).toList());
        }
    }

    private MongoCalls() {}

    public static void run() {
        Mongod server = Mongod.dedicated();
        MongoShards shards = new MongoShards(server);
        ApplicationContext ringroute =
                Apps.anyStore(MongoShop.class).mongoShards(shards.databases).start();
        shards.fill();
        Map<String, Way> ways = new LinkedHashMap<>();
        ways.put(BASELINE, direct(shards, settings -> {}));
        ways.put(NOISE, direct(shards, settings -> {}));
        // Boot times each command of an application that has the actuator, with Ringroute or without.
        ways.put(
                "Direct, with Boot's command metrics",
                direct(
                        shards,
                        settings -> settings.addCommandListener(ringroute.getBean(MongoMetricsCommandListener.class))));
        ways.put(
                RINGROUTE,
                Way.of(List.of(ringroute.getBean(MongoDatabaseFactory.class).getMongoDatabase())));
        ways.put("mongos", mongos(shards));
        String on = " on MongoDB "
                + server.client()
                        .getDatabase("admin")
                        .runCommand(new Document("buildInfo", 1))
                        .get("version");

        Tenants tenants = shards.tenants;
        new Comparison("Keyed find" + on)
                .add(ways, (way, number) -> {
                    long id = number % Tenants.COUNT;
                    String tenant = tenants.owner(id);
                    Document found = way.items()
                            .get(tenants.shardOf(tenant) % way.items().size())
                            .find(new Document("tenant", tenant).append("_id", id))
                            .first();
                    Tenants.expect(Tenants.amount(id), found == null ? null : found.get("amount"));
                })
                .warmUp(10_000)
                .warmUp(RINGROUTE, 40_000)
                .run();
        new Comparison("Keyed insert" + on)
                .add(
                        ways,
                        (way, number) -> way.sales()
                                .get(tenants.shardOf(tenants.owner(number))
                                        % way.sales().size())
                                .insertOne(shards.document(number)))
                .warmUp(8000)
                .warmUp(RINGROUTE, 30_000)
                .run();
        ParallelMerge merge = new ParallelMerge();
        new Comparison("Sorted scatter with limit 20, over a hand-written parallel merge," + on)
                .add(ways, (way, number) -> {
                    List<Document> found = way.items().size() == 1
                            ? first(way.items().get(0))
                            : merge.first(way.items(), MongoCalls::first, item -> item.getLong("amount"));
                    Tenants.expect(
                            ParallelMerge.FIRST,
                            found.stream().map(item -> item.get("amount")).toList());
                })
                .parallel()
                .warmUp(3000)
                .warmUp(RINGROUTE, 20_000)
                .run();
    }

    private static List<Document> first(MongoCollection<Document> items) {
        return items.find()
                .sort(Sorts.ascending("amount"))
                .limit(ParallelMerge.LIMIT)
                .into(new ArrayList<>());
    }

    private static Way direct(MongoShards shards, Consumer<MongoClientSettings.Builder> customizer) {
        return Way.of(shards.databases.stream()
                .map(each -> {
                    MongoClientSettings.Builder settings =
                            MongoClientSettings.builder().applyConnectionString(new ConnectionString(each.uri()));
                    customizer.accept(settings);
                    return MongoClients.create(settings.build())
                            .getDatabase(each.direct().getName());
                })
                .toList());
    }

    private static Way mongos(MongoShards shards) {
        MongoCluster cluster = new MongoCluster(4);
        MongoDatabase shop = MongoClients.create(cluster.uri() + MongoShards.NO_WAIT_FOR_DISK)
                .getDatabase("shop");
        cluster.shardByHash(shop.getCollection("item"), "tenant");
        cluster.shardByHash(shop.getCollection("sale"), "tenant");
        shards.fill(shop, LongStream.range(0, Tenants.COUNT));
        return Way.of(List.of(shop));
    }
}
