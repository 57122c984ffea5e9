package io.ringroute.jpa;

import io.ringroute.PartitionKey;
import jakarta.persistence.CascadeType;
import jakarta.persistence.ConstraintMode;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Embeddable;
import jakarta.persistence.Embedded;
import jakarta.persistence.EmbeddedId;
import jakarta.persistence.Entity;
import jakarta.persistence.FetchType;
import jakarta.persistence.ForeignKey;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.IdClass;
import jakarta.persistence.Inheritance;
import jakarta.persistence.InheritanceType;
import jakarta.persistence.JoinColumn;
import jakarta.persistence.LockModeType;
import jakarta.persistence.ManyToMany;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.MappedSuperclass;
import jakarta.persistence.MapsId;
import jakarta.persistence.NamedNativeQuery;
import jakarta.persistence.OneToMany;
import jakarta.persistence.OneToOne;
import jakarta.persistence.Version;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.hibernate.annotations.Filter;
import org.hibernate.annotations.FilterDef;
import org.hibernate.annotations.NaturalId;
import org.hibernate.annotations.ParamDef;
import org.hibernate.annotations.SoftDelete;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.data.jdbc.autoconfigure.DataJdbcRepositoriesAutoConfiguration;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.JpaSpecificationExecutor;
import org.springframework.data.jpa.repository.Lock;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.Query;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;

/** An application with the mappings that real ones have beside a plain entity. */
@EnableAutoConfiguration(exclude = DataJdbcRepositoriesAutoConfiguration.class)
@EnableJpaRepositories(considerNestedRepositories = true)
class Ledger {

    /** What most entities share. */
    @MappedSuperclass
    abstract static class Owned {
        @Id
        String id;

        @PartitionKey
        String tenant;

        int amount;

        @Override
        public String toString() {
            return id + "/" + amount;
        }
    }

    @Entity(name = "Payment")
    @Inheritance(strategy = InheritanceType.JOINED)
    @NamedNativeQuery(name = "Payment.onShard", query = "select count(*) from payment")
    static class Payment extends Owned {
        @Version
        Integer version;

        String country;

        @ManyToOne(cascade = CascadeType.PERSIST)
        Currency currency;

        @OneToMany(mappedBy = "payment")
        List<Remark> remarks = new ArrayList<>();
    }

    @Entity(name = "Card")
    static class Card extends Payment {
        String brand;
    }

    @Entity(name = "Paper")
    @Inheritance(strategy = InheritanceType.TABLE_PER_CLASS)
    abstract static class Paper extends Owned {}

    @Entity(name = "Memo")
    static class Memo extends Paper {}

    @Entity(name = "Letter")
    static class Letter extends Paper {}

    @Entity(name = "Ticket")
    @SoftDelete
    @FilterDef(name = "above", parameters = @ParamDef(name = "least", type = int.class))
    @Filter(name = "above", condition = "amount > :least")
    static class Ticket extends Owned {
        @NaturalId
        String code;
    }

    /** Has a key of its own, and refers to a payment. */
    @Entity(name = "Refund")
    static class Refund extends Owned {
        @ManyToOne(fetch = FetchType.LAZY)
        Payment payment;
    }

    /** Has no key, and lives with its payment. Like many schemas, this has no constraint to catch a stray row. */
    @Entity(name = "Remark")
    static class Remark {
        @Id
        String id;

        @ManyToOne(fetch = FetchType.LAZY)
        @JoinColumn(foreignKey = @ForeignKey(ConstraintMode.NO_CONSTRAINT))
        Payment payment;

        @Override
        public String toString() {
            return id;
        }
    }

    @Embeddable
    record SeatId(@PartitionKey String tenant, int place) {}

    @Entity(name = "Seat")
    static class Seat {
        @EmbeddedId
        SeatId id;

        @Override
        public String toString() {
            return id.toString();
        }
    }

    record SlotId(String tenant, int place) {}

    @Entity(name = "Slot")
    @IdClass(SlotId.class)
    static class Slot {
        @Id
        @PartitionKey
        String tenant;

        @Id
        int place;

        @Override
        public String toString() {
            return tenant + place;
        }
    }

    /** Partitioned, but shared by all tenants. */
    @Entity(name = "Rate")
    static class Rate {
        @Id
        @PartitionKey(scoped = false)
        String id;
    }

