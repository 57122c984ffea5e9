package io.ringroute.children.cascaded;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.CascadeType;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManagerFactory;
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

    private static TestApp on(SqlDatabase... shards) {
        return TestApp.of(Magazine.class)
                .sqlShards(List.of(shards))
                .with("spring.jpa.hibernate.ddl-auto=update", "spring.data.mongodb.repositories.type=none");
    }

    @Test
    void onOneShardATagIsItsArticlesChild() {
        try (var app = on(SqlDatabase.h2()).start()) {
            Partitions partitions = app.getBean(Partitions.class);
            EntityManagerFactory factory = app.getBean(EntityManagerFactory.class);
            for (String tenant : List.of("a", "b")) {
                Tag tag = new Tag();
                tag.id = "tag of " + tenant;
                Article article = new Article();
                article.id = tenant;
                article.tenant = tenant;
                article.tags.add(tag);
                partitions.run(tenant, () -> factory.runInTransaction(manager -> manager.persist(article)));
            }
            List<String> seen = partitions.call(
                    "a",
                    () -> factory.callInTransaction(
                            manager -> manager.createQuery("select t.id from Tag t", String.class)
                                    .getResultList()));
            assertThat(seen).containsExactly("tag of a");
        }
    }

    @Test
    void onSeveralTheStartStopsAndOffersBothMeanings() {
        TestApp app = on(SqlDatabase.h2(), SqlDatabase.h2()).with("logging.level.root=off");
        assertThatThrownBy(() -> app.start().close())
                .rootCause()
                .hasMessageContainingAll("Article.tags", "@PartitionKey", "PERSIST");
    }
}
