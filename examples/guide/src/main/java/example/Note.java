package example;

import io.ringroute.PartitionKey;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import java.util.UUID;

@Entity
class Note {

    @Id
    @GeneratedValue
    UUID id;

    @PartitionKey
    String tenant;

    String text;
}
