package io.ringroute.keys.misplaced;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.PartitionKey;
import io.ringroute.internal.key.EntityKeys;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration;

/** Associations that cannot be a key. */
class MisplacedKeyTest {

    @EnableAutoConfiguration(exclude = MongoAutoConfiguration.class)
    static class App {}

    @Entity(name = "Owner")
    static class Owner {
        @Id
        String id;

        @PartitionKey
        String clinic;
    }

    @Entity(name = "Pet")
    static class Pet {
        @Id
        String id;

        @PartitionKey
        @ManyToOne
        Owner owner;
    }

    static class Seat {
        @Id
        int line;

        @Id
        int place;
    }

    static class Booking {
        @PartitionKey
        @ManyToOne
        Seat seat;
    }

    @Test
    void aTargetThatIsPlacedByAnotherKeyStopsTheStart() {
        assertThatThrownBy(
                        TestApp.of(App.class).dataSource(SqlDatabase.h2()).with("logging.level.org.springframework=off")
                                ::start)
                .rootCause()
                .hasMessageContainingAll("Pet.owner", "not placed by its id");
    }

    @Test
    void aTargetWithACompositeIdIsRefused() {
        assertThatThrownBy(() -> new EntityKeys().of(Booking.class)).hasMessageContaining("Seat has no single @Id");
    }
}
