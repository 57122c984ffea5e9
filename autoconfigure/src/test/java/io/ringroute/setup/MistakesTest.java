package io.ringroute.setup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.PartitionKey;
import io.ringroute.internal.autoconfigure.RingrouteAutoConfiguration;
import io.ringroute.internal.autoconfigure.RingrouteJpaAutoConfiguration;
import io.ringroute.internal.autoconfigure.RingrouteRepositoriesAutoConfiguration;
import io.ringroute.internal.key.SetupException;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.SqlDatabase;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.data.mongodb.autoconfigure.DataMongoAutoConfiguration;
import org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.data.mongodb.MongoManagedTypes;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;

/** Each mistake stops a real start with Boot's failure report, and no password is printed on the way. */
@ExtendWith(OutputCaptureExtension.class)
class MistakesTest {

    private static final String TWO_SHARDS = """
            ringroute.shards.s0.jdbc: { url: "H2:a", password: hunter2 }
            ringroute.shards.s1.jdbc: { url: "H2:b", password: hunter2 }
            """;

    private Launch launch;
    private CapturedOutput output;

    @BeforeEach
    void prepare(@TempDir Path folder, CapturedOutput output) {
        launch = new Launch(folder);
        this.output = output;
    }

    private void assertReported(String cause, String remedy) {
        int before = output.length();
        assertThatThrownBy(() -> launch.start().close()).isInstanceOf(RuntimeException.class);
        assertThat(output.toString().substring(before))
                .containsSubsequence("APPLICATION FAILED TO START", "Description:", cause, "Action:", remedy)
                .doesNotContain("hunter2");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ringroute.ring.virtual-node: 16                     | ringroute.ring.virtual-node  | Did you mean 'virtual-nodes'?
            ringroute.enable: false                             | settings.yaml                | Did you mean 'enabled'?
            ringroute.tenants.header: X-Tenant                  | not a Ringroute setting      | Did you mean 'tenant'?
            ringroute.enabled:                                  | ringroute.enabled is empty   | true or false
            ringroute.enabled: ${UNSET_SWITCH:}                 | ringroute.enabled is empty   | true or false
            ringroute.enabled: ture                             | ringroute.enabled            | Update
            ringroute.limits.shard-timeout: 5                   | means 5 milliseconds         | as in 5s
            ringroute.limits.shard-timeout: 5ms                 | too few for a shard          | its unit
            ringroute.rebalance.max-wait: ${UNSET_WAIT:30}      | means 30 milliseconds        | as in 30s
            ringroute.limits.merge-memory: 128                  | means 128 bytes              | as in 128MB
            ringroute.colour: red                               | ringroute.colour             | home-shard
            ringroute.shards.s1.jdbc.pasword: hunter2           | s1.jdbc.pasword              | Did you mean 'password'?
            ringroute.shards.s2.jdbc: jdbc:x://me:hunter2@db/a  | is a group of settings       | url
            ringroute.shards.s2: mongodb://me:hunter2@db/a      | is a group of settings       | mongodb
            ringroute.pins: { acme: s1 }                        | treats a list as a map       | Start each entry
            ringroute.pins: [{ key: acme, shard: s9 }]          | 's9', which is not listed    | [s0, s1]
            ringroute.pins: [{ key: acme, shard: S1 }]          | 'S1', which is not listed    | [s0, s1]
            ringroute.pins: [{ key: acme }]                     | names no shard               | [s0, s1]
            ringroute.pins: [{ key: 007, shard: s1 }]           | pins[0].key                  | quotes
            ringroute.pins: [{ key: no, shard: s1 }]            | loses its spelling           | quotes
            ringroute.pins: [{ key: null, shard: s1 }]          | loses its spelling           | quotes
            ringroute.pins: [{ parts: [eu, 1.10], shard: s1 }]  | pins[0].parts[1]             | quotes
            ringroute.pins: [{ key: “007”, shard: s1 }]         | part of the value            | straight quotes
            ringroute.splits: [{ key: 1_000, shards: 2 }]       | splits[0].key                | quotes
            ringroute.ring.virtual-nodes: 010                   | virtual-nodes                | quotes
            ringroute.shards.S2.jdbc.url: H2:c                  | 'S2' is not allowed          | lower-case
            ringroute.shards.sü2.jdbc.url: H2:c                 | is not allowed               | lower-case
            ringroute.shards.s-1.weight: 2                      | differ only in hyphens       | rename
            ringroute.shards: { 01: { jdbc.url: "H2:c" } }      | reads as a number            | in quotes
            ringroute.shards: [{ jdbc.url: "H2:c" }]            | as a list                    | under its name
            ringroute.shards.s1.weight: -1                      | weight of shard 's1'         | whole number
            ringroute.shards.s1.weight: 1.5                     | weight of shard 's1'         | whole number
            ringroute.shards.s2.jdbc.url: H2:a                  | 's0' and 's2' have the same  | of its own
            ringroute.shards.s2.jdbc.url: jdbc:db2://me:hunter2@127.0.0.1/a | No JDBC driver   | Add the database's driver
            ringroute.ranges.list: [{ to: m, shard: s0 }, { from: n, shard: s1 }] | 'n'        | Correct
            """)
    void inYaml(String line, String cause, String remedy) {
        launch.yaml(TWO_SHARDS + line);
        assertReported(cause, remedy);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            RINGROUTE_SHARDS_S1_JDBC_PASWORD=hunter2 | RINGROUTE_SHARDS_S1_JDBC_PASWORD | Did you mean 'password'?
            RINGROUTE_SHARD_S2_JDBC_URL=H2:c         | an environment variable          | Did you mean 'shards'?
            RINGROUTE_PINS_0_KEY="007"               | part of the value                | Remove them
            RINGROUTE_RING_NODES=16                  | RINGROUTE_RING_NODES             | virtual-nodes
            RINGROUTE_SHARDS_EU_WEST_JDBC_URL=H2:c   | not a Ringroute setting          | hyphen
            """)
    void inAVariable(String line, String cause, String remedy) {
        launch.yaml(TWO_SHARDS).variables(line);
        assertReported(cause, remedy);
    }

