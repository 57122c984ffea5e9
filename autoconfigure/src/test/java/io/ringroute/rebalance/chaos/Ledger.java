package io.ringroute.rebalance.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.internal.topology.Threads;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Makes calls on any instance, keeps what was acknowledged, and notes every answer that one database could not give. */
final class Ledger {

    static final long ABSENT = -1;
    static final int TENANTS = 40;

    private static final int WRITERS = 4;

    final List<String> errors = new CopyOnWriteArrayList<>();
    final AtomicLong acknowledged = new AtomicLong();
    final AtomicLong failed = new AtomicLong();

    /** The amounts that each id may have. After a write with an unknown outcome there are two, and the id is left alone. */
    private final Map<String, Set<Long>> possible = new ConcurrentHashMap<>();

    private final List<String> fixed =
            IntStream.range(0, 2 * TENANTS).mapToObj(i -> "f" + i).sorted().toList();
    private final AtomicLong raised = new AtomicLong();
    private final AtomicLong raisesInDoubt = new AtomicLong();
    private final List<Node> nodes;
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<Future<?>> running = new ArrayList<>();
    private volatile boolean stopping;

    Ledger(List<Node> nodes) {
        this.nodes = nodes;
    }

    void insertFixedRows() {
        IntStream.range(0, fixed.size())
                .forEach(i -> assertThat(nodes.get(0).ask("fix/t" + i / 2 + "/" + fixed.get(i)))
                        .isEqualTo("1"));
    }

    void start(long seed) {
        for (int writer = 0; writer < WRITERS; writer++) {
            Random random = new Random(seed * 31 + writer);
            List<String> live = new ArrayList<>();
            AtomicInteger made = new AtomicInteger();
            String prefix = "w" + writer + "-";
            repeat(15, () -> step(random, live, () -> prefix + made.incrementAndGet()));
        }
        Random random = new Random(seed);
        repeat(100, () -> scatter(random));
    }

    /** Inserts on the given instance while the test goes on. The call is "stall" or "slowly". */
    Future<?> insertAside(Node node, String call, String tenant, String id, long millis) {
        Future<?> aside =
                threads.submit(() -> write(node, call + "/" + tenant + "/" + id + "/" + millis, id, ABSENT, 0));
        running.add(aside);
        return aside;
    }

    void stop() {
        stopping = true;
        threads.shutdown();
        running.forEach(Threads::await);
    }

    /** A call may fail while its instance or shard is killed or cut off, which is a small part of a run. */
    void assertFewCallsFailed() {
        assertThat(failed.get())
                .as("failed calls, beside %s answered", acknowledged)
                .isLessThan(acknowledged.get() / 25);
    }

    /** Compares the ledger with the amounts that the shards hold, by id. */
    void audit(Map<String, Long> stored) {
        possible.forEach((id, amounts) -> {
            if (!amounts.contains(stored.getOrDefault(id, ABSENT))) {
                errors.add("Lost or resurrected: " + id + " is " + stored.get(id) + ", not " + amounts);
            }
        });
        for (String id : fixed) {
            long amount = stored.getOrDefault(id, ABSENT);
            if (amount < raised.get() || amount > raised.get() + raisesInDoubt.get()) {
                errors.add("Raised " + amount + " times, not " + raised + ": " + id);
            }
        }
    }

    private void repeat(long pauseMillis, Runnable work) {
        running.add(threads.submit(() -> {
            while (!stopping) {
                work.run();
                Threads.sleep(pauseMillis);
            }
        }));
    }

    /** An entry is written as "tenant/id". Some inserts make a new tenant. */
    private void step(Random random, List<String> live, Supplier<String> ids) {
        int dice = random.nextInt(10);
        boolean inserts = live.isEmpty() || (dice < 2 && live.size() < 60);
        String entry = inserts
                ? "t" + random.nextInt(dice == 0 ? 1_000_000 : TENANTS) + "/" + ids.get()
                : live.remove(random.nextInt(live.size()));
        String id = entry.substring(entry.indexOf('/') + 1);
        long amount = inserts ? ABSENT : possible.get(id).iterator().next();
        long next = inserts ? 0 : dice == 2 ? ABSENT : amount + 1;
        String call = inserts ? "insert/" + entry : next == ABSENT ? "delete/" + entry : "update/" + entry + "/" + next;
        if (write(pick(random), call, id, amount, next)) {
            expect("" + next, pick(random), "read/" + entry);
            if (next != ABSENT) {
                live.add(entry);
            }
        }
    }

    private boolean write(Node node, String call, String id, long before, long after) {
        possible.put(id, Set.of(before, after));
        boolean done = expect("1", node, call);
        if (done) {
            possible.put(id, Set.of(after));
        }
        return done;
    }

    private void scatter(Random random) {
        expect(fixed.toString(), pick(random), "fixed");
        (expect("" + fixed.size(), pick(random), "raise") ? raised : raisesInDoubt).incrementAndGet();
    }

    /** A call may fail. It may not give another answer. */
    private boolean expect(String expected, Node node, String call) {
        String answer = node.ask(call);
        if (answer.startsWith(Node.FAILED)) {
            failed.incrementAndGet();
            return false;
        } else if (!answer.equals(expected)) {
            errors.add("Stale or wrong: " + call + " gave " + answer + ", not " + expected);
        }
        acknowledged.incrementAndGet();
        return true;
    }

    private Node pick(Random random) {
        List<Node> serving = nodes.stream().filter(Node::isServing).toList();
        return (serving.isEmpty() ? nodes : serving)
                .get(random.nextInt(60) % (serving.isEmpty() ? nodes : serving).size());
    }
}
