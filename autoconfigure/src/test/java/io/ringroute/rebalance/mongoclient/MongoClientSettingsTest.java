package io.ringroute.rebalance.mongoclient;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.AutoEncryptionSettings;
import com.mongodb.ClientEncryptionSettings;
import com.mongodb.ConnectionString;
import com.mongodb.MongoClientSettings;
import com.mongodb.ServerApi;
import com.mongodb.ServerApiVersion;
import com.mongodb.WriteConcern;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Indexes;
import com.mongodb.client.model.Projections;
import com.mongodb.client.model.Sorts;
import com.mongodb.client.model.Updates;
import com.mongodb.client.model.vault.EncryptOptions;
import com.mongodb.client.vault.ClientEncryption;
import com.mongodb.client.vault.ClientEncryptions;
import com.mongodb.event.CommandStartedEvent;
import io.ringroute.Partitions;
import io.ringroute.mongo.Cluster;
import io.ringroute.mongo.Shop;
import io.ringroute.rebalance.Moves;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.TestApp;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.Document;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.mongodb.autoconfigure.MongoClientSettingsBuilderCustomizer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.ReactiveMongoTemplate;

/** What an application may set on its client or its servers must change no answer, and must not get in a move's way. */
class MongoClientSettingsTest {

    private static final String A = Cluster.A;
    private static final String B = Cluster.B;
    private static final Map<String, Map<String, Object>> KEYS = Map.of("local", Map.of("key", new byte[96]));

    @EnableAutoConfiguration
    static class Application {

        @Bean
        MongoClientSettingsBuilderCustomizer custom(Environment environment) {
            return settings -> {
                if (environment.containsProperty("vault")) {
                    settings.autoEncryptionSettings(AutoEncryptionSettings.builder()
                            .keyVaultMongoClientSettings(settingsOf(environment.getProperty("vault")))
                            .keyVaultNamespace(environment.getProperty("vault-keys"))
                            .kmsProviders(KEYS)
                            .bypassAutoEncryption(true)
                            .build());
                }
                if (environment.containsProperty("strict")) {
                    settings.serverApi(ServerApi.builder()
                            .version(ServerApiVersion.V1)
                            .strict(true)
                            .build());
                }
            };
        }

        @Bean
        Shop.Wire wire() {
            return new Shop.Wire();
        }

        @Bean
        MongoClientSettingsBuilderCustomizer listening(Shop.Wire wire) {
            return settings -> settings.addCommandListener(wire);
        }
    }

    private static MongoClientSettings settingsOf(String uri) {
        return MongoClientSettings.builder()
                .applyConnectionString(new ConnectionString(uri))
                .build();
    }

    private static TestApp app() {
        return TestApp.of(Application.class)
                .with("ringroute.mongodb.collections[0].name=docs", "ringroute.mongodb.collections[0].key=/tenant");
    }

    private static MongoCollection<Document> docs(ConfigurableApplicationContext app) {
        return app.getBean(MongoTemplate.class).getCollection("docs");
    }

    private static MongoCollection<Document> docs(Mongod.Database shard) {
        return shard.direct().getCollection("docs");
    }

    private static List<BsonDocument> pipeline(String json) {
        return BsonArray.parse(json).stream().map(BsonValue::asDocument).toList();
    }

    private static Document failPoint(String name, Object mode, String data) {
        return new Document("configureFailPoint", name).append("mode", mode).append("data", Document.parse(data));
    }

    /** Over what one command can carry, on two shards. */
    private static List<Document> large(Object secret) {
        return IntStream.range(0, 14)
                .mapToObj(i -> new Document("tenant", i % 2 == 0 ? A : B)
                        .append("secret", secret)
                        .append("pad", "x".repeat(1 << 20)))
                .toList();
    }

