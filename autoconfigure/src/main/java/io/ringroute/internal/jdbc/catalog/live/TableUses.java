package io.ringroute.internal.jdbc.catalog.live;

import io.ringroute.internal.jdbc.shard.RecordTable;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.key.KeyText;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What each shard has on record about the use of its copies of undeclared tables. The lines are a stored format. */
final class TableUses {

    /** How long a reading of a shard's record is trusted. */
    static final Duration LEASE = Duration.ofMillis(250);

    /** Stands for every table, present or future. It has no use but HOME, which overrides the tables' own lines. */
    static final String ALL = "*";

    /** The use of one shard's copy. */
    enum Use {
        /** A key's scope or a bound transaction has written to it. */
        LOCAL,
        /** It is not used: the home shard's copy is the table. */
        HOME,
        /** It has rows that the home shard lacks, and the home shard's copy has been written with no scope. */
        DISPUTED
    }

    private record Reading(Map<String, Use> uses, long time) {}

    private final SqlShardStore store;
    private final Map<String, Reading> readings = new ConcurrentHashMap<>();

    TableUses(SqlShardStore store) {
        this.store = store;
    }

    @Nullable
    Use of(String table, String shard) {
        return useOf(KeyText.printable(table), usesOn(shard));
    }

    boolean hasCopyInUse(String shard) {
        return usesOn(shard).values().stream().anyMatch(use -> use != Use.HOME);
    }

    private Map<String, Use> usesOn(String shard) {
        Reading known = readings.get(shard);
        long now = System.nanoTime();
        if (known == null || now - known.time > LEASE.toNanos()) {
            known = new Reading(parse(store.control(shard, RecordTable::readTableUses)), now);
            readings.put(shard, known);
        }
        return known.uses;
    }

    /** Records the use unless the table has one, and returns the use that it then has. */
    Use claim(String table, String shard, Use use) {
        String name = KeyText.printable(table);
        return Objects.requireNonNull(useOf(name, change(shard, uses -> uses.putIfAbsent(name, use))));
    }

    private static @Nullable Use useOf(String name, Map<String, Use> uses) {
        return uses.get(ALL) == Use.HOME ? Use.HOME : uses.get(name);
    }

    void withdraw(String table, String shard, Use use) {
        change(shard, uses -> uses.remove(KeyText.printable(table), use));
    }

    private Map<String, Use> change(String shard, Consumer<Map<String, Use>> change) {
        return store.control(shard, connection -> {
            while (true) {
                long now = System.nanoTime();
                RecordTable.Row row = RecordTable.readTableUses(connection);
                Map<String, Use> uses = parse(row);
                change.accept(uses);
                String text = uses.entrySet().stream()
                        .map(each -> each.getValue() + " " + each.getKey() + "\n")
                        .collect(Collectors.joining());
                if (text.equals(row.text()) || RecordTable.writeTableUses(connection, row, text)) {
                    readings.put(shard, new Reading(uses, now));
                    return uses;
                }
            }
        });
    }

    private static Map<String, Use> parse(RecordTable.Row row) {
        Map<String, Use> uses = new TreeMap<>();
        row.text().lines().forEach(line -> {
            int space = line.indexOf(' ');
            uses.put(line.substring(space + 1), Use.valueOf(line.substring(0, space)));
        });
        return uses;
    }
}
