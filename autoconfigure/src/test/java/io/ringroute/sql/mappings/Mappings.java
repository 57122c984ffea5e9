package io.ringroute.sql.mappings;

import io.ringroute.PartitionKey;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.IdClass;
import jakarta.persistence.Inheritance;
import jakarta.persistence.InheritanceType;
import jakarta.persistence.OneToMany;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.hibernate.annotations.Cache;
import org.hibernate.annotations.CacheConcurrencyStrategy;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;

/** An application that has only the entity which the property "entity" names. */
@EnableAutoConfiguration
public class Mappings {

    @Bean
    PersistenceManagedTypes entities(@Value("${entity}") List<String> names) {
        return PersistenceManagedTypes.of(names.stream()
                .map(name -> Mappings.class.getName() + "$" + name)
                .toArray(String[]::new));
    }

    @Entity(name = "Identity")
    public static class Identity {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        public Long id;

        @PartitionKey
        public String tenant;
    }

    @Entity(name = "Incremented")
    public static class Incremented {
        @Id
        @GeneratedValue(generator = "increment")
        public Long id;

        @PartitionKey
        public String tenant;
    }

    @Entity(name = "Tabled")
    public static class Tabled {
        @Id
        @GeneratedValue(strategy = GenerationType.TABLE)
        public Long id;

        @PartitionKey
        public String tenant;
    }

    @Entity(name = "Sequenced")
    public static class Sequenced {
        @Id
        @GeneratedValue
        public Long id;

        @PartitionKey
        public String tenant;
    }

    @Entity(name = "Cached")
    @Cache(usage = CacheConcurrencyStrategy.READ_ONLY)
    public static class Cached {
        @Id
        public String id;

        @PartitionKey
        public String tenant;
    }

    @Entity(name = "Note")
    public static class Keyed {
        @Id
        public String id;

        @PartitionKey
        public String tenant;
    }

    @Entity(name = "Note")
    public static class Unkeyed {
        @Id
        public String id;

        public String tenant;
    }

    @Entity(name = "Payment")
    @Inheritance(strategy = InheritanceType.JOINED)
    public static class Payment {
        @Id
        public String id;

        @PartitionKey
        public String tenant;

        @ElementCollection
        public Set<String> tags = new HashSet<>();
    }

    @Entity(name = "Refund")
    public static class Refund extends Payment {
        public int amount;
    }

    public record SeatId(String tenant, int seat) {}

    @Entity(name = "Booking")
    @IdClass(SeatId.class)
    public static class Booking {
        @Id
        @PartitionKey
        public String tenant;

        @Id
        public int seat;
    }

    @Entity(name = "Folder")
    public static class Folder {
        @Id
        public String id;

        @OneToMany
        public List<Keyed> notes;
    }
}