    @Test
    void encryptedFieldsStayEncryptedInAMoveAndInAMerge() {
        Mongod.Database vault = Mongod.shared(0).newDatabase();
        String keys = vault.direct().getName() + ".keys";
        BsonBinary secret;
        try (ClientEncryption encryption = ClientEncryptions.create(ClientEncryptionSettings.builder()
                .keyVaultMongoClientSettings(settingsOf(vault.uri()))
                .keyVaultNamespace(keys)
                .kmsProviders(KEYS)
                .build())) {
            secret = encryption.encrypt(
                    new BsonString("confidential"),
                    new EncryptOptions("AEAD_AES_256_CBC_HMAC_SHA_512-Deterministic")
                            .keyId(encryption.createDataKey("local")));
        }
        List<Mongod.Database> shards = Cluster.newShards(3);
        docs(shards.get(0)).insertMany(large(secret));
        try (ConfigurableApplicationContext app = app().mongoShards(shards)
                .reactiveMongo()
                .with("vault=" + vault.uri(), "vault-keys=" + keys, "strict=true")
                .start()) {
            Moves.rebalance(app);

            assertThat(docs(shards.get(1)).countDocuments(new Document("tenant", B).append("secret", secret)))
                    .isEqualTo(7);
            List<CommandStartedEvent> sent = app.getBean(Shop.Wire.class).during(() -> {
                List<BsonDocument> gathered = pipeline(
                        "[{$facet: {all: [{$group: {_id: '$secret', stored: {$first: {$type: '$secret'}}, n: {$sum: 1}}}]}}]");
                Document expected = Document.parse("{all: [{_id: 'confidential', stored: 'binData', n: 14}]}");
                assertThat(docs(app).aggregate(gathered).first()).isEqualTo(expected);
                assertThat(app.getBean(ReactiveMongoTemplate.class)
                                .execute("docs", docs -> docs.aggregate(gathered))
                                .blockFirst())
                        .isEqualTo(expected);
                assertThat(docs(app)
                                .aggregate(pipeline(
                                        "[{$unionWith: 'docs'}, {$group: {_id: {$type: '$secret'}, n: {$sum: 1}}}]"))
                                .first())
                        .isEqualTo(Document.parse("{_id: 'binData', n: 28}"));
                assertThat(docs(app)
                                .find()
                                .projection(Projections.include("secret"))
                                .sort(Sorts.ascending("secret"))
                                .map(found -> found.get("secret"))
                                .into(new ArrayList<>()))
                        .hasSize(14)
                        .containsOnly("confidential");
                assertThat(docs(app).distinct("secret", String.class).into(new ArrayList<>()))
                        .containsExactly("confidential");
            });
            assertThat(sent)
                    .extracting(CommandStartedEvent::getCommandName)
                    .as("the scratch collection was used")
                    .contains("insert");
        }
    }

