package io.ringroute.setup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.ShardUnavailableException;
import io.ringroute.testing.TestApp;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.ReactiveMongoTemplate;

/** Two shards whose servers trust different certificates. */
class SslBundlesTest {

    @EnableAutoConfiguration
    static class App {}

    record Note(String id, @PartitionKey String tenant) {}

    @Test
    void eachShardConnectsWithItsOwnBundle() throws Exception {
        try (TlsMongod first = new TlsMongod("first");
                TlsMongod second = new TlsMongod("second")) {
            TestApp settings = TestApp.of(App.class)
                    .reactiveMongo()
                    .with(first.bundle("common"))
                    .with(second.bundle("own"))
                    .with(
                            "spring.mongodb.ssl.bundle=common",
                            "ringroute.shards.s0.mongodb.uri=" + first.uri(),
                            "ringroute.shards.s1.mongodb.uri=" + second.uri(),
                            "ringroute.shards.s1.mongodb.ssl-bundle=own",
                            "ringroute.limits.shard-timeout=30s");
            try (var app = settings.start()) {
                Note onFirst = new Note("a", TestApp.keyOn(0, 0));
                Note onSecond = new Note("b", TestApp.keyOn(1, 0));
                MongoTemplate blocking = app.getBean(MongoTemplate.class);
                blocking.insertAll(List.of(onFirst, onSecond));
                assertThat(app.getBean(Partitions.class).onEachShard(() -> blocking.findAll(Note.class)))
                        .isEqualTo(Map.of("s0", List.of(onFirst), "s1", List.of(onSecond)));
                assertThat(app.getBean(ReactiveMongoTemplate.class)
                                .findAll(Note.class)
                                .collectList()
                                .block())
                        .containsExactlyInAnyOrder(onFirst, onSecond);
            }

            settings.with("ringroute.shards.s1.mongodb.ssl-bundle=common", "ringroute.limits.shard-timeout=3s");
            try (var app = settings.start()) {
                assertThatThrownBy(() -> app.getBean(MongoTemplate.class).insert(new Note("c", TestApp.keyOn(1, 0))))
                        .isInstanceOf(ShardUnavailableException.class)
                        .hasMessageContaining("'s1'");
            }
        }
    }
}
