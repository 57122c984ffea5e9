package io.ringroute.jpa;

import static io.ringroute.jpa.Books.A;
import static io.ringroute.jpa.Books.B;
import static io.ringroute.jpa.Books.C;
import static io.ringroute.jpa.Books.NEIGHBOUR;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.ringroute.PartitionResolver;
import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.jpa.Ledger.Payment;
import io.ringroute.jpa.Ledger.Payments;
import io.ringroute.jpa.Ledger.Remark;
import io.ringroute.jpa.Ledger.Remarks;
import io.ringroute.jpa.Ledger.SeatId;
import io.ringroute.jpa.Ledger.Seats;
import io.ringroute.jpa.Ledger.SlotId;
import io.ringroute.jpa.Ledger.Slots;
import io.ringroute.jpa.Ledger.Ticket;
import io.ringroute.jpa.Ledger.Tickets;
import io.ringroute.testing.SqlDatabase;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.Tuple;
import jakarta.persistence.TypedQuery;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.hibernate.Hibernate;
import org.hibernate.KeyType;
import org.hibernate.LazyInitializationException;
import org.hibernate.Session;
import org.hibernate.SessionFactory;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.event.spi.EventType;
import org.hibernate.event.spi.PostLoadEventListener;
import org.hibernate.query.Page;
import org.hibernate.query.SelectionQuery;
import org.hibernate.query.criteria.HibernateCriteriaBuilder;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.dao.OptimisticLockingFailureException;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.Sort;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** JPA beyond plain entities and derived queries, on three shards and on one plain database. */
@ParameterizedClass
@ValueSource(strings = {"h2", "postgres", "mariadb"})
class MappingsAndQueriesTest {

    static final List<String> UNMERGEABLE = List.of(
            "select p.id from Payment p join Ticket t on t.amount = p.amount + 1",
            "select p.id from Payment p, Ticket t where t.tenant = p.tenant or t.amount = 1",
            "select p.id from Payment p where exists (select 1 from Payment o where o.currency = p.currency and o.amount > 10)",
            "select c, p from Currency c left join Payment p on p.currency = c",
            "select c.id, p.id from Payment p right join p.currency c on p.amount = 1",
            "select p from Payment p join fetch p.remarks order by p.amount limit 3 offset 2",
            "select id from Payment order by amount fetch first 2 rows with ties",
            "select id from Payment order by amount fetch first 50 percent rows only");

    private static Books sharded;
    private static Books plain;
    private static Partitions partitions;

    MappingsAndQueriesTest(String product) {}

    @BeforeParameterizedClassInvocation
    static void start(String product) {
        Supplier<SqlDatabase> database = () -> SqlDatabase.of(product);
        plain = Books.start(List.of(database.get()), "ringroute.enabled=false");
        sharded = Books.start(Stream.generate(database).limit(3).toList());
        partitions = sharded.bean(Partitions.class);
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        Stream.of(sharded, plain)
                .filter(Objects::nonNull)
                .forEach(each -> each.context().close());
    }

    @BeforeEach
    void refill() {
        plain.refill();
        sharded.refill();
    }

    private static String text(Object result) {
        return Arrays.deepToString(result instanceof List<?> list ? list.toArray() : new Object[] {result});
    }

    private static void same(Function<Books, ?> call) {
        assertThat(text(call.apply(sharded))).isEqualTo(text(call.apply(plain)));
    }

    private static void sameInTransaction(Function<Books, ?> call) {
        same(books -> books.inTransaction(false, () -> text(call.apply(books))));
    }

    private static void refused(String words, ThrowingCallable call) {
        assertThatThrownBy(call).isInstanceOf(RoutingException.class).hasMessageContaining(words);
    }

    private static <T> T afterReadingA(Supplier<T> work) {
        return sharded.inTransaction(false, () -> {
            sharded.entities().find(Payment.class, "p0");
            return work.get();
        });
    }

    @Test
    void jpqlWithNoKeyGivesTheAnswerOfOneDatabase() {
        for (String jpql : List.of(
                "from Payment order by amount desc",
                "from Paper order by id",
                "select p.id, type(p) from Payment p where type(p) = Card order by p.amount",
                "select p from Payment p order by treat(p as Card).brand nulls first, p.amount",
                "select p.tenant, sum(p.amount), avg(p.amount) from Payment p group by p.tenant having count(*) > 1 order by 2 desc",
                "select p.id, count(r) from Payment p left join p.remarks r group by p.id order by p.id",
                "select count(distinct p.tenant), count(distinct p) from Payment p",
                "select distinct c from Payment p join p.currency c order by c.id",
                "select p.currency from Payment p order by p.amount",
                "select p.id from Payment p join Currency c on c = p.currency where c.id = 'EUR' order by p.amount",
                "select p.id, t.id from Payment p join Ticket t on t.tenant = p.tenant and t.amount > p.amount order by 1, 2",
                "select p.id from Payment p, Remark r where r.payment.id = p.id order by r.id",
                "select p from Payment p where p.amount > (select avg(o.amount) from Payment o where o.tenant = p.tenant) order by p.id",
                "select p from Payment p where exists (select 1 from p.remarks r where r.id like 'r1%') order by p.id",
                "select p.id, size(p.remarks) from Payment p order by -p.amount",
                "select p from Payment p join fetch p.remarks order by p.id",
                "from Remark r order by r.payment.amount desc",
                "from Seat order by id.place",
                "from Slot order by place desc",
                "select count(*) from Rate",
                "select id from Country")) {
            same(books -> jpql + text(books.query(jpql)));
        }
    }

