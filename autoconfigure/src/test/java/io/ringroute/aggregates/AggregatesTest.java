package io.ringroute.aggregates;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.CrossShardException;
import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.data.jpa.autoconfigure.DataJpaRepositoriesAutoConfiguration;
import org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;
import org.springframework.dao.OptimisticLockingFailureException;
import org.springframework.data.annotation.Id;
import org.springframework.data.annotation.Version;
import org.springframework.data.domain.DomainEvents;
import org.springframework.data.domain.Sort;
import org.springframework.data.jdbc.core.JdbcAggregateOperations;
import org.springframework.data.jdbc.repository.config.EnableJdbcRepositories;
import org.springframework.data.relational.core.mapping.Sequence;
import org.springframework.data.relational.core.mapping.Table;
import org.springframework.data.relational.core.mapping.event.AfterConvertCallback;
import org.springframework.data.relational.core.mapping.event.AfterSaveEvent;
import org.springframework.data.relational.core.query.Criteria;
import org.springframework.data.relational.core.query.Query;
import org.springframework.data.relational.core.sql.LockMode;
import org.springframework.data.relational.repository.Lock;
import org.springframework.data.repository.ListCrudRepository;
import org.springframework.data.repository.Repository;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;

/** Spring Data JDBC beyond plain roots and repositories: versions, composite ids, upserts, the template and listeners. */
@ParameterizedClass
@ValueSource(strings = {"h2", "postgres", "mariadb"})
class AggregatesTest {

    private static final String A = TestApp.keyOn(0, 0);
    private static final String NEIGHBOUR = TestApp.keyOn(0, 1);
    private static final String B = TestApp.keyOn(1, 0);

    @Table
    record Wallet(
            @Id String id,
            @PartitionKey String tenant,
            int amount,
            @Version Integer version,
            Set<Coin> coins) {

        @DomainEvents
        List<Changed> events() {
            return List.of(new Changed());
        }
    }

    record Changed() {}

    record Coin(int worth) {}

    @Table
    record Tag(@Id String id, @PartitionKey String tenant, int amount) {}

    record SeatId(@PartitionKey String tenant, int place) {}

    @Table
    record Seat(@Id SeatId id, String guest) {}

    interface Wallets extends ListCrudRepository<Wallet, String> {
        @Lock(LockMode.PESSIMISTIC_WRITE)
        List<Wallet> findByAmountGreaterThan(int amount);

        List<Wallet> findByTenant(String tenant);

        @org.springframework.data.jdbc.repository.query.Query("select * from wallet where tenant = :tenant")
        List<Wallet> writtenOut(@PartitionKey String tenant);

        long deleteByAmountLessThan(int amount);
    }

    interface OwnDelete<T> {
        void delete(T wallet);
    }

    /** Takes the wallet "w0" along. */
    static class OwnDeleteImpl implements OwnDelete<Wallet> {
        @Autowired
        JdbcAggregateOperations template;

        @Override
        public void delete(Wallet wallet) {
            template.delete(wallet);
            template.deleteById("w0", Wallet.class);
        }
    }

    interface TidyWallets extends Repository<Wallet, String>, OwnDelete<Wallet> {
        @Override
        @Transactional
        void delete(Wallet wallet);
    }

    /** On the home shard. */
    @Table
    record Tariff(@Id @Sequence("IDS") Long id, int amount) {}

    interface Tariffs extends ListCrudRepository<Tariff, Long> {}

    interface Seats extends ListCrudRepository<Seat, SeatId> {}

    @EnableAutoConfiguration(
            exclude = {HibernateJpaAutoConfiguration.class, DataJpaRepositoriesAutoConfiguration.class})
    @EnableJdbcRepositories(considerNestedRepositories = true)
    static class App {
        Runnable afterSave = () -> {};

        @EventListener
        void saved(AfterSaveEvent<?> event) {
            afterSave.run();
        }

        Runnable onChange = () -> {};

        @EventListener(Changed.class)
        void changed() {
            onChange.run();
        }

        Runnable afterLoad = () -> {};

        @Bean
        AfterConvertCallback<Wallet> loaded() {
            return new AfterConvertCallback<>() {
                @Override
                public Wallet onAfterConvert(Wallet wallet) {
                    afterLoad.run();
                    return wallet;
                }
            };
        }
    }

    private static List<SqlDatabase> shards;
    private static ConfigurableApplicationContext app;
    private static JdbcAggregateOperations template;
    private static Wallets wallets;
    private static Partitions partitions;

    AggregatesTest(String product) {}