    @ParameterizedTest
    @ValueSource(strings = {"acme ", "\"007\"", "'007'"})
    void strayMarksInAPropertiesFile(String key) {
        launch.yaml(TWO_SHARDS).properties("ringroute.pins[0].key=" + key + "\nringroute.pins[0].shard=s1");
        assertReported("part of the value", "Remove them");
    }

    @ParameterizedTest
    @ValueSource(strings = {"yes", "on", "1", "TRUE "})
    void everySpellingOfTrueTurnsRoutingOn(String value) {
        try (var context =
                launch.yaml(TWO_SHARDS).properties("ringroute.enabled=" + value).start()) {
            assertThat(context.getBeansOfType(io.ringroute.Partitions.class)).hasSize(1);
        }
    }

    @Test
    void utf8InAPropertiesFile() {
        launch.yaml(TWO_SHARDS).properties("ringroute.pins[0].key=münchen\nringroute.pins[0].shard=s1");
        assertReported("ISO-8859-1", "escapes");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            uri: "URI", ssl-bundle: vault | ringroute.adopt: false                   | SSL bundle 'vault'        | spring.ssl.bundle
            uri: "URI"                    | ringroute.mongodb.options.maxPoolSze: 3  | 'maxPoolSze'              | maxPoolSize
            uri: "mongodb://me:hunter2@x@127.0.0.1/a" | ringroute.adopt: false       | not a valid connection    | percent-encoded
            uri: "URI"                    | ringroute.limits.shard-timeout: 2s       | shard 's0' (mongodb)      | Bring every shard up
            """)
    void inMongoDb(String shard, String line, String cause, String remedy) {
        String unknownUser = Mongod.shared(0).newDatabase().uri().replace("//", "//me:hunter2@");
        launch.yaml("ringroute.shards.s0.mongodb: { " + shard.replace("URI", unknownUser) + " }\n" + line);
        assertReported(cause, remedy);
    }

    @Test
    void settingsThatContradictTheStoredTopology() {
        launch.yaml(TWO_SHARDS).start().close();

        launch.yaml(TWO_SHARDS.replace(":a", ":x").replace(":b", ":a").replace(":x", ":b"));
        assertReported("leads to the database of shard 's1'", "swapped");

        launch.yaml(TWO_SHARDS.lines().findFirst().orElseThrow());
        assertReported("[s1] hold data but are not listed", "List them again");

        new SqlDatabase(launch.url("b"), "", "hunter2")
                .direct()
                .update("update ringroute_topology set content = replace(content, 'format 1', 'format 99')");
        launch.yaml(TWO_SHARDS);
        assertReported("has format 99", "Upgrade");
    }

    record Priced(String id, @PartitionKey double price) {}

    @Test
    void anUnsupportedKeyType() {
        launch.yaml("ringroute.shards.s0.mongodb.uri: "
                        + Mongod.shared(0).newDatabase().uri())
                .with(MongoEntities.class);
        assertReported("'price' of the unsupported type double", "UUID");
    }

    @ImportAutoConfiguration(DataMongoAutoConfiguration.class)
    static class MongoEntities {
        @Bean
        MongoManagedTypes entities() {
            return MongoManagedTypes.from(Priced.class);
        }
    }

    /** Stands for the annotation of Spring Data for Azure Cosmos DB. */
    interface Cosmos {
        @Retention(RetentionPolicy.RUNTIME)
        @interface PartitionKey {}
    }

    record CosmosOrder(String id, @Cosmos.PartitionKey String tenant) {}

    @ImportAutoConfiguration(DataMongoAutoConfiguration.class)
    static class CosmosImport {
        @Bean
        MongoManagedTypes entities() {
            return MongoManagedTypes.from(CosmosOrder.class);
        }
    }

    @Test
    void cosmosPartitionKeyInPlaceOfOurs() {
        launch.yaml("ringroute.shards.s0.mongodb.uri: "
                        + Mongod.shared(0).newDatabase().uri())
                .with(CosmosImport.class);
        assertReported("Cosmos$PartitionKey on 'tenant'", "Import io.ringroute.PartitionKey");
    }

    @jakarta.persistence.Entity
    static class HibernateOrder {
        @jakarta.persistence.Id
        String id;

        @org.hibernate.annotations.PartitionKey
        String tenant;
    }

    @ImportAutoConfiguration({
        HibernateJpaAutoConfiguration.class,
        RingrouteJpaAutoConfiguration.class,
        RingrouteRepositoriesAutoConfiguration.class
    })
    static class HibernateImport {
        @Bean
        PersistenceManagedTypes entities() {
            return PersistenceManagedTypes.of(HibernateOrder.class.getName());
        }
    }

    @Test
    void hibernatesPartitionKeyInPlaceOfOurs() {
        launch.yaml(TWO_SHARDS).with(HibernateImport.class);
        assertReported("org.hibernate.annotations.PartitionKey on 'tenant'", "Import io.ringroute.PartitionKey");
    }

    @Test
    void aMissingMongoDriver() {
        new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(RingrouteAutoConfiguration.class))
                .withClassLoader(new FilteredClassLoader("com.mongodb.client"))
                .withPropertyValues("ringroute.shards.s0.mongodb.uri=mongodb://127.0.0.1/unused")
                .run(context -> assertThat(context)
                        .getFailure()
                        .hasMessageContainingAll("MongoClient is not on", "spring-boot-starter-data-mongodb")
                        .satisfies(failure -> assertThat(NestedExceptionUtils.getMostSpecificCause(failure))
                                .isInstanceOf(SetupException.class)));
    }
}
