package io.ringroute.mongo;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.testing.Mongod;
import io.ringroute.testing.TestApp;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.bson.Document;
import org.junit.jupiter.api.Test;
import org.springframework.data.domain.Sort;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.query.Query;

/** Reads a million documents in a JVM of its own, whose heap could not hold them. */
class LargeScatterTest {

    private static final int DOCUMENTS = 1_000_000;

    @Test
    void aMillionDocumentsStreamThroughASmallHeap() throws Exception {
        List<Mongod.Database> shards = Cluster.newShards(3);
        TestApp.of(Shop.class).mongoShards(shards).start().close();
        List<String> tenants = List.of(Cluster.A, Cluster.B, Cluster.C);
        for (int shard = 0; shard < 3; shard++) {
            shards.get(shard)
                    .direct()
                    .aggregate(MongoDriverContract.pipeline("[{$documents: [{n: {$range: [" + shard + ", " + DOCUMENTS
                            + ", 3]}}]}, {$unwind: '$n'}," + "{$project: {_id: '$n', tenant: '" + tenants.get(shard)
                            + "', amount: '$n', name: '" + "x".repeat(150) + "'}}, {$out: 'orders'}]"))
                    .toCollection();
        }
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx128m",
                "-XX:+ExitOnOutOfMemoryError",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                Reader.class.getName()));
        shards.forEach(shard -> command.add(shard.uri()));
        Process reader = new ProcessBuilder(command).redirectErrorStream(true).start();
        assertThat(new String(reader.getInputStream().readAllBytes(), StandardCharsets.UTF_8))
                .contains("in order: 1000000", "deep page: [290000, 290001]");
        shards.forEach(shard -> shard.direct().drop());
    }

    static final class Reader {

        public static void main(String[] uris) {
            try (var app = TestApp.of(Shop.class)
                    .mongoShards(Stream.of(uris)
                            .map(uri -> new Mongod.Database(uri, null))
                            .toList())
                    .start()) {
                MongoTemplate template = app.getBean(MongoTemplate.class);
                AtomicInteger next = new AtomicInteger();
                template.stream(new Query().with(Sort.by("_id")), Document.class, "orders")
                        .forEach(order -> next.compareAndSet(order.getInteger("amount"), next.get() + 1));
                System.out.println("in order: " + next);
                System.out.println("deep page: "
                        + template
                                .find(
                                        new Query()
                                                .with(Sort.by("id"))
                                                .skip(290_000)
                                                .limit(2),
                                        Shop.Order.class)
                                .stream()
                                .map(Shop.Order::amount)
                                .toList());
            }
        }
    }
}