    @BeforeParameterizedClassInvocation
    static void start(String product) {
        shards = Stream.generate(() -> SqlDatabase.of(product)).limit(3).toList();
        shards.forEach(
                shard -> shard.direct()
                        .batchUpdate(
                                "create table wallet (id varchar(9) primary key, tenant varchar(20), amount int, version int)",
                                "create table tariff (id bigint primary key, amount int)",
                                "create sequence " + (product.equals("postgres") ? "\"IDS\"" : "IDS"),
                                "create table coin (wallet varchar(9), worth int)",
                                "create table tag (id varchar(9) primary key, tenant varchar(20), amount int)",
                                "create table seat (tenant varchar(20), place int, guest varchar(9), primary key (tenant, place))"));
        app = TestApp.of(App.class)
                .sqlShards(shards)
                .with("spring.data.mongodb.repositories.type=none")
                .start();
        template = app.getBean(JdbcAggregateOperations.class);
        wallets = app.getBean(Wallets.class);
        partitions = app.getBean(Partitions.class);
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    @BeforeEach
    void fill() {
        app.getBean(App.class).afterSave = () -> {};
        app.getBean(App.class).afterLoad = () -> {};
        app.getBean(App.class).onChange = () -> {};
        shards.forEach(shard -> shard.direct()
                .batchUpdate("delete from wallet", "delete from coin", "delete from tag", "delete from seat"));
        int i = 0;
        for (String tenant : List.of(A, NEIGHBOUR, B)) {
            wallets.save(new Wallet("w" + i, tenant, i, null, Set.of(new Coin(i))));
            template.insert(new Tag("t" + i, tenant, i));
            template.insert(new Seat(new SeatId(tenant, 1), "guest" + i++));
        }
    }

    /** Each shard's values, asked directly. */
    private static String stored(String sql) {
        return shards.stream()
                .map(shard -> shard.direct().queryForList(sql + " order by 1", String.class))
                .toList()
                .toString();
    }

    private static <T> T inTransaction(Supplier<T> work) {
        return new TransactionTemplate(app.getBean(PlatformTransactionManager.class)).execute(status -> work.get());
    }

    @Test
    void versionsAreCheckedAndANeighboursIsOfNoUse() {
        Wallet stale = wallets.findById("w2").orElseThrow();
        assertThat(wallets.save(stale).version).isEqualTo(stale.version + 1);
        assertThatThrownBy(() -> wallets.save(stale)).isInstanceOf(OptimisticLockingFailureException.class);
        assertThatThrownBy(() -> wallets.delete(stale)).isInstanceOf(OptimisticLockingFailureException.class);
        Wallet forged = new Wallet("w1", A, 9, stale.version, Set.of());
        partitions.run(A, () -> {
            assertThatThrownBy(() -> wallets.save(forged)).isInstanceOf(ScopeViolationException.class);
            assertThatThrownBy(() -> wallets.delete(forged))
                    .isInstanceOfAny(ScopeViolationException.class, OptimisticLockingFailureException.class);
        });
        assertThat(stored("select amount from wallet")).isEqualTo("[[0, 1], [2], []]");
        assertThat(stored("select worth from coin")).isEqualTo("[[0, 1], [2], []]");
    }

    @Test
    void anUpsertNeverOverwritesANeighbourNorMovesARow() {
        template.upsert(new Tag("t2", B, 20));
        partitions.run(
                A,
                () -> inTransaction(
                        () -> List.of(template.upsert(new Tag("t0", A, 7)), template.upsert(new Tag("new", A, 8)))));
        assertThatThrownBy(() -> partitions.run(A, () -> template.upsert(new Tag("t1", A, 9))))
                .isInstanceOf(ScopeViolationException.class);
        assertThatThrownBy(() -> template.upsert(new Tag("t2", A, 9))).hasMessageContaining("cannot change");
        assertThat(stored("select amount from tag")).isEqualTo("[[1, 7, 8], [20], []]");
    }

    @Test
    void aKeyMayBePartOfTheId() {
        Seats seats = app.getBean(Seats.class);
        assertThat(inTransaction(() -> seats.findById(new SeatId(B, 1))))
                .map(Seat::guest)
                .contains("guest2");
        assertThat(seats.findAllById(List.of(new SeatId(A, 1), new SeatId(B, 1))))
                .hasSize(2);
        partitions.run(A, () -> {
            assertThat(seats.findAll()).map(Seat::guest).containsExactly("guest0");
            assertThat(seats.findById(new SeatId(NEIGHBOUR, 1))).isEmpty();
            seats.deleteById(new SeatId(NEIGHBOUR, 1));
            seats.deleteAll();
        });
        assertThat(stored("select guest from seat")).isEqualTo("[[guest1], [guest2], []]");
    }

    @Test
    void theTemplateIsScatteredAndConfined() {
        Query either = Query.query(Criteria.where("tenant").is(B).or("amount").lessThan(2))
                .sort(Sort.by("amount").descending());
        assertThat(template.findAll(either.offset(1).limit(5), Wallet.class))
                .map(Wallet::id)
                .containsExactly("w1", "w0");
        assertThat(inTransaction(() -> template.findAll(either, Wallet.class))).hasSize(3);
        partitions.run(A, () -> {
            assertThat(template.findAll(either, Wallet.class)).map(Wallet::id).containsExactly("w0");
            template.deleteAllByQuery(either, Wallet.class);
        });
        assertThat(stored("select worth from coin")).isEqualTo("[[1], [2], []]");
    }

    @Test
    void aLockNeedsOneShard() {
        assertThat(partitions.call(A, () -> inTransaction(() -> wallets.findByAmountGreaterThan(-1))))
                .map(Wallet::id)
                .containsExactly("w0");
        assertThatThrownBy(() -> inTransaction(() -> wallets.findByAmountGreaterThan(-1)))
                .isInstanceOf(RoutingException.class);
    }

    @Test
    void aListenerDoesNotTakeTheShardOfTheSaveForTheWhole() {
        List<Long> counts = new ArrayList<>();
        app.getBean(App.class).afterSave = () -> counts.add(template.count(Wallet.class));
        wallets.save(new Wallet("w9", B, 9, null, Set.of()));
        assertThat(counts).containsExactly(4L);
    }

    @Test
    void aListenersDeleteOnAnotherShardIsNotLost() {
        app.getBean(App.class).afterSave = () -> template.deleteById("w0", Wallet.class);
        assertThatThrownBy(() -> wallets.save(new Wallet("w9", B, 9, null, Set.of())))
                .isInstanceOf(CrossShardException.class);
    }

    @Test
    void aCallbackDoesNotTakeTheShardOfTheReadForTheWhole() {
        List<Long> counts = new ArrayList<>();
        app.getBean(App.class).afterLoad = () -> counts.add(template.count(Wallet.class));
        wallets.findById("w0");
        assertThat(counts).containsExactly(3L);
    }

    @Test
    void aDomainEventsDeleteOnAnotherShardIsNotLost() {
        app.getBean(App.class).onChange = () -> template.deleteById("w0", Wallet.class);
        assertThatThrownBy(() -> wallets.save(new Wallet("w9", B, 9, null, Set.of())))
                .isInstanceOf(CrossShardException.class);
    }

    @Test
    void anOverridesDeleteOnAnotherShardIsNotLost() {
        TidyWallets tidy = app.getBean(TidyWallets.class);
        assertThatThrownBy(() -> tidy.delete(wallets.findById("w2").orElseThrow()))
                .isInstanceOf(CrossShardException.class);
        tidy.delete(wallets.save(new Wallet("w9", A, 9, null, Set.of(new Coin(1)))));
        assertThat(stored("select id from wallet")).isEqualTo("[[w1], [w2], []]");
    }

    @Test
    void plainSqlOfAListenerGoesToTheShardOfTheScope() {
        Tariffs tariffs = app.getBean(Tariffs.class);
        assertThat(partitions.call(B, () -> tariffs.save(new Tariff(null, 1))).id)
                .isEqualTo(1);
        app.getBean(App.class).afterSave =
                () -> app.getBean(JdbcTemplate.class).update("update tag set amount = 9 where tenant = ?", B);
        partitions.run(B, () -> tariffs.save(new Tariff(null, 2)));
        assertThat(stored("select amount from tag")).isEqualTo("[[0, 1], [9], []]");
        assertThat(stored("select count(*) from tariff")).isEqualTo("[[2], [0], [0]]");
    }

    @Test
    void aCallbackOfAQueryMethodSeesEveryShard() {
        List<Long> counts = new ArrayList<>();
        app.getBean(App.class).afterLoad =
                () -> counts.add(partitions.acrossTenants(() -> template.count(Wallet.class)));
        wallets.findByTenant(B);
        wallets.writtenOut(B);
        assertThat(counts).containsExactly(3L, 3L);
    }

    @Test
    void deletesOfSeveralAggregatesOnEachShardRun() {
        for (Runnable delete : List.<Runnable>of(
                wallets::deleteAll,
                () -> wallets.deleteByAmountLessThan(9),
                () -> wallets.deleteAll(wallets.findAll()),
                () -> wallets.deleteAllById(List.of("w0", "w1", "w2", "none")))) {
            fill();
            delete.run();
            assertThat(stored("select id from wallet")).isEqualTo("[[], [], []]");
            assertThat(stored("select worth from coin")).isEqualTo("[[], [], []]");
        }
    }

    @Test
    void aChildIsNotReadAsARootOfTheHomeShard() {
        assertThatThrownBy(() -> template.findAll(Coin.class)).hasMessageContaining("children of Wallet");
    }
}
