package io.ringroute.children.unlinked;

import io.ringroute.PartitionKey;
import jakarta.persistence.CascadeType;
import jakarta.persistence.ConstraintMode;
import jakarta.persistence.Embeddable;
import jakarta.persistence.EmbeddedId;
import jakarta.persistence.Entity;
import jakarta.persistence.FetchType;
import jakarta.persistence.ForeignKey;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.JoinColumn;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.OneToMany;
import jakarta.persistence.OneToOne;
import java.util.HashSet;
import java.util.Set;
import java.util.UUID;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.data.jdbc.autoconfigure.DataJdbcRepositoriesAutoConfiguration;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;

/** An application in which only a parcel has a key. Its children have ids of several types, and can outlive it. */
@EnableAutoConfiguration(exclude = DataJdbcRepositoriesAutoConfiguration.class)
@EnableJpaRepositories(considerNestedRepositories = true)
class Depot {

    @Entity(name = "Parcel")
    static class Parcel {
        @Id
        String id;

        @PartitionKey
        String tenant;

        int weight;

        @OneToOne(cascade = CascadeType.ALL)
        Label label;

        @OneToMany(cascade = CascadeType.ALL)
        Set<Item> items = new HashSet<>();

        Packing packing;
    }

    @Embeddable
    static class Packing {
        @OneToOne(cascade = CascadeType.ALL)
        Box box;

        @OneToMany(cascade = CascadeType.ALL)
        Set<Seal> seals = new HashSet<>();
    }

    @Entity(name = "Box")
    static class Box {
        @Id
        @GeneratedValue
        UUID id;
    }

    @Entity(name = "Seal")
    static class Seal {
        @Id
        @GeneratedValue
        UUID id;
    }

    @Entity(name = "Label")
    static class Label {
        @Id
        String id;

        @OneToOne(cascade = CascadeType.PERSIST)
        Stamp stamp;
    }

    @Entity(name = "Stamp")
    static class Stamp {
        @Id
        @GeneratedValue
        UUID id;
    }

    @Embeddable
    record ItemId(String sku, int batch) {}

    @Entity(name = "Item")
    static class Item {
        @EmbeddedId
        ItemId id;
    }

    @Entity(name = "Scan")
    static class Scan {
        @Id
        Long id;

        @ManyToOne(fetch = FetchType.LAZY)
        @JoinColumn(foreignKey = @ForeignKey(ConstraintMode.NO_CONSTRAINT))
        Parcel parcel;
    }

    interface Parcels extends JpaRepository<Parcel, String> {}

    interface Labels extends JpaRepository<Label, String> {}

    interface Scans extends JpaRepository<Scan, Long> {}
}
