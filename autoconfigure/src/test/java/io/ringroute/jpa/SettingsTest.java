package io.ringroute.jpa;

import static io.ringroute.jpa.Books.B;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.ringroute.Partitions;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.testing.SqlDatabase;
import jakarta.persistence.LockModeType;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.JdbcTemplate;

/** The settings that would disturb the other tests: SQL with no key goes home, and a scatter has little time. */
class SettingsTest {

    private static Books books;
    private static JdbcTemplate jdbc;

    @BeforeAll
    static void start() {
        books = Books.start(
                Stream.generate(SqlDatabase::h2).limit(3).toList(),
                "ringroute.jdbc.unkeyed=home",
                "ringroute.limits.scatter-timeout=1s");
        books.refill();
        books.databases()
                .forEach(each ->
                        each.direct().execute("create table spring_session (id int); create table job (id int)"));
        jdbc = books.bean(JdbcTemplate.class);
    }

    @AfterAll
    static void stop() {
        if (books != null) {
            books.context().close();
        }
    }

    private static Stream<Integer> counts(String table) {
        return books.databases().stream()
                .map(each -> each.direct().queryForObject("select count(*) from " + table, Integer.class));
    }

    private static Ledger.Payment payment(String tenant, String id) {
        return books.bean(Partitions.class).call(tenant, () -> books.entities().find(Ledger.Payment.class, id));
    }

    @Test
    void sqlForTheHomeShardNeverFollowsATransactionElsewhere() {
        books.write(() -> {
            payment(B, "p2");
            jdbc.update("insert into job values (?)", 1);
        });
        books.write(() -> {
            payment(Books.A, "p0");
            jdbc.update("insert into job values (?)", 2);
        });
        assertThat(counts("job")).containsExactly(2, 0, 0);
    }

    @Test
    void whatHibernateRunsAtTheCommitStillFollowsItsTransaction() {
        books.write(() -> books.entities().lock(payment(B, "p6"), LockModeType.OPTIMISTIC_FORCE_INCREMENT));
        assertThat(counts("payment where id = 'p6' and version > 0")).containsExactly(0, 1, 0);
    }

    @Test
    void onEachShardJoinsAHomeEntityOnlyWhileEveryShardHasItsRows() {
        Supplier<Map<String, Object>> joined = () -> books.bean(Partitions.class)
                .onEachShard(() -> books.query("select count(p) from Payment p join Country c on c.id = p.country")
                        .get(0));
        assertThatThrownBy(joined::get).hasMessageContaining("other rows on shard 's1'");

        books.databases().subList(1, 3).forEach(each -> each.direct().update("insert into country (id) values ('NZ')"));
        assertThat(joined.get()).isEqualTo(Map.of("s0", 6L, "s1", 3L, "s2", 3L));

        books.write(() -> books.entities().createQuery("delete from Country").executeUpdate());
        assertThatThrownBy(joined::get).hasMessageContaining("other rows on shard 's1'");
    }

    @Test
    void plainSqlFindsEachKindOfMappedTable() {
        Function<String, Relation> table = name -> books.bean(SqlCatalog.class).find(List.of(name));
        assertThat(Stream.of("card", "remark", "address", "parcel_stamps", "clip", "part", "quote")
                        .map(table))
                .allSatisfy(child -> {
                    assertThat(child.distribution()).isEqualTo(Distribution.CHILD);
                    assertThat(child.paths()).isNotEmpty();
                    assertThat(child.dataset().scoped())
                            .isNotEqualTo(child.name().equals("QUOTE"));
                });
        assertThat(Stream.of("memo", "currency", "country").map(table).map(Relation::distribution))
                .containsExactly(Distribution.KEYED, Distribution.REFERENCE, Distribution.HOME);
    }

    @Test
    void aSessionThatIsSavedInATenantsScopeGoesHome() {
        books.bean(Partitions.class).run(B, () -> {
            jdbc.update("INSERT INTO SPRING_SESSION (ID) VALUES (?)", 1);
            assertThat(jdbc.queryForList("select tenant from payment where amount > ?", String.class, 0))
                    .containsOnly(B);
        });
        assertThat(counts("spring_session")).containsExactly(1, 0, 0);
    }

    @Test
    void theDatabaseCanPlanForTheScopeBeforeItHasTheArguments() {
        JdbcTemplate shard = books.databases().get(1).direct();
        shard.execute("create index tickets_by_key on ticket (tenant); set query_statistics true");

        assertThat(books.query("select min(amount) from Ticket")).containsExactly(0);
        assertThat(books.bean(Partitions.class).call(B, () -> books.query("select max(amount) from Ticket")))
                .containsExactly(10);

        assertThat(planOf("select min(", shard)).doesNotContainIgnoringCase("tenant");
        assertThat(planOf("select max(", shard)).containsIgnoringCase("tickets_by_key: tenant =");
    }

    private static String planOf(String start, JdbcTemplate shard) {
        String sent = shard.queryForObject(
                "select sql_statement from information_schema.query_statistics where sql_statement like ?",
                String.class,
                start + "%");
        return shard.queryForObject("explain " + sent, String.class);
    }

    @Test
    void aSlowShardFailsAScatterAndIsNamed() {
        JdbcTemplate slow = books.databases().get(2).direct();
        Ledger.Seats seats = books.bean(Ledger.Seats.class);
        slow.execute("create alias pause for 'java.lang.Thread.sleep(long)'; alter table seat rename to seat_rows;"
                + " create view seat as select * from seat_rows where pause(700) is null");
        // On a busy machine a healthy shard may be late too, and be named first.
        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(() -> assertThatThrownBy(seats::findAll)
                        .isInstanceOf(ShardUnavailableException.class)
                        .hasMessageContainingAll("s2", "scatter-timeout"));
        assertThat(seats.findByIdTenantOrderByIdPlace(B)).hasSize(3);
        slow.execute("drop view seat; alter table seat_rows rename to seat");
        await().atMost(Duration.ofMinutes(1))
                .ignoreExceptions()
                .until(() -> seats.findAll().size() == 12);
    }
}
