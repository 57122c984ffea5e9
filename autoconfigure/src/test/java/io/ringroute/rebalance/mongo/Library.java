package io.ringroute.rebalance.mongo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.ringroute.PartitionKey;
import io.ringroute.PartitionResolver;
import io.ringroute.SplitKey;
import io.ringroute.testing.Http;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.TestApp;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.bson.BsonDocument;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.annotation.Id;
import org.springframework.data.mongodb.core.MongoTemplate;
import tools.jackson.databind.JsonNode;

/** An application with two partitioned collections, and a way to steer its rebalance over HTTP. */
final class Library implements AutoCloseable {

    static final String REBALANCE = "/actuator/partitions/rebalance";

    @EnableAutoConfiguration
    static class Application {}

    @org.springframework.data.mongodb.core.mapping.Document("books")
    record Book(@Id String id, @PartitionKey String tenant, long edition) {}

    @org.springframework.data.mongodb.core.mapping.Document("pages")
    record Page(
            @Id String id,
            @PartitionKey String domain,
            @SplitKey String url) {}

    final ConfigurableApplicationContext context;
    final MongoTemplate template;
    final Http http;

    Library(List<Mongod.Database> shards, String... settings) {
        this(TestApp.of(Application.class).mongoShards(shards).with(settings));
    }

    Library(TestApp app) {
        context = app.web(WebApplicationType.SERVLET)
                .with("management.endpoint.partitions.access=unrestricted", "ringroute.limits.check-interval=200ms")
                .start();
        template = context.getBean(MongoTemplate.class);
        http = new Http(context);
    }

    static List<Mongod.Database> databases(int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> Mongod.shared(i).newDatabase())
                .toList();
    }

    /** Three books for each tenant. */
    void fill(int tenants) {
        template.insertAll(IntStream.range(0, 3 * tenants)
                .mapToObj(i -> new Book("b" + i, "t" + i / 3, 1))
                .toList());
    }

    JsonNode status() {
        return http.get(REBALANCE).json();
    }

    JsonNode command(String json) {
        Http.Reply reply = http.post(REBALANCE, json);
        assertThat(reply.status()).as(reply.body()).isEqualTo(200);
        return reply.json();
    }

    JsonNode awaitStatus(Predicate<JsonNode> reached) {
        return await().atMost(Duration.ofMinutes(3))
                .until(() -> http.get("/actuator/partitions").json().get("rebalance"), reached);
    }

    JsonNode awaitState(String state) {
        JsonNode status = awaitStatus(
                now -> List.of(state, "failed").contains(now.get("state").asString()) && !now.has("moving"));
        assertThat(status.get("state").asString()).as(status.toString()).isEqualTo(state);
        return status;
    }

    void rebalance() {
        command("{}");
        awaitState("balanced");
    }

    /** Looks in each shard directly, and returns what it holds. */
    List<BsonDocument> assertPlaced(List<Mongod.Database> shards, String collection, String key) {
        PartitionResolver resolver = context.getBean(PartitionResolver.class);
        List<BsonDocument> all = new ArrayList<>();
        for (int i = 0; i < shards.size(); i++) {
            for (BsonDocument stored : shards.get(i)
                    .direct()
                    .getCollection(collection, BsonDocument.class)
                    .find()) {
                assertThat(resolver.resolveForRead(stored.getString(key).getValue()))
                        .as(stored.toJson())
                        .contains("s" + i);
                all.add(stored);
            }
        }
        assertThat(all).extracting(stored -> stored.get("_id")).doesNotHaveDuplicates();
        return all;
    }

    @Override
    public void close() {
        context.close();
    }
}