    @Test
    void reportsGiveTheAnswerOfOneDatabase() {
        for (String jpql : List.of(
                "select p.id from Payment p where p.amount = (select max(o.amount) from Payment o)",
                "select p from Payment p left join fetch p.remarks where p.amount > (select avg(t.amount) from Ticket t) order by p.id",
                "select x.i from (select id as i from Payment union select id as i from Ticket) x order by x.i",
                "select count(*) from Payment p group by p.country union all select count(*) from Ticket",
                "select max(x.n) from (select count(*) as n from Payment) x",
                "select r.payment.id, count(r) from Remark r group by r.payment.id order by 1",
                "select r.id, count(p) from Payment p left join p.remarks r group by r.id order by 1",
                "select count(distinct p.currency), sum(p.amount) * 1.0 / count(*) from Payment p",
                "select c, sum(p.amount) from Payment p join p.currency c group by c order by sum(p.amount) desc",
                "select p.country, max(f.amount) from Refund f join f.payment p group by p.country",
                "select type(p), count(*) from Payment p group by type(p) order by 2, min(p.id)",
                "select new list(mod(amount, 2), count(*)) from Paper group by mod(amount, 2) order by 1")) {
            same(books -> jpql + text(books.query(jpql)));
            sameInTransaction(books -> jpql + text(books.query(jpql)));
        }
    }

    @Test
    void aLimitInTheTextAppliesToTheMergedRows() {
        for (String jpql : List.of(
                "select id from Payment order by amount limit 2",
                "from Payment order by amount desc limit 3 offset 4",
                "from Payment order by id offset 9",
                "from Payment order by amount offset 2 rows fetch next 5 rows only",
                "from Payment order by amount limit 0",
                "from Payment order by amount limit 5 offset 20",
                "select distinct p.currency.id from Payment p order by 1 desc limit 1 offset 1",
                "select p.currency from Payment p order by p.amount limit 2 offset 1",
                "select tenant, sum(amount) from Payment group by tenant order by 2 desc limit 2 offset 1",
                "select count(*) from Payment order by 1 limit 1",
                "select count(*) from Payment order by 1 offset 1")) {
            same(books -> jpql + text(books.query(jpql)));
        }
    }

    @Test
    void aLimitInTheTextTakesItsArgumentsAtEachRun() {
        for (int size : List.of(2, 5)) {
            same(books -> books.entities()
                    .createQuery("from Payment order by amount limit :size offset :size", Payment.class)
                    .setParameter("size", size)
                    .getResultList());
            same(books -> books.entities()
                    .createQuery("from Payment where amount > ?2 order by amount limit ?1", Payment.class)
                    .setParameter(1, size)
                    .setParameter(2, 3)
                    .getResultList());
            same(books -> books.entities()
                    .createQuery("from Payment where amount > :size order by amount limit :size", Payment.class)
                    .setParameter("size", size)
                    .getResultList());
            same(books -> {
                var builder = (HibernateCriteriaBuilder) books.entities().getCriteriaBuilder();
                var criteria = builder.createQuery(Payment.class);
                criteria.orderBy(builder.desc(criteria.from(Payment.class).get("amount")))
                        .offset(1)
                        .fetch(size);
                return books.entities().createQuery(criteria).getResultList();
            });
        }
        refused(
                "no count of rows",
                () -> sharded.entities()
                        .createQuery("from Payment order by amount limit :size", Payment.class)
                        .setParameter("size", -1)
                        .getResultList());
    }

    @Test
    void aLimitInTheTextMeetsSettingsAndTransactionsAsOnOneDatabase() {
        Function<Books, TypedQuery<Payment>> page =
                books -> books.entities().createQuery("from Payment order by amount limit 4 offset 2", Payment.class);
        same(books -> page.apply(books).setMaxResults(6).getResultList());
        same(books -> page.apply(books).setFirstResult(3).getResultList());
        same(books -> books.inTransaction(
                true, () -> page.apply(books).getResultStream().toList()));
        Function<Books, SelectionQuery<Payment>> top = books -> books.entities()
                .unwrap(Session.class)
                .createSelectionQuery("from Payment order by amount desc limit 1", Payment.class);
        same(books -> books.inTransaction(
                true,
                () -> books.entities()
                        .unwrap(Session.class)
                        .createSelectionQuery("select id from Payment order by amount limit 1 offset 5", String.class)
                        .uniqueResultOptional()));
        sameInTransaction(books -> top.apply(books).uniqueResultOptional().orElseThrow().amount = 50);
        same(books -> books.stored("select id from payment where amount = 50"));
        refused(
                "is counted",
                () -> sharded.inTransaction(true, () -> top.apply(sharded).getResultCount()));
    }

