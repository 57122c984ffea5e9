package io.ringroute.differential;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.CrossShardException;
import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.differential.Market.Address;
import io.ringroute.differential.Market.Coupon;
import io.ringroute.differential.Market.Line;
import io.ringroute.differential.Market.Memo;
import io.ringroute.differential.Market.Order;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.EntityNotFoundException;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.hibernate.Hibernate;
import org.hibernate.Session;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/** One EntityManager, bound to the thread as open-in-view binds it, meets tenants A and B, who each have an order x. */
@ExtendWith(OutputCaptureExtension.class)
class TwoTenantsInOneSessionTest {

    private static final String A = TestApp.keyOn(0, 0);
    private static final String NEIGHBOUR = TestApp.keyOn(0, 1);
    private static final String B = TestApp.keyOn(1, 0);

    private static List<SqlDatabase> shards;
    private static ConfigurableApplicationContext context;
    private static Partitions partitions;

    private EntityManager entities;

    @BeforeAll
    static void start() {
        shards = List.of(SqlDatabase.h2(), SqlDatabase.h2());
        context = Market.app()
                .sqlShards(shards)
                .with("spring.jpa.properties.hibernate.default_batch_fetch_size=16")
                .start();
        partitions = context.getBean(Partitions.class);
        EntityManager shared = context.getBean(EntityManager.class);
        partitions.onEachShard(() -> {
            write(() -> Market.addCurrencies(shared));
            return true;
        });
        for (String tenant : List.of(A, NEIGHBOUR, B)) {
            partitions.run(tenant, () -> write(() -> Market.addTenant(shared, tenant)));
        }
        for (String tenant : List.of(A, B)) {
            Order order = new Order();
            order.id = "x";
            order.tenant = tenant;
            order.tags.add(tenant.equals(A) ? 1 : 2);
            order.address = new Address();
            order.address.id = "x";
            Line line = new Line();
            line.id = tenant + "x";
            line.parent = order;
            order.items.add(line);
            partitions.run(tenant, () -> write(() -> shared.persist(order)));
        }
    }

    @AfterAll
    static void stop() {
        context.close();
    }

    @BeforeEach
    void open() {
        EntityManagerFactory factory = context.getBean(EntityManagerFactory.class);
        entities = factory.createEntityManager();
        TransactionSynchronizationManager.bindResource(factory, new EntityManagerHolder(entities));
    }

    @AfterEach
    void close() {
        TransactionSynchronizationManager.unbindResource(context.getBean(EntityManagerFactory.class));
        entities.close();
    }

    @Test
    void noWayOfReadingTakesOneTenantsRecordForTheOthers() {
        List<Supplier<Object>> ways = List.of(
                () -> entities.find(Order.class, "x"),
                () -> entities.getReference(Order.class, "x"),
                () -> one("from Order where id = 'x'"),
                () -> entities.createQuery("from Order where id = 'x'")
                        .getResultStream()
                        .toList(),
                () -> one("from Line l join fetch l.parent where l.parent.id = 'x'"),
                () -> one("from Line l where l.parent.id = 'x'"),
                () -> entities.unwrap(Session.class).findMultiple(Order.class, List.of("x")));
        for (Supplier<Object> first : ways) {
            for (Supplier<Object> second : ways) {
                entities.clear();
                partitions.call(A, first);
                refused(() -> partitions.call(B, second), "Order", "'s0'", "'s1'", "clear()");
            }
        }
        entities.clear();
        assertThat(partitions.call(B, () -> entities.find(Order.class, "x")).tenant)
                .isEqualTo(B);
    }

    @Test
    void norDoesAQueryThatNamesItsKeyOrNativeSqlOrATransaction() {
        one("from Order where id = 'x' and tenant = '" + A + "'");
        refused(() -> one("from Order where id = 'x' and tenant = '" + B + "'"), "Order");
        refused(() -> partitions.onShard("s1", () -> entities.find(Order.class, "x")), "Order");
        partitions.call(A, () -> entities.find(Address.class, "x"));
        refused(
                () -> partitions.call(
                        B,
                        () -> entities.createNativeQuery("select * from address", Address.class)
                                .getResultList()),
                "Address");
        refused(() -> partitions.run(B, () -> write(() -> entities.find(Address.class, "x"))), "Address");
    }

    @Test
    void aLazyReferenceIsNotFilledFromAnotherTenantsShard() {
        Line line = partitions.call(A, () -> entities.find(Line.class, A + "x"));
        refused(() -> partitions.run(B, () -> Hibernate.initialize(line.parent)), "Order");
        assertThat(partitions.call(A, () -> (Order) Hibernate.unproxy(line.parent)).tenant)
                .isEqualTo(A);
    }

    @Test
    void recordsWithIdsOfTheirOwnLiveSideBySide() {
        List<Order> orders = Stream.of(A, NEIGHBOUR, B)
                .flatMap(tenant -> partitions
                        .call(
                                tenant,
                                () -> entities.createQuery("from Order where id like '%o2'", Order.class)
                                        .getResultList())
                        .stream())
                .toList();
        assertThat(orders).hasSize(3);
        for (Order order : orders) {
            // Each would otherwise be fetched in one batch with the first.
            assertThat(partitions.call(order.tenant, () -> List.copyOf(order.coupons)))
                    .extracting(coupon -> coupon.tenant)
                    .containsExactly(order.tenant, order.tenant);
        }
        assertThat(partitions.call(B, () -> entities.find(Order.class, A + "o2")))
                .isNull();
    }

