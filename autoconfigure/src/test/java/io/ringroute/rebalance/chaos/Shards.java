package io.ringroute.rebalance.chaos;

import io.ringroute.testing.Mongod;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.ServerProcess;
import io.ringroute.testing.SqlDatabase;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Three real shards of one store, of which s1 has a server to itself. */
record Shards(
        String store, ServerProcess restartable, List<String> settings, Function<Integer, List<Entries.Row>> rowsOn) {

    private static final String BOOT = "org.springframework.boot.";

    static Shards of(String store) {
        return store.equals("sql") ? postgres() : mongo();
    }

    private static Shards mongo() {
        Mongod own = Mongod.dedicated();
        List<Mongod.Database> databases = Stream.of(Mongod.shared(0), own, Mongod.shared(2))
                .map(Mongod::newDatabase)
                .toList();
        return new Shards(
                "mongo",
                own,
                IntStream.range(0, 3)
                        .mapToObj(i -> "ringroute.shards.s" + i + ".mongodb.uri="
                                + databases.get(i).uri())
                        .toList(),
                shard -> databases
                        .get(shard)
                        .direct()
                        .getCollection("entries")
                        .find()
                        .map(each -> new Entries.Row(
                                each.getString("_id"),
                                each.getString("tenant"),
                                each.getBoolean("fixed"),
                                each.getLong("amount")))
                        .into(new ArrayList<>()));
    }

    private static Shards postgres() {
        Postgres own = Postgres.dedicated();
        List<SqlDatabase> databases = Stream.of(Postgres.shared(), own, Postgres.shared())
                .map(Postgres::newDatabase)
                .toList();
        List<String> settings = new ArrayList<>(List.of(
                "spring.autoconfigure.exclude=" + BOOT + "hibernate.autoconfigure.HibernateJpaAutoConfiguration",
                "spring.data.jpa.repositories.enabled=false",
                "spring.data.mongodb.repositories.type=none",
                "spring.datasource.hikari.maximum-pool-size=5"));
        for (int i = 0; i < 3; i++) {
            databases
                    .get(i)
                    .direct()
                    .execute(
                            "create table entries (id text primary key, tenant text not null, fixed boolean not null, amount bigint not null)");
            settings.add("ringroute.shards.s" + i + ".jdbc.url="
                    + databases.get(i).url() + "?socketFactory=" + Traps.SqlStall.class.getName());
            settings.add("ringroute.shards.s" + i + ".jdbc.username="
                    + databases.get(i).username());
        }
        return new Shards(
                "sql",
                own,
                settings,
                shard -> databases
                        .get(shard)
                        .direct()
                        .query(
                                "select * from entries",
                                (row, n) -> new Entries.Row(
                                        row.getString("id"),
                                        row.getString("tenant"),
                                        row.getBoolean("fixed"),
                                        row.getLong("amount"))));
    }
}
