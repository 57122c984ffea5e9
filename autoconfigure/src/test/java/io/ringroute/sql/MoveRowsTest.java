package io.ringroute.sql;

import static io.ringroute.sql.Moves.LEAVING;
import static io.ringroute.sql.Moves.STAYING;
import static io.ringroute.sql.Moves.parcels;
import static io.ringroute.sql.Moves.plain;
import static io.ringroute.sql.Moves.rebalance;
import static io.ringroute.sql.Moves.rows;
import static io.ringroute.sql.Moves.run;
import static io.ringroute.sql.Moves.start;
import static io.ringroute.sql.Moves.two;
import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkKeys;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Transfer;
import io.ringroute.testing.SqlDatabase;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** What arrives when rows are moved, on each kind of database. */
class MoveRowsTest {

    /** Two keyed tables, a self-reference, a cycle, a grandchild, a join table with no primary key, and a lookup table. */
    private static final String TANGLE = """
create table unit (code varchar(5) primary key);
create table client (id int primary key, tenant varchar(20) not null, favourite int);
create table sale (id int primary key, tenant varchar(20) not null, client int, amends int, reference int unique, amount int, \
foreign key (client) references client (id), foreign key (amends) references sale (id));
alter table client add foreign key (favourite) references sale (id);
create table line (id int primary key, sale int not null, pos int, unit varchar(5), unique (sale, pos), \
foreign key (sale) references sale (id) on delete cascade, foreign key (unit) references unit (code));
create table remark (line int not null, n int not null, body varchar(20), primary key (line, n), foreign key (line) references line (id) on delete cascade);
create table tag (sale int, client int, label varchar(20), \
foreign key (sale) references sale (id) on delete cascade, foreign key (client) references client (id) on delete cascade)""";

    private static final List<String> TABLES = List.of("client", "sale", "line", "remark", "tag");

    @ParameterizedTest
    @ValueSource(strings = {"postgres", "h2", "mariadb", "mysql"})
    void valuesArriveExactly(String product) {
        Sample sample = Sample.of(product);
        List<SqlDatabase> shards = two(product, sample.ddl());
        run(shards.get(0), sample.rows().replace("KEY", LEAVING.get(0)));
        List<String> before = rows(sample.query(), shards.get(0));
        try (SqlApp app = start(plain(shards), "sample")) {
            rebalance(app);
        }
        assertThat(rows(sample.query(), shards.get(1))).hasSize(3).isEqualTo(before);
        assertThat(rows(sample.query(), shards.get(0))).isEmpty();
    }

    /** A time column is compared through an expression, which misleads MariaDB's range optimiser in a list of tuples. */
    @ParameterizedTest
    @ValueSource(strings = {"mariadb", "mysql"})
    void childrenAreFoundByAKeyOfWhichOnePartIsAnExpression(String product) {
        List<SqlDatabase> shards = two(product, """
create table sale (id int not null unique, tenant varchar(20), shift time, primary key (id, tenant, shift));
create table line (sale int not null, tenant_of varchar(20) not null, shift_of time not null, pos int, body text, \
unique (sale, tenant_of, shift_of, pos), foreign key (sale, tenant_of, shift_of) references sale (id, tenant, shift))""");
        run(shards.get(0), """
insert into sale values (1, 'a', '01:00:00'), (2, 'b', '01:00:00');
insert into line values (1, 'a', '01:00:00', 1, 'x'), (1, 'a', '01:00:00', 2, 'y'), (2, 'b', '01:00:00', 1, 'z')""");
        ChunkKeys keys = parcels(List.of("a\u001F01:00:00", "b\u001F02:00:00"));
        try (SqlApp app = start(plain(shards))) {
            List<KeyDefinition.Field> parts = List.of(
                    new KeyDefinition.Field("tenant", KeyType.STRING), new KeyDefinition.Field("shift", KeyType.ENUM));
            app.bean(SqlTables.class)
                    .declare(new Dataset(Store.JDBC, "sale", "sale", new KeyDefinition(parts, null), true));
            MovableStore store = app.bean(MovableStore.class);
            try (Transfer transfer = store.open("s0", "s1", new Moves.Counter())) {
                transfer.begin();
                transfer.copy(keys);
                transfer.verify();
                transfer.publish();
            }
            store.remove("s0", keys, new Moves.Counter());
        }
        assertThat(rows("select body from line", shards.get(1))).containsExactly("[x]", "[y]");
        assertThat(rows("select body from line", shards.get(0))).containsExactly("[z]");
        assertThat(SqlApp.counts(shards, "sale")).containsExactly(1, 1);
    }

