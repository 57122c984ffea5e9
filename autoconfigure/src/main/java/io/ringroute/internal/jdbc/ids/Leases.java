package io.ringroute.internal.jdbc.ids;

import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.TopologyRecord;
import io.ringroute.internal.topology.TopologyKeeper;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.ToLongFunction;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * Leases a block of ids. A block lies above the home shard's mark, which compare-and-set moves, so no two overlap. It
 * also lies above the other shards' copies of the mark, so a restored home shard leases nothing again; and above the
 * rows, so an id that was assigned or imported is passed over.
 */
final class Leases {

    private static final Log LOG = LogFactory.getLog(Leases.class);

    /** Left free above the data at the first lease, for instances that still draw from a shard's own counter. */
    private static final long GAP = 100_000;

    private static final int SCAN_MILLIS = 120_000;

    private final TopologyKeeper keeper;
    private final SqlShardStore store;
    final Ledger ledger;

    Leases(TopologyKeeper keeper, SqlShardStore store) {
        this.keeper = keeper;
        this.store = store;
        ledger = new Ledger(store);
    }

    /** Throws at once if the home shard is known to be down. */
    String home() {
        String home = keeper.current().home();
        if (!isUp(home)) {
            throw new ShardUnavailableException(
                    home, "it is the home shard, which must answer when an instance needs more numeric ids.", null);
        }
        return home;
    }

    boolean isUp(String shard) {
        return keeper.availability().isUp(Store.JDBC, shard);
    }

    /**
     * @param from the block begins no lower
     * @param size as many ids as are wanted. The last block of a counter may have fewer, but never under {@code needed}.
     * @param fresh whether to ask the shards' own counters too, which a migration may have moved
     */
    Block lease(Counter counter, long from, long size, long needed, boolean fresh) {
        while (true) {
            String home = home();
            TopologyRecord record = keeper.current().record();
            List<String> shards = record.shardsInUse();
            long mark = ledger.read(home, counter.name()).mark();
            long known = Math.max(
                    mark,
                    highest(
                            shards,
                            false,
                            shard -> shard.equals(home)
                                    ? 0
                                    : ledger.read(shard, counter.name()).mark()));
            // Until there is a mark, only the shards themselves know which ids they have given out.
            boolean first = known == 0;
            long start = Math.max(Math.max(known, from), 1);
            if (first || fresh) {
                start = Math.max(start, highest(shards, first, shard -> ownCounter(shard, counter)));
            }
            if (first) {
                long reach = counter.reach(start);
                long top = highest(shards, true, shard -> topRow(shard, counter.columns(), 1, reach, true));
                if (top > 0 || record.transition() != null) {
                    start = Math.max(start, top + 1);
                    start += Math.min(GAP, (counter.end(start) - start) / 100);
                }
            }
            start = pastRows(shards, counter, start, size);
            long end = start + Math.min(size, counter.end(start) - start);
            if (end - start < needed) {
                throw new RoutingException(
                        "The ids of " + counter + " are used up: the next would be " + start + ", and they end at "
                                + (counter.end(start) - 1) + ". Give its column and property a wider type.");
            }
            if (ledger.claim(home, counter.name(), mark, start, end)) {
                return new Block(start, end);
            }
        }
    }

    /** Copies the mark to the other shards, before any id below it is given out. Returns those that were down. */
    Set<String> copy(Counter counter, long mark, Collection<String> shards) {
        Set<String> missed = new TreeSet<>(shards);
        highest(List.copyOf(shards), false, shard -> {
            ledger.copy(shard, counter.name(), mark);
            missed.remove(shard);
            return 0;
        });
        return missed;
    }

    /** The shards that keep a copy of each mark. */
    List<String> others() {
        TopologyRecord record = keeper.current().record();
        return record.shardsInUse().stream()
                .filter(shard -> !shard.equals(record.home()))
                .toList();
    }