    @Test
    void aMergeAndAWriteWithoutAKeyAreRightWhileNoMajorityHasTheLatestWrites() {
        List<Mongod.Database> shards = Cluster.newShards(3);
        try (ConfigurableApplicationContext app = app().mongoShards(shards)
                .with("ringroute.mongodb.options.readConcernLevel=majority")
                .start()) {
            docs(app).withWriteConcern(WriteConcern.MAJORITY).insertMany(large(1));
            MongoDatabase admin = Mongod.shared(0).client().getDatabase("admin");
            // Holds back what a read at majority sees, as a slow secondary does.
            admin.runCommand(failPoint("disableSnapshotting", "alwaysOn", "{}"));
            try {
                assertThat(docs(app)
                                .aggregate(pipeline("[{$facet: {n: [{$count: 'n'}]}}]"))
                                .first())
                        .isEqualTo(Document.parse("{n: [{n: 14}]}"));

                docs(shards.get(0))
                        .withWriteConcern(WriteConcern.W1)
                        .insertOne(new Document("tenant", A).append("fresh", true));
                assertThat(docs(app)
                                .withWriteConcern(WriteConcern.W1)
                                .deleteOne(new Document("fresh", true))
                                .getDeletedCount())
                        .isEqualTo(1);
            } finally {
                admin.runCommand(failPoint("disableSnapshotting", "off", "{}"));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"timeoutMS", "socketTimeoutMS"})
    void aMoveOutlastsTheClientsTimeoutAndCleansUpWithoutTransactions(String timeout) {
        List<Mongod.Database> shards = Cluster.newShards(3);
        docs(shards.get(0))
                .insertMany(List.of(new Document("tenant", A), new Document("tenant", B), new Document("tenant", B)));
        MongoDatabase source = Mongod.shared(0).client().getDatabase("admin");
        MongoDatabase target = Mongod.shared(1).client().getDatabase("admin");
        try (ConfigurableApplicationContext app = app().mongoShards(shards)
                .with("ringroute.mongodb.options.appName=slow", "ringroute.mongodb.options." + timeout + "=1000")
                .start()) {
            source.runCommand(failPoint(
                    "failCommand",
                    "alwaysOn",
                    "{appName: 'slow', failCommands: ['commitTransaction'], errorCode: 388}"));
            target.runCommand(failPoint(
                    "failCommand",
                    "alwaysOn",
                    "{appName: 'slow', failCommands: ['insert'], namespace: '"
                            + docs(shards.get(1)).getNamespace() + "', blockConnection: true, blockTimeMS: 1500}"));
            Moves.rebalance(app);
        } finally {
            Stream.of(source, target).forEach(admin -> admin.runCommand(failPoint("failCommand", "off", "{}")));
        }
        assertThat(shards).extracting(shard -> docs(shard).countDocuments()).containsExactly(1L, 2L, 0L);
    }

    @Test
    @Tag("long") // It indexes a million words.
    void aCleanUpThatOutgrowsTheCacheEnds() {
        try (Mongod small = Mongod.dedicated()) {
            small.client()
                    .getDatabase("admin")
                    .runCommand(Document.parse("{setParameter: 1, wiredTigerEngineRuntimeConfig: 'cache_size=256M'}"));
            List<Mongod.Database> shards = List.of(small.newDatabase(), small.newDatabase(), small.newDatabase());
            docs(shards.get(0)).createIndex(Indexes.text("body"));
            Random random = new Random(1);
            for (int batch = 0; batch < 20; batch++) {
                docs(shards.get(0))
                        .insertMany(Stream.generate(() -> new Document("tenant", B)
                                        .append(
                                                "body",
                                                random.ints(250, 0, 30_000)
                                                        .mapToObj(word -> "w" + word)
                                                        .collect(Collectors.joining(" "))))
                                .limit(200)
                                .toList());
            }
            try (ConfigurableApplicationContext app = app().mongoShards(shards).start()) {
                Moves.rebalance(app);
            }
            assertThat(shards).extracting(shard -> docs(shard).countDocuments()).containsExactly(0L, 4000L, 0L);
        }
    }

    @Test
    void withNoShardsListedTheStrictApiAndASetThatHasLostItsSecondaryWork() {
        List<Mongod> members = Mongod.replicaSet(3, 1);
        try {
            members.subList(0, 2).stream().filter(member -> !member.isPrimary()).forEach(Mongod::kill);
            try (ConfigurableApplicationContext app = app().with(
                            "spring.mongodb.uri=" + Mongod.uriOf(members), "strict=true")
                    .start()) {
                Stream.of(A, B).forEach(tenant -> docs(app).insertOne(new Document("tenant", tenant)));

                assertThat(app.getBean(Partitions.class)
                                .call(
                                        A,
                                        () -> docs(app)
                                                .updateMany(new Document(), Updates.set("n", 1))
                                                .getModifiedCount()))
                        .isEqualTo(1);
                assertThat(docs(app).countDocuments()).isEqualTo(2);
            }
        } finally {
            members.forEach(Mongod::close);
        }
    }
}