    @Test
    void numbersInMySqlsJsonArriveExactly() {
        List<SqlDatabase> shards = two("mysql", "create table sample (id int primary key, tenant varchar(20), j json)");
        Random random = new Random(1);
        String doubles = random.doubles(300)
                .mapToObj(number -> "cast('" + number * Math.pow(10, random.nextInt(60) - 30) + "' as double)")
                .collect(Collectors.joining(", "));
        List<String> documents = List.of(
                "json_array(" + doubles + ")",
                "json_object('a\\\\\":?', 1.50, '', json_array(true, null, -0e0, 18446744073709551615, '\"]', json_object()))",
                "cast(0.1234567890123456789012345 as json)",
                "json_quote('1.50')");
        documents.forEach(document -> run(
                shards.get(0),
                "insert into sample values (%d, '%s', %s)"
                        .formatted(documents.indexOf(document), LEAVING.get(0), document)));
        String query = "select id, j, json_type(j), json_type(j -> '$[0]') from sample";
        List<String> before = rows(query, shards.get(0));
        try (SqlApp app = start(plain(shards), "sample")) {
            rebalance(app);
        }
        assertThat(rows(query, shards.get(1))).hasSize(4).isEqualTo(before);
    }

    @ParameterizedTest
    @ValueSource(strings = {"utf8mb4", "latin1"})
    void aTextBeyondThePacketLimitStopsTheMove(String characterSet) {
        List<SqlDatabase> shards = two(
                "mariadb",
                "create table sample (id int primary key, tenant varchar(20), s longtext character set " + characterSet
                        + ")");
        JdbcTemplate source = shards.get(0).direct();
        source.update("insert into sample values (1, ?, repeat('a', 2000000))", LEAVING.get(0));
        Long limit = source.queryForObject("select @@global.max_allowed_packet", Long.class);
        source.execute("set global max_allowed_packet = 1048576");
        try (SqlApp app = start(plain(shards), "sample")) {
            app.bean(Rebalancer.class).start(null);
            assertThat(Moves.outcome(app)).containsAnyOf("max_allowed_packet", "size limit");
        } finally {
            source.execute("set global max_allowed_packet = " + limit);
        }
        assertThat(SqlApp.counts(shards, "sample where length(s) = 2000000")).containsExactly(1, 0);
    }

    private record Sample(String ddl, String rows, String query) {

