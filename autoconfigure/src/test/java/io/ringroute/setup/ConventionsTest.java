package io.ringroute.setup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.mock;

import com.mongodb.client.MongoClient;
import com.mongodb.observability.ObservabilitySettings;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import io.ringroute.PartitionKey;
import io.ringroute.PartitionResolver;
import io.ringroute.Partitions;
import io.ringroute.RangePartitionResolver;
import io.ringroute.mongo.Cluster;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.TestApp;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.mongodb.autoconfigure.MongoClientSettingsBuilderCustomizer;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.convert.MongoConverter;

/** What a Spring Boot user expects of any starter. */
class ConventionsTest {

    record Order(String id, @PartitionKey String tenant) {}

    private final List<Mongod.Database> shards = Cluster.newShards(3);

    private List<Long> counts() {
        return shards.stream()
                .map(shard -> shard.direct().getCollection("order").countDocuments())
                .toList();
    }

    @EnableAutoConfiguration
    static class OwnBeans {

        @Bean
        PartitionResolver resolver() {
            return RangePartitionResolver.builder(String.class)
                    .range(null, "b", "s1")
                    .range("b", "c", "s2")
                    .range("c", null, "s0")
                    .build();
        }

        @Bean
        Partitions partitions() {
            return mock(Partitions.class);
        }

        @Bean
        MongoTemplate template(MongoDatabaseFactory factory, MongoConverter converter) {
            return new MongoTemplate(factory, converter);
        }

        @Bean
        MongoClient client() {
            return mock(MongoClient.class);
        }

        @Bean
        HealthIndicator mongoHealthIndicator() {
            return () -> Health.unknown().build();
        }
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void ourBeansBackOffForTheUsers(CapturedOutput output) {
        try (var app = TestApp.of(OwnBeans.class).mongoShards(shards).start()) {
            assertThat(app.getBeanNamesForType(PartitionResolver.class)).containsExactly("resolver");
            assertThat(app.getBeanNamesForType(Partitions.class)).containsExactly("partitions");
            assertThat(app.getBeanNamesForType(MongoTemplate.class)).containsExactly("template");
            assertThat(app.getBeanNamesForType(MongoClient.class)).containsExactly("client");
            assertThat(output).contains("own MongoClient bean is neither routed");
            assertThat(app.getBean("mongoHealthIndicator")).isInstanceOf(HealthIndicator.class);

            app.getBean(MongoTemplate.class).save(new Order(null, "acme"));
            assertThat(counts()).containsExactly(0L, 1L, 0L);
        }
    }

    @EnableAutoConfiguration
    static class Customized implements ObservationHandler<Observation.Context> {

        final List<Observation.Context> observed = new CopyOnWriteArrayList<>();

        @Bean
        MongoClientSettingsBuilderCustomizer observing(ObservationRegistry registry) {
            return settings -> settings.observabilitySettings(ObservabilitySettings.micrometerBuilder()
                    .observationRegistry(registry)
                    .build());
        }

        @Override
        public boolean supportsContext(Observation.Context context) {
            return true;
        }

        @Override
        public void onStop(Observation.Context context) {
            observed.add(context);
        }
    }

    @Test
    void customizersAndObservationsApplyToEachShard() {
        try (var app = TestApp.of(Customized.class).mongoShards(shards).start()) {

            Customized seen = app.getBean(Customized.class);

            MongoTemplate template = app.getBean(MongoTemplate.class);
            template.save(new Order(null, "acme"));
            Observation request = Observation.createNotStarted("request", app.getBean(ObservationRegistry.class));
            request.observe(() -> assertThat(template.findAll(Order.class)).hasSize(1));

            assertThat(seen.observed)
                    .filteredOn(context -> context.getParentObservation() == request)
                    .extracting(context ->
                            context.getLowCardinalityKeyValue("db.namespace").getValue())
                    .containsAll(shards.stream()
                            .map(shard -> shard.direct().getName())
                            .toList());
        }
    }
}
