package io.ringroute.keys.data;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.ScopeViolationException;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.data.jpa.autoconfigure.DataJpaRepositoriesAutoConfiguration;
import org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.data.annotation.Id;
import org.springframework.data.jdbc.core.JdbcAggregateOperations;
import org.springframework.data.jdbc.repository.config.EnableJdbcRepositories;
import org.springframework.data.mongodb.core.BulkOperations.BulkMode;
import org.springframework.data.mongodb.core.MongoOperations;
import org.springframework.data.mongodb.core.ReactiveMongoOperations;
import org.springframework.data.mongodb.core.mapping.Document;
import org.springframework.data.relational.core.mapping.Table;
import org.springframework.data.relational.core.mapping.event.BeforeConvertCallback;
import org.springframework.data.repository.ListCrudRepository;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** The scope supplies a null key to Spring Data JDBC and to MongoDB. */
class SpringDataKeysTest {

    static final String B = TestApp.keyOn(1, 0);
    static final String B2 = TestApp.keyOn(1, 1);
    static final String C = TestApp.keyOn(2, 0);

    @Table
    record Entry(@Id UUID id, @PartitionKey String tenant, String text) {}

    interface Entries extends ListCrudRepository<Entry, UUID> {}

    @Document("notes")
    record Note(String id, @PartitionKey String tenant, String text) {}

    @Document("frozen")
    static final class Frozen {
        final String id;

        @PartitionKey
        final String tenant;

        String remark;

        Frozen(String id, String tenant) {
            this.id = id;
            this.tenant = tenant;
        }
    }

    record Place(
            @PartitionKey(order = 1) String region,
            @PartitionKey(order = 2) Long depot) {}

    @Document("crates")
    static class Crate {
        String id;
        Place place;
    }

    @Document("accounts")
    record Account(@PartitionKey String id) {}

    @Document("pages")
    record Page(String id, @PartitionKey(scoped = false) String path) {}

    @EnableAutoConfiguration(
            exclude = {HibernateJpaAutoConfiguration.class, DataJpaRepositoriesAutoConfiguration.class})
    @EnableJdbcRepositories(considerNestedRepositories = true)
    static class App {

        /** Takes the key from the text, if that names a tenant. */
        @Bean
        BeforeConvertCallback<Entry> ownKey() {
            return entry -> entry.tenant() == null && entry.text().startsWith("tenant-")
                    ? new Entry(entry.id(), entry.text(), entry.text())
                    : entry;
        }
    }

    static List<SqlDatabase> sql;
    static List<Mongod.Database> mongo;
    static ConfigurableApplicationContext app;
    static Partitions partitions;
    static MongoOperations template;

    @BeforeAll
    static void start() {
        sql = Stream.generate(SqlDatabase::h2).limit(3).toList();
        sql.forEach(
                shard -> shard.direct()
                        .execute(
                                "create table entry (id uuid default random_uuid() primary key, tenant varchar, text varchar)"));
        mongo = Stream.generate(Mongod.shared(0)::newDatabase).limit(3).toList();
        app = TestApp.of(App.class)
                .sqlShards(sql)
                .mongoShards(mongo)
                .reactiveMongo()
                .start();
        partitions = app.getBean(Partitions.class);
        template = app.getBean(MongoOperations.class);
    }

    @AfterAll
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    private static List<String> entriesOn(int shard) {
        return sql.get(shard).direct().queryForList("select concat(tenant, ' ', text) from entry", String.class);
    }

    private static List<String> notesOn(int shard) {
        return mongo.get(shard)
                .direct()
                .getCollection("notes")
                .find()
                .map(note -> note.get("tenant") + " " + note.get("text"))
                .into(new ArrayList<>());
    }

    @Test
    void anAggregateTakesTheScopesKeyUnlessACallbackSetsOne() {
        Entries entries = app.getBean(Entries.class);
        JdbcAggregateOperations operations = app.getBean(JdbcAggregateOperations.class);

        partitions.run(B, () -> {
            Entry saved = entries.save(new Entry(null, null, "draft"));
            assertThat(saved.tenant()).isEqualTo(B);
            entries.save(new Entry(saved.id(), null, "a"));
            entries.saveAll(List.of(new Entry(null, null, "b"), new Entry(null, B, "c")));
            operations.insert(new Entry(UUID.randomUUID(), null, "d"));
            operations.upsert(new Entry(UUID.randomUUID(), null, "e"));
            assertThatThrownBy(() -> entries.save(new Entry(null, null, B2)))
                    .isInstanceOf(ScopeViolationException.class);
        });
        entries.saveAll(List.of(new Entry(null, null, C), new Entry(null, null, B)));

        assertThat(entriesOn(1))
                .containsExactlyInAnyOrder(B + " a", B + " b", B + " c", B + " d", B + " e", B + " " + B);
        assertThat(entriesOn(2)).containsExactly(C + " " + C);
    }

    @Test
    void aDocumentTakesTheScopesKey() {
        partitions.run(B, () -> {
            assertThat(template.save(new Note(null, null, "a")).tenant()).isEqualTo(B);
            template.insertAll(List.of(new Note(null, null, "b")));
            template.bulkOps(BulkMode.ORDERED, Note.class)
                    .insert(new Note(null, null, "c"))
                    .execute();
        });

        assertThat(notesOn(1)).containsExactlyInAnyOrder(B + " a", B + " b", B + " c");
    }

    @Test
    void aReactiveSaveTakesTheSubscribersKey() {
        ReactiveMongoOperations reactive = app.getBean(ReactiveMongoOperations.class);
        Mono<Note> save = Mono.just(new Note(null, null, "r"))
                .publishOn(Schedulers.parallel())
                .flatMap(reactive::save);

        assertThat(partitions.call(C, () -> save).block().tenant()).isEqualTo(C);
        assertThat(notesOn(2)).containsExactly(C + " r");
    }

    @Test
    void anImmutableObjectIsCopiedWhole() {
        Frozen given = new Frozen("f", null);
        given.remark = "kept";

        Frozen saved = partitions.call(B, () -> template.save(given));

        assertThat(given.tenant).isNull();
        assertThat(List.of(saved.id, saved.tenant, saved.remark)).containsExactly("f", B, "kept");
    }

    @Test
    void aCompositeKeyIsFilledInItsOwnTypes() {
        Crate crate = new Crate();

        partitions.run(List.of("eu", "7"), () -> template.save(crate));

        assertThat(crate.place).isEqualTo(new Place("eu", 7L));
    }

    @Test
    void anIdAndAnUnscopedKeyAreNotFilled() {
        partitions.run(B, () -> {
            assertThatThrownBy(() -> template.save(new Account(null))).isInstanceOf(ScopeViolationException.class);
            assertThatThrownBy(() -> template.save(new Page(null, null))).hasMessageContaining("'path' is null");
        });
    }
}
