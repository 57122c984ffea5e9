package io.ringroute.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.testing.SqlDatabase;
import java.sql.Connection;
import java.sql.ResultSet;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** MariaDB makes a write wait for the rows that the mover has inserted and not yet committed. */
class KeylessWritesDuringMovesTest {

    private static final int ROWS = 20;

    @Test
    void aWriteByPrimaryKeyDoesNotDeadlockWithTheMover() {
        List<SqlDatabase> shards = Moves.two(
                "mariadb", "create table line (id int primary key, tenant varchar(40) not null, n int not null)");
        IntStream.range(0, ROWS)
                .forEach(id ->
                        shards.get(0).direct().update("insert into line values (?, ?, 0)", id, Moves.LEAVING.get(id)));
        try (SqlApp app = Moves.start(Moves.plain(shards).with("ringroute.scatter=allow"), "line")) {
            // At this rate the copy stays open for as long as the test needs.
            app.bean(Rebalancer.class).start(1L);
            await().atMost(Moves.PATIENCE).until(() -> uncommittedRows(shards.get(1)) > 0);
            assertThat(app.jdbc().update("update line set n = n + 1 where id = 0"))
                    .isEqualTo(1);
            assertThat(SqlApp.counts(shards, "line")).containsExactly(ROWS, 0);

            app.bean(Rebalancer.class).throttle(0);
            int writes = 1;
            while (SqlApp.counts(shards, "line").get(0) > 0) {
                assertThat(app.jdbc().update("update line set n = n + 1 where id = ?", writes++ % ROWS))
                        .isEqualTo(1);
            }
            assertThat(Moves.outcome(app)).isEqualTo("balanced");
            assertThat(SqlApp.counts(shards, "line")).containsExactly(0, ROWS);
            assertThat(shards.get(1).direct().queryForObject("select sum(n) from line", Integer.class))
                    .isEqualTo(writes);
        }
    }

    private static int uncommittedRows(SqlDatabase shard) {
        return shard.direct().execute((Connection connection) -> {
            connection.setTransactionIsolation(Connection.TRANSACTION_READ_UNCOMMITTED);
            try (ResultSet count = connection.createStatement().executeQuery("select count(*) from line")) {
                return count.next() ? count.getInt(1) : 0;
            } finally {
                connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
            }
        });
    }
}
