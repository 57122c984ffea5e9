package io.ringroute.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.testing.SqlDatabase;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.core.JdbcTemplate;

/** While a chunk moves, two shards have its rows. A merged select must see each row once. */
class MergeDuringMovesTest {

    private static final int ROWS = 200;

    @ParameterizedTest
    @ValueSource(strings = {"postgres", "mariadb"})
    void noRowIsSeenTwiceOrMissed(String product) {
        List<SqlDatabase> shards =
                Moves.two(product, "create table line (id int primary key, tenant varchar(40) not null)");
        shards.get(0)
                .direct()
                .batchUpdate(
                        "insert into line values (?, ?)",
                        IntStream.range(0, ROWS)
                                .mapToObj(id ->
                                        new Object[] {id, (id % 2 == 0 ? Moves.STAYING : Moves.LEAVING).get(id % 20)})
                                .toList());
        Moves.start(Moves.plain(shards.subList(0, 1)), "line").close();
        List<Integer> ids = IntStream.range(0, ROWS).boxed().toList();
        try (SqlApp app = Moves.start(Moves.plain(shards).with("ringroute.scatter=allow"), "line")) {
            JdbcTemplate streaming = new JdbcTemplate(app.bean(DataSource.class));
            streaming.setFetchSize(10);
            try (Stream<Integer> early =
                    streaming.queryForStream("select id from line order by id", (row, n) -> row.getInt(1))) {
                CompletableFuture<Void> rebalance = CompletableFuture.runAsync(() -> Moves.rebalance(app));
                while (!rebalance.isDone() && !SqlApp.counts(shards, "line").equals(List.of(ROWS / 2, ROWS / 2))) {
                    assertThat(app.jdbc().queryForList("select id from line order by id", Integer.class))
                            .isEqualTo(ids);
                    assertThat(app.jdbc().queryForObject("select count(*) from line", Integer.class))
                            .isEqualTo(ROWS);
                }
                // The stream held up no cut-over, and still reads the rows from where they were.
                assertThat(early.toList()).isEqualTo(ids);
                early.close();
                rebalance.join();
            }
            assertThat(SqlApp.counts(shards, "line")).containsExactly(ROWS / 2, ROWS / 2);
        }
    }
}