    @Test
    void aStreamOrTuplesKeepTheRepeatsOfAnEntity() {
        for (Books books : List.of(plain, sharded)) {
            books.write(() -> books.entities()
                    .persist(Books.remark("second", books.entities().find(Payment.class, "p2"))));
        }
        for (String jpql : List.of(
                "select p.currency from Payment p order by p.amount",
                "select p from Payment p join p.remarks order by p.amount limit 4 offset 1",
                "select p from Payment p join fetch p.remarks order by p.amount")) {
            same(books -> books.inTransaction(
                    true,
                    () -> books.entities()
                            .createQuery(jpql, Object.class)
                            .getResultStream()
                            .toList()));
        }
        same(books -> books
                .entities()
                .createQuery("select p.currency from Payment p order by p.amount", Tuple.class)
                .getResultList()
                .stream()
                .map(Tuple::toArray)
                .toList());
    }

    @Test
    void aListenersQueryDoesNotTakeTheShardOfTheCallForTheWhole() {
        AtomicReference<Runnable> once = new AtomicReference<>();
        Runnable listener = () -> Optional.ofNullable(once.getAndSet(null)).ifPresent(Runnable::run);
        var listeners = sharded.bean(EntityManagerFactory.class)
                .unwrap(SessionFactoryImplementor.class)
                .getEventListenerRegistry();
        listeners.appendListeners(EventType.POST_LOAD, (PostLoadEventListener) event -> listener.run());
        List<Object> counts = new ArrayList<>();
        Runnable count = () -> counts.addAll(sharded.query("select count(*) from Seat"));
        Seats seats = sharded.bean(Seats.class);
        for (Runnable call : List.<Runnable>of(
                () -> seats.findByIdTenantOrderByIdPlace(A),
                () -> sharded.query("from Seat where id.tenant = '" + A + "'"),
                () -> sharded.query("from Seat"))) {
            once.set(count);
            call.run();
        }
        assertThat(counts).containsExactly(12L, 12L, 12L);

        // These have a transaction, which is on one shard by then.
        once.set(count);
        seats.findById(new SeatId(A, 0));
        once.set(() -> TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
            @Override
            public void beforeCommit(boolean readOnly) {
                count.run();
            }
        }));
        seats.deleteById(new SeatId(A, 0));
        assertThat(counts).containsExactly(12L, 12L, 12L, 12L, 11L);
    }

    @Test
    void aListOfValuesCountsAsItWasWhenItWasSet() {
        same(books -> {
            List<Integer> amounts = new ArrayList<>(List.of(1, 2));
            var query = books.entities()
                    .createQuery("from Payment where amount in :amounts order by amount", Payment.class)
                    .setParameter("amounts", amounts);
            amounts.add(3);
            return query.getResultList();
        });
    }

    @Test
    void soDoAMapOfValuesAndABean() {
        same(books -> {
            Map<String, Object> values = new HashMap<>(Map.of("amounts", List.of(1, 2, 3, 4)));
            Least bean = new Least();
            SelectionQuery<?> query = books.entities()
                    .createQuery("from Payment where amount in :amounts and amount >= :least order by amount")
                    .unwrap(SelectionQuery.class);
            query.setProperties(values).setProperties(bean);
            values.put("amounts", List.of(3));
            bean.setLeast(4);
            return query.getResultList();
        });
    }

    public static class Least {
        private Integer least = 2;

        public Integer getLeast() {
            return least;
        }

        public void setLeast(Integer least) {
            this.least = least;
        }
    }

    @Test
    void aReferenceEntityIsReportedWithItsPartitionedRows() {
        for (String jpql : List.of(
                "select c.id, (select count(*) from Payment p where p.currency = c) from Currency c order by c.id",
                "select c.id, count(p) from Currency c left join Payment p on p.currency = c and p.amount = 1 group by c.id order by c.id",
                "select c.id from Currency c where not exists (select 1 from Payment p where p.currency = c and p.amount = 1) order by c.id")) {
            same(books -> books.query(jpql));
            sameInTransaction(books -> books.query(jpql));
        }
        same(books -> books
                .entities()
                .createQuery(
                        "from Currency c where not exists (select 1 from Payment p where p.currency = c and p.amount = 1)",
                        Ledger.Currency.class)
                .getResultList()
                .stream()
                .map(currency -> currency.id)
                .sorted()
                .toList());
    }

    @Test
    void jpqlThatCombinesShardsIsRefused() {
        for (String jpql : UNMERGEABLE) {
            assertThatThrownBy(() -> sharded.query(jpql), jpql)
                    .isInstanceOf(RoutingException.class)
                    .hasMessageContaining("onEachShard");
        }
    }

    @Test
    void aQueryWhosePartsAllNameOneShardRunsThere() {
        String ofB = " where tenant = '" + B + "'";
        sameInTransaction(books -> books.query("from Payment" + ofB
                + " and amount > (select avg(o.amount) from Payment o where o.tenant = '" + B + "')"));
        sameInTransaction(books -> books.query("select count(*) from (select id as i from Payment" + ofB
                + " union select id as i from Ticket" + ofB + ") x"));
        sameInTransaction(books -> books.query("select country, sum(amount) from Payment" + ofB + " group by country"));
        sameInTransaction(books -> {
            var builder = books.entities().getCriteriaBuilder();
            var criteria = builder.createQuery(Long.class);
            var root = criteria.from(Payment.class);
            var tenant = builder.parameter(String.class);
            criteria.select(builder.count(root)).where(builder.equal(root.get("tenant"), tenant));
            return books.entities()
                    .createQuery(criteria)
                    .setParameter(tenant, C)
                    .getSingleResult();
        });
    }

    @Test
    void aBoundTransactionNeverTakesItsShardForTheWhole() {
        EntityManager entities = sharded.entities();
        sameInTransaction(books -> {
            books.entities().find(Payment.class, "p0");
            Session session = books.entities().unwrap(Session.class);
            return List.of(
                    books.query("from Payment order by id"),
                    books.query("select count(*) from Remark"),
                    books.query("from Rate").size(),
                    session.createSelectionQuery("from Ticket", Ticket.class)
                            .list()
                            .size(),
                    session.findMultiple(Payment.class, List.of("p0", "p2")),
                    books.bean(Payments.class).onShard(),
                    books.bean(Ledger.Countries.class).payments());
        });
        for (Supplier<?> query : List.<Supplier<?>>of(
                () -> sharded.query("from Payment where tenant = '" + B + "'"),
                () -> sharded.query("from " + Ledger.Owned.class.getName()),
                () -> entities.createQuery("update Payment set amount = 0").executeUpdate(),
                () -> entities.unwrap(Session.class).find(Ticket.class, "code2", KeyType.NATURAL),
                () -> entities.unwrap(SessionImplementor.class)
                        .createQuery("from Ticket", Ticket.class)
                        .list(),
                () -> entities.unwrap(SessionImplementor.class)
                        .createQuery("from Rate", Ledger.Rate.class)
                        .list(),
                () -> sharded.bean(Payments.class).raise("p2"))) {
            assertThatThrownBy(() -> afterReadingA(query)).isInstanceOf(RoutingException.class);
        }
        assertThat(afterReadingA(() -> sharded.bean(Payments.class).onShard()))
                .isEqualTo(sharded.stored("select id from payment").size());
        assertThat(afterReadingA(() -> sharded.query("from Payment where tenant = '" + NEIGHBOUR + "'")))
                .hasSize(3);
    }

    @Test
    void anIdOrAParentPlacesAQueryInATransaction() {
        sameInTransaction(books -> {
            Payments payments = books.bean(Payments.class);
            Remarks remarks = books.bean(Remarks.class);
            Payment payment = payments.findLockedById("p2").orElseThrow();
            payment.amount = 50;
            return List.of(
                    remarks.findByPayment(payment),
                    remarks.findByPaymentTenantOrderById(B),
                    payments.findLockedById("none"),
                    payments.raise("p6"),
                    payments.raise("none"),
                    payments.findAllById(List.of("p2", "p10")).size(),
                    remarks.deleteByPaymentId("p10"));
        });
        sameInTransaction(books -> List.of(
                books.bean(Payments.class).raise("none"),
                books.bean(Remarks.class).deleteByPaymentId("none"),
                books.bean(Remarks.class).deleteByPaymentId("p3")));
        same(books -> books.stored("select concat(id, '/', amount) from payment union select id from remark"));
    }

    @Test
    void theEntityDecidesTheShardAndNotTheScopeOrTheRepository() {
        same(books -> books.bean(Ledger.Countries.class).payments());
        partitions.run(B, () -> {
            assertThat(sharded.query("from Rate")).hasSize(3);
            assertThat(sharded.query("from Quote")).hasSize(3);
            assertThat(sharded.entities().find(Ledger.Quote.class, "q3")).isNotNull();
            assertThat(sharded.bean(Payments.class).countries()).containsExactly("NZ");
            assertThat(sharded.bean(Ledger.Countries.class).payments()).isEqualTo(3);
            refused("home shard", () -> sharded.query("select p from Payment p join Country c on c.id = p.country"));
            refused("onEachShard", () -> sharded.query("select p from Payment p, Rate r"));
            assertThat(sharded.query("select count(*) + (select count(*) from Payment) from Rate"))
                    .containsExactly(3L + 3L);
            refused(
                    "home shard",
                    () -> sharded.bean(Payments.class).findAll((root, query, builder) -> {
                        var countries = query.subquery(String.class);
                        return root.get("country")
                                .in(countries.select(
                                        countries.from(Ledger.Country.class).get("id")));
                    }));
        });
    }

    @Test
    void scatteredEntitiesLoadLazilyUntilTheirTransactionEnds() {
        same(books -> books.inTransaction(
                true,
                () -> books.bean(Ledger.Refunds.class).findAll(Sort.by("amount")).stream()
                        .map(refund -> ((Payment) Hibernate.unproxy(refund.payment)).remarks.toString())
                        .toList()));
        List<Payment> payments = sharded.inTransaction(true, sharded.bean(Payments.class)::findAll);
        assertThatThrownBy(payments.get(0).remarks::size).isInstanceOf(LazyInitializationException.class);
    }

    @Test
    void subclassesAndCompositeIdsAreFoundSortedAndDeleted() {
        same(books -> books.bean(Ledger.Cards.class).findByAmountGreaterThanOrderByBrandDescIdAsc(0));
        same(books -> books.bean(Ledger.Papers.class)
                .findAll(PageRequest.of(1, 5, Sort.by("tenant", "id")))
                .getContent());
        sameInTransaction(books -> List.of(
                books.bean(Ledger.Cards.class).findById("p2"),
                books.bean(Ledger.Cards.class).findById("p10")));
        sameInTransaction(books -> books.bean(Ledger.Papers.class).findById("d7"));
        sameInTransaction(books -> List.of(
                books.bean(Seats.class).findById(new SeatId(C, 3)),
                books.bean(Seats.class).findByIdTenantOrderByIdPlace(C)));
        sameInTransaction(books -> books.bean(Slots.class).findById(new SlotId(B, 6)));
        same(books -> {
            books.bean(Ledger.Papers.class).deleteById("d2");
            books.bean(Ledger.Papers.class).deleteAllByIdInBatch(List.of("d3", "d8"));
            books.bean(Seats.class).deleteAllById(List.of(new SeatId(A, 0), new SeatId(B, 2)));
            books.bean(Slots.class)
                    .deleteAllInBatch(books.bean(Slots.class).findAllById(List.of(new SlotId(A, 0), new SlotId(B, 2))));
            return books.stored(
                    "select id from memo union select id from letter union select concat('s', place) from seat union select concat('t', place) from slot");
        });
    }

    @Test
    void aScopeLimitsSubclassesAndCompositeIds() {
        partitions.run(A, () -> {
            assertThat(text(sharded.query("from Card order by amount"))).isEqualTo("[p0/0, p4/4]");
            assertThat(text(sharded.query("from Paper order by amount"))).isEqualTo("[d0/0, d4/4, d8/8]");
            assertThat(sharded.query("select t.id from Payment p join Ticket t on t.amount = p.amount + 1"))
                    .isEmpty();
            assertThat(sharded.bean(Ledger.Cards.class).findById("p1")).isEmpty();
            assertThat(sharded.bean(Ledger.Papers.class).findById("d1")).isEmpty();
            assertThat(sharded.bean(Seats.class).findById(new SeatId(NEIGHBOUR, 1)))
                    .isEmpty();
            assertThat(sharded.bean(Slots.class).existsById(new SlotId(NEIGHBOUR, 1)))
                    .isFalse();

            sharded.write(() -> {
                assertThat(text(sharded.entities()
                                .unwrap(Session.class)
                                .findMultiple(Payment.class, List.of("p0", "p1"))))
                        .isEqualTo("[p0/0, null]");
                for (String jpql : List.of(
                        "update Card set brand = 'x', amount = 77",
                        "update Paper set amount = 77",
                        "delete from Letter",
                        "delete from Slot",
                        "delete from Seat",
                        "delete from Ticket")) {
                    assertThat(sharded.entities().createQuery(jpql).executeUpdate())
                            .as(jpql)
                            .isBetween(1, 3);
                }
            });
        });
        assertThat(
                        sharded.stored(
                                "select id from payment where amount = 77 union select id from memo where amount = 77 union select id from card where brand = 'x' union select id from ticket where deleted"))
                .containsExactly("d0", "d4", "p0", "p4", "t0", "t4", "t8");
        assertThat(
                        sharded.stored(
                                "select tenant from letter union all select tenant from slot union all select tenant from seat"))
                .hasSize(5 + 9 + 9)
                .doesNotContain(A);
    }

    @Test
    void softDeletesSessionFiltersAndVersionsHoldAcrossShards() {
        same(books -> {
            Tickets tickets = books.bean(Tickets.class);
            tickets.deleteById("t2");
            tickets.deleteAllByIdInBatch(List.of("t3", "t4"));
            return List.of(tickets.count(), tickets.findById("t2"), tickets.findAll(Sort.by("amount")));
        });
        same(books -> books.inTransaction(true, () -> {
            books.entities().unwrap(Session.class).enableFilter("above").setParameter("least", 6);
            return books.bean(Tickets.class).findAll(Sort.by("amount"));
        }));
        Payments payments = sharded.bean(Payments.class);
        Payment stale = payments.findAll(Sort.by("amount")).get(3);
        stale.amount = 30;
        assertThat(payments.save(stale).version).isEqualTo(stale.version + 1);
        assertThatThrownBy(() -> payments.save(stale)).isInstanceOf(OptimisticLockingFailureException.class);
    }

    @Test
    void anAssociationMayNotLeaveItsPartition() {
        Payments payments = sharded.bean(Payments.class);
        for (String other : List.of("p1", "p2")) {
            Ledger.Refund refund = Books.owned(new Ledger.Refund(), "f", 99, A);
            refund.payment = payments.findById(other).orElseThrow();
            assertThatThrownBy(() -> sharded.bean(Ledger.Refunds.class).save(refund))
                    .isInstanceOf(RoutingException.class);
        }
        refused(
                "not in its partition",
                () -> afterReadingA(() -> {
                    sharded.entities()
                            .persist(Books.remark("r99", sharded.entities().getReference(Payment.class, "p2")));
                    return null;
                }));
        Payment forged = Books.owned(new Payment(), "p", 1, A);
        forged.version = 0;
        for (Supplier<Payment> neighbours :
                List.<Supplier<Payment>>of(() -> sharded.entities().getReference(Payment.class, "p1"), () -> forged)) {
            for (Consumer<Object> save :
                    List.<Consumer<Object>>of(sharded.entities()::persist, sharded.entities()::merge)) {
                refused(
                        "scope",
                        () -> partitions.run(
                                A,
                                () -> afterReadingA(() -> {
                                    save.accept(Books.remark("r99", neighbours.get()));
                                    return null;
                                })));
            }
        }
        Payment onB = payments.findById("p2").orElseThrow();
        Supplier<Remark> own = () -> sharded.entities().find(Remark.class, "r0");
        for (Runnable move : List.<Runnable>of(
                () -> own.get().payment = sharded.entities().getReference(Payment.class, "p2"),
                () -> own.get().payment = onB,
                () -> {
                    Ledger.Parcel parcel = parcel(0, A);
                    parcel.refunds.add(sharded.entities().find(Ledger.Refund.class, "f1"));
                    sharded.entities().persist(parcel);
                },
                () -> sharded.entities()
                        .createQuery("update Remark set payment = ?1 where id = 'r0'")
                        .setParameter(1, onB)
                        .executeUpdate())) {
            assertThatThrownBy(() -> sharded.write(move))
                    .satisfies(failure -> assertThat(NestedExceptionUtils.getMostSpecificCause(failure))
                            .isInstanceOf(RoutingException.class));
        }
        assertThat(sharded.stored("select payment_id from remark where id = 'r0'"))
                .containsExactly("p0");
        assertThat(sharded.stored("select id from remark union select id from refund union select id from parcel"))
                .hasSize(24);
    }

    @Test
    void whatPartitionedEntitiesReferToIsWrittenOnEveryShardOrNotAtAll() {
        Ledger.Currencies currencies = sharded.bean(Ledger.Currencies.class);
        Ledger.Currency yen = new Ledger.Currency();
        yen.id = "JPY";
        currencies.save(yen);
        assertThatThrownBy(currencies::deleteAllInBatch).isInstanceOf(DataIntegrityViolationException.class);
        assertThat(sharded.stored("select id from currency")).hasSize(9);
        assertThat(sharded.stored("select id from currency where id = 'JPY'")).hasSize(3);
        assertThat(currencies.count()).isEqualTo(3);
        partitions.run(
                C,
                () -> sharded.write(() -> {
                    Payment payment = Books.owned(new Payment(), "p", 99, C);
                    payment.currency = currencies.findById("JPY").orElseThrow();
                    sharded.bean(Payments.class).save(payment);
                }));
        assertThat(sharded.stored("select id from payment where currency_id = 'JPY'"))
                .containsExactly("p99");
    }

    @Test
    void aStatelessSessionIsConfinedOrRefused() {
        SessionFactory sessions = sharded.bean(EntityManagerFactory.class).unwrap(SessionFactory.class);
        Ledger.Memo fromC = sessions.fromStatelessSession(session -> session.get(Ledger.Memo.class, "d3"));
        fromC.amount = 30;
        sessions.inStatelessTransaction(session -> session.upsert(fromC));
        fromC.tenant = B;
        partitions.run(A, () -> {
            sessions.inStatelessSession(session -> {
                assertThat(session.get(Ledger.Memo.class, "d0")).isNotNull();
                assertThat(session.get(Ledger.Memo.class, "d1")).isNull();
                refused("scope", () -> session.getMultiple(Ledger.Memo.class, List.of("d1")));
            });
            Ledger.Memo forged = Books.owned(new Ledger.Memo(), "d", 1, A);
            refused("scope", () -> sessions.inStatelessTransaction(session -> session.upsert(forged)));
            refused("scope", () -> sessions.inStatelessTransaction(session -> session.delete(forged)));
            refused(
                    "scope",
                    () -> sessions.inStatelessTransaction(
                            session -> session.insert(Books.owned(new Ledger.Memo(), "d", 99, NEIGHBOUR))));
        });
        refused("cannot change", () -> sessions.inStatelessTransaction(session -> session.upsert(fromC)));
        assertThat(sharded.stored("select concat(tenant, amount) from memo where id in ('d1', 'd3', 'd99')"))
                .containsExactlyInAnyOrder(NEIGHBOUR + 1, C + 30);
    }

    private static Ledger.Parcel parcel(int i, String tenant) {
        Ledger.Parcel parcel = Books.owned(new Ledger.Parcel(), "x", i, tenant);
        parcel.address = new Ledger.Address();
        parcel.address.id = "a" + i;
        parcel.stamps.add(new Ledger.Stamp());
        parcel.stamps.get(0).id = "s" + i;
        return parcel;
    }

    @Test
    void childrenAreConfinedWhicheverTableHoldsTheLink() {
        EntityManager entities = sharded.entities();
        List<String> tenants = List.of(A, NEIGHBOUR, B);
        IntStream.range(0, 3)
                .forEach(i -> partitions.run(
                        tenants.get(i),
                        () -> sharded.write(() -> {
                            entities.merge(parcel(i, tenants.get(i)));
                            Ledger.Clip clip = new Ledger.Clip();
                            clip.id = "c" + i;
                            clip.paper = entities.find(Ledger.Paper.class, "d" + i);
                            entities.persist(clip);
                        })));
        assertThat(sharded.query("select id from Address order by id")).containsExactly("a0", "a1", "a2");
        partitions.run(A, () -> {
            assertThat(sharded.query("select id from Address union select id from Stamp union select id from Clip"))
                    .containsExactlyInAnyOrder("a0", "s0", "c0");
            assertThat(sharded.query("from Parcel p join fetch p.address join fetch p.stamps"))
                    .hasSize(1);
            assertThat(entities.find(Ledger.Address.class, "a1")).isNull();
            assertThat(entities.find(Ledger.Stamp.class, "s0")).isNotNull();
            Ledger.Parcel edited = parcel(0, A);
            edited.address.town = "mine";
            sharded.write(() -> entities.merge(edited));
            edited.address.id = "a1";
            assertThatThrownBy(() -> sharded.write(() -> entities.merge(edited)))
                    .isInstanceOfAny(RoutingException.class, DataIntegrityViolationException.class);
            sharded.write(() -> entities.createQuery("update Address set town = concat(coalesce(town, ''), '!')")
                    .executeUpdate());
        });
        assertThat(sharded.stored("select concat(id, town) from address where town is not null"))
                .containsExactly("a0mine!");
    }

    private static void addChildren(Books books) {
        EntityManager entities = books.entities();
        IntStream.range(0, 3)
                .forEach(i -> books.write(() -> {
                    Ledger.Part part = new Ledger.Part();
                    part.payment = entities.find(Payment.class, "p" + i);
                    part.place = i;
                    Ledger.Receipt receipt = new Ledger.Receipt();
                    receipt.payment = part.payment;
                    Ledger.Flag onPayment = new Ledger.Flag();
                    onPayment.id = "fp" + i;
                    onPayment.payment = part.payment;
                    Ledger.Flag onTicket = new Ledger.Flag();
                    onTicket.id = "ft" + i;
                    onTicket.subject = new Ledger.Subject();
                    onTicket.subject.ticket = entities.find(Ticket.class, "t" + i);
                    Stream.of(part, receipt, onPayment, onTicket).forEach(entities::persist);
                }));
    }

    @Test
    void childrenAreConfinedHoweverTheyNameTheirParent() {
        addChildren(sharded);
        EntityManager entities = sharded.entities();
        partitions.run(A, () -> {
            assertThat(Stream.of("select place from Part", "select id from Receipt", "select id from Flag order by id")
                            .map(sharded::query))
                    .containsExactly(List.of(0), List.of("p0"), List.of("fp0", "ft0"));
            assertThat(entities.find(Ledger.Receipt.class, "p1")).isNull();
            assertThat(entities.find(Ledger.Part.class, new Ledger.PartId("p1", 1)))
                    .isNull();
            assertThat(entities.find(Ledger.Part.class, new Ledger.PartId("p0", 0)))
                    .isNotNull();
            sharded.write(() -> Stream.of("Part", "Receipt", "Flag")
                    .forEach(child ->
                            entities.createQuery("delete from " + child).executeUpdate()));
        });
        assertThat(sharded.stored(
                        "select payment_id from part union all select id from receipt union all select id from flag"))
                .containsExactly("fp1", "fp2", "ft1", "ft2", "p1", "p1", "p2", "p2");
    }

    @Test
    void aChildMayNotJoinANeighbourThroughItsIdOrAnEmbeddable() {
        Ledger.Part part = new Ledger.Part();
        part.payment = sharded.bean(Payments.class).findById("p1").orElseThrow();
        Ledger.Flag flag = new Ledger.Flag();
        flag.id = "f";
        flag.subject = new Ledger.Subject();
        flag.subject.ticket = sharded.bean(Tickets.class).findById("t1").orElseThrow();
        for (Object child : List.of(flag, part)) {
            assertThatThrownBy(
                            () -> partitions.run(
                                    A,
                                    () -> sharded.write(() -> sharded.entities().persist(child))),
                            "%s",
                            child)
                    .isInstanceOf(RoutingException.class);
        }
        assertThat(sharded.stored("select payment_id from part union all select id from flag"))
                .isEmpty();
    }

    @Test
    void aChildThatCannotBeConfinedIsRefusedInAScope() {
        assertThat(sharded.query("from Alert")).isEmpty();
        refused("@PartitionKey", () -> partitions.run(A, () -> sharded.query("from Alert")));
    }

    @Test
    void aCascadeToASharedEntityDoesNotHideItsOtherRows() {
        sharded.databases().forEach(each -> each.direct().update("insert into currency (id) values ('JPY')"));
        assertThat(partitions.call(B, () -> sharded.query("from Currency"))).hasSize(3);
    }

    @Test
    void rowsWithNoPartnerAreNotRepeatedForEachShard() {
        addChildren(plain);
        addChildren(sharded);
        for (String jpql : List.of(
                "select f.payment.id, count(f) from Flag f where f.payment is not null group by f.payment.id order by 1",
                "select p.id, count(f) from Flag f join f.payment p group by p.id order by 1",
                "select distinct p.country, r from Payment p left join p.remarks r on r.id = 'r2' order by r.id")) {
            same(books -> jpql + text(books.query(jpql)));
        }
    }

    @Test
    void aDeleteInAScopeLeavesTheLinksOfNeighbours() {
        EntityManager entities = sharded.entities();
        List<String> tenants = List.of(A, NEIGHBOUR);
        IntStream.range(0, 2)
                .forEach(i -> sharded.write(() -> {
                    Ledger.Parcel parcel = parcel(i, tenants.get(i));
                    parcel.refunds.add(entities.find(Ledger.Refund.class, "f" + i));
                    entities.persist(parcel);
                }));
        partitions.run(A, () -> {
            sharded.write(() -> {
                entities.createQuery("delete from Parcel").executeUpdate();
                entities.createQuery("delete from Stamp").executeUpdate();
                entities.createQuery("delete from Address").executeUpdate();
            });
            assertThatThrownBy(() -> sharded.write(() -> entities.remove(entities.getReference(Remark.class, "r1"))))
                    .isInstanceOf(RuntimeException.class);
        });
        assertThat(
                        sharded.stored(
                                "select parcel_id from parcel_refunds union all select parcel_id from parcel_stamps union all select id from remark where id = 'r1'"))
                .containsExactly("r1", "x1", "x1");
    }

    @Test
    void aBatchWhoseKeysAreGeneratedIdsKeepsItsOrder() {
        Ledger.Accounts accounts = sharded.bean(Ledger.Accounts.class);
        List<Ledger.Account> saved = accounts.saveAll(IntStream.range(0, 8)
                .mapToObj(place -> {
                    Ledger.Account account = new Ledger.Account();
                    account.place = place;
                    return account;
                })
                .toList());
        assertThat(saved).map(account -> account.place).containsExactly(0, 1, 2, 3, 4, 5, 6, 7);
        for (Ledger.Account account : saved) {
            int owner = sharded.bean(PartitionResolver.class)
                            .resolveForCreate(account.id)
                            .charAt(1)
                    - '0';
            assertThat(sharded.databases().get(owner).direct().queryForList("select place from account", Integer.class))
                    .contains(account.place);
            assertThat(partitions.call(account.id.toString(), () -> accounts.findById(account.id)))
                    .isPresent();
        }
        assertThat(accounts.count()).isEqualTo(8);
    }

    @Test
    void aNaturalIdIsLookedUpInItsScopeAlone() {
        Function<String, Ticket> byCode = code -> sharded.inTransaction(
                true, () -> sharded.entities().unwrap(Session.class).find(Ticket.class, code, KeyType.NATURAL));
        assertThat(partitions.call(B, () -> byCode.apply("code2"))).hasToString("t2/2");
        assertThat(catchThrowable(() -> assertThat(partitions.call(A, () -> byCode.apply("code1")))
                        .isNull()))
                .satisfiesAnyOf(
                        failure -> assertThat(failure).isNull(),
                        failure -> assertThat(failure).isInstanceOf(ScopeViolationException.class));
    }

    @Test
    void theOtherWaysToRunAQueryAreScatteredToo() {
        Function<Books, SelectionQuery<Tuple>> sorted = books -> books.entities()
                .unwrap(Session.class)
                .createSelectionQuery(
                        "select p.id as name, p.amount as size from Payment p where p.amount in :amounts order by size desc",
                        Tuple.class)
                .setParameterList("amounts", List.of(1, 2, 3, 7));
        same(books -> books.inTransaction(true, () -> sorted.apply(books).getResultCount()));
        same(books -> books.inTransaction(
                true,
                () -> sorted.apply(books).setPage(Page.page(2, 1)).list().stream()
                        .map(row -> row.get("name"))
                        .toList()));
        same(books -> books.inTransaction(
                true,
                () -> books.entities()
                        .unwrap(Session.class)
                        .createQuery("from Payment p join fetch p.remarks", Payment.class)
                        .getResultCount()));
        same(books -> books.bean(Payments.class)
                .findAll(
                        (root, query, builder) -> {
                            var remarks = query.subquery(String.class);
                            var remark = remarks.correlate(root).join("remarks");
                            return builder.exists(
                                    remarks.select(remark.get("id")).where(builder.like(remark.get("id"), "r1%")));
                        },
                        PageRequest.of(1, 2, Sort.by("currency.id", "amount")))
                .map(Object::toString)
                .getContent());
        EntityManagerFactory factory = sharded.bean(EntityManagerFactory.class);
        List<Payment> payments = factory.callInTransaction(
                own -> own.createQuery("from Payment", Payment.class).getResultList());
        assertThat(payments).hasSameSizeAs(sharded.query("from Payment"));
    }
}
