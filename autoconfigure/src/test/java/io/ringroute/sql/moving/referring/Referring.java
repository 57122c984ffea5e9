package io.ringroute.sql.moving.referring;

import io.ringroute.PartitionKey;
import jakarta.persistence.CascadeType;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import java.util.UUID;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;

/** An entity whose key is an association. */
@EnableAutoConfiguration
public class Referring {

    @Entity(name = "Owner")
    public static class Owner {
        @Id
        @PartitionKey
        Long id;
    }

    @Entity(name = "Dog")
    public static class Dog {
        @Id
        @GeneratedValue
        UUID id;

        @PartitionKey
        @ManyToOne(cascade = CascadeType.PERSIST)
        Owner owner;
    }

    public static Dog dogOf(long owner) {
        Dog dog = new Dog();
        dog.owner = new Owner();
        dog.owner.id = owner;
        return dog;
    }
}
