package io.ringroute.setup;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.PartitionResolver;
import io.ringroute.internal.placement.PlacementRules;
import io.ringroute.internal.topology.TopologyKeeper;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The same settings place keys alike, whichever kind of source they come from. */
class PropertySourcesTest {

    @TempDir
    Path folder;

    private static PlacementRules rulesOf(Launch launch) {
        try (var app = launch.start()) {
            return app.getBean(TopologyKeeper.class).current().record().rules();
        }
    }

    @Test
    void yamlPropertiesAndVariablesAgree() {
        PlacementRules yaml = rulesOf(new Launch(folder).yaml("""
                ringroute:
                  shards:
                    "01": { jdbc.url: "H2:b", weight: 2 }
                    s0: { jdbc.url: "H2:a" }
                  ring: { virtualNodes: 16, hash: xxh3 }
                  pins:
                    - { key: "007", shard: s0 }
                    - { key: 17841, shard: "01" }
                    - { key: München.DE, shard: s0 }
                    - { parts: [eu, toys], shard: s0 }
                  splits: [{ key: example.org, shards: 2 }]
                  tenant.exempt-paths: []
                """));
        PlacementRules properties = rulesOf(new Launch(folder).properties("""
                ringroute.shards.s0.jdbc.url=H2:a
                ringroute.shards.01.jdbc.url=H2:b
                ringroute.shards.01.weight=2
                ringroute.ring.virtual-nodes=16
                ringroute.ring.hash=xxh3
                ringroute.pins[0].key=007
                ringroute.pins[0].shard=s0
                ringroute.pins[1].key=17841
                ringroute.pins[1].shard=01
                ringroute.pins[2].key=M\\u00fcnchen.DE
                ringroute.pins[2].shard=s0
                ringroute.pins[3].parts=eu,toys
                ringroute.pins[3].shard=s0
                ringroute.splits[0].key=example.org
                ringroute.splits[0].shards=2
                """));
        PlacementRules variables = rulesOf(new Launch(folder).variables("""
                RINGROUTE_SHARDS_S0_JDBC_URL=H2:a
                RINGROUTE_SHARDS_01_JDBC_URL=H2:b
                RINGROUTE_SHARDS_01_WEIGHT=2
                RINGROUTE_RING_VIRTUAL_NODES=16
                RINGROUTE_RING_HASH=XXH3
                RINGROUTE_PINS_0_KEY=007
                RINGROUTE_PINS_0_SHARD=s0
                RINGROUTE_PINS_1_KEY=17841
                RINGROUTE_PINS_1_SHARD=01
                RINGROUTE_PINS_2_KEY=München.DE
                RINGROUTE_PINS_2_SHARD=s0
                RINGROUTE_PINS_3_PARTS_0=eu
                RINGROUTE_PINS_3_PARTS_1=toys
                RINGROUTE_PINS_3_SHARD=s0
                RINGROUTE_SPLITS_0_KEY=example.org
                RINGROUTE_SPLITS_0_SHARDS=2
                RINGROUTE_VERSION=set by a script
                RINGROUTE_MONGODB_SERVICE_HOST=set by Kubernetes
                """));

        assertThat(yaml).isEqualTo(properties).isEqualTo(variables);
        assertThat(yaml.weights()).isEqualTo(Map.of("01", 2, "s0", 1));
        assertThat(yaml.pins()).containsOnlyKeys("007", "17841", "München.DE", "eu\u001Ftoys");
        assertThat(yaml.virtualNodes()).isEqualTo(16);
    }

    @Test
    void yamlCanGiveAKeyThatHasQuotesOrASpace() {
        Launch launch = new Launch(folder).yaml("""
                ringroute.shards.s0.jdbc.url: "H2:a"
                ringroute.pins: [{ key: '"a"', shard: s0 }, { key: "“b”", shard: s0 }, { key: "c ", shard: s0 }]
                """);
        assertThat(rulesOf(launch).pins()).containsOnlyKeys("\"a\"", "“b”", "c ");
    }

    @ParameterizedTest
    @ValueSource(strings = {"EUWEST", "EU_WEST"})
    void aVariableReachesAShardWhoseNameHasAHyphen(String spelling) {
        Launch launch = new Launch(folder)
                .yaml("ringroute.shards: { eu-west.weight: 1, us.jdbc.url: 'H2:b' }")
                .variables("RINGROUTE_SHARDS_" + spelling + "_JDBC_URL=H2:a");
        try (var app = launch.start()) {
            assertThat(app.getBean(PartitionResolver.class).resolveForRead(null))
                    .containsExactly("eu-west", "us");
        }
    }
}
