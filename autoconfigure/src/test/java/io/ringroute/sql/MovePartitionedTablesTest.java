package io.ringroute.sql;

import static io.ringroute.sql.Moves.LEAVING;
import static io.ringroute.sql.Moves.STAYING;
import static io.ringroute.sql.Moves.rows;
import static io.ringroute.sql.Moves.run;
import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Transfer;
import io.ringroute.testing.SqlDatabase;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Tables that PostgreSQL itself divides, by its declarative partitioning. */
class MovePartitionedTablesTest {

    private static final String TABLES = """
            create table sale (id int, season int, tenant varchar(20), amount int, primary key (id, season)) partition by list (season);
            create table sale_1 partition of sale for values in (1);
            create table sale_2 partition of sale for values in (2) partition by hash (id);
            create table sale_2a partition of sale_2 for values with (modulus 2, remainder 0);
            create table sale_2b partition of sale_2 for values with (modulus 2, remainder 1);
            create index on sale (tenant);
            create table item (sale int not null, season int not null, name text, foreign key (sale, season) references sale on update cascade) partition by list (season);
            create table item_1 partition of item for values in (1);
            create table item_2 partition of item for values in (2)""";

    private final List<SqlDatabase> shards = Moves.two("postgres", TABLES);
    private final SqlDatabase source = shards.get(0);
    private final SqlDatabase target = shards.get(1);

    private SqlApp startWithSales() {
        for (int id = 0; id < 12; id++) {
            source.direct()
                    .update(
                            "insert into sale values (?, ?, ?, 1)",
                            id,
                            1 + id % 2,
                            (id < 8 ? LEAVING : STAYING).get(id / 4));
        }
        run(source, "insert into item select id, season, 'pen' from sale");
        return Moves.start(Moves.plain(shards), "sale");
    }

    private static List<List<String>> contents(SqlDatabase... shards) {
        return List.of(rows("select * from sale", shards), rows("select * from item", shards));
    }

    @Test
    void theyMoveOnceNoForeignKeyConcernsOnePartitionAlone() {
        try (SqlApp app = startWithSales()) {
            List<List<String>> before = contents(source);
            run(
                    source,
                    "create table memo (sale int, season int, constraint narrow foreign key (sale, season) references sale_1 on delete cascade)");
            assertThat(app.bean(Rebalancer.class).plan().obstacles())
                    .singleElement()
                    .asString()
                    .contains("'sale' on shard 's0'", "'narrow'");
            run(source, "drop table memo");

            Moves.rebalance(app);

            assertThat(contents(source, target)).isEqualTo(before);
            assertThat(SqlApp.counts(shards, "sale")).containsExactly(4, 8);
            assertThat(SqlApp.counts(shards, "item")).containsExactly(4, 8);
            assertThat(SqlApp.counts(shards, "pg_trigger where tgname like 'ringroute%'"))
                    .containsOnly(0);
        }
    }

    /** There is no verify here, which would mend what catching up had missed. */
    @Test
    void changesThatNameAPartitionOrCrossTwoAreCaptured() {
        try (SqlApp app = startWithSales();
                Transfer transfer = app.bean(MovableStore.class).open("s0", "s1", new Moves.Counter())) {
            run(source, "delete from item where sale >= 8;\ndelete from sale where id >= 8");
            for (String change : List.of(
                    "update sale_2b set amount = 5;\nupdate sale set season = 2 where id = 0;\ndelete from item_1 where sale = 2",
                    "truncate item_2")) {
                run(target, "truncate sale, item");
                transfer.begin();
                transfer.copy(Moves.parcels(LEAVING.subList(0, 2)));
                run(source, change);
                transfer.catchUp();
                transfer.publish();
                assertThat(contents(target)).as(change).isEqualTo(contents(source));
            }
        }
    }
}
