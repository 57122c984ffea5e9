package io.ringroute.listeners;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.CrossShardException;
import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.MappedSuperclass;
import jakarta.persistence.PostLoad;
import jakarta.persistence.PrePersist;
import jakarta.persistence.PreRemove;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.hibernate.Session;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.data.jdbc.autoconfigure.DataJdbcRepositoriesAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.event.EventListener;
import org.springframework.data.domain.DomainEvents;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.JpaSpecificationExecutor;
import org.springframework.data.jpa.repository.NativeQuery;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.event.TransactionalEventListener;

/** The calls that an application's own code makes while a JPA repository's call is under way. */
class NestedCallsTest {

    private static final String A = TestApp.keyOn(0, 0);
    private static final String B = TestApp.keyOn(1, 0);
    private static final String C = TestApp.keyOn(2, 0);

    enum Moment {
        LOAD,
        PERSIST,
        REMOVE,
        EVENT,
        COMMITTED,
        OVERRIDE;

        void comes() {
            Optional.ofNullable(WAITING.remove(this)).ifPresent(Runnable::run);
        }

        void once(Runnable work) {
            WAITING.put(this, work);
        }
    }

    private static final Map<Moment, Runnable> WAITING = new ConcurrentHashMap<>();

    record Changed() {}

    @MappedSuperclass
    public abstract static class Watched {
        int amount;

        @PostLoad
        void loaded() {
            Moment.LOAD.comes();
        }

        @PrePersist
        void persisting() {
            Moment.PERSIST.comes();
        }

        @PreRemove
        void removing() {
            Moment.REMOVE.comes();
        }

        @DomainEvents
        List<Changed> events() {
            return List.of(new Changed());
        }
    }

    @MappedSuperclass
    public abstract static class Owned extends Watched {
        @Id
        String id;

        @PartitionKey
        String tenant;
    }

    @Entity(name = "Bill")
    static class Bill extends Owned {}

    @Entity(name = "Note")
    static class Note extends Owned {}

    /** Its key is its generated id. */
    @Entity(name = "Member")
    static class Member extends Watched {
        @Id
        @GeneratedValue
        @PartitionKey
        UUID id;
    }

    /** On the home shard. */
    @Entity(name = "Tariff")
    static class Tariff extends Watched {
        @Id
        String id;
    }

    interface OwnCode {
        <T> T run(Supplier<T> work);

        <T> T runFor(@PartitionKey String tenant, Supplier<T> work);
    }

    static class OwnCodeImpl implements OwnCode {
        @Override
        public <T> T run(Supplier<T> work) {
            return work.get();
        }

        @Override
        public <T> T runFor(String tenant, Supplier<T> work) {
            return work.get();
        }
    }

    interface OwnDelete<T> {
        void delete(T entity);
    }

    static class OwnDeleteImpl implements OwnDelete<Note> {
        @Override
        public void delete(Note note) {
            Moment.OVERRIDE.comes();
        }
    }

    interface Bills extends JpaRepository<Bill, String>, JpaSpecificationExecutor<Bill>, OwnCode {
        List<Bill> findByTenant(String tenant);

        @Transactional
        long deleteByAmount(int amount);

        @NativeQuery("select * from bill where tenant = :tenant")
        List<Bill> writtenOut(@PartitionKey String tenant);
    }

    interface Notes extends JpaRepository<Note, String>, OwnDelete<Note> {
        @Override
        void delete(Note note);
    }

    interface Members extends JpaRepository<Member, UUID> {}

    interface Tariffs extends JpaRepository<Tariff, String>, OwnCode {}

    @EnableAutoConfiguration(exclude = DataJdbcRepositoriesAutoConfiguration.class)
    @EnableJpaRepositories(considerNestedRepositories = true)
    static class App {
        @EventListener(Changed.class)
        public void changed() {
            Moment.EVENT.comes();
        }

        @TransactionalEventListener(Changed.class)
        @Transactional(propagation = Propagation.REQUIRES_NEW)
        public void committed() {
            Moment.COMMITTED.comes();
        }
    }

    private static List<SqlDatabase> shards;
    private static ConfigurableApplicationContext app;
    private static EntityManager entities;
    private static Partitions partitions;
    private static JdbcTemplate jdbc;
    private static Bills bills;
    private static Tariffs tariffs;

    private final List<Object> seen = new ArrayList<>();

