package io.ringroute.petclinic;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.PartitionKey;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.CascadeType;
import jakarta.persistence.Entity;
import jakarta.persistence.FetchType;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.JoinColumn;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.OneToMany;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.Sort;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Children with identity ids that only their parent's collection links, and that refer to a look-up entity. */
class PetClinicTest {

    @EnableAutoConfiguration(exclude = MongoAutoConfiguration.class)
    @EnableJpaRepositories(considerNestedRepositories = true)
    static class App {}

    @Entity(name = "Owner")
    static class Owner {
        @Id
        @GeneratedValue
        Long id;

        @PartitionKey
        String clinic;

        @OneToMany(cascade = CascadeType.ALL, fetch = FetchType.EAGER)
        @JoinColumn(name = "owner_id")
        List<Pet> pets = new ArrayList<>();
    }

    @Entity(name = "Pet")
    static class Pet {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;

        @ManyToOne
        PetType type;
    }

    @Entity(name = "PetType")
    static class PetType {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;
    }

    interface Owners extends JpaRepository<Owner, Long> {
        List<Owner> findByIdGreaterThan(long id);
    }

    interface PetTypes extends JpaRepository<PetType, Long> {}

    static List<SqlDatabase> shards;
    static ConfigurableApplicationContext app;
    static Owners owners;
    static PetType cat;

    @BeforeAll
    static void start() {
        shards = Stream.generate(() -> SqlDatabase.of("postgres")).limit(3).toList();
        app = TestApp.of(App.class)
                .sqlShards(shards)
                .with("spring.jpa.hibernate.ddl-auto=update", "spring.data.jdbc.repositories.enabled=false")
                .start();
        owners = app.getBean(Owners.class);
        cat = app.getBean(PetTypes.class).save(new PetType());
        for (int shard = 0; shard < 3; shard++) {
            Owner owner = new Owner();
            owner.clinic = TestApp.keyOn(shard, 0);
            owners.save(withAnotherCat(owner));
        }
    }

    @AfterAll
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    private static Owner withAnotherCat(Owner owner) {
        Pet pet = new Pet();
        pet.type = cat;
        owner.pets.add(pet);
        return owner;
    }

    private static TransactionTemplate transaction(boolean readOnly) {
        TransactionTemplate template = new TransactionTemplate(app.getBean(PlatformTransactionManager.class));
        template.setReadOnly(readOnly);
        return template;
    }

    private static List<PetType> typesOf(Iterable<Owner> found) {
        List<PetType> types = new ArrayList<>();
        found.forEach(owner -> owner.pets.forEach(pet -> types.add(pet.type)));
        assertThat(found).hasSize(3);
        return types.stream().distinct().toList();
    }

    @Test
    void aPetIsAddedToANewADetachedOrAManagedOwner() {
        for (Owner detached : owners.findAll()) {
            owners.save(withAnotherCat(detached));
            transaction(false)
                    .executeWithoutResult(status ->
                            withAnotherCat(owners.findById(detached.id).orElseThrow()));
        }
        assertThat(shards)
                .map(shard -> shard.direct()
                        .queryForObject("select count(*) from pet p join owner o on o.id = p.owner_id", Integer.class))
                .containsExactly(3, 3, 3);
    }

    @Test
    void aReferenceRowIsOneInstanceWhateverShardsLeadToIt() {
        assertThat(typesOf(owners.findAll())).hasSize(1);
        assertThat(typesOf(owners.findByIdGreaterThan(0))).hasSize(1);
        assertThat(typesOf(owners.findAll(PageRequest.of(0, 3, Sort.by("id"))))).hasSize(1);
        List<Long> ids = owners.findAll().stream().map(owner -> owner.id).toList();
        assertThat(typesOf(owners.findAllById(ids))).hasSize(1);
        for (boolean readOnly : List.of(true, false)) {
            transaction(readOnly).executeWithoutResult(status -> {
                PetType managed = app.getBean(PetTypes.class).findById(cat.id).orElseThrow();
                assertThat(typesOf(owners.findAll())).singleElement().isSameAs(managed);
                assertThat(typesOf(owners.findAllById(ids))).singleElement().isSameAs(managed);
            });
        }
    }
}
