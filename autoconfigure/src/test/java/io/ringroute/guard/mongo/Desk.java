package io.ringroute.guard.mongo;

import io.ringroute.PartitionKey;
import java.util.List;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.data.annotation.Id;
import org.springframework.data.mongodb.core.mapping.DBRef;
import org.springframework.data.mongodb.core.mapping.Document;
import org.springframework.data.mongodb.core.mapping.DocumentReference;
import org.springframework.data.mongodb.repository.MongoRepository;
import org.springframework.data.mongodb.repository.config.EnableMongoRepositories;

/** An application whose tickets refer to people in every way that Spring Data offers. */
@EnableAutoConfiguration
@EnableMongoRepositories(considerNestedRepositories = true)
class Desk {

    @Document("people")
    public static class Person {
        @Id
        String id;

        @PartitionKey
        String tenant;

        String name;

        public String getTenant() {
            return tenant;
        }
    }

    @Document("colours")
    public static class Colour {
        @Id
        String id;

        public String getId() {
            return id;
        }
    }

    @Document("tickets")
    public static class Ticket {
        @Id
        String id;

        @PartitionKey
        String tenant;

        @DBRef(lazy = true)
        Person owner;

        @DBRef(lazy = true)
        List<Person> watchers;

        @DocumentReference(lazy = true)
        Person author;

        @DocumentReference(lazy = true, lookup = "{name: ?#{#target}}")
        List<Person> namesakes;

        @DBRef(lazy = true)
        Colour colour;
    }

    @Document("memos")
    public static class Memo {
        @Id
        String id;

        @PartitionKey
        String tenant;

        @DocumentReference(lookup = "{name: ?#{#target}}")
        List<Person> readers;
    }

    /** No scan finds it, so only a template that is given the class learns of its key. */
    public record Draft(@Id String id, @PartitionKey String tenant) {}

    interface People extends MongoRepository<Person, String> {}
}