        static Sample of(String product) {
            return switch (product) {
                case "postgres" -> new Sample("""
create type mood as enum ('sad', 'ok');
create type pair as (a int, b text);
create table sample (id bigint generated always as identity primary key, tenant text, "Odd ""name?" text, d numeric, f float8, r real, b bytea, tz timestamptz, ts timestamp, \
t timetz, i interval, j json, jb jsonb, a text[], m mood, ms mood[], p pair, c char(5), bits bit varying, ip inet, cash money, span tstzrange, twice numeric generated always as (d * 2) stored)""", """
insert into sample overriding system value values (9000001, 'KEY', E'tab\\t\\\\ ''q'' NULL \\U0001F600', 1.2300000000000000000000000000001000, 0.1::float8 + 0.2::float8, 1.1754944e-38, '\\x00ff5c27', \
'2024-10-27 02:30:00.123456+05:45', '0044-03-15 BC', '23:59:59.999999-11', '-1 year +2 days -0.000001 s', '{"b": 1,  "b": 1.0}', '[1.50, null]', '[0:1][1:2]={{NULL,"NULL"},{"a,b",""}}', 'ok', '{sad}', '(1,"x y")', 'ab', B'0010', '10.0.0.1/8', 12.34, '[2020-01-01,infinity)');
insert into sample (id, tenant, "Odd ""name?", d, f, r, b, tz, ts, a) overriding system value values (9000002, 'KEY', '', 'NaN', '-0', '-Infinity', '', 'infinity', '-infinity', '{}');
insert into sample (id, tenant) overriding system value values (9000003, 'KEY')""", "select s::text from sample s");
                case "mariadb", "mysql" ->
                    new Sample(
                            """
create table sample (id int primary key, tenant varchar(20), s text, latin varchar(5) character set latin1, d decimal(65, 30), f double, r float, b blob, bits bit(9), flag tinyint(1), big bigint unsigned, \
ts timestamp(6) null on update current_timestamp(6), dt datetime(6), t time(6), y year, j json, m enum('sad', 'ok'), ms set('a', 'b'), u uuid, g point, twice double as (f * 2) stored)""".replace("u uuid", product.equals("mysql") ? "u char(36)" : "u uuid"),
                            """
set sql_mode = '';
insert into sample (id, tenant, s, latin, d, f, r, b, bits, flag, big, ts, dt, t, y, j, m, ms, u, g) values (1, 'KEY', 'a\\0\\\\ \uD83D\uDE00 ', '\u00e9', 1.230000000000000000000000000001, 0.30000000000000004e0, 16777215, x'00ff5c27', b'100000001', 7, 18446744073709551615, \
'2024-10-27 02:30:00.123456', '2024-03-31 02:30:00.000001', '-838:59:58.5', 1901, '{"b": 1,  "b": 1.0}', 'ok', 'a,b', '123e4567-e89b-12d3-a456-426614174000', point(1.5, 2));
insert into sample (id, tenant, s, b, dt, ms) values (0, 'KEY', '', '', '0000-00-00', '');
insert into sample (id, tenant) values (3, 'KEY')""",
                            "select id, hex(s), hex(latin), d, f, cast(r as double), hex(b), bits + 0, flag + 0, big, unix_timestamp(ts), concat(dt), concat(t), y + 0, j, m, ms, u, hex(g), twice from sample");
                default ->
                    new Sample(
                            """
create table sample (id bigint generated always as identity primary key, tenant varchar(20), s clob, d numeric(60, 31), df decfloat, f double precision, r real, b blob, tz timestamp(9) with time zone, ts timestamp(9), t time(9), \
i interval day to second(9), j json, a timestamp(9) array array, ba varbinary array, m enum('sad', 'ok'), u uuid, flag boolean, twice numeric(61, 31) generated always as (d * 2))""",
                            """
insert into sample (id, tenant, s, d, df, f, r, b, tz, ts, t, i, j, a, ba, m, u, flag) overriding system value values (9000001, 'KEY', 'a''b ', 1.2300000000000000000000000000001, 'Infinity', 0.30000000000000004, 1.1754944e-38, x'00ff5c27', \
'2024-10-27 02:30:00.123456789+05:45', '1582-10-10 02:30:00', '23:59:59.999999999', interval '-1 02:03:04.000000005' day to second, json '{"b":[1.50,null]}', array[array[timestamp '2024-03-31 02:30:00.000000001', null], array[]], array[x'00ff'], 'ok', random_uuid(), true);
insert into sample (id, tenant, s, f, b, a) overriding system value values (9000002, 'KEY', '', 'NaN', x'', array[]);
insert into sample (id, tenant) overriding system value values (9000003, 'KEY')""",
                            "select id, s, d, df, f, r, rawtohex(b), tz, ts, t, i, j, a, ba, m, u, flag, twice from sample");
            };
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgres", "h2", "mariadb", "mysql"})
    void relatedTablesMoveWithTheirKeys(String product) {
        List<SqlDatabase> shards = two(product, TANGLE);
        try (Scribbler scribbler = new Scribbler(shards.get(0))) {
            scribbler.write(600);
        }
        List<List<String>> before = TABLES.stream()
                .map(table -> rows("select * from " + table, shards.get(0)))
                .toList();
        try (SqlApp app = start(plain(shards).with("ringroute.rebalance.unit-records=20"), "client", "sale")) {
            run(shards.get(1), "insert into unit values ('kg')");
            rebalance(app);
            assertThat(app.bean(Rebalancer.class).verify().misplaced()).isZero();
        }
        assertThat(TABLES.stream().map(table -> rows("select * from " + table, shards.get(0), shards.get(1))))
                .containsExactlyElementsOf(before);
        TABLES.forEach(
                table -> assertThat(SqlApp.counts(shards, table)).as(table).doesNotContain(0));
        assertThat(shards.get(1).direct().queryForList("select distinct tenant from sale", String.class))
                .containsExactlyInAnyOrderElementsOf(LEAVING.subList(0, 3));
        assertThat(rows(
                        "select lower(table_name) from information_schema.tables where lower(table_name) = 'ringroute_changes'",
                        shards.get(0)))
                .isEmpty();
    }

    /** There is no verify here, which would mend what catching up had missed. */
    @ParameterizedTest
    @ValueSource(strings = {"postgres", "h2", "mariadb", "mysql"})
    void catchingUpFollowsRandomChangesWithoutCopyingAgain(String product) {
        List<SqlDatabase> shards = two(product, TANGLE);
        // After a setback the old rows are removed in steps, as the other tests do not.
        Moves.Counter pace = new Moves.Counter() {
            @Override
            public int setbacks() {
                return 1;
            }
        };
        AtomicLong copied = pace.copied;
        try (Scribbler scribbler = new Scribbler(shards.get(0));
                SqlApp app = start(plain(shards), "client", "sale")) {
            run(shards.get(1), "insert into unit values ('kg')");
            scribbler.write(300);
            MovableStore store = app.bean(MovableStore.class);
            try (Transfer transfer = store.open("s0", "s1", pace)) {
                transfer.begin();
                transfer.copy(parcels(LEAVING.subList(0, 3)));
                long first = copied.get();
                long changes = 0;
                for (int round = 0; round < 12; round++) {
                    scribbler.write(40);
                    changes += transfer.catchUp();
                }
                assertThat(changes).isGreaterThan(100);
                assertThat(transfer.catchUp()).isZero();
                assertThat(copied).hasValue(first);
                assertThat(SqlApp.counts(shards, "sale").get(1)).isZero();

                scribbler.jdbc.update("insert into client values (-1, ?, null)", LEAVING.get(9));
                List<RecordKey> keys = new ArrayList<>();
                transfer.newKeys(keys::add);
                assertThat(keys).contains(new RecordKey(LEAVING.get(9), null));
                transfer.publish();
            }
            List<List<String>> before = TABLES.stream()
                    .map(table -> rows("select * from " + table, shards.get(0)))
                    .toList();
            assertThat(store.twins("s1", "s0", "sale", parcels(LEAVING.subList(0, 3))))
                    .isEqualTo((long) SqlApp.counts(shards, "sale").get(1));
            store.remove("s0", parcels(LEAVING.subList(0, 3)), pace);
            assertThat(TABLES.stream().map(table -> rows("select * from " + table, shards.get(0), shards.get(1))))
                    .containsExactlyElementsOf(before);
        }
    }

    /** Makes seeded changes behind the application's back. Each keeps all references within one key. */
    private static final class Scribbler implements AutoCloseable {

        private final Random random = new Random(7);
        private final SingleConnectionDataSource connection;
        final JdbcTemplate jdbc;
        private int next = 1;

        Scribbler(SqlDatabase shard) {
            connection = new SingleConnectionDataSource(shard.url(), shard.username(), shard.password(), true);
            jdbc = new JdbcTemplate(connection);
            jdbc.update("insert into unit values ('kg')");
        }

        void write(int changes) {
            for (int i = 0; i < changes; i++) {
                try {
                    change();
                } catch (DataIntegrityViolationException stillReferenced) {
                    jdbc.update("update sale set amount = ? where id = ?", next++, any("sale", tenant()));
                }
            }
        }

        private void change() {
            String tenant = tenant();
            Integer sale = any("sale", tenant);
            Integer client = any("client", tenant);
            Integer line =
                    pick("select l.id from line l join sale s on s.id = l.sale where tenant = ? order by 1", tenant);
            switch (random.nextInt(15)) {
                case 0 -> jdbc.update("insert into client values (?, ?, ?)", next++, tenant, sale);
                case 1, 2 ->
                    jdbc.update("insert into sale values (?, ?, ?, ?, ?, 0)", next++, tenant, client, sale, next);
                case 3, 4 -> jdbc.update("insert into line values (?, ?, ?, 'kg')", next++, sale, next);
                case 5, 6 -> jdbc.update("insert into remark values (?, ?, 'new')", line, next++);
                case 7 ->
                    jdbc.update(
                            "insert into tag values (?, ?, 'twin')",
                            random.nextBoolean() && client != null ? null : Objects.requireNonNullElse(sale, -1),
                            client);
                case 8 -> jdbc.update("update client set favourite = ? where id = ?", sale, client);
                case 9 ->
                    jdbc.update(
                            "update sale set amends = ? where id = ?",
                            random.nextBoolean() ? null : any("sale", tenant),
                            sale);
                // To a sale of any key, which takes the line's remarks along without changing them.
                case 10 -> jdbc.update("update line set sale = ? where id = ?", any("sale", tenant()), line);
                case 11 -> jdbc.update("delete from sale where id = ?", sale);
                case 12 -> jdbc.update("delete from client where id = ?", client);
                case 13 -> jdbc.update("update tag set label = ? where sale = ?", "l" + next++, sale);
                default -> replaceLine(line);
            }
        }

        /** The new row has the old one's unique values. */
        private void replaceLine(Integer line) {
            for (Map<String, Object> old : jdbc.queryForList("select sale, pos from line where id = ?", line)) {
                jdbc.update("delete from line where id = ?", line);
                jdbc.update("insert into line values (?, ?, ?, null)", next++, old.get("sale"), old.get("pos"));
            }
        }

        private String tenant() {
            return (random.nextBoolean() ? LEAVING : STAYING).get(random.nextInt(3));
        }

        private Integer any(String table, String tenant) {
            return pick("select id from " + table + " where tenant = ? order by 1", tenant);
        }

        private Integer pick(String query, String tenant) {
            List<Integer> ids = jdbc.queryForList(query, Integer.class, tenant);
            return ids.isEmpty() ? null : ids.get(random.nextInt(ids.size()));
        }

        @Override
        public void close() {
            connection.destroy();
        }
    }
}
