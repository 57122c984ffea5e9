package io.ringroute.benchmarks.rebalance;

import com.mongodb.client.MongoDatabase;
import io.ringroute.HashPartitionResolver;
import io.ringroute.PartitionResolver;
import io.ringroute.benchmarks.harness.Apps;
import io.ringroute.benchmarks.retail.Line;
import io.ringroute.benchmarks.retail.LineCollection;
import io.ringroute.benchmarks.retail.LineTable;
import io.ringroute.benchmarks.retail.Lines;
import io.ringroute.benchmarks.retail.Retail;
import io.ringroute.benchmarks.retail.StoredLines;
import io.ringroute.benchmarks.shop.Tenants;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.context.ApplicationContext;

/** Shards in one store or both, of which an application may list the first few. */
final class Fleet implements AutoCloseable {

    enum Store {
        POSTGRESQL("PostgreSQL"),
        MONGODB("MongoDB");

        final String label;

        Store(String label) {
            this.label = label;
        }

        Lines linesOf(ApplicationContext application) {
            return this == MONGODB ? Lines.inMongo(application) : Lines.inSql(application);
        }
    }

    final Set<Store> stores;
    private final List<SqlDatabase> sql = new ArrayList<>();
    private final List<Mongod.Database> mongo = new ArrayList<>();
    private final Map<Store, List<StoredLines>> stored = new EnumMap<>(Store.class);

    Fleet(int shards, Store... stores) {
        this.stores = EnumSet.copyOf(List.of(stores));
        for (int shard = 0; shard < shards; shard++) {
            if (this.stores.contains(Store.POSTGRESQL)) {
                sql.add(Postgres.shared().newDatabase());
                in(Store.POSTGRESQL).add(new LineTable(sql.get(shard)));
            }
            if (this.stores.contains(Store.MONGODB)) {
                mongo.add(Mongod.shared(shard).newDatabase());
                in(Store.MONGODB).add(new LineCollection(mongo.get(shard).direct()).indexed());
            }
        }
    }

    /** An application that lists the first shards as s0, s1 and so on. */
    TestApp listing(int shards, Class<?>... more) {
        return application(more)
                .sqlShards(sql.stream().limit(shards).toList())
                .mongoShards(mongo.stream().limit(shards).toList());
    }

    /** An application that lists no shards, and has the first as its database. */
    TestApp onFirstDatabase(Class<?>... more) {
        TestApp application = application(more);
        sql.stream().limit(1).forEach(application::dataSource);
        mongo.stream().limit(1).forEach(first -> application.with("spring.mongodb.uri=" + first.uri()));
        return application;
    }

    /** An application that lists every shard under the given names. */
    TestApp listing(List<String> names) {
        TestApp application = application();
        for (int i = 0; i < names.size(); i++) {
            String shard = "ringroute.shards." + names.get(i);
            application.with(
                    shard + ".mongodb.uri=" + mongo.get(i).uri(),
                    shard + ".jdbc.url=" + sql.get(i).url(),
                    shard + ".jdbc.username=" + sql.get(i).username());
        }
        // TestApp turns SQL off for an application that it has given no SQL database.
        return application.dataSource(sql.get(0));
    }

    private TestApp application(Class<?>... more) {
        List<Class<?>> sources = new ArrayList<>(List.of(more));
        sources.add(Retail.class);
        stores.forEach(store -> sources.add(store == Store.MONGODB ? Retail.InMongo.class : Retail.InSql.class));
        Class<?>[] all = sources.toArray(Class<?>[]::new);
        return mongo.isEmpty() ? Apps.jpa(all) : Apps.anyStore(all);
    }

    /** Has an application record a ring of the first shards, and then puts the lines where that ring wants them. */
    void fill(int shards, List<Line> lines) {
        listing(shards).start().close();
        ToIntFunction<Object> ring = Apps.ring(shards);
        lines.stream()
                .collect(Collectors.groupingBy(line -> ring.applyAsInt(line.customer())))
                .forEach((shard, own) -> load(shard, own::stream));
    }

    void load(int shard, Supplier<Stream<Line>> lines) {
        stores.parallelStream().forEach(store -> in(store).get(shard).load(lines.get()));
    }

    MongoDatabase mongo(int shard) {
        return mongo.get(shard).direct();
    }

    List<Long> counts(Store store) {
        return in(store).stream().map(StoredLines::count).toList();
    }

    /** Fails unless each shard, in each store, has as many lines as a ring of these names gives it. */
    List<Long> checkPlaced(List<String> names, List<Line> lines) {
        PartitionResolver ring = HashPartitionResolver.builder().shards(names).build();
        Map<String, Long> owned = lines.stream()
                .collect(Collectors.groupingBy(line -> ring.resolveForCreate(line.customer()), Collectors.counting()));
        List<Long> expected =
                names.stream().map(name -> owned.getOrDefault(name, 0L)).toList();
        stores.forEach(store -> Tenants.expect(expected, counts(store)));
        return expected;
    }

    private List<StoredLines> in(Store store) {
        return stored.computeIfAbsent(store, each -> new ArrayList<>());
    }

    /** Frees the servers' caches for the next benchmark. */
    @Override
    public void close() {
        mongo.forEach(each -> each.direct().drop());
    }
}
