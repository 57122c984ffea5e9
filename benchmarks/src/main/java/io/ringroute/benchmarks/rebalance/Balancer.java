package io.ringroute.benchmarks.rebalance;

import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Sorts;
import io.ringroute.benchmarks.harness.Apps;
import io.ringroute.benchmarks.harness.Mode;
import io.ringroute.benchmarks.harness.MongoCluster;
import io.ringroute.benchmarks.harness.Report;
import io.ringroute.benchmarks.retail.Line;
import io.ringroute.benchmarks.retail.LineCollection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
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
                "Documents moved when a second shard joins", "Mover", "Documents", "Time, s", "Documents a second");
        ours(lines);
        theirs(lines);
    }

    private static void ours(List<Line> lines) {
        try (Fleet fleet = new Fleet(2, Fleet.Store.MONGODB)) {
            fleet.fill(1, lines);
            try (var application = fleet.listing(2).start()) {
                double seconds = new Operator(application).rebalance();
                row(
                        "Ringroute, with its plan, check and clean-up",
                        fleet.checkPlaced(Apps.shardNames(2), lines).get(1),
                        seconds);
            }
        }
    }

    private static void theirs(List<Line> lines) {
        try (MongoCluster cluster = new MongoCluster(1)) {
            MongoDatabase shop = cluster.client().getDatabase("shop");
            cluster.shardByHash(shop.getCollection("line"), "customer");
            cluster.admin(
                    new Document("configureCollectionBalancing", "shop.line").append("chunkSize", CHUNK_MEGABYTES));
            new LineCollection(shop).load(lines.stream());
            cluster.join(cluster.newShard());
            cluster.admin(new Document("balancerStart", 1));
            Awaitility.await()
                    .pollInterval(Duration.ofMillis(500))
                    .atMost(Duration.ofMinutes(5))
                    .until(() -> !log(cluster, "moveChunk.commit").isEmpty()
                            && cluster.admin(new Document("balancerCollectionStatus", "shop.line"))
                                    .getBoolean("balancerCompliant"));

            List<Document> starts = log(cluster, "moveChunk.start");
            List<Document> commits = log(cluster, "moveChunk.commit");
            long moved = commits.stream()
                    .mapToLong(commit -> commit.getEmbedded(List.of("details", "counts", "cloned"), Number.class)
                            .longValue())
                    .sum();
            row(
                    "The balancer, first start to last commit, with no clean-up",
                    moved,
                    seconds(starts.get(0), commits.get(commits.size() - 1)));
            double busy = IntStream.range(0, commits.size())
                    .mapToDouble(i -> seconds(starts.get(i), commits.get(i)))
                    .sum();
            row("The same without its rests between migrations", moved, busy);
        }
    }

    private static List<Document> log(MongoCluster cluster, String event) {
        return cluster.client()
                .getDatabase("config")
                .getCollection("changelog")
                .find(new Document("ns", "shop.line").append("what", event))
                .sort(Sorts.ascending("time"))
                .into(new ArrayList<>());
    }

    private static double seconds(Document from, Document to) {
        return Duration.between(
                                from.getDate("time").toInstant(),
                                to.getDate("time").toInstant())
                        .toMillis()
                / 1000.0;
    }

    private static void row(String mover, long documents, double seconds) {
        Report.row("%s | %,d | %.1f | %,.0f", mover, documents, seconds, documents / seconds);
    }
}
