package io.ringroute.slices.app;

import io.ringroute.PartitionKey;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import java.util.UUID;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.data.mongodb.core.mapping.Document;

/** An application whose tenant source is a component, which slices do not scan. */
@SpringBootApplication
class Diary {

    @Entity(name = "Page")
    static class Page {
        @Id
        @GeneratedValue
        UUID id;

        @PartitionKey
        String tenant;
    }

    @Document("photos")
    record Photo(String id, @PartitionKey String tenant) {}
}
