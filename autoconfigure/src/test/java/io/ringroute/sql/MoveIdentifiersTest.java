package io.ringroute.sql;

import static io.ringroute.sql.Moves.LEAVING;
import static io.ringroute.sql.Moves.STAYING;
import static io.ringroute.sql.Moves.parcels;
import static io.ringroute.sql.Moves.plain;
import static io.ringroute.sql.Moves.rows;
import static io.ringroute.sql.Moves.run;
import static io.ringroute.sql.Moves.start;
import static io.ringroute.sql.Moves.two;
import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Transfer;
import io.ringroute.testing.SqlDatabase;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rows are told apart exactly, whatever the type of their primary key. */
class MoveIdentifiersTest {

    /** A type, and three values that a careless comparison takes for one. */
    private static final String EVERYWHERE = """
bigint | 900000000000000001 | 900000000000000002 | 900000000000000003
bigint | -9223372036854775807 | -9223372036854775806 | -9223372036854775805
decimal(50, 25) | 1.0000000000000000000000001 | 1.0000000000000000000000002 | 1.0000000000000000000000003
double precision | 0.30000000000000004e0 | 0.3e0 | 0.3000000000000001e0
time(6) | '23:59:59.000001' | '23:59:59.000002' | '23:59:59'
timestamp(6) | '2024-10-27 02:30:00.000001' | '2024-10-27 02:30:00.000002' | '2024-10-27 02:30:00'
varchar(30) | '1e3' | '1000' | '1E3'
""";

    private static final String MYSQL = """
bigint unsigned | 18446744073709551613 | 18446744073709551614 | 18446744073709551615
int(8) zerofill | 10 | 8 | 1
tinyint(1) | 2 | 1 | 3
float | 0.1 | 0.10000001 | 0.10000002
float(7, 3) | 0.101 | 0.102 | 0.103
bit(64) | 18446744073709551613 | 18446744073709551614 | 0
bit(8) | 49 | 1 | 0
binary(3) | x'ff5c00' | x'fe5c00' | x'ff5c20'
varbinary(3) | x'ff27' | x'ff2700' | x'ff2720'
datetime(6) | '2024-03-31 02:30:00.000001' | '2024-03-31 02:30:00.000002' | '2024-03-31 02:30:00'
time(1) | '-838:59:58.5' | '-838:59:58.4' | '838:59:58.5'
date | '0000-00-00' | '2024-00-00' | '2024-02-29'
year | 0 | 2000 | 2001
enum('2', '1', '3') | '1' | '2' | '3'
set('2', '1') | '1' | '2' | '2,1'
varchar(5) character set latin1 collate latin1_bin | '\u00e9' | 'e' | '\u00c9'
""";

    private static final String MARIADB = """
uuid | '123e4567-e89b-12d3-a456-426614174000' | '123e4567-e89b-12d3-a456-426614174001' | '123e4567-e89b-12d3-a456-426614174002'
inet6 | '::1' | '::2' | '::3'
""";

    /** The writer's session rounds floats and writes intervals in another style. */
    private static final String POSTGRES = """
real | 0.1 | 0.10000001 | 0.10000002
interval | '-1 day -2 hours' | '-1 day +2 hours' | '1 day 2 hours'
timestamptz | '2024-10-27 02:30:00+02' | '2024-10-27 02:30:00+01' | '2024-10-27 02:30:00+00'
bytea | '\\xff00' | '\\xff' | '\\xff20'
bit varying | B'010' | B'10' | B'0100'
bigint[] | '{900000000000000001}' | '{900000000000000002}' | '{}'
""";

    @ParameterizedTest
    @ValueSource(strings = {"postgres", "h2", "mariadb", "mariadb by Connector/J", "mysql"})
    void changesAndDeletesReachNoNeighbour(String product) {
        List<String[]> types = (EVERYWHERE
                        + switch (product) {
                            case "postgres" -> POSTGRES;
                            case "h2" ->
                                "real | 0.1 | 0.10000001 | 0.10000002\nvarbinary(3) | x'ff' | x'ff00' | x'ff20'";
                            case "mysql" -> MYSQL;
                            default -> MYSQL + MARIADB;
                        })
                .lines()
                .map(line -> line.split(" \\| "))
                .toList();
        int count = types.size();
        List<SqlDatabase> shards = two(
                product.split(" ", 2)[0],
                "create table root (id int primary key, tenant varchar(20));\n"
                        + script(
                                count,
                                i -> "create table t" + i + " (v " + types.get(i)[0]
                                        + ", n int, root int not null, state int, primary key (v, n), foreign key (root) references root (id))"));
        String session = switch (product) {
            case "postgres" -> "set extra_float_digits = -3;\nset intervalstyle = sql_standard;\n";
            case "h2" -> "";
            default -> "set sql_mode = '';\n";
        };
        run(shards.get(0), "insert into root values (1, '%s'), (2, '%s')".formatted(LEAVING.get(0), STAYING.get(0)));
        run(
                shards.get(0),
                session + script(count, i -> fill(i, types.get(i)[1], 1) + ";\n" + fill(i, types.get(i)[2], 2)));
        List<SqlDatabase> connected = product.endsWith("Connector/J") ? Moves.byConnectorJ(shards) : shards;
        try (SqlApp app = start(plain(connected), "root")) {
            run(shards.get(1), "insert into root values (3, '%s')".formatted(LEAVING.get(1)));
            run(shards.get(1), session + script(count, i -> fill(i, types.get(i)[3], 3)));
            MovableStore store = app.bean(MovableStore.class);
            Moves.Counter pace = new Moves.Counter();
            List<List<String>> expected = new ArrayList<>();
            try (Transfer transfer = store.open("s0", "s1", pace)) {
                transfer.begin();
                transfer.copy(parcels(LEAVING.subList(0, 1)));
                transfer.verify();
                run(
                        shards.get(0),
                        session
                                + script(
                                        count,
                                        i -> "update t" + i + " set state = 1 where root = 1;\ndelete from t" + i
                                                + " where root = 1 and n > 2"));
                IntStream.range(0, count).forEach(i -> expected.add(rows(query(i), shards.get(0), shards.get(1))));
                assertThat(transfer.catchUp()).isEqualTo(4L * count);
                assertThat(pace.copied).as("rows copied").hasValue(1 + 4L * count);
                transfer.publish();
            }
            store.remove("s0", parcels(LEAVING.subList(0, 1)), pace);
            SoftAssertions.assertSoftly(softly -> IntStream.range(0, count).forEach(i -> {
                softly.assertThat(rows(query(i), shards.get(0), shards.get(1)))
                        .as(types.get(i)[0])
                        .isEqualTo(expected.get(i));
                softly.assertThat(SqlApp.counts(shards, "t" + i))
                        .as(types.get(i)[0])
                        .containsExactly(4, 6);
            }));
        }
    }

    private static String fill(int table, String value, int root) {
        return "insert into t" + table + " values "
                + IntStream.rangeClosed(1, 4)
                        .mapToObj(n -> "(" + value + ", " + n + ", " + root + ", 0)")
                        .collect(Collectors.joining(", "));
    }

    private static String query(int table) {
        return "select concat(v, ''), n, root, state from t" + table;
    }

    private static String script(int tables, IntFunction<String> statement) {
        return IntStream.range(0, tables).mapToObj(statement).collect(Collectors.joining(";\n"));
    }
}
