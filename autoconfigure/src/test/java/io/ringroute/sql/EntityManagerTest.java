package io.ringroute.sql;

import static io.ringroute.sql.SqlApp.A;
import static io.ringroute.sql.SqlApp.B;
import static io.ringroute.sql.SqlApp.C;
import static io.ringroute.sql.SqlApp.counts;
import static io.ringroute.sql.SqlApp.newDatabase;
import static io.ringroute.sql.SqlApp.start;
import static io.ringroute.sql.SqlApp.three;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.CrossShardException;
import io.ringroute.PartitionResolver;
import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.sql.shop.Account;
import io.ringroute.sql.shop.Country;
import io.ringroute.sql.shop.Invoice;
import io.ringroute.sql.shop.Line;
import io.ringroute.sql.shop.Shop;
import io.ringroute.sql.shop.Stock;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.LockModeType;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.hibernate.SessionFactory;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@ValueSource(strings = {"h2", "postgres", "mariadb"})
class EntityManagerTest {

    private static List<SqlDatabase> shards;
    private static SqlApp app;
    private static EntityManager entities;

    EntityManagerTest(String product) {}

    @BeforeParameterizedClassInvocation
    static void startApplication(String product) {
        shards = three(() -> newDatabase(product));
        app = start(TestApp.of(Shop.class).sqlShards(shards).with("spring.jpa.hibernate.ddl-auto=update"));
        entities = app.entities();
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    @BeforeEach
    void empty() {
        shards.forEach(shard -> shard.direct()
                .batchUpdate("delete from line", "delete from invoice", "delete from country", "delete from stock"));
    }

    private static Invoice saved(String tenant) {
        Invoice invoice = Invoice.of(tenant, 2);
        app.inTransaction(() -> entities.persist(invoice));
        return invoice;
    }

    @Test
    void childrenFollowTheirRootThroughPersistMergeAndRemove() {
        Invoice invoice = saved(B);
        app.inTransaction(() -> entities.merge(Invoice.of(C, 3)));
        assertThat(counts(shards, "invoice")).containsExactly(0, 1, 1);
        assertThat(counts(shards, "line")).containsExactly(0, 2, 3);

        app.inTransaction(() -> {
            Line line = new Line();
            line.invoice = entities.getReference(Invoice.class, invoice.id);
            entities.persist(line);
        });
        assertThat(counts(shards, "line")).containsExactly(0, 3, 3);
        assertThat(entities.find(Line.class, invoice.lines.get(0).id).invoice.tenant)
                .isEqualTo(B);

        app.inTransaction(() -> entities.remove(entities.find(Invoice.class, invoice.id)));
        assertThat(counts(shards, "line")).containsExactly(0, 0, 3);
    }

    @Test
    void aFindWithNoKeyBindsSoThatEditsLocksAndLazyLoadsWork() {
        UUID id = saved(C).id;
        app.inTransaction(() -> {
            assertThat(entities.find(Invoice.class, UUID.randomUUID())).isNull();
            Invoice invoice = entities.find(Invoice.class, id, LockModeType.PESSIMISTIC_WRITE);
            entities.refresh(invoice);
            invoice.amount = invoice.lines.size() + 40;
            assertThat(entities.find(Invoice.class, UUID.randomUUID())).isNull();
        });
        assertThat(counts(shards, "invoice where amount = 42")).containsExactly(0, 0, 1);
    }

    @Test
    void aFindOnASecondShardWorksButCannotBeChanged() {
        UUID onB = saved(B).id;
        assertThatThrownBy(() -> app.inTransaction(() -> {
                    entities.persist(Invoice.of(A, 0));
                    entities.find(Invoice.class, onB).amount++;
                }))
                .isInstanceOf(CrossShardException.class)
                .hasMessageContainingAll("s0", "s1");
        assertThat(counts(shards, "invoice")).containsExactly(0, 1, 0);
    }

    @Test
    void anIdOnTwoShardsIsRefused() {
        UUID id = saved(B).id;
        Object stored =
                shards.get(1).direct().queryForMap("select id from invoice").get("id");
        shards.get(2)
                .direct()
                .update("insert into invoice (id, tenant, region, amount) values (?, ?, 'north', 0)", stored, C);
        assertThatThrownBy(() -> entities.find(Invoice.class, id))
                .isInstanceOf(RoutingException.class)
                .hasMessageContaining("[s1, s2]");
        assertThat(app.partitions().call(C, () -> entities.find(Invoice.class, id)).tenant)
                .isEqualTo(C);
    }

    @Test
    void aChangedKeyIsRefusedAndTheOriginalStaysAlone() {
        Invoice detached = saved(A);
        List<Consumer<Invoice>> changes = List.of(
                invoice -> invoice.tenant = B,
                invoice -> invoice.tenant = TestApp.keyOn(0, 1),
                invoice -> invoice.region = "south");
        for (Consumer<Invoice> change : changes) {
            assertThatThrownBy(() -> app.inTransaction(() -> change.accept(entities.find(Invoice.class, detached.id))))
                    .hasStackTraceContaining("cannot change");
            Invoice loaded = entities.find(Invoice.class, detached.id);
            change.accept(loaded);
            assertThatThrownBy(() -> app.inTransaction(() -> entities.merge(loaded)))
                    .isInstanceOf(RoutingException.class)
                    .hasMessageContaining("cannot change");
        }
        assertThat(counts(shards, "invoice")).containsExactly(1, 0, 0);
        assertThat(counts(shards, "invoice where region = 'north' and tenant = '" + A + "'"))
                .containsExactly(1, 0, 0);
    }

    @Test
    void aNullKeyIsRefusedByName() {
        assertThatThrownBy(() -> saved(null))
                .isInstanceOf(RoutingException.class)
                .hasMessageContainingAll("Invoice", "tenant");
        assertThat(counts(shards, "invoice")).containsOnly(0);
    }

    @Test
    void aKeyMayBeTheGeneratedId() {
        for (int i = 0; i < 6; i++) {
            Account account = new Account();
            app.inTransaction(() -> entities.persist(account));
            String owner = app.bean(PartitionResolver.class).resolveForCreate(account.id);
            assertThat(shards.get(owner.charAt(1) - '0').direct().queryForList("select id from account", String.class))
                    .contains(account.id.toString());
            assertThat(entities.find(Account.class, account.id)).isNotNull();
        }
    }

    @Test
    void aKeyMayBeInAnEmbeddedIdAndAnEmbeddedObject() {
        Stock stock = new Stock();
        stock.ref = new Stock.Ref("acme", 7);
        stock.place = new Stock.Place();
        stock.place.depot = "leeds";
        app.inTransaction(() -> entities.persist(stock));
        String owner = app.bean(PartitionResolver.class).resolveForCreate(List.of("acme", "leeds"));
        assertThat(counts(shards, "stock").indexOf(1)).isEqualTo(owner.charAt(1) - '0');
        assertThatThrownBy(() -> app.inTransaction(() -> entities.find(Stock.class, stock.ref).place.depot = "york"))
                .hasStackTraceContaining("cannot change");
    }

    @Test
    void anEntityWithNoKeyLivesAtHomeWhateverTheScope() {
        Country country = new Country();
        app.partitions().run(C, () -> app.inTransaction(() -> entities.persist(country)));
        assertThat(counts(shards, "country")).containsExactly(1, 0, 0);
        Supplier<List<Country>> all =
                () -> entities.createQuery("from Country", Country.class).getResultList();
        assertThat(all.get()).hasSize(1);
        assertThat(app.partitions().call(C, all)).hasSize(1);
        assertThat(app.partitions().call(C, () -> entities.find(Country.class, country.id)))
                .isNotNull();
    }

    @Test
    void aQueryFindsItsShardsAndAWriteMustFitTheScope() {
        saved(B);
        Supplier<List<Invoice>> all =
                () -> entities.createQuery("from Invoice", Invoice.class).getResultList();
        assertThat(all.get()).hasSize(1);
        assertThat(app.partitions().call(B, all)).hasSize(1);
        assertThatThrownBy(() -> app.partitions().run(A, () -> saved(B))).isInstanceOf(ScopeViolationException.class);
    }

    @Test
    void transactionsAndSessionsOfTheApplicationsOwnAreRouted() {
        EntityManagerFactory factory = app.bean(EntityManagerFactory.class);
        factory.runInTransaction(own -> own.persist(Invoice.of(C, 1)));
        assertThatThrownBy(() -> factory.runInTransaction(own -> {
                    own.persist(Invoice.of(A, 1));
                    own.persist(Invoice.of(B, 1));
                }))
                .isInstanceOf(CrossShardException.class);
        SessionFactory sessions = factory.unwrap(SessionFactory.class);
        sessions.inStatelessTransaction(session -> session.insert(Invoice.of(B, 0)));
        assertThatThrownBy(() -> app.partitions()
                        .run(A, () -> sessions.inStatelessSession(session -> session.insert(Invoice.of(B, 0)))))
                .isInstanceOf(RoutingException.class);
        assertThat(counts(shards, "invoice")).containsExactly(0, 1, 1);
    }
}
