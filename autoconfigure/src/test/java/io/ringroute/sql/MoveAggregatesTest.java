package io.ringroute.sql;

import static io.ringroute.sql.Moves.LEAVING;
import static io.ringroute.sql.Moves.STAYING;
import static io.ringroute.sql.Moves.rebalance;
import static io.ringroute.sql.Moves.two;
import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.sql.moving.jdbc.Kitchen;
import io.ringroute.sql.moving.jpa.Library;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.data.jdbc.core.JdbcAggregateOperations;

/** The tables of mapped aggregates move together, with foreign keys or without. */
class MoveAggregatesTest {

    @ParameterizedTest
    @CsvSource({"postgres, CONSTRAINT", "h2, CONSTRAINT", "h2, NO_CONSTRAINT", "mariadb, CONSTRAINT"})
    void jpa(String product, String foreignKeys) {
        List<SqlDatabase> shards = List.of(SqlApp.newDatabase(product), SqlApp.newDatabase(product));
        List<String> keys = List.of(STAYING.get(0), LEAVING.get(0), LEAVING.get(1));
        TestApp settings = TestApp.of(Library.class)
                .with(
                        "spring.jpa.hibernate.ddl-auto=update",
                        "ringroute.rebalance.single-instance=true",
                        "spring.jpa.properties.hibernate.hbm2ddl.default_constraint_mode=" + foreignKeys);
        try (SqlApp app = SqlApp.start(settings.sqlShards(shards.subList(0, 1)))) {
            keys.forEach(key -> app.inTransaction(() -> {
                Library.Atlas atlas = new Library.Atlas();
                atlas.tenant = key;
                app.entities().persist(atlas);
            }));
        }
        try (SqlApp app = SqlApp.start(settings.sqlShards(shards))) {
            rebalance(app);
            for (String table : List.of("book", "atlas", "book_blurb", "chapter", "cover", "review", "book_review")) {
                assertThat(SqlApp.counts(shards, table)).as(table).containsExactly(1, 2);
            }
            assertThat(SqlApp.counts(shards, "book_topic")).containsExactly(3, 6);
            app.partitions()
                    .run(
                            LEAVING.get(0),
                            () -> app.inTransaction(() -> {
                                Library.Book book = app.entities()
                                        .createQuery("from Book", Library.Book.class)
                                        .getSingleResult();
                                assertThat(List.of(book.topics.size(), book.chapters.size(), book.reviews.size()))
                                        .containsExactly(3, 1, 1);
                                assertThat(book.cover).isNotNull();
                            }));
        }
    }

    @Test
    void springDataJdbcWithoutForeignKeysWhileItsRepositoryIsUsed() {
        List<SqlDatabase> shards = two("postgres", """
create table recipe (id text primary key, tenant text);
create table step (id text primary key, recipe text, recipe_key int, action text);
create table tool (step text, name text)""");
        TestApp settings = TestApp.of(Kitchen.class).with(SqlApp.NO_JPA, "ringroute.rebalance.unit-records=4");
        List<Kitchen.Recipe> all = Stream.concat(
                        LEAVING.stream().limit(20), STAYING.stream().limit(5))
                .map(key -> recipe(key, "stir"))
                .toList();
        try (SqlApp app = SqlApp.start(settings.sqlShards(shards.subList(0, 1)))) {
            all.forEach(app.bean(JdbcAggregateOperations.class)::insert);
        }
        try (SqlApp app = SqlApp.start(settings.sqlShards(shards))) {
            Kitchen.Recipes recipes = app.bean(Kitchen.Recipes.class);
            Map<String, Kitchen.Recipe> ledger =
                    all.stream().collect(Collectors.toMap(Kitchen.Recipe::id, recipe -> recipe));
            CompletableFuture<Void> move = CompletableFuture.runAsync(() -> rebalance(app));
            for (int step = 0; !move.isDone(); step++) {
                Kitchen.Recipe changed =
                        recipes.save(recipe(all.get(step % all.size()).tenant(), "step " + step));
                ledger.put(changed.id(), changed);
                assertThat(recipes.findById(changed.id())).contains(changed);
                assertThat(recipes.count()).isEqualTo(all.size());
            }
            move.join();
            assertThat(recipes.findAll()).containsExactlyInAnyOrderElementsOf(ledger.values());
            assertThat(SqlApp.counts(shards, "tool")).containsExactly(5, 20);
        }
    }

    private static Kitchen.Recipe recipe(String key, String action) {
        return new Kitchen.Recipe(
                "r" + key, key, List.of(new Kitchen.Step(key + action, action, Set.of(new Kitchen.Tool(action)))));
    }
}
