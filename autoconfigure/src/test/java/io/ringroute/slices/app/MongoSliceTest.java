package io.ringroute.slices.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.Partitions;
import io.ringroute.ScopeViolationException;
import io.ringroute.WithTenant;
import io.ringroute.slices.app.Diary.Photo;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.data.mongodb.test.autoconfigure.DataMongoTest;
import org.springframework.data.mongodb.core.MongoOperations;
import org.springframework.data.mongodb.core.query.Query;

@DataMongoTest(properties = "ringroute.test.shards=3")
class MongoSliceTest {

    @Autowired
    MongoOperations mongo;

    @Test
    void aQueryOutsideAnyScopeIsRefusedAsInTheApplication() {
        assertThatThrownBy(() -> mongo.findAll(Photo.class)).isInstanceOf(ScopeViolationException.class);
    }

    @Test
    @WithTenant("acme")
    void aTenantHasOneOfThreeEmbeddedShards(@Autowired Partitions partitions) {
        mongo.save(new Photo(null, null));

        assertThat(partitions.onEachShard(() -> mongo.count(new Query(), Photo.class)))
                .isEqualTo(Map.of("s0", 0L, "s1", 0L, "s2", 1L));
    }
}
