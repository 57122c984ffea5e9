package io.ringroute.differential;

import io.ringroute.PartitionKey;
import io.ringroute.testing.TestApp;
import jakarta.persistence.CascadeType;
import jakarta.persistence.Column;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.FetchType;
import jakarta.persistence.Id;
import jakarta.persistence.IdClass;
import jakarta.persistence.Inheritance;
import jakarta.persistence.InheritanceType;
import jakarta.persistence.ManyToMany;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.MappedSuperclass;
import jakarta.persistence.OneToMany;
import jakarta.persistence.OneToOne;
import jakarta.persistence.SecondaryTable;
import jakarta.persistence.Table;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.data.jdbc.autoconfigure.DataJdbcRepositoriesAutoConfiguration;

/** An application with every kind of table that can hold a tenant's rows. Each entity has an id and a small amount. */
@EnableAutoConfiguration(exclude = DataJdbcRepositoriesAutoConfiguration.class)
class Market {

    static final List<String> TABLES = List.of(
            "orders",
            "rush",
            "order_notes",
            "order_tags",
            "orders_coupons",
            "line",
            "line_marks",
            "coupon",
            "coupon_codes",
            "address",
            "memo",
            "letter",
            "seat",
            "seat_marks",
            "currency",
            "total");

    static final int AMOUNTS = 5;

    @MappedSuperclass
    abstract static class Row {
        @Id
        String id;

        Integer amount;

        @Override
        public String toString() {
            return id;
        }
    }

    @MappedSuperclass
    abstract static class Owned extends Row {
        @PartitionKey
        String tenant;
    }

    /** A reference table. */
    @Entity(name = "Currency")
    static class Currency extends Row {}

    /** On the home shard, as the target of inserts. */
    @Entity(name = "Total")
    static class Total extends Row {}

    @Entity(name = "Order")
    @Table(name = "orders")
    @SecondaryTable(name = "order_notes")
    @Inheritance(strategy = InheritanceType.JOINED)
    static class Order extends Owned {
        @Column(table = "order_notes")
        Integer note;

        @ManyToOne(fetch = FetchType.LAZY)
        Currency currency;

        @OneToOne(fetch = FetchType.LAZY, cascade = CascadeType.ALL)
        Address address;

        @OneToMany(mappedBy = "parent", cascade = CascadeType.ALL)
        Set<Line> items = new HashSet<>();

        @ManyToMany
        Set<Coupon> coupons = new HashSet<>();

        @ElementCollection
        Set<Integer> tags = new HashSet<>();
    }

    @Entity(name = "Rush")
    static class Rush extends Order {
        Integer fee;
    }

    /** A child that names its parent. */
    @Entity(name = "Line")
    static class Line extends Row {
        @Column(unique = true)
        String barcode;

        @ManyToOne(fetch = FetchType.LAZY)
        Order parent;

        @ManyToOne(fetch = FetchType.LAZY)
        Currency currency;

        @ElementCollection
        Set<Integer> marks = new HashSet<>();
    }

    /** A child that its parent names. */
    @Entity(name = "Address")
    static class Address extends Row {}

    @Entity(name = "Coupon")
    static class Coupon extends Owned {
        @ManyToOne(fetch = FetchType.LAZY)
        Currency currency;

        @ManyToMany(mappedBy = "coupons")
        Set<Order> uses = new HashSet<>();

        @ElementCollection
        Set<Integer> codes = new HashSet<>();
    }

    @Entity(name = "Gift")
    static class Gift extends Coupon {}

    @Entity(name = "Paper")
    @Inheritance(strategy = InheritanceType.TABLE_PER_CLASS)
    abstract static class Paper extends Owned {
        @ManyToOne(fetch = FetchType.LAZY)
        Order parent;
    }

    @Entity(name = "Memo")
    static class Memo extends Paper {}

    @Entity(name = "Letter")
    static class Letter extends Paper {}

    record SeatId(String tenant, String id) {}

    /** Its key is part of its id, and all tenants use the same values for the other part. */
    @Entity(name = "Seat")
    @IdClass(SeatId.class)
    static class Seat {
        @Id
        @PartitionKey
        String tenant;

        @Id
        String id;

        Integer amount;

        @ElementCollection
        Set<Integer> marks = new HashSet<>();

        @Override
        public String toString() {
            return tenant + id;
        }
    }

    static TestApp app() {
        return TestApp.of(Market.class)
                .with(
                        "spring.jpa.hibernate.ddl-auto=update",
                        "spring.jpa.properties.hibernate.hbm2ddl.default_constraint_mode=NO_CONSTRAINT",
                        "spring.data.mongodb.repositories.type=none",
                        "logging.level.root=off",
                        "logging.level.io.ringroute=warn");
    }

    static void addCurrencies(EntityManager entities) {
        for (int i = 0; i < AMOUNTS; i++) {
            entities.createNativeQuery("insert into currency (id, amount) values ('c" + i + "', " + i + ")")
                    .executeUpdate();
        }
    }

    /** Few enough rows that outer joins find unmatched ones on both sides. The same tenant always gets the same rows. */
    static void addTenant(EntityManager entities, String tenant) {
        Random random = new Random(tenant.hashCode());
        List<Coupon> coupons = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            Coupon coupon = owned(i == 0 ? new Gift() : new Coupon(), tenant, "k" + i, random);
            entities.persist(coupon);
            coupon.currency = currency(entities, random);
            random.ints(i, 0, AMOUNTS).forEach(coupon.codes::add);
            coupons.add(coupon);
            Seat seat = new Seat();
            seat.tenant = tenant;
            seat.id = "s" + i;
            seat.amount = random.nextInt(AMOUNTS);
            random.ints(i, 0, AMOUNTS).forEach(seat.marks::add);
            entities.persist(seat);
        }
        for (int i = 0; i < 4; i++) {
            Order order = owned(i % 2 == 0 ? new Order() : new Rush(), tenant, "o" + i, random);
            if (order instanceof Rush rush) {
                rush.fee = random.nextInt(AMOUNTS);
            }
            order.note = i < 2 ? null : random.nextInt(AMOUNTS);
            order.currency = i == 3 ? null : currency(entities, random);
            order.address = i == 1 ? null : row(new Address(), tenant + "a" + i, random);
            order.coupons.addAll(coupons.subList(0, i % 3));
            random.ints(i % 3, 0, AMOUNTS).forEach(order.tags::add);
            for (int j = 0; j < (i + 1) % 3; j++) {
                Line line = row(new Line(), order.id + "l" + j, random);
                line.parent = order;
                line.currency = currency(entities, random);
                random.ints(j + i % 2, 0, AMOUNTS).forEach(line.marks::add);
                order.items.add(line);
            }
            entities.persist(order);
            Paper paper = owned(i < 2 ? new Memo() : new Letter(), tenant, "p" + i, random);
            paper.parent = i % 3 == 0 ? null : order;
            entities.persist(paper);
        }
    }

    private static Currency currency(EntityManager entities, Random random) {
        return entities.find(Currency.class, "c" + random.nextInt(AMOUNTS));
    }

    private static <T extends Owned> T owned(T entity, String tenant, String id, Random random) {
        entity.tenant = tenant;
        return row(entity, tenant + id, random);
    }

    private static <T extends Row> T row(T entity, String id, Random random) {
        entity.id = id;
        entity.amount = random.nextInt(AMOUNTS);
        return entity;
    }
}