    /** Lives with its rate, and so is shared too. */
    @Entity(name = "Quote")
    static class Quote {
        @Id
        String id;

        @ManyToOne
        Rate rate;
    }

    /** Its key is its generated id. */
    @Entity(name = "Account")
    static class Account {
        @Id
        @GeneratedValue
        @PartitionKey
        UUID id;

        int place;
    }

    /** Its children's tables do not name it. */
    @Entity(name = "Parcel")
    static class Parcel extends Owned {
        @OneToOne(cascade = CascadeType.ALL)
        Address address;

        @OneToMany(cascade = CascadeType.ALL)
        List<Stamp> stamps = new ArrayList<>();

        @ManyToMany
        List<Refund> refunds = new ArrayList<>();

        @ElementCollection
        List<Leg> legs = new ArrayList<>();
    }

    @Embeddable
    static class Leg {
        @ManyToOne
        Depot depot;
    }

    /** Only the elements of a parcel's collection refer to it. */
    @Entity(name = "Depot")
    static class Depot {
        @Id
        String id = "north";
    }

    @Entity(name = "Address")
    static class Address {
        @Id
        String id;

        String town;
    }

    @Entity(name = "Stamp")
    static class Stamp {
        @Id
        String id;
    }

    /** Lives with a paper, whose class decides its table. */
    @Entity(name = "Clip")
    static class Clip {
        @Id
        String id;

        @ManyToOne
        Paper paper;
    }

    record PartId(String payment, int place) {}

    /** Its parent is part of its id. */
    @Entity(name = "Part")
    @IdClass(PartId.class)
    static class Part {
        @Id
        @ManyToOne
        Payment payment;

        @Id
        int place;
    }

    /** Shares its parent's id. */
    @Entity(name = "Receipt")
    static class Receipt {
        @Id
        String id;

        @MapsId
        @OneToOne
        @JoinColumn(name = "id")
        Payment payment;
    }

    @Embeddable
    static class Subject {
        @ManyToOne
        @JoinColumn(referencedColumnName = "code")
        Ticket ticket;
    }

    /** Has one of two parents, and names the second in an embeddable and by its natural id. */
    @Entity(name = "Flag")
    static class Flag {
        @Id
        String id;

        @ManyToOne
        Payment payment;

        @Embedded
        Subject subject;
    }

    /** Only a subclass has a parent, so no condition on this table can tell whose a row is. */
    @Entity(name = "Alert")
    @Inheritance(strategy = InheritanceType.JOINED)
    static class Alert {
        @Id
        String id;
    }

    @Entity(name = "Dispute")
    static class Dispute extends Alert {
        @ManyToOne
        Payment payment;
    }

    interface Accounts extends JpaRepository<Account, UUID> {}

    /** Payments refer to it, so every shard has a copy. */
    @Entity(name = "Currency")
    static class Currency {
        @Id
        String id;

        @Override
        public String toString() {
            return id;
        }
    }

    /** On the home shard alone. */
    @Entity(name = "Country")
    static class Country {
        @Id
        String id;
    }

    interface Payments extends JpaRepository<Payment, String>, JpaSpecificationExecutor<Payment> {
        @Lock(LockModeType.PESSIMISTIC_WRITE)
        Optional<Payment> findLockedById(String id);

        @Modifying
        @Query("update Payment p set p.amount = p.amount + 100 where p.id = :id")
        int raise(String id);

        @Query("select c.id from Country c")
        List<String> countries();

        long onShard();
    }

    interface Cards extends JpaRepository<Card, String> {
        List<Card> findByAmountGreaterThanOrderByBrandDescIdAsc(int amount);
    }

    interface Papers extends JpaRepository<Paper, String> {}

    interface Tickets extends JpaRepository<Ticket, String> {}

    interface Refunds extends JpaRepository<Refund, String> {}

    interface Remarks extends JpaRepository<Remark, String> {
        List<Remark> findByPayment(Payment payment);

        List<Remark> findByPaymentTenantOrderById(String tenant);

        long deleteByPaymentId(String id);
    }

    interface Seats extends JpaRepository<Seat, SeatId> {
        List<Seat> findByIdTenantOrderByIdPlace(String tenant);
    }

    interface Slots extends JpaRepository<Slot, SlotId> {}

    interface Currencies extends JpaRepository<Currency, String> {}

    interface Countries extends JpaRepository<Country, String> {
        @Query("select count(p) from Payment p")
        long payments();
    }
}
