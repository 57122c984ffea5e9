package io.ringroute.mongo;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import de.bwaldvogel.mongo.MongoServer;
import de.bwaldvogel.mongo.backend.memory.MemoryBackend;
import io.ringroute.Partitions;
import io.ringroute.mongo.Shop.Order;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.AutoConfigurationPackage;
import org.springframework.boot.data.mongodb.test.autoconfigure.DataMongoTest;
import org.springframework.data.mongodb.core.ReactiveMongoTemplate;
import org.springframework.data.mongodb.repository.config.EnableMongoRepositories;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.ContextConfiguration;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

@DataMongoTest(properties = {"spring.mongodb.representation.uuid=standard", "logging.level.root=warn"})
@ContextConfiguration(classes = DataMongoSliceTest.Slice.class)
@DirtiesContext
class DataMongoSliceTest {

    private static final MongoServer SERVER = new MongoServer(new MemoryBackend());

    @AutoConfigurationPackage
    @EnableMongoRepositories(considerNestedRepositories = true)
    static class Slice {}

    @DynamicPropertySource
    static void shards(DynamicPropertyRegistry properties) {
        SERVER.bind("127.0.0.1", 0);
        IntStream.range(0, 3)
                .forEach(i -> properties.add(
                        "ringroute.shards.s" + i + ".mongodb.uri", () -> SERVER.getConnectionString() + "/slice" + i));
    }

    @AfterAll
    static void stop() {
        SERVER.shutdownNow();
    }

    @Test
    void routesAndConfines(
            @Autowired Shop.Orders orders,
            @Autowired ReactiveMongoTemplate reactive,
            @Autowired Partitions partitions) {
        orders.saveAll(List.of(Order.of(Cluster.B, 1, "x"), Order.of(Cluster.B, 2, "x")));
        reactive.save(Order.of(Cluster.C, 3, "x")).block();
        try (MongoClient direct = MongoClients.create(SERVER.getConnectionString())) {
            assertThat(IntStream.range(0, 3)
                            .mapToObj(i -> direct.getDatabase("slice" + i)
                                    .getCollection("orders")
                                    .countDocuments()))
                    .containsExactly(0L, 2L, 1L);
        }
        assertThat(partitions.call(Cluster.C, () -> orders.count())).isEqualTo(1);
    }
}
