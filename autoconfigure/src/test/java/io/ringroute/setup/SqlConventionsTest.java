package io.ringroute.setup;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.HashGenerator;
import io.ringroute.PartitionResolver;
import io.ringroute.internal.autoconfigure.RingrouteHealthAutoConfiguration;
import io.ringroute.testing.TestApp;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthContributor;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.PropertySource;

/** What a Spring Boot user expects of any starter, on SQL shards. */
class SqlConventionsTest {

    private static final String TWO_SHARDS = "ringroute.shards: { s0.jdbc.url: 'H2:a', s1.jdbc.url: 'H2:b' }";

    @TempDir
    Path folder;

    @ImportAutoConfiguration(RingrouteHealthAutoConfiguration.class)
    static class OwnBeans {
        /** Puts every key where the first point of s1 is. */
        @Bean
        HashGenerator hash() {
            return bytes -> HashGenerator.MD5.hash(
                    new String(bytes, StandardCharsets.UTF_8).contains("#")
                            ? bytes
                            : "s1#0".getBytes(StandardCharsets.UTF_8));
        }

        @Bean
        HealthIndicator dbHealthIndicator() {
            return () -> Health.unknown().build();
        }
    }

    @Test
    void ourHashAndHealthBackOffForTheUsers() {
        try (var app = new Launch(folder).yaml(TWO_SHARDS).with(OwnBeans.class).start()) {
            assertThat(Stream.of(TestApp.keyOn(0, 0), TestApp.keyOn(1, 0)))
                    .map(app.getBean(PartitionResolver.class)::resolveForCreate)
                    .containsExactly("s1", "s1");
            assertThat(app.getBeanNamesForType(HealthContributor.class))
                    .containsExactly(
                            "dbHealthIndicator",
                            "ringrouteTransactionsHealthIndicator",
                            "ringrouteReferenceTablesHealthIndicator",
                            "ringrouteUniqueRowsHealthIndicator");
        }
    }

    @PropertySource("file:${late}")
    static class LateSettings {}

    @Test
    void ourDefaultsSeeShardsFromAPropertySourceAndYieldToIt() throws IOException {
        Launch launch = new Launch(folder).with(LateSettings.class);
        Path late = Files.write(
                folder.resolve("late.properties"),
                List.of(
                        "ringroute.shards.s0.jdbc.url=" + launch.url("a"),
                        "ringroute.shards.s1.jdbc.url=" + launch.url("b"),
                        "spring.test.database.replace=non_test"));
        try (var app = launch.variables("LATE=" + late).start()) {
            assertThat(app.getEnvironment().getProperty("spring.jpa.open-in-view"))
                    .isEqualTo("false");
            assertThat(app.getEnvironment().getProperty("spring.test.database.replace"))
                    .isEqualTo("non_test");
        }
    }
}
