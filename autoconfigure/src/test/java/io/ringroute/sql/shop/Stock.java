package io.ringroute.sql.shop;

import io.ringroute.PartitionKey;
import jakarta.persistence.Column;
import jakarta.persistence.Embeddable;
import jakarta.persistence.Embedded;
import jakarta.persistence.EmbeddedId;
import jakarta.persistence.Entity;

/** Its composite key is partly in its id and partly in an embedded object. */
@Entity
public class Stock {
    @EmbeddedId
    public Ref ref;

    @Embedded
    public Place place;

    /** The id. */
    @Embeddable
    public record Ref(@PartitionKey(order = 1) String brand, int item) {}

    /** Where it is kept. */
    @Embeddable
    public static class Place {
        @PartitionKey(order = 2)
        @Column(name = "depot_name")
        public String depot;
    }
}
