package io.ringroute.differential.sql;

import io.ringroute.HashPartitionResolver;
import io.ringroute.PartitionResolver;
import io.ringroute.testing.TestApp;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The rows that each case starts from, and where they belong. A key is the list of its parts. */
final class Tenants {

    private static final PartitionResolver RING =
            HashPartitionResolver.builder().shards(List.of("s0", "s1", "s2")).build();

    static final List<List<Object>> SIMPLE = IntStream.range(0, 6)
            .mapToObj(i -> List.<Object>of(TestApp.keyOn(i % 3, i / 3)))
            .toList();

    /** Those with the most neighbours that share one part come first. */
    static final List<List<Object>> COMPOSITE = composites();

    static final List<Row> ROWS = rows();

    private Tenants() {}

    private static List<List<Object>> composites() {
        List<List<Object>> keys = Stream.of("ap", "eu", "us")
                .flatMap(region -> IntStream.rangeClosed(1, 3).mapToObj(site -> List.<Object>of(region, site)))
                .toList();
        return keys.stream()
                .sorted(Comparator.comparingLong(key -> -keys.stream()
                        .filter(other ->
                                shardOf(other) == shardOf(key) && other.stream().anyMatch(key::contains))
                        .count()))
                .toList();
    }

    private static List<Row> rows() {
        Random random = new Random(1);
        List<Row> rows = new ArrayList<>();
        for (int id = 1; id <= 4; id++) {
            rows.add(row(random, Relation.CURRENCIES, id, null, null));
            rows.add(row(random, Relation.USERS, id, null, null));
        }
        for (int i = 0; i < 3 * SIMPLE.size(); i++) {
            String tenant = (String) SIMPLE.get(i % SIMPLE.size()).get(0);
            rows.add(row(random, Relation.ORDERS, i + 1, tenant, null));
            rows.add(row(random, Relation.PROJECTS, i / SIMPLE.size() + 1, tenant, null));
            rows.add(row(random, Relation.ITEMS, i + 1, null, i % 12 + 1));
            if (i < 12) {
                rows.add(row(random, Relation.MARKS, i + 1, null, i + 1));
            }
        }
        for (int i = 0; i < 2 * COMPOSITE.size(); i++) {
            List<Object> key = COMPOSITE.get(i % COMPOSITE.size());
            rows.add(row(random, Relation.STOCK, i + 1, (String) key.get(0), (Integer) key.get(1)));
            rows.add(row(random, Relation.BINS, i + 1, null, i % 11 + 1));
        }
        return List.copyOf(rows);
    }

    private static Row row(Random random, Relation table, int id, String text, Integer number) {
        Integer amount = random.nextInt(8) == 0 ? null : Integer.valueOf(random.nextInt(5));
        String note =
                random.nextInt(8) == 0 ? null : List.of("a", "b", "B", "it's ?").get(random.nextInt(4));
        return new Row(table, id, amount, note, text, number);
    }

    /** The key as an application gives it. */
    static Object scope(List<Object> key) {
        return key.size() == 1 ? key.get(0) : key;
    }

    static int shardOf(List<Object> key) {
        return Integer.parseInt(RING.resolveForCreate(scope(key)).substring(1));
    }

    /** The rows that a shard should hold, if one database holds these. */
    static List<Row> ofShard(int shard, List<Row> rows) {
        return rows.stream()
                .filter(row -> switch (row.table()) {
                    case CURRENCIES -> true;
                    case USERS -> shard == 0;
                    default -> shardOf(row.keyAmong(rows)) == shard;
                })
                .toList();
    }

    /** The rows of the key, and those of no key. */
    static List<Row> alone(List<Object> key) {
        return ROWS.stream()
                .filter(row ->
                        row.keyAmong(ROWS).isEmpty() || row.keyAmong(ROWS).equals(key))
                .toList();
    }

    static List<Row> of(Relation table, List<Object> key) {
        return ROWS.stream()
                .filter(row -> row.table() == table && row.keyAmong(ROWS).equals(key))
                .toList();
    }
}
