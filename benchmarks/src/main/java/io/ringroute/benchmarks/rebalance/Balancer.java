package io.ringroute.benchmarks.rebalance;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Sorts;
import io.ringroute.benchmarks.harness.Apps;
import io.ringroute.benchmarks.harness.Mode;
import io.ringroute.benchmarks.harness.MongoCluster;
import io.ringroute.benchmarks.harness.Report;
import io.ringroute.benchmarks.retail.Line;
import io.ringroute.benchmarks.retail.LineCollection;
import io.ringroute.benchmarks.shop.Tenants;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import org.awaitility.Awaitility;
import org.bson.Document;

/** A second shard joins one that holds the retail data, with no other load: our mover, and MongoDB's balancer. */
public final class Balancer {

    /** At its default of 128 MB the balancer would leave so little data alone. It stops at a gap of three chunks. */
    private static final int CHUNK_MEGABYTES = Mode.pick(4, 1);

    private Balancer() {}

    public static void run() {
        List<Line> lines = Line.ofRetail(Mode.pick(1, 6));
        Report.table(
                "Documents moved when a second shard joins",
                "Mover",
                "Documents",
                "Until owned, s",
                "Documents a second",
                "Until the source is clean, s",
                "Documents a second");
        ours(lines);
        bare(lines);
        theirs(lines, false);
        theirs(lines, true);
    }

    private static void ours(List<Line> lines) {
        try (Fleet fleet = new Fleet(2, Fleet.Store.MONGODB)) {
            fleet.fill(1, lines);
            try (var application = fleet.listing(2).start()) {
                Times times = new Operator(application).rebalance();
                row(
                        "Ringroute, with its plan and verification",
                        fleet.checkPlaced(Apps.shardNames(2), lines).get(1),
                        times);
            }
        }
    }

    private static void bare(List<Line> lines) {
        ToIntFunction<Object> ring = Apps.ring(2);
        List<Long> leaving = lines.stream()
                .map(Line::customer)
                .distinct()
                .filter(customer -> ring.applyAsInt(customer) == 1)
                .toList();
        try (Fleet fleet = new Fleet(2, Fleet.Store.MONGODB)) {
            fleet.load(0, lines::stream);
            Times times = BareMove.of(leaving, fleet.mongo(0), fleet.mongo(1));
            row(
                    "Bare `insertMany`, then `deleteMany`",
                    fleet.checkPlaced(Apps.shardNames(2), lines).get(1),
                    times);
        }
    }

    /** By default the balancer deletes the source's copies a quarter of an hour later. */
    private static void theirs(List<Line> lines, boolean cleanAtOnce) {
        try (MongoCluster cluster = new MongoCluster(1);
                MongoClient source = firstShard(cluster)) {
            if (cleanAtOnce) {
                source.getDatabase("admin")
                        .runCommand(new Document("setParameter", 1).append("orphanCleanupDelaySecs", 0));
            }
            MongoDatabase shop = cluster.client().getDatabase("shop");
            cluster.shardByHash(shop.getCollection("line"), "customer");
            cluster.admin(
                    new Document("configureCollectionBalancing", "shop.line").append("chunkSize", CHUNK_MEGABYTES));
            new LineCollection(shop).load(lines.stream());
            cluster.join(cluster.newShard());
            cluster.admin(new Document("balancerStart", 1));
            AtomicReference<Instant> lastDeleting = new AtomicReference<>(Instant.EPOCH);
            Awaitility.await()
                    .pollInterval(Duration.ofMillis(cleanAtOnce ? 100 : 500))
                    .atMost(Duration.ofMinutes(5))
                    .until(() -> {
                        if (cleanAtOnce && isDeleting(source)) {
                            lastDeleting.set(Instant.now());
                            return false;
                        }
                        return !log(cluster, "moveChunk.commit").isEmpty()
                                && cluster.admin(new Document("balancerCollectionStatus", "shop.line"))
                                        .getBoolean("balancerCompliant")
                                && !(cleanAtOnce && isDeleting(source));
                    });

            List<Instant> starts = times(log(cluster, "moveChunk.start"));
            List<Document> commits = log(cluster, "moveChunk.commit");
            List<Instant> ends = times(commits);
            long moved = commits.stream()
                    .mapToLong(commit -> commit.getEmbedded(List.of("details", "counts", "cloned"), Number.class)
                            .longValue())
                    .sum();
            double owned = seconds(starts.get(0), ends.get(ends.size() - 1));
            if (cleanAtOnce) {
                Tenants.expect(lines.size() - moved, new LineCollection(source.getDatabase("shop")).count());
                row(
                        "The balancer, with `orphanCleanupDelaySecs=0`",
                        moved,
                        new Times(
                                owned,
                                Math.max(owned, seconds(starts.get(0), Objects.requireNonNull(lastDeleting.get())))));
            } else {
                rowWithoutCleanUp("The balancer", moved, owned);
                rowWithoutCleanUp(
                        "The same without its rests between migrations",
                        moved,
                        IntStream.range(0, ends.size())
                                .mapToDouble(i -> seconds(starts.get(i), ends.get(i)))
                                .sum());
            }
        }
    }

    private static MongoClient firstShard(MongoCluster cluster) {
        String host = cluster.admin(new Document("listShards", 1))
                .getList("shards", Document.class)
                .get(0)
                .getString("host");
        return MongoClients.create("mongodb://" + host.substring(host.indexOf('/') + 1) + "/?directConnection=true");
    }

    private static boolean isDeleting(MongoClient shard) {
        return shard.getDatabase("config")
                        .getCollection("rangeDeletions")
                        .find()
                        .first()
                != null;
    }

    private static List<Document> log(MongoCluster cluster, String event) {
        return cluster.client()
                .getDatabase("config")
                .getCollection("changelog")
                .find(new Document("ns", "shop.line").append("what", event))
                .sort(Sorts.ascending("time"))
                .into(new ArrayList<>());
    }

    private static List<Instant> times(List<Document> events) {
        return events.stream().map(event -> event.getDate("time").toInstant()).toList();
    }

    private static double seconds(Instant from, Instant to) {
        return Duration.between(from, to).toMillis() / 1000.0;
    }

    private static void row(String mover, long documents, Times times) {
        Report.row(
                "%s | %,d | %.1f | %,.0f | %.1f | %,.0f",
                mover, documents, times.owned(), documents / times.owned(), times.clean(), documents / times.clean());
    }

    private static void rowWithoutCleanUp(String mover, long documents, double seconds) {
        Report.row("%s | %,d | %.1f | %,.0f | | ", mover, documents, seconds, documents / seconds);
    }
}
