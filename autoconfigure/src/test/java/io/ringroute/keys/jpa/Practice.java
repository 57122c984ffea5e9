package io.ringroute.keys.jpa;

import io.ringroute.PartitionKey;
import jakarta.persistence.CascadeType;
import jakarta.persistence.Embeddable;
import jakarta.persistence.Embedded;
import jakarta.persistence.EmbeddedId;
import jakarta.persistence.Entity;
import jakarta.persistence.FetchType;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.IdClass;
import jakarta.persistence.JoinColumn;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.MappedSuperclass;
import jakarta.persistence.MapsId;
import jakarta.persistence.OneToMany;
import jakarta.persistence.PrePersist;
import jakarta.persistence.SequenceGenerator;
import jakarta.persistence.TableGenerator;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.UUID;
import org.hibernate.annotations.TenantId;
import org.hibernate.context.spi.CurrentTenantIdentifierResolver;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.hibernate.autoconfigure.HibernatePropertiesCustomizer;
import org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Query;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;

/** Entities whose keys the application does not set itself. */
@EnableAutoConfiguration(exclude = MongoAutoConfiguration.class)
@EnableJpaRepositories(considerNestedRepositories = true)
class Practice {

    static final ThreadLocal<String> HIBERNATE_TENANT = ThreadLocal.withInitial(() -> "none");

    @Bean
    HibernatePropertiesCustomizer tenants() {
        return settings ->
                settings.put("hibernate.tenant_identifier_resolver", new CurrentTenantIdentifierResolver<String>() {
                    @Override
                    public String resolveCurrentTenantIdentifier() {
                        return HIBERNATE_TENANT.get();
                    }

                    @Override
                    public boolean validateExistingCurrentSessions() {
                        return false;
                    }
                });
    }

    @Entity(name = "Cart")
    static class Cart {
        @Id
        @GeneratedValue
        UUID id;

        @PartitionKey
        String tenant;

        String label;

        @OneToMany(cascade = CascadeType.ALL)
        @JoinColumn
        List<Item> items = new ArrayList<>();
    }

    @Entity(name = "Item")
    static class Item {
        @Id
        @GeneratedValue
        UUID id;

        @PartitionKey
        String tenant;
    }

    @Embeddable
    record Place(
            @PartitionKey(order = 1) String region,
            @PartitionKey(order = 2) Integer depot) {}

    @Entity(name = "Crate")
    static class Crate {
        @Id
        @GeneratedValue
        UUID id;

        @Embedded
        Place place;
    }

    @Embeddable
    record TicketId(@PartitionKey String tenant, int seat) {}

    @Entity(name = "Ticket")
    static class Ticket {
        @EmbeddedId
        TicketId id;
    }

    record PassId(String tenant, int seat) {}

    @Entity(name = "Pass")
    @IdClass(PassId.class)
    static class Pass {
        @Id
        @PartitionKey
        String tenant;

        @Id
        int seat;

        boolean stamped;

        @PrePersist
        void stamp() {
            stamped = true;
        }
    }

    @Entity(name = "Memo")
    static class Memo {
        @Id
        @GeneratedValue
        UUID id;

        @TenantId
        @PartitionKey
        String tenant;
    }

    /** Its callback copies {@code wanted} to the key, and counts its runs. */
    @MappedSuperclass
    abstract static class Stamped {
        @PartitionKey
        String tenant;

        String wanted;
        int calls;

        @PrePersist
        void stamp() {
            calls++;
            if (tenant == null) {
                tenant = wanted;
            }
        }
    }

    @Entity(name = "ByUuid")
    static class ByUuid extends Stamped {
        @Id
        @GeneratedValue
        UUID id;
    }

    @Entity(name = "ByHand")
    static class ByHand extends Stamped {
        @Id
        UUID id = UUID.randomUUID();
    }

    @Entity(name = "ByIdentity")
    static class ByIdentity extends Stamped {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;
    }

    @Entity(name = "BySequence")
    static class BySequence extends Stamped {
        @Id
        @GeneratedValue(generator = "numbers")
        @SequenceGenerator(name = "numbers", sequenceName = "numbers", allocationSize = 1)
        Long id;
    }

    @Entity(name = "ByTable")
    static class ByTable extends Stamped {
        @Id
        @GeneratedValue(generator = "counters")
        @TableGenerator(
                name = "counters",
                table = "hibernate_sequences",
                pkColumnValue = "by_table",
                allocationSize = 1)
        Long id;
    }

    @MappedSuperclass
    abstract static class Named<I> {
        @Id
        I code;
    }

    /** It has no getter of its id, so a proxy's id cannot be read through the class. */
    @Entity(name = "Clinic")
    static class Clinic extends Named<String> {
        String city;
    }

    @Entity(name = "Pet")
    static class Pet {
        @Id
        @GeneratedValue
        UUID id;

        @PartitionKey
        @ManyToOne(fetch = FetchType.LAZY)
        Clinic clinic;

        String name;
    }

    @Entity(name = "Visit")
    static class Visit {
        @Id
        @GeneratedValue
        UUID id;

        @ManyToOne
        Pet pet;
    }

    @Embeddable
    record RoomId(String clinic, int door) {}

    @Entity(name = "Room")
    static class Room {
        @EmbeddedId
        RoomId id;

        @PartitionKey
        @MapsId("clinic")
        @ManyToOne
        Clinic clinic;
    }

    record BedId(String clinic, int place) {}

    @Entity(name = "Bed")
    @IdClass(BedId.class)
    static class Bed {
        @Id
        @PartitionKey
        @ManyToOne
        Clinic clinic;

        @Id
        int place;
    }

    @Entity(name = "Team")
    static class Team {
        @Id
        @PartitionKey
        @GeneratedValue
        UUID id;
    }

    @Entity(name = "Player")
    static class Player {
        @Id
        @GeneratedValue
        UUID id;

        @PartitionKey
        @ManyToOne(cascade = CascadeType.PERSIST)
        Team team;
    }

    interface Carts extends JpaRepository<Cart, UUID> {}

    interface Memos extends JpaRepository<Memo, UUID> {}

    interface ByUuids extends JpaRepository<ByUuid, UUID> {}

    interface ByHands extends JpaRepository<ByHand, UUID> {}

    interface ByIdentities extends JpaRepository<ByIdentity, Long> {}

    interface BySequences extends JpaRepository<BySequence, Long> {}

    interface ByTables extends JpaRepository<ByTable, Long> {}

    interface Pets extends JpaRepository<Pet, UUID> {
        List<Pet> findByClinic(Clinic clinic);

        List<Pet> findByClinicCode(String code);

        List<Pet> findByClinicIn(Collection<Clinic> clinics);

        List<Pet> findByClinicCity(String city);

        @Query("select p from Pet p join fetch p.clinic c where c.code = :code")
        List<Pet> at(String code);

        @Query(nativeQuery = true, value = "select * from pet where clinic_code = :code")
        List<Pet> byColumn(String code);
    }
}
