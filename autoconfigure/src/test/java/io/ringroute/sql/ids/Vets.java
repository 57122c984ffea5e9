package io.ringroute.sql.ids;

import io.ringroute.PartitionKey;
import jakarta.persistence.CascadeType;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.Inheritance;
import jakarta.persistence.InheritanceType;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.OneToMany;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.data.relational.core.mapping.Sequence;
import org.springframework.data.relational.core.mapping.Table;

/** An application with every kind of generated id, in JPA and in Spring Data JDBC. */
@EnableAutoConfiguration
@EnableJpaRepositories(considerNestedRepositories = true)
public class Vets {

    @Entity(name = "Owner")
    public static class Owner {
        @Id
        @PartitionKey
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        public Integer id;

        public String name = "o";

        @OneToMany(mappedBy = "owner", cascade = CascadeType.ALL)
        public List<Pet> pets = new ArrayList<>();

        public static Owner withPet() {
            Owner owner = new Owner();
            Pet pet = new Pet();
            pet.owner = owner;
            owner.pets.add(pet);
            return owner;
        }
    }

    @Entity(name = "Pet")
    public static class Pet {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        public Integer id;

        @ManyToOne(optional = false)
        public Owner owner;
    }

    @Entity(name = "Clinic")
    public static class Clinic {
        @Id
        @PartitionKey
        @GeneratedValue
        public long id;
    }

    @Entity(name = "Visit")
    public static class Visit {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        public Long id;

        @PartitionKey
        public String tenant;
    }

    @Entity(name = "Bill")
    public static class Bill {
        @Id
        @GeneratedValue(strategy = GenerationType.SEQUENCE)
        public Long id;

        @PartitionKey
        public String tenant;
    }

    @Entity(name = "Recall")
    public static class Recall {
        @Id
        @GeneratedValue(strategy = GenerationType.TABLE)
        public Integer id;

        @PartitionKey
        public String tenant;
    }

    @Entity(name = "Chart")
    @Inheritance(strategy = InheritanceType.TABLE_PER_CLASS)
    public abstract static class Chart {
        @Id
        @GeneratedValue
        public Long id;

        @PartitionKey
        public String tenant;
    }

    @Entity(name = "Scan")
    public static class Scan extends Chart {}

    @Entity(name = "Xray")
    public static class Xray extends Chart {}

    /** Has no key. */
    @Entity(name = "Vet")
    public static class Vet {
        @Id
        @GeneratedValue
        public Long id;
    }

    public interface Owners extends JpaRepository<Owner, Integer> {}

    public interface Clinics extends JpaRepository<Clinic, Long> {}

    @Table
    public record Basket(
            @org.springframework.data.annotation.Id Long id,
            @PartitionKey String tenant,
            Set<Treat> treats) {}

    public record Treat(
            @org.springframework.data.annotation.Id Long id, String name) {}

    @Table
    public record Farm(
            @org.springframework.data.annotation.Id @PartitionKey
            Long id,

            String name) {}

    @Table
    public record Kennel(
            @org.springframework.data.annotation.Id @PartitionKey @Sequence("kennel_ids")
            Long id,

            String name) {}
}