    @Test
    void aReferenceMadeInNoScopeFindsItsShard() {
        partitions.call(A, () -> entities.find(Order.class, A + "o0"));
        Order reference = entities.getReference(Order.class, B + "o0");
        assertThat(((Order) Hibernate.unproxy(reference)).tenant).isEqualTo(B);
    }

    @Test
    void anotherTenantsTransactionNeitherReadsNorWritesTheCollection() {
        Order order = partitions.call(A, () -> entities.find(Order.class, "x"));
        assertThatThrownBy(() -> inTransactionOfB(() -> Hibernate.initialize(order.tags)))
                .isInstanceOf(CrossShardException.class);

        entities.clear();
        Order again = partitions.call(A, () -> entities.find(Order.class, "x"));
        again.tags.add(7);
        assertThatThrownBy(() -> inTransactionOfB(() -> {})).isInstanceOf(CrossShardException.class);
        assertThat(shards.get(1).direct().queryForList("select tags from order_tags where order_id = 'x'", int.class))
                .containsExactly(2);
    }

    @Test
    void norTheChild() {
        partitions.call(A, () -> entities.find(Address.class, "x")).amount = 7;
        refused(() -> inTransactionOfB(() -> {}), "Address");
        assertThat(shards.get(1).direct().queryForObject("select amount from address where id = 'x'", Integer.class))
                .isNull();
    }

    @Test
    void aNeighboursChildCannotBeReachedByReference() {
        assertThatThrownBy(() -> partitions.run(
                        A, () -> Hibernate.initialize(entities.getReference(Line.class, NEIGHBOUR + "o0l0"))))
                .isInstanceOf(EntityNotFoundException.class);
        partitions.run(A, () -> Hibernate.initialize(entities.getReference(Line.class, A + "o0l0")));
    }

    @Test
    void aReferenceToAnotherKeysRecordIsRefusedByName() {
        List<Consumer<Order>> ways = List.of(
                order -> entities.persist(memo(order)),
                order -> entities.merge(memo(order)),
                order -> entities.find(Memo.class, A + "p0").parent = order);
        for (String other : List.of(NEIGHBOUR, B)) {
            Order detached = partitions.call(other, () -> entities.find(Order.class, other + "o0"));
            Order bare = new Order();
            bare.id = detached.id;
            for (Order order : List.of(detached, bare)) {
                for (Consumer<Order> way : ways) {
                    entities.clear();
                    refused(() -> write(() -> way.accept(order)), "Memo.parent refers to a", "Order", "plain column");
                    entities.clear();
                    refused(() -> partitions.run(A, () -> write(() -> way.accept(order))), "Memo.parent", "Order");
                }
            }
            Coupon coupon = partitions.call(other, () -> entities.find(Coupon.class, other + "k1"));
            entities.clear();
            refused(
                    () -> write(
                            () -> entities.find(Order.class, A + "o0").coupons.add(coupon)),
                    "Order.coupons refers to a Coupon");
        }
    }

    @Test
    void aSecondShardIsRefusedWithTheEntitiesOrTables() {
        assertThatThrownBy(() -> inTransactionOfB(() -> entities.persist(memo(null))))
                .isInstanceOf(CrossShardException.class)
                .hasMessageContaining("on shard 's1', where it used Coupon, but the call needs [s0] for Memo");
        JdbcTemplate jdbc = context.getBean(JdbcTemplate.class);
        assertThatThrownBy(() -> write(() -> {
                    partitions.call(A, () -> jdbc.queryForList("select 'from secret' from memo where amount = ?", 1));
                    partitions.call(B, () -> jdbc.update("update coupon set amount = ?", 1));
                }))
                .message()
                .containsIgnoringCase("where it used the table memo, but the call needs [s1] for the table coupon");
    }

    @Test
    void aChildsUniqueIndexIsWarnedOf(CapturedOutput output) {
        assertThat(output.getAll().lines().filter(line -> line.contains("The unique index")))
                .singleElement()
                .asString()
                .contains("on line [BARCODE]");
    }

    private static Memo memo(Order parent) {
        Memo memo = new Memo();
        memo.id = "new";
        memo.tenant = A;
        memo.parent = parent;
        return memo;
    }

    private void inTransactionOfB(Runnable work) {
        write(() -> {
            partitions.call(B, () -> entities.find(Coupon.class, B + "k1"));
            work.run();
        });
    }

    private Object one(String jpql) {
        return entities.createQuery(jpql).getSingleResult();
    }

    private static void write(Runnable work) {
        new TransactionTemplate(context.getBean(PlatformTransactionManager.class))
                .executeWithoutResult(status -> work.run());
    }

    private static void refused(ThrowingCallable call, String... words) {
        assertThatThrownBy(call).isInstanceOf(RoutingException.class).hasMessageContainingAll(words);
    }
}
