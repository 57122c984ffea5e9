package io.ringroute.rebalance.chaos;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.ringroute.HashPartitionResolver;
import io.ringroute.PartitionResolver;
import io.ringroute.internal.topology.Threads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/**
 * Three instances under load. Two are configured with one ring and the third with another, so that each round can
 * rebalance to whichever the data is not on, with one fault.
 */
final class Chaos implements AutoCloseable {

    /** Where a mover can be caught. The commit point lies between the last "publish" and the first "remove". */
    static final List<String> STEPS = List.of(
            "after-open",
            "before-copy",
            "after-copy",
            "after-verify",
            "before-publish",
            "after-publish",
            "before-remove",
            "after-remove",
            "before-tidy");

    static final String CLASS_PATH = System.getProperty("java.class.path");

    static final Map<String, Integer> NARROW = Map.of("s0", 1, "s1", 1, "s2", 0);
    static final Map<String, Integer> WIDE = Map.of("s0", 1, "s1", 1, "s2", 2);
    static final Duration PATIENCE = Duration.ofMinutes(4);
    private static final long LEASE_MILLIS = 1500;

    final Ledger ledger;
    private final Shards shards;
    private final Path folder;
    private final List<Node> nodes = new ArrayList<>();
    private final Random random;
    private Map<String, Integer> placed = NARROW;
    private int rounds;

    Chaos(String store, long seed, int unitRecords, boolean fenced, Path folder) {
        this(store, seed, unitRecords, fenced, folder, CLASS_PATH);
    }

    /** @param firstClassPath of the instance that starts first, and that alone wants the ring which it starts with */
    Chaos(String store, long seed, int unitRecords, boolean fenced, Path folder, String firstClassPath) {
        this.shards = Shards.of(store);
        this.folder = folder;
        this.random = new Random(seed);
        List<String> settings = new ArrayList<>(shards.settings());
        settings.addAll(List.of(
                "ringroute.limits.check-interval=300ms",
                "ringroute.pins[0].key=a pinned tenant",
                "ringroute.pins[0].shard=s1",
                "ringroute.rebalance.lease=" + LEASE_MILLIS + "ms",
                "ringroute.rebalance.unit-records=" + unitRecords));
        for (Map<String, Integer> weights : List.of(NARROW, WIDE, WIDE)) {
            nodes.add(new Node(
                    store,
                    nodes.isEmpty() ? firstClassPath : CLASS_PATH,
                    weights,
                    List.of("-Dchaos.folder=" + folder, "-Dchaos.unfenced=" + !fenced),
                    settings,
                    folder.resolve("instance-" + nodes.size() + ".log")));
        }
        ledger = new Ledger(nodes);
    }

    void begin() {
        nodes.get(0).restart();
        ledger.insertFixedRows();
        nodes.subList(1, 3).forEach(Node::launch);
        nodes.forEach(Node::awaitReady);
        ledger.start(random.nextLong());
    }

    /** Runs one rebalance with the named fault: one of those below, or KILL or STOP and a step. */
    void round(String fault) {
        Map<String, Integer> wanted = placed.equals(NARROW) ? WIDE : NARROW;
        List<Node> starters =
                nodes.stream().filter(node -> node.weights.equals(wanted)).toList();
        Node bystander = nodes.stream()
                .filter(node -> !node.weights.equals(wanted))
                .findFirst()
                .orElseThrow();
        String id = "r" + ++rounds;
        switch (fault) {
            case "two movers" -> {
                starters.stream()
                        .map(node -> CompletableFuture.runAsync(() -> start(node)))
                        .toList()
                        .forEach(Threads::await);
            }
            case "long transaction" -> {
                Future<?> transaction = ledger.insertAside(bystander, "slowly", movingTenant(), id, 2 * LEASE_MILLIS);
                start(starters.get(0));
                Threads.await(transaction);
            }
            case "stalled write" -> {
                bystander.avoid();
                Future<?> write = ledger.insertAside(bystander, "stall", movingTenant(), Traps.STALL + id, 0);
                await().atMost(PATIENCE).until(bystander::isSuspended);
                start(starters.get(0));
                awaitEnd(starters.get(0));
                bystander.resume();
                Threads.await(write);
            }
            case "shard restart" -> {
                long before = moves();
                start(starters.get(0));
                await().atMost(PATIENCE).pollInterval(Duration.ofMillis(5)).until(() -> moves() > before);
                shards.restartable().kill();
                shards.restartable().start();
            }
            default -> catchMover(fault, starters.get(0));
        }
        nodes.forEach(Chaos::awaitEnd);
        assertThat(starters.get(0).ask("state")).isEqualTo("balanced");
        placed = wanted;
    }

    /** Another instance must finish the job while the mover is dead or asleep. */
    private void catchMover(String trap, Node starter) {
        try {
            Files.deleteIfExists(folder.resolve("caught"));
            Files.createFile(folder.resolve(trap));
            start(starter);
            Node mover = caught(nodes, folder);
            mover.avoid();
            Node other = nodes.get((nodes.indexOf(mover) + 1) % nodes.size());
            if (trap.startsWith("KILL")) {
                mover.restart();
            } else {
                awaitEnd(other);
                mover.resume();
            }
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /** Waits for the instance whose mover springs a trap. */
    static Node caught(List<Node> nodes, Path folder) throws IOException {
        Path caught = folder.resolve("caught");
        await("a trap in " + folder)
                .atMost(PATIENCE)
                .until(() -> caught.toFile().length() > 0);
        long pid = Long.parseLong(Files.readString(caught));
        return nodes.stream().filter(node -> node.pid() == pid).findFirst().orElseThrow();
    }

    static void start(Node node) {
        // A shard may not have recovered from the last round yet.
        await().atMost(PATIENCE)
                .pollDelay(Duration.ZERO)
                .untilAsserted(() -> assertThat(node.ask("start")).isEqualTo("1"));
    }

    static void awaitEnd(Node node) {
        String state = await().atMost(PATIENCE)
                .until(() -> node.ask("state"), now -> !now.startsWith("RUNNING") && !now.startsWith(Node.FAILED));
        assertThat(state).isIn("balanced", "pending");
    }

    private String movingTenant() {
        List<String> moving = IntStream.range(0, Ledger.TENANTS)
                .mapToObj(i -> "t" + i)
                .filter(key ->
                        !ring(NARROW).resolveForCreate(key).equals(ring(WIDE).resolveForCreate(key)))
                .toList();
        return moving.get(random.nextInt(moving.size()));
    }

    static PartitionResolver ring(Map<String, Integer> weights) {
        HashPartitionResolver.Builder builder = HashPartitionResolver.builder();
        weights.forEach(builder::shard);
        return builder.build();
    }

    /** The units that have been copied in full. */
    long moves() {
        return folder.resolve("moves").toFile().length();
    }

    /** Stops the load, looks in each shard directly, and returns all that was wrong at any time. */
    List<String> audit() {
        ledger.stop();
        PartitionResolver ring = ring(placed);
        Map<String, Long> stored = new HashMap<>();
        for (int shard = 0; shard < 3; shard++) {
            for (Entries.Row row : shards.rowsOn().apply(shard)) {
                if (ring.resolveForCreate(row.tenant()).equals("s" + shard)) {
                    stored.put(row.id(), row.amount());
                } else {
                    ledger.errors.add("Doubled or misplaced: " + row + " on s" + shard);
                }
            }
        }
        ledger.audit(stored);
        return ledger.errors;
    }

    @Override
    public void close() {
        nodes.forEach(Node::close);
        ledger.stop();
        shards.restartable().close();
    }
}
