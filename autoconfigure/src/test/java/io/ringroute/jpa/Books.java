package io.ringroute.jpa;

import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.EntityManager;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** A running {@link Ledger}. Record i of each kind has the amount i, and belongs to A, NEIGHBOUR, B and C in turn. */
record Books(ConfigurableApplicationContext context, List<SqlDatabase> databases) {

    static final String A = TestApp.keyOn(0, 0);
    static final String NEIGHBOUR = TestApp.keyOn(0, 1);
    static final String B = TestApp.keyOn(1, 0);
    static final String C = TestApp.keyOn(2, 0);

    static Books start(List<SqlDatabase> databases, String... settings) {
        TestApp app = TestApp.of(Ledger.class)
                .with(
                        "spring.jpa.hibernate.ddl-auto=update",
                        "spring.data.mongodb.repositories.type=none",
                        "logging.level.io.ringroute=error");
        return new Books(
                (databases.size() > 1 ? app.sqlShards(databases) : app.dataSource(databases.get(0)))
                        .with(settings)
                        .start(),
                databases);
    }

    void refill() {
        for (SqlDatabase database : databases) {
            database.direct()
                    .batchUpdate(Stream.of(
                                    "part",
                                    "receipt",
                                    "flag",
                                    "parcel_stamps",
                                    "parcel_refunds",
                                    "parcel",
                                    "address",
                                    "stamp",
                                    "clip",
                                    "quote",
                                    "remark",
                                    "refund",
                                    "card",
                                    "payment",
                                    "memo",
                                    "letter",
                                    "ticket",
                                    "seat",
                                    "slot",
                                    "rate",
                                    "currency",
                                    "country")
                            .map(table -> "delete from " + table)
                            .toArray(String[]::new));
            database.direct().update("insert into currency (id) values ('EUR'), ('NZD')");
        }
        databases.get(0).direct().update("insert into country (id) values ('NZ')");
        List<String> tenants = List.of(A, NEIGHBOUR, B, C);
        for (int first = 0; first < 4; first++) {
            int start = first;
            write(() -> IntStream.of(start, start + 4, start + 8).forEach(i -> add(i, tenants.get(start))));
        }
    }

    private void add(int i, String tenant) {
        Ledger.Payment payment = owned(i < 6 ? new Ledger.Card() : new Ledger.Payment(), "p", i, tenant);
        payment.country = "NZ";
        entities().persist(payment);
        payment.currency = entities().find(Ledger.Currency.class, i % 3 == 0 ? "EUR" : "NZD");
        if (payment instanceof Ledger.Card card) {
            card.brand = "brand" + i % 3;
        }
        Ledger.Ticket ticket = owned(new Ledger.Ticket(), "t", i, tenant);
        ticket.code = "code" + i;
        Ledger.Refund refund = owned(new Ledger.Refund(), "f", i, tenant);
        refund.payment = payment;
        Ledger.Seat seat = new Ledger.Seat();
        seat.id = new Ledger.SeatId(tenant, i);
        Ledger.Slot slot = new Ledger.Slot();
        slot.tenant = tenant;
        slot.place = i;
        Stream.of(
                        ticket,
                        refund,
                        seat,
                        slot,
                        remark("r" + i, payment),
                        owned(i < 6 ? new Ledger.Memo() : new Ledger.Letter(), "d", i, tenant))
                .forEach(entities()::persist);
        if (i == 0 || i == 2 || i == 3) {
            Ledger.Rate rate = new Ledger.Rate();
            rate.id = tenant;
            entities().persist(rate);
            Ledger.Quote quote = new Ledger.Quote();
            quote.id = "q" + i;
            quote.rate = rate;
            entities().persist(quote);
        }
    }

    static <T extends Ledger.Owned> T owned(T entity, String prefix, int i, String tenant) {
        entity.id = prefix + i;
        entity.tenant = tenant;
        entity.amount = i;
        return entity;
    }

    static Ledger.Remark remark(String id, Ledger.Payment payment) {
        Ledger.Remark remark = new Ledger.Remark();
        remark.id = id;
        remark.payment = payment;
        return remark;
    }

    <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    EntityManager entities() {
        return bean(EntityManager.class);
    }

    List<Object> query(String jpql) {
        return entities().createQuery(jpql, Object.class).getResultList();
    }

    <T> T inTransaction(boolean readOnly, Supplier<T> work) {
        TransactionTemplate template = new TransactionTemplate(bean(PlatformTransactionManager.class));
        template.setReadOnly(readOnly);
        return template.execute(status -> work.get());
    }

    void write(Runnable work) {
        inTransaction(false, () -> {
            work.run();
            return null;
        });
    }

    /** The first column of a query's rows in every database, asked directly. */
    List<String> stored(String sql) {
        return databases.stream()
                .flatMap(database -> database.direct().queryForList(sql, String.class).stream())
                .sorted()
                .toList();
    }
}
