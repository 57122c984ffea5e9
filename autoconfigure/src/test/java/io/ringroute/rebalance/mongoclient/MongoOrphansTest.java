package io.ringroute.rebalance.mongoclient;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Collation;
import com.mongodb.client.model.CollationStrength;
import com.mongodb.client.model.CreateCollectionOptions;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.rebalance.mover.RebalancePlan;
import io.ringroute.mongo.Cluster;
import io.ringroute.rebalance.Moves;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.TestApp;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.bson.Document;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.mongodb.core.MongoTemplate;

/** No move leaves a document behind unnoticed: orphans are brought home, and collections without a key are named. */
class MongoOrphansTest {

    @EnableAutoConfiguration
    static class Application {}

    private final List<Mongod.Database> shards = Cluster.newShards(3);

    private TestApp app() {
        return TestApp.of(Application.class)
                .mongoShards(shards)
                .with("ringroute.mongodb.collections[0].name=docs", "ringroute.mongodb.collections[0].key=/tenant");
    }

    private MongoCollection<Document> on(int shard, String name) {
        return shards.get(shard).direct().getCollection(name);
    }

    private void put(int shard, String id, String tenant, int n) {
        on(shard, "docs")
                .insertOne(new Document("_id", id).append("tenant", tenant).append("n", n));
    }

    private List<String> stored(int shard) {
        return on(shard, "docs")
                .find()
                .map(found -> found.getString("_id") + found.get("n"))
                .into(new ArrayList<>());
    }

    private static List<String> scattered(ConfigurableApplicationContext app) {
        return app.getBean(MongoTemplate.class)
                .getCollection("docs")
                .find()
                .map(found -> found.getString("_id"))
                .into(new ArrayList<>());
    }

    /** The first batch arrives, and no later write does. The owner's errors are a refusal and a broken connection. */
    @ParameterizedTest
    @ValueSource(strings = {"errorCode: 8", "closeConnection: true"})
    void aMergeThatBreaksOffLeavesEachDocumentOnOneShard(String fault) {
        MongoDatabase owner = Mongod.shared(1).client().getDatabase("admin");
        try (ConfigurableApplicationContext app = app().with(
                        "ringroute.mongodb.options.appName=merge", "ringroute.rebalance.max-wait=5s")
                .start()) {
            List<String> ids = IntStream.range(0, 1001).mapToObj(i -> "id" + i).toList();
            on(0, "docs")
                    .insertMany(ids.stream()
                            .map(id -> new Document("_id", id).append("tenant", Cluster.B))
                            .toList());
            owner.runCommand(Document.parse(
                    "{configureFailPoint: 'failCommand', mode: {skip: 1}, data: {appName: 'merge', failCommands: ['insert', 'delete'], namespace: '%s', %s}}"
                            .formatted(on(1, "docs").getNamespace(), fault)));
            app.getBean(Rebalancer.class).start(null);

            assertThat(Moves.awaitNote(app)).isNotEmpty();
            assertThat(scattered(app)).hasSameSizeAs(ids).containsAll(ids);
        } finally {
            owner.runCommand(Document.parse("{configureFailPoint: 'failCommand', mode: 'off'}"));
        }
    }

    @Test
    void orphansJoinTheirKeysDocumentsOrFailByNameWithEachOnOneShard() {
        try (ConfigurableApplicationContext app = app().start()) {
            Collation caseless = Collation.builder()
                    .locale("en")
                    .collationStrength(CollationStrength.PRIMARY)
                    .build();
            shards.forEach(shard ->
                    shard.direct().createCollection("docs", new CreateCollectionOptions().collation(caseless)));
            put(0, "a", Cluster.B, 1);
            put(1, "b", Cluster.B, 1);
            put(0, "c", Cluster.B, 1);
            put(1, "c", Cluster.B, 1);
            put(1, "d", Cluster.A, 1);

            Moves.rebalance(app);
            assertThat(stored(0)).containsExactly("d1");
            assertThat(stored(1)).containsExactlyInAnyOrder("a1", "b1", "c1");

            put(0, "e", Cluster.B, 1);
            put(0, "A", Cluster.B, 2);
            put(0, "b", Cluster.B, 2);
            app.getBean(Rebalancer.class).start(null);
            assertThat(Moves.awaitNote(app)).contains("'docs' cannot move to shard 's1'");
            assertThat(scattered(app)).containsExactlyInAnyOrder("a", "b", "c", "d", "e", "A", "b");
            assertThat(stored(0)).containsExactlyInAnyOrder("d1", "A2", "b2");
            assertThat(stored(1)).containsExactlyInAnyOrder("a1", "b1", "c1", "e1");

            on(0, "docs").deleteMany(new Document("n", 2));
            Moves.rebalance(app);
            assertThat(stored(1)).containsExactlyInAnyOrder("a1", "b1", "c1", "e1");
        }
    }

    @Test
    void anIdThatAnotherTenantHasOnTheTargetFailsTheMoveAndBothStay() {
        app().start().close();
        put(0, "a", Cluster.A, 1);
        put(1, "a", Cluster.B, 2);
        try (ConfigurableApplicationContext app = app().with(
                        "ringroute.shards.s1.weight=0", "ringroute.shards.s2.weight=0")
                .start()) {
            app.getBean(Rebalancer.class).start(null);

            assertThat(Moves.awaitNote(app)).contains("'docs' cannot move to shard 's0'", "same id");
            assertThat(List.of(stored(0), stored(1))).containsExactly(List.of("a1"), List.of("a2"));
        }
    }

    @Test
    void thePlanListsWhatStaysAndAsksWhereDoubtfulCollectionsBelong() {
        try (ConfigurableApplicationContext app = app().with(
                        "ringroute.mongodb.collections[1].name=home_*",
                        "ringroute.mongodb.collections[1].place=home",
                        "ringroute.mongodb.collections[2].name=jobs",
                        "ringroute.mongodb.collections[2].place=local")
                .start()) {
            put(0, "a", Cluster.B, 1);
            put(1, "b", Cluster.A, 1);
            on(0, "settings").insertOne(new Document("colour", "red"));
            List.of(on(0, "audit"), on(0, "home_log"), on(1, "jobs"), on(1, "notes"))
                    .forEach(each -> each.insertOne(new Document("tenant", Cluster.B)));

            RebalancePlan plan = await().until(app.getBean(Rebalancer.class)::plan, Objects::nonNull);

            assertThat(plan.staying())
                    .extracting(
                            RebalancePlan.Staying::dataset,
                            each -> each.shards().get(0))
                    .containsExactly(
                            tuple("audit", "s0"),
                            tuple("home_log", "s0"),
                            tuple("jobs", "s1"),
                            tuple("notes", "s1"),
                            tuple("settings", "s0"));
            assertThat(plan.obstacles())
                    .satisfiesExactly(
                            first -> assertThat(first).contains("'audit'", "'tenant'", "place: home"),
                            second -> assertThat(second).contains("'notes'", "'s1'", "place: local"));
        }
    }

    @Test
    void aPlaceBesideAKeyStopsTheStart() {
        assertThatThrownBy(() -> app().with(
                                "ringroute.mongodb.collections[0].place=home",
                                "logging.level.org.springframework.boot=off")
                        .start())
                .rootCause()
                .hasMessageContaining("with a place is not valid");
    }
}
