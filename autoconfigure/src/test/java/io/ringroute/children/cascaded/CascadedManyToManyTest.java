package io.ringroute.children.cascaded;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.PartitionKey;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.CascadeType;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToMany;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.data.jdbc.autoconfigure.DataJdbcRepositoriesAutoConfiguration;

/** The mapping does not tell whether a tag is one tenant's or shared by all. */
class CascadedManyToManyTest {

    @EnableAutoConfiguration(exclude = DataJdbcRepositoriesAutoConfiguration.class)
    static class Magazine {}

    @Entity(name = "Article")
    static class Article {
        @Id
        String id;

        @PartitionKey
        String tenant;

        @ManyToMany(cascade = {CascadeType.PERSIST, CascadeType.MERGE})
        Set<Tag> tags = new HashSet<>();
    }

    @Entity(name = "Tag")
    static class Tag {
        @Id
        String id;
    }

    @Test
    void theStartStopsAndOffersBothMeanings() {
        TestApp app = TestApp.of(Magazine.class)
                .sqlShards(List.of(SqlDatabase.h2()))
                .with(
                        "spring.jpa.hibernate.ddl-auto=update",
                        "spring.data.mongodb.repositories.type=none",
                        "logging.level.root=off");
        assertThatThrownBy(() -> app.start().close())
                .rootCause()
                .hasMessageContainingAll("Article.tags", "@PartitionKey", "PERSIST");
    }
}
