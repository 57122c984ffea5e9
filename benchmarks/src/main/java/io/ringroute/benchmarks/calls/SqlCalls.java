package io.ringroute.benchmarks.calls;

import io.ringroute.benchmarks.harness.Comparison;
import io.ringroute.benchmarks.shop.Items;
import io.ringroute.benchmarks.shop.SqlShards;
import io.ringroute.benchmarks.shop.Tenants;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.SqlDatabase;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ObjLongConsumer;
import javax.sql.DataSource;
import org.springframework.context.ApplicationContext;

/** A keyed select and insert through {@code JdbcTemplate}, on four shards. */
public final class SqlCalls {

    private SqlCalls() {}

    public static void onPostgres() {
        SqlShards shards = new SqlShards(4, Postgres.shared()::newDatabase);
        String version = shards.databases.get(0).direct().queryForObject("show server_version", String.class);
        compare("PostgreSQL " + version, shards, () -> {});
    }

    public static void onH2() {
        SqlShards shards = new SqlShards(4, SqlDatabase::h2);
        compare("in-memory H2", shards, shards::clearSales);
    }

    private static void compare(String database, SqlShards shards, Runnable afterInserts) {
        ApplicationContext confined = SqlWays.startWithKeys(shards, true);
        ApplicationContext ringroute = SqlWays.startWithKeys(shards, false);
        shards.fill();
        Tenants tenants = shards.tenants;
        Map<String, Items> ways = new LinkedHashMap<>();
        ways.put("Hand-picked pool", SqlWays.handPicked(shards.newPools(), tenants));
        ways.put("The same again (noise)", SqlWays.handPicked(shards.newPools(), tenants));
        ways.put("Ringroute, in a scope", SqlWays.inScope(ringroute));
        ways.put("Ringroute, by annotation", ringroute.getBean(Items.class));
        ways.put("Ringroute, in a scope with the tenant filter", SqlWays.inScope(confined));
        ways.put("Ringroute, by the text with no scope", new Items.Sql(confined.getBean(DataSource.class)));
        ways.put("Bare `AbstractRoutingDataSource`", SqlWays.abstractRoutingDataSource(shards));
        ways.put("dynamic-datasource, by annotation", SqlWays.dynamicDatasource(shards));
        ways.put("ShardingSphere-JDBC", new Items.Sql(SqlWays.shardingSphere(shards)));

        new Comparison("Keyed select on " + database)
                .add(ways, selecting(tenants))
                .run();
        AtomicLong ids = new AtomicLong();
        new Comparison("Keyed insert on " + database)
                .add(ways, (items, number) -> items.insert(tenants.owner(number), ids.incrementAndGet()))
                .afterRound(afterInserts)
                .run();
    }

    static ObjLongConsumer<Items> selecting(Tenants tenants) {
        return (items, number) -> {
            long id = number % Tenants.COUNT;
            Tenants.expect(Tenants.amount(id), items.select(tenants.owner(id), id));
        };
    }
}