    @BeforeAll
    static void start() {
        shards = Stream.generate(() -> SqlDatabase.of("h2")).limit(3).toList();
        app = TestApp.of(App.class)
                .sqlShards(shards)
                .with(
                        "spring.jpa.hibernate.ddl-auto=update",
                        "spring.data.mongodb.repositories.type=none",
                        "ringroute.jdbc.unkeyed=home")
                .start();
        entities = app.getBean(EntityManager.class);
        partitions = app.getBean(Partitions.class);
        jdbc = app.getBean(JdbcTemplate.class);
        bills = app.getBean(Bills.class);
        tariffs = app.getBean(Tariffs.class);
    }

    @AfterAll
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    @BeforeEach
    void fill() {
        WAITING.clear();
        shards.forEach(shard -> shard.direct().batchUpdate("delete from bill", "delete from tariff"));
        bills.saveAll(List.of(bill("a", A), bill("b", B), bill("c", C)));
        tariffs.save(tariff("basic"));
    }

    private static Bill bill(String id, String tenant) {
        Bill bill = new Bill();
        bill.id = id;
        bill.tenant = tenant;
        return bill;
    }

    private static Tariff tariff(String id) {
        Tariff tariff = new Tariff();
        tariff.id = id;
        return tariff;
    }

    private static long count(String entity) {
        return entities.createQuery("select count(*) from " + entity, Long.class)
                .getSingleResult();
    }

    /** Each shard's values, asked directly. */
    private static String stored(String sql) {
        return shards.stream()
                .map(shard -> shard.direct().queryForList(sql + " order by 1", String.class))
                .toList()
                .toString();
    }

    private static void crossesShards(ThrowingCallable call) {
        assertThatThrownBy(call).isInstanceOf(CrossShardException.class);
    }

    @Test
    void aFragmentFindsAnEntityOfAnotherShard() {
        assertThat(bills.runFor(B, () -> entities.find(Tariff.class, "basic"))).isNotNull();
        assertThat(tariffs.run(() -> entities.find(Bill.class, "b"))).isNotNull();
        assertThat(partitions.call(B, () -> tariffs.run(() -> entities.find(Bill.class, "b"))))
                .isNotNull();
    }

    @Test
    @SuppressWarnings("removal") // Applications still use it.
    void soDoesHibernatesOwnLookUp() {
        try (Session session =
                app.getBean(EntityManagerFactory.class).createEntityManager().unwrap(Session.class)) {
            assertThat(tariffs.run(
                            () -> session.byId(Bill.class).withReadOnly(true).load("b")))
                    .isNotNull();
        }
    }

    @Test
    void aCallbackFindsAnEntityOfAnotherShardOrIsRefused() {
        Moment.LOAD.once(() -> seen.add(entities.find(Bill.class, "c")));
        bills.findByTenant(B);
        assertThat(seen).singleElement().isNotNull();

        Moment.PERSIST.once(() -> seen.add(entities.find(Tariff.class, "basic")));
        Moment.REMOVE.once(() -> entities.find(Bill.class, "c").amount++);
        bills.save(bill("first", B));
        crossesShards(() -> bills.deleteById("b"));

        Moment.PERSIST.once(() -> seen.add(entities.find(Bill.class, "b")));
        bills.save(bill("new", B));
        assertThat(seen).hasSize(3).doesNotContainNull();
    }

    @Test
    void aQueryThatCannotBeRoutedDoesNotTakeTheShardOfTheCall() {
        Supplier<List<?>> all = () -> entities.createQuery("from " + Owned.class.getName(), Owned.class)
                .getResultList();
        assertThatThrownBy(() -> tariffs.run(all)).isInstanceOf(RoutingException.class);
        Moment.LOAD.once(() -> seen.add(all.get()));
        assertThatThrownBy(() -> bills.findByTenant(B)).isInstanceOf(RoutingException.class);
    }

    @Test
    void aCallbackOfANativeQuerySeesEveryShard() {
        Moment.LOAD.once(() -> seen.add(partitions.acrossTenants(() -> count("Bill"))));
        bills.writtenOut(B);
        assertThat(seen).containsExactly(3L);
    }

    @Test
    void anOverriddenDeleteSeesEveryShard() {
        Note note = new Note();
        note.id = "n";
        note.tenant = C;
        Notes notes = app.getBean(Notes.class);
        notes.save(note);
        note.id = "other";
        note.tenant = B;
        Moment.OVERRIDE.once(() -> seen.add(count("Note")));
        notes.delete(note);
        assertThat(seen).containsExactly(1L);
    }

