package io.ringroute.jpa;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.Partitions;
import io.ringroute.testing.SqlDatabase;
import java.util.List;
import org.junit.jupiter.api.Test;

/** An application that has only added the starter keeps all that several shards would refuse, and gains scopes. */
class OneShardTest {

    @Test
    void nothingIsRefusedAndAScopeStillConfines() {
        Books books = Books.start(List.of(SqlDatabase.h2()));
        try (var app = books.context()) {
            books.refill();
            books.write(() -> {
                Ledger.Currency yen = new Ledger.Currency();
                yen.id = "JPY";
                books.bean(Ledger.Currencies.class).save(yen);
                books.entities().find(Ledger.Refund.class, "f0").payment =
                        books.entities().find(Ledger.Payment.class, "p2");
                for (String jpql : MappingsAndQueriesTest.UNMERGEABLE) {
                    assertThat(books.query(jpql)).as(jpql).isNotEmpty();
                }
                assertThat(books.query("select p from Payment p join Country c on c.id = p.country"))
                        .hasSize(12);
                assertThat(books.query("from " + Ledger.Owned.class.getName())).hasSize(48);
            });
            assertThat(books.stored("select id from currency union select payment_id from refund where id = 'f0'"))
                    .containsExactly("EUR", "JPY", "NZD", "p2");
            assertThat(app.getBean(Partitions.class)
                            .call(Books.B, () -> books.query("select id from Payment union select id from Ticket")))
                    .containsExactlyInAnyOrder("p2", "p6", "p10", "t2", "t6", "t10");
        }
    }
}
