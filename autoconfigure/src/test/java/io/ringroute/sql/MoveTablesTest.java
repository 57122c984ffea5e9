package io.ringroute.sql;

import static io.ringroute.sql.Moves.LEAVING;
import static io.ringroute.sql.Moves.STAYING;
import static io.ringroute.sql.Moves.plain;
import static io.ringroute.sql.Moves.rebalance;
import static io.ringroute.sql.Moves.rows;
import static io.ringroute.sql.Moves.run;
import static io.ringroute.sql.Moves.start;
import static io.ringroute.sql.Moves.two;
import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every table of a shard moves, stays because it may, or is an obstacle. */
class MoveTablesTest {

    private static final String SALE = "create table sale (id int primary key, tenant varchar(20))";

    private static List<String> obstacles(SqlApp app) {
        return app.bean(Rebalancer.class).plan().obstacles().stream()
                .map(text -> text.toLowerCase(Locale.ROOT))
                .toList();
    }

    private static TestApp declaring(TestApp settings, String... entries) {
        for (int i = 0; i < entries.length; i++) {
            for (String setting : entries[i].split(" ", -1)) {
                settings.with("ringroute.jdbc.tables[" + i + "]." + setting);
            }
        }
        return settings;
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgres", "h2", "mariadb"})
    void aTableWithoutAnEntityIsAnObstacleUntilItsPlaceIsDeclared(String product) {
        List<SqlDatabase> shards = two(product, SALE + """
;
create table audit (id int primary key, tenant varchar(20), sale int, foreign key (sale) references sale (id));
create table remark (id int primary key, sale int, foreign key (sale) references sale (id));
create table usage_log (id int primary key, tenant_id varchar(20));
create table seat (id int primary key, org varchar(20));
create table receipt (sale int);
create table job_run (id int primary key, tenant varchar(20));
create table flag (name varchar(20))""");
        run(shards.get(0), """
insert into sale values (1, '%1$s');
insert into audit values (1, '%1$s', 1), (2, '%1$s', null);
insert into remark values (1, 1), (2, null);
insert into usage_log values (1, '%1$s'), (2, '%2$s');
insert into seat values (1, '%1$s');
insert into receipt values (1);
insert into flag values ('beta')""".formatted(LEAVING.get(0), STAYING.get(0)));
        try (SqlApp app = start(plain(shards), "sale")) {
            assertThat(obstacles(app))
                    .allMatch(text -> text.contains("ringroute.jdbc.tables"))
                    .map(text -> text.split("'", -1)[1])
                    .containsExactlyInAnyOrder("audit", "remark", "usage_log", "seat", "job_run");
        }
        try (SqlApp app = start(
                declaring(
                        plain(shards),
                        "name=audit key=tenant",
                        "name=remark parent=sale parent-columns=sale",
                        "name=usage_log key=tenant_id",
                        "name=seat key=org",
                        "name=receipt parent=sale parent-columns=sale",
                        "name=job_* place=home"),
                "sale")) {
            assertThat(app.bean(Rebalancer.class).plan().staying())
                    .map(staying -> staying.dataset().toLowerCase(Locale.ROOT) + staying.shards())
                    .containsExactly("flag[s0]", "job_run[s0]");
            rebalance(app);
            assertThat(Stream.of("audit", "remark", "usage_log", "seat", "receipt", "flag")
                            .map(table -> SqlApp.counts(shards, table)))
                    .containsExactly(
                            List.of(0, 2), List.of(1, 1), List.of(1, 1), List.of(0, 1), List.of(0, 1), List.of(1, 0));
        }
    }

    @Test
    void aWrongEntryStopsTheStart() {
        List<SqlDatabase> shards = two("h2", SALE);
        assertThat(SqlApp.refusal(declaring(plain(shards), "name=sale key=tenant place=home")))
                .contains("'sale'", "exactly one of key, parent and place");
        assertThat(SqlApp.refusal(declaring(plain(shards), "name=sale* key=tenant")))
                .contains("Only a name with a place may have a *");
        assertThat(SqlApp.refusal(declaring(plain(shards), "name=sale key=tennant")))
                .contains("the key tennant, which cannot be read");
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgres", "h2", "mariadb"})
    void aNewShardIsGivenTheReferenceRows(String product) {
        List<SqlDatabase> shards = two(product, """
create table colour (id int primary key, name varchar(20));
create table tag (id int primary key, name varchar(20), added int, colour int, foreign key (colour) references colour (id));
create table sale (id int primary key, tenant varchar(20), tag int, foreign key (tag) references tag (id))""");
        run(
                shards.get(0),
                "insert into colour values (1, 'red'), (2, 'blue');\ninsert into tag values (1, 'urgent', 100, 1);\ninsert into sale values (1, '"
                        + LEAVING.get(0) + "', 1)");
        try (SqlApp app = start(declaring(plain(shards), "name=tag place=reference ignored-columns=added"), "sale")) {
            run(shards.get(1), "insert into colour values (1, 'red');\ninsert into tag values (1, 'gift', 200, 1)");
            assertThat(obstacles(app)).isEmpty();
            rebalance(app);
            assertThat(shards.get(1).direct().queryForList("select name from tag", String.class))
                    .containsExactly("urgent");
            assertThat(app.bean(Rebalancer.class).verify().references()).isEmpty();

            run(shards.get(1), "insert into colour values (3, 'green');\nupdate colour set name = 'pink' where id = 1");
            assertThat(app.bean(Rebalancer.class).verify().references())
                    .singleElement()
                    .satisfies(difference -> {
                        assertThat(difference.dataset()).isEqualToIgnoringCase("colour");
                        assertThat(difference.records()).isEqualTo(2);
                    });
        }
    }

    @ParameterizedTest
    @CsvSource({
        "postgres, generated by default as identity, alter table sale alter number restart with 1000",
        "postgres, default nextval('numbers'), alter sequence numbers restart with 1000",
        "h2, generated by default as identity, alter table sale alter number restart with 1000",
        "h2, default next value for numbers, alter sequence numbers restart with 1000"
    })
    void anIdentityInAUniqueIndexWithTheKeyMayNotRunIntoMovedNumbers(String product, String numbering, String remedy) {
        List<SqlDatabase> shards = two(
                product,
                "create sequence numbers;\ncreate table sale (id int primary key, tenant varchar(20), number bigint "
                        + numbering + ", unique (tenant, number))");
        String insert = "insert into sale (id, tenant) values (?, ?)";
        shards.get(0).direct().update(insert, 1, LEAVING.get(0));
        try (SqlApp app = start(plain(shards).with("ringroute.jdbc.disjoint-ids=true"), "sale")) {
            assertThat(obstacles(app))
                    .singleElement()
                    .asString()
                    .contains("'sale' on shard 's1' numbers its column number from 1 on");
            run(shards.get(1), remedy);
            rebalance(app);
            assertThat(app.update(LEAVING.get(0), insert, 2, LEAVING.get(0))).isEqualTo(1);
        }
    }

    @ParameterizedTest
    @CsvSource({"mariadb, 1", "mariadb, 2", "mysql, 1"})
    void interleavedAutoIncrementsNeedOffsetsOfTheirOwn(String product, int secondOffset) {
        List<SqlDatabase> owners =
                two(product, "create table sale (id int auto_increment primary key, tenant varchar(20))");
        List<SqlDatabase> shards = List.of(withOffset(owners.get(0), 1), withOffset(owners.get(1), secondOffset));
        String insert = "insert into sale (tenant) values (?)";
        // Numbers from before the shards took turns.
        IntStream.range(0, 4).forEach(i -> owners.get(0).direct().update(insert, LEAVING.get(0)));
        try (SqlApp app = start(plain(shards).with("ringroute.jdbc.disjoint-ids=true"), "sale")) {
            if (secondOffset == 1) {
                assertThat(obstacles(app))
                        .singleElement()
                        .asString()
                        .contains("numbers its column id from 1 on, in steps of 2");
            } else {
                rebalance(app);
                app.update(LEAVING.get(0), insert, LEAVING.get(0));
                assertThat(rows("select id from sale", shards.get(1)))
                        .containsExactly("[1]", "[2]", "[3]", "[4]", "[6]");
            }
        }
    }

    private static SqlDatabase withOffset(SqlDatabase database, int offset) {
        return new SqlDatabase(
                database.url() + (database.url().contains("?") ? "&" : "?")
                        + "sessionVariables=auto_increment_increment=2,auto_increment_offset=" + offset,
                database.username(),
                database.password());
    }
}