    private long pastRows(List<String> shards, Counter counter, long start, long size) {
        long next = start;
        while (!counter.indexed().isEmpty() && next < counter.end(next)) {
            long low = next;
            long high = Math.max(counter.reach(low), low + Math.min(size, counter.end(low) - low));
            long top = highest(shards, false, shard -> topRow(shard, counter.indexed(), low, high, false));
            if (top == 0) {
                break;
            }
            next = top + 1;
        }
        return next;
    }

    /** The highest of the shards' answers, or 0. Unless all are required, a shard that is down is left out. */
    private long highest(List<String> shards, boolean required, ToLongFunction<String> question) {
        long highest = 0;
        for (String shard : shards) {
            try {
                if (isUp(shard)) {
                    highest = Math.max(highest, question.applyAsLong(shard));
                } else if (required) {
                    throw new ShardUnavailableException(
                            shard, "every shard must answer before a counter's first ids are leased.", null);
                }
            } catch (ShardUnavailableException down) {
                if (required) {
                    throw down;
                }
                LOG.debug("Ids are leased without shard '" + shard + "'.", down);
            }
        }
        return highest;
    }

    /**
     * An id that a shard's own counter gave out last and that two shards have, or 0. That is what a migration or another
     * program leaves behind when it inserts without ids.
     */
    long repeated(Counter counter) {
        TopologyRecord record = keeper.current().record();
        List<String> shards = record.shardsInUse().stream().filter(this::isUp).toList();
        long found = shards.stream()
                .mapToLong(shard -> ownCounter(shard, counter) - counter.step())
                .filter(last -> last > 0)
                .sorted()
                .distinct()
                .limit(3)
                .filter(last -> counter.indexed().stream()
                        .anyMatch(column -> shards.stream()
                                        .filter(shard -> topRow(shard, List.of(column), last, last + 1, false) > 0)
                                        .count()
                                > 1))
                .findFirst()
                .orElse(0);
        // While data moves, a row may be on two shards.
        return record.transition() == null && record.equals(keeper.current().record()) ? found : 0;
    }

    /** The next number that the shard would give out by itself. */
    long ownCounter(String shard, Counter counter) {
        return store.control(shard, connection -> {
            long next = 0;
            for (GeneratedIds ids : counter.columns()) {
                try {
                    next = Math.max(
                            next,
                            IdCounter.read(connection, ids).map(IdCounter::next).orElse(0L));
                } catch (SQLException failure) {
                    rethrowUnlessMissing(failure);
                }
            }
            return next;
        });
    }

    /**
     * The highest id in the shard's rows that is at least {@code low} and below {@code high}, or 0.
     *
     * @param patient whether the search may take longer than the shard timeout, as it can without an index
     */
    private long topRow(String shard, List<GeneratedIds> columns, long low, long high, boolean patient) {
        return store.control(shard, connection -> {
            if (patient) {
                connection.setNetworkTimeout(Runnable::run, SCAN_MILLIS);
            }
            long top = 0;
            for (GeneratedIds ids : columns) {
                top = ids.table().isEmpty() ? top : Math.max(top, topRow(connection, ids, low, high));
            }
            return top;
        });
    }

    private static long topRow(Connection connection, GeneratedIds ids, long low, long high) throws SQLException {
        String id = "t." + ids.column();
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery("select max(" + id + ") from " + ids.table() + " t where " + id
                        + " between " + low + " and " + (high - 1))) {
            return row.next() ? row.getLong(1) : 0;
        } catch (SQLException failure) {
            rethrowUnlessMissing(failure);
            return 0;
        }
    }

    /** A table that is not there has no rows, and one that the login may not read is left to its counter. */
    private static void rethrowUnlessMissing(SQLException failure) throws SQLException {
        if (!SqlFailures.isMissingTable(failure) && !SqlFailures.isDenied(failure)) {
            throw failure;
        }
    }
}