    @Test
    void aDomainEventOfABatchDeleteDoesNotTakeItsShardForTheWhole() {
        Moment.EVENT.once(() -> seen.add(count("Bill")));
        bills.deleteAllInBatch(List.of(bill("b", B)));
        assertThat(seen).containsExactly(2L);
    }

    @Test
    void plainSqlOfADomainEventGoesToTheShardOfTheScope() {
        Runnable insert = () -> jdbc.update("insert into bill (id, tenant, amount) values ('fee', ?, 1)", B);
        Moment.EVENT.once(insert);
        partitions.run(B, () -> tariffs.save(tariff("gold")));
        assertThat(shards.get(1).direct().update("delete from bill where id = 'fee'"))
                .isOne();
        Moment.COMMITTED.once(insert);
        partitions.run(B, () -> tariffs.save(tariff("gold")));
        assertThat(stored("select id from bill")).isEqualTo("[[a], [b, fee], [c]]");
    }

    @Test
    void plainSqlOfACallbackGoesToTheShardOfTheScope() {
        Moment.LOAD.once(() -> seen.addAll(jdbc.queryForList("select id from bill", String.class)));
        partitions.run(
                B, () -> entities.createQuery("from Tariff", Tariff.class).getResultList());
        assertThat(seen).containsExactly("b");

        Runnable insert = () -> jdbc.update("insert into bill (id, tenant, amount) values ('fee', ?, 1)", B);
        Moment.PERSIST.once(insert);
        partitions.run(B, () -> tariffs.save(tariff("gold")));
        assertThat(shards.get(1).direct().update("delete from bill where id = 'fee'"))
                .isOne();
        Moment.PERSIST.once(insert);
        partitions.run(B, () -> bills.save(bill("new", B)));
        assertThat(stored("select id from bill")).isEqualTo("[[a], [b, fee, new], [c]]");
    }

    @Test
    void aCallbackDoesNotWriteALibrarysTableOnTheShardOfTheSave() {
        Moment.PERSIST.once(() -> jdbc.update("insert into tariff (id, amount) values ('gold', 1)"));
        bills.save(bill("new", B));
        assertThat(stored("select id from tariff")).isEqualTo("[[basic, gold], [], []]");
    }

    @Test
    void aCallbackReachesALibrarysTableAcrossTenants() {
        Moment.LOAD.once(() -> seen.add(
                partitions.acrossTenants(() -> jdbc.queryForObject("select count(*) from tariff", Long.class))));
        bills.findByTenant(B);
        assertThat(seen).containsExactly(1L);
    }

    @Test
    void aTransactionAfterTheCommitChoosesItsOwnShard() {
        Moment.COMMITTED.once(() -> bills.findById("c").orElseThrow().amount++);
        bills.save(bill("new", B));
        assertThat(stored("select amount from bill")).isEqualTo("[[0], [0, 0], [1]]");
    }

    @Test
    void aListenerOfASaveWithAGeneratedKeyHasATransaction() {
        Members members = app.getBean(Members.class);
        Moment.COMMITTED.once(() -> bills.findById("c").orElseThrow().amount++);
        members.save(new Member());
        assertThat(stored("select amount from bill")).isEqualTo("[[0], [0], [1]]");

        // It could not be rolled back with the save.
        Moment.PERSIST.once(() -> entities.createQuery("delete from Bill").executeUpdate());
        assertThatThrownBy(() -> members.save(new Member())).isInstanceOf(RoutingException.class);
        assertThat(bills.count()).isEqualTo(3);
    }

    @Test
    void aSpecificationMayLookSomethingUp() {
        assertThat(bills.findAll((bill, query, builder) ->
                        builder.equal(bill.get("amount"), bills.findById("c").orElseThrow().amount)))
                .hasSize(3);
    }

    @Test
    void deletesOfSeveralEntitiesOnEachShardStillRun() {
        for (Runnable delete : List.<Runnable>of(
                bills::deleteAll,
                () -> bills.deleteByAmount(0),
                () -> bills.deleteAll(bills.findAll()),
                () -> bills.deleteAllById(List.of("a", "b", "b2", "c", "none")))) {
            bills.saveAll(List.of(bill("a", A), bill("b", B), bill("b2", B), bill("c", C)));
            delete.run();
            assertThat(bills.count()).isZero();
        }
    }
}
