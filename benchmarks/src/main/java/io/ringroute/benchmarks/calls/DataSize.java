package io.ringroute.benchmarks.calls;

import io.ringroute.benchmarks.harness.Apps;
import io.ringroute.benchmarks.harness.Comparison;
import io.ringroute.benchmarks.harness.Jvm;
import io.ringroute.benchmarks.harness.Report;
import io.ringroute.benchmarks.retail.Line;
import io.ringroute.benchmarks.retail.LineTable;
import io.ringroute.benchmarks.retail.Retail;
import io.ringroute.benchmarks.shop.Tenants;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A keyed repository call on the retail data, and again with ten times the customers and lines. */
public final class DataSize {

    private static final int SHARDS = 4;

    private DataSize() {}

    public static void run() {
        List<Line> lines = Line.ofRetail();
        List<SqlDatabase> databases = Apps.several(SHARDS, Postgres.shared()::newDatabase);
        List<LineTable> tables = databases.stream().map(LineTable::new).toList();
        Map<String, Retail.Rows> ways = new LinkedHashMap<>();
        TestApp unrouted = application().dataSource(databases.get(0)).with("ringroute.enabled=false");
        ways.put("Unrouted", unrouted.start().getBean(Retail.Rows.class));
        ways.put("Ringroute", application().sqlShards(databases).start().getBean(Retail.Rows.class));

        Map<Long, Long> linesOfCustomer = new HashMap<>();
        ToIntFunction<Object> ring = Apps.ring(SHARDS);
        int loaded = 0;
        for (int copies : List.of(1, 10)) {
            for (; loaded < copies; loaded++) {
                Map<Integer, List<Line>> byShard =
                        copy(lines, loaded).collect(Collectors.groupingBy(line -> ring.applyAsInt(line.customer())));
                byShard.entrySet().parallelStream()
                        .forEach(shard -> tables.get(shard.getKey()).load(shard.getValue().stream()));
                byShard.getOrDefault(0, List.of())
                        .forEach(line -> linesOfCustomer.merge(line.customer(), 1L, Long::sum));
            }
            // The unrouted application sees only the first shard.
            List<Map.Entry<Long, Long>> customers = List.copyOf(linesOfCustomer.entrySet());
            new Comparison(String.format(
                            Locale.ROOT,
                            "Count of one customer's lines among %,d, JPA on PostgreSQL",
                            copies * lines.size()))
                    .add(ways, (rows, number) -> {
                        var customer = customers.get((int) (number % customers.size()));
                        Tenants.expect(customer.getValue(), rows.countByCustomer(customer.getKey()));
                    })
                    .warmUp(20_000)
                    .run();
            Report.line("%nThe JVM's live heap is %.1f MB.", Jvm.liveMegabytes());
        }
    }

    /** The same purchases by other customers. */
    private static Stream<Line> copy(List<Line> lines, int number) {
        return lines.stream()
                .map(line -> new Line(
                        line.id() + number * 1_000_000L,
                        line.customer() + number * 100_000L,
                        line.product(),
                        line.quantity(),
                        line.price()));
    }

    private static TestApp application() {
        return Apps.jpa(Retail.class, Retail.InSql.class);
    }
}
