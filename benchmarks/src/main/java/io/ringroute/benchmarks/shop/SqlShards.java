package io.ringroute.benchmarks.shop;

import com.zaxxer.hikari.HikariDataSource;
import io.ringroute.benchmarks.harness.Apps;
import io.ringroute.testing.SqlDatabase;
import java.util.List;
import java.util.function.Supplier;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** Databases with a filled table {@code item} and an empty table {@code sale}. */
public final class SqlShards {

    public final List<SqlDatabase> databases;
    public final Tenants tenants;
    private final List<JdbcTemplate> direct;

    public SqlShards(int count, Supplier<SqlDatabase> maker) {
        databases = Apps.several(count, maker);
        tenants = new Tenants(count);
        direct = databases.stream()
                .map(each -> new JdbcTemplate(
                        new SingleConnectionDataSource(each.url(), each.username(), each.password(), true)))
                .toList();
        for (int shard = 0; shard < count; shard++) {
            for (String suffix : suffixes(shard)) {
                for (String table : List.of("item" + suffix, "sale" + suffix)) {
                    direct.get(shard)
                            .execute("create table " + table
                                    + " (id bigint primary key, tenant varchar(36) not null, amount bigint not null)");
                }
                direct.get(shard).execute("create index by_amount" + suffix + " on item" + suffix + " (amount)");
            }
        }
    }

    /** Call it once Ringroute has started: it refuses to begin on shards that hold data which it did not place. */
    public void fill() {
        for (int shard = 0; shard < databases.size(); shard++) {
            List<Object[]> rows = tenants.idsOn(shard)
                    .mapToObj(id -> new Object[] {id, tenants.owner(id), Tenants.amount(id)})
                    .toList();
            for (String suffix : suffixes(shard)) {
                direct.get(shard).batchUpdate("insert into item" + suffix + " values (?, ?, ?)", rows);
            }
            direct.get(shard).execute("analyze");
        }
    }

    public void clearSales() {
        for (int shard = 0; shard < databases.size(); shard++) {
            for (String suffix : suffixes(shard)) {
                direct.get(shard).execute("truncate table sale" + suffix);
            }
        }
    }

    public List<HikariDataSource> newPools() {
        return databases.stream().map(Apps::pool).toList();
    }

    /** ShardingSphere's automatic tables carry their shard's number, so it has copies. */
    private static List<String> suffixes(int shard) {
        return List.of("", "_" + shard);
    }
}
