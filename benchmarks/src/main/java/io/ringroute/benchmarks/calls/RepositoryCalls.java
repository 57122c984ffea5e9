package io.ringroute.benchmarks.calls;

import io.ringroute.Partitions;
import io.ringroute.benchmarks.harness.Apps;
import io.ringroute.benchmarks.harness.Comparison;
import io.ringroute.benchmarks.shop.JpaShop;
import io.ringroute.benchmarks.shop.MongoShards;
import io.ringroute.benchmarks.shop.MongoShop;
import io.ringroute.benchmarks.shop.SqlShards;
import io.ringroute.benchmarks.shop.Tenants;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.TestApp;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;
import java.util.function.LongUnaryOperator;
import java.util.stream.LongStream;
import org.springframework.context.ApplicationContext;

/**
 * Repository calls on four shards, over the same application with routing turned off. That one has the first shard as
 * its database, and all calls are for tenants of that shard, so both sides give the database the same work.
 */
public final class RepositoryCalls {

    private static final int BULK = 1000;

    /** One application's calls. A find gives the amount. */
    private record Calls(LongUnaryOperator find, LongConsumer save, Consumer<LongStream> saveAll) {}

    private RepositoryCalls() {}

    public static void onJpa() {
        SqlShards shards = new SqlShards(4, Postgres.shared()::newDatabase);
        ApplicationContext routed =
                Apps.jpa(JpaShop.class).sqlShards(shards.databases).start();
        shards.fill();
        TestApp unrouted = Apps.jpa(JpaShop.class).dataSource(shards.databases.get(0));
        Tenants tenants = shards.tenants;
        compare("JPA on PostgreSQL", unrouted, routed, tenants, app -> {
            JpaShop.ItemRepository items = app.getBean(JpaShop.ItemRepository.class);
            JpaShop.SaleRepository sales = app.getBean(JpaShop.SaleRepository.class);
            LongFunction<JpaShop.Sale> sale = id -> JpaShop.Sale.of(tenants.owner(id), id);
            return new Calls(
                    id -> items.findByTenantAndId(tenants.owner(id), id).amount,
                    id -> sales.save(sale.apply(id)),
                    ids -> sales.saveAll(ids.mapToObj(sale).toList()));
        });
    }

    public static void onMongo() {
        MongoShards shards = new MongoShards(Mongod.dedicated());
        ApplicationContext routed =
                Apps.anyStore(MongoShop.class).mongoShards(shards.databases).start();
        shards.fill();
        TestApp unrouted = Apps.anyStore(MongoShop.class)
                .with("spring.mongodb.uri=" + shards.databases.get(0).uri());
        Tenants tenants = shards.tenants;
        compare("MongoDB", unrouted, routed, tenants, app -> {
            MongoShop.ItemRepository items = app.getBean(MongoShop.ItemRepository.class);
            MongoShop.SaleRepository sales = app.getBean(MongoShop.SaleRepository.class);
            LongFunction<MongoShop.Sale> sale = id -> new MongoShop.Sale(null, tenants.owner(id), id);
            return new Calls(
                    id -> items.findByTenantAndId(tenants.owner(id), id).amount(),
                    id -> sales.save(sale.apply(id)),
                    ids -> sales.saveAll(ids.mapToObj(sale).toList()));
        });
    }

    private static void compare(
            String store,
            TestApp unrouted,
            ApplicationContext routed,
            Tenants tenants,
            Function<ApplicationContext, Calls> calls) {
        unrouted.with("ringroute.enabled=false");
        Map<String, Calls> ways = new LinkedHashMap<>();
        ways.put("Unrouted", calls.apply(unrouted.start()));
        ways.put("The same again (noise)", calls.apply(unrouted.start()));
        Calls ours = calls.apply(routed);
        ways.put("Ringroute", ours);
        Partitions partitions = routed.getBean(Partitions.class);

        new Comparison("Keyed repository find, " + store)
                .add(ways, (way, number) -> find(way, stored(number)))
                .add(
                        "Ringroute, in a scope",
                        number -> partitions.run(tenants.owner(stored(number)), () -> find(ours, stored(number))))
                .warmUp(30_000)
                .run();
        AtomicLong saved = new AtomicLong();
        LongSupplier ids = () -> onFirstShard(saved.incrementAndGet());
        new Comparison("Repository save, " + store)
                .add(ways, (way, number) -> way.save().accept(ids.getAsLong()))
                .warmUp(25_000)
                .run();
        new Comparison("Repository saveAll of 1,000 for 250 tenants, " + store)
                .add(
                        ways,
                        (way, number) ->
                                way.saveAll().accept(LongStream.generate(ids).limit(BULK)))
                .warmUp(100)
                .rounds(150, 1)
                .run();
    }

    private static void find(Calls way, long id) {
        Tenants.expect(Tenants.amount(id), way.find().applyAsLong(id));
    }

    private static long stored(long number) {
        return onFirstShard(number) % Tenants.COUNT;
    }

    private static long onFirstShard(long number) {
        return number * 4;
    }
}
