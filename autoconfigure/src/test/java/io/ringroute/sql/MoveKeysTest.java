package io.ringroute.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.rebalance.Verification;
import io.ringroute.testing.SqlDatabase;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Keys of every shape find their rows in a move. */
class MoveKeysTest {

    private static final String TABLES = """
            create table page (id int primary key, site varchar(40) %1$s, url varchar(40) %1$s);
            create table sale (id int primary key, region bigint, sold date);
            create table device (id int primary key, owner uuid)""";

    private static KeyDefinition.Field field(String column, KeyType type) {
        return new KeyDefinition.Field(column, type);
    }

    private static void declare(SqlApp app, String table, KeyDefinition.Field split, KeyDefinition.Field... parts) {
        app.bean(SqlTables.class)
                .declare(new Dataset(Store.JDBC, table, table, new KeyDefinition(List.of(parts), split), true));
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgres", "h2", "mariadb"})
    void splitCompositeDateAndUuidKeysMove(String product) {
        String tables = TABLES.formatted(product.equals("mariadb") ? "collate utf8mb4_nopad_bin" : "");
        List<SqlDatabase> shards = Moves.two(product, tables);
        shards.get(0)
                .direct()
                .batchUpdate(IntStream.range(0, 40)
                        .boxed()
                        .flatMap(i -> Stream.of(
                                "insert into page values (%d, '%s', '/it''s %1$d')"
                                        .formatted(i, i < 30 ? "big.org" : "site" + i),
                                "insert into sale values (%d, %d, '2026-01-%02d')".formatted(i, i % 3 - 1, 1 + i % 20),
                                "insert into device values (%d, '%s')"
                                        .formatted(i, UUID.nameUUIDFromBytes(new byte[] {i.byteValue()}))))
                        .toArray(String[]::new));
        Map<String, List<String>> before = Stream.of("page", "sale", "device")
                .collect(
                        Collectors.toMap(table -> table, table -> Moves.rows("select * from " + table, shards.get(0))));

        try (SqlApp app = SqlApp.start(Moves.plain(shards)
                .with(
                        "ringroute.splits[0].key=big.org",
                        "ringroute.splits[0].shards=2",
                        "ringroute.rebalance.unit-records=25"))) {
            declare(app, "page", field("url", KeyType.STRING), field("site", KeyType.STRING));
            declare(app, "sale", null, field("region", KeyType.INTEGER), field("sold", KeyType.DATE));
            declare(app, "device", null, field("owner", KeyType.UUID));
            Moves.rebalance(app);

            Verification found = app.bean(Rebalancer.class).verify();
            assertThat(List.of(found.checked(), found.misplaced(), found.keyless()))
                    .containsExactly(120L, 0L, 0L);
        }
        before.forEach((table, rows) -> {
            assertThat(Moves.rows("select * from " + table, shards.get(0), shards.get(1)))
                    .isEqualTo(rows);
            assertThat(SqlApp.counts(shards, table)).allMatch(count -> count > 5);
        });
        assertThat(SqlApp.counts(shards, "page where site = 'big.org'")).allMatch(count -> count > 5);
        assertThat(shards.get(1).direct().queryForList("select owner from device", String.class))
                .allMatch(owner -> Moves.RING.resolveForCreate(owner).equals("s1"));
    }
}
