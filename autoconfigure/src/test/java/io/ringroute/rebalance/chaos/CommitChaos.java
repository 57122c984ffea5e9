package io.ringroute.rebalance.chaos;

import static io.ringroute.rebalance.chaos.Chaos.NARROW;
import static io.ringroute.rebalance.chaos.Chaos.WIDE;
import static io.ringroute.signup.SignUpApp.NONE;
import static io.ringroute.signup.SignUpApp.TAKEN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.ringroute.internal.jdbc.commit.Coordinator.Step;
import io.ringroute.internal.topology.Threads;
import io.ringroute.rebalance.chaos.SignUpLedger.Call;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;

/**
 * Two instances of {@code SignUpApp}, configured with different rings. A round stops many commits on one instance, some
 * at each step, and then kills that instance or servers. So one restart pays for many interrupted commits.
 */
final class CommitChaos implements AutoCloseable {

    /**
     * @param shards the servers to kill, or none to kill the instance
     * @param moverStep one of {@link Chaos#STEPS}, at which a rebalance stands meanwhile; or null
     */
    record Fault(List<String> shards, String moverStep) {

        String kind() {
            return (shards.isEmpty() ? "instance" : shards.size() == 1 ? "one server" : "all servers")
                    + (moverStep == null ? "" : " in a move");
        }
    }

    private static final Duration PATIENCE = Duration.ofSeconds(90);
    private static final int SIGN_UPS_PER_STEP = 3;

    /** A move can keep a call from reaching its step. The round then goes on with those that have. */
    private static final Duration GATHERING_IN_A_MOVE = Duration.ofSeconds(3);

    final SqlServers shards;
    final SignUpLedger ledger = new SignUpLedger();

    /** For each kind of fault, the step of each commit that it has interrupted. */
    final Map<String, List<Step>> interrupted = new TreeMap<>();

    private final Path folder;
    private final Random random;
    private final List<Node> nodes = new ArrayList<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<Future<?>> running = new ArrayList<>();
    private final Map<Call, Step> traps = new ConcurrentHashMap<>();
    private Map<String, Integer> placed = NARROW;
    private int rounds;
    private volatile boolean gathering;
    private volatile boolean loading;

    CommitChaos(String engine, long seed, Path folder) {
        this.shards = new SqlServers(engine);
        this.folder = folder;
        this.random = new Random(seed);
        List<String> settings = new ArrayList<>(shards.settings());
        settings.addAll(List.of(
                "spring.data.jdbc.repositories.enabled=false",
                "spring.data.mongodb.repositories.type=none",
                "spring.datasource.hikari.maximum-pool-size=40",
                "spring.datasource.hikari.minimum-idle=1",
                "ringroute.unique=global",
                // Or the servers would end the stopped commits before the kill does.
                "ringroute.jdbc.commit-timeout=5m",
                "ringroute.limits.check-interval=300ms",
                "ringroute.rebalance.lease=1500ms",
                "ringroute.rebalance.unit-records=1000",
                "ringroute.rebalance.single-instance=" + !shards.postgres));
        for (Map<String, Integer> weights : List.of(NARROW, WIDE)) {
            Path log = folder.resolve("instance-" + nodes.size() + ".log");
            nodes.add(
                    new Node("signup", Chaos.CLASS_PATH, weights, List.of("-Dchaos.folder=" + folder), settings, log));
        }
    }

    /** The instance that starts first has its ring stored. */
    void begin() {
        nodes.get(0).restart();
        assertThat(nodes.get(0).ask("seed/basic")).isEqualTo("1");
        assertThat(nodes.get(0).ask("seed/spare")).isEqualTo("2");
    }

    /** Returns all that has been wrong so far. */
    List<String> round(Fault fault) throws IOException {
        return round(fault, fault.moverStep == null ? anyInstance() : holdMover(fault.moverStep), () -> {});
    }

    /** A round that no protocol survives: the decisions of its commits are deleted before all servers are killed. */
    List<String> roundWithLostDecisions() throws IOException {
        return round(new Fault(SqlServers.NAMES, null), serving(nodes.get(0)), shards::deleteDecisions);
    }

    /** @param beforeKill runs while the commits stand still */
    private List<String> round(Fault fault, Node victim, Runnable beforeKill) throws IOException {
        rounds++;
        Node other = otherThan(victim);
        List<Call> stopped = stopCommits(victim, fault);
        interrupted
                .computeIfAbsent(fault.kind(), kind -> new ArrayList<>())
                .addAll(stopped.stream().map(traps::get).toList());
        List<String> emails = stopped.stream()
                .map(call -> call.email)
                .filter(email -> email != null)
                .toList();
        // Rivals for half of the e-mails wait for the outcome. The others must be free again after a rollback.
        emails.stream()
                .filter(email -> random.nextBoolean())
                .forEach(email -> inBackground(() -> ledger.send(serving(other), ledger.newSignUp(email))));
        startLoad();
        assertThat(shards.preparedTransactions())
                .as("the branches that the kill will leave prepared")
                .isGreaterThanOrEqualTo((int) stopped.stream()
                        .map(traps::get)
                        .filter(step -> step == Step.BRANCH_PREPARED || step == Step.DECIDED)
                        .count());
        beforeKill.run();

        kill(victim, fault.shards);

        if (fault.moverStep != null) {
            Chaos.awaitEnd(serving(victim));
            placed = placed.equals(NARROW) ? WIDE : NARROW;
        }
        awaitRest();
        emails.forEach(email -> signUpAgain(serving(other), email));
        awaitRest();
        return audit();
    }

    List<String> audit() {
        return ledger.audit(
                shards,
                Chaos.ring(placed),
                SqlServers.NAMES.stream().filter(shard -> placed.get(shard) > 0).toList());
    }

    private Node anyInstance() {
        nodes.stream().filter(node -> !node.isServing()).forEach(Node::restart);
        return nodes.get(random.nextInt(2));
    }

    /** Starts a rebalance to the other ring, and returns the instance whose mover has reached the step. */
    private Node holdMover(String step) throws IOException {
        Node starter = nodes.get(placed.equals(NARROW) ? 1 : 0);
        if (shards.postgres) {
            anyInstance();
        } else {
            otherThan(starter).close();
            if (!starter.isServing()) {
                starter.restart();
            }
        }
        startLoad();
        Files.createFile(folder.resolve("HOLD-" + step));
        Chaos.start(starter);
        return Chaos.caught(nodes, folder);
    }

    /** Returns the calls that now stand at a step of their commit: sign-ups at each step, and one change of plans. */
    private List<Call> stopCommits(Node node, Fault fault) {
        // Every call writes to the home shard. Another shard's death interrupts only the calls for its tenants.
        String shard = fault.shards.isEmpty() || fault.shards.contains(SqlServers.HOME) ? NONE : fault.shards.get(0);
        Step[] steps = Step.values();
        int before = running.size();
        tellAll("pause");
        gathering = true;
        for (int i = 0; i < steps.length * SIGN_UPS_PER_STEP; i++) {
            Step step = steps[i % steps.length];
            inBackground(() -> sendUntilStopped(node, step, shard, true));
        }
        // Changes of plans wait for each other, so only one can stand still.
        Step planStep = fault.shards.size() > 1 ? Step.DECIDED : steps[rounds % steps.length];
        inBackground(() -> sendUntilStopped(node, planStep, shard, false));
        int wanted = running.size() - before;
        long deadline = System.nanoTime() + GATHERING_IN_A_MOVE.toNanos();
        await("the commits' steps")
                .atMost(PATIENCE)
                .until(() ->
                        stoppedOn(node).size() == wanted || (fault.moverStep != null && System.nanoTime() > deadline));
        gathering = false;

        List<Call> stopped = stoppedOn(node);
        for (Call call : stopped) {
            boolean decided = traps.get(call).compareTo(Step.DECIDED) >= 0;
            // An instance that lives may still commit a call that had not been decided.
            if (decided || fault.shards.isEmpty()) {
                ledger.expect(call, decided);
            }
        }
        return stopped;
    }

    /** A call passes its step if it needs no two-phase commit, or none with the shard. */
    private void sendUntilStopped(Node node, Step step, String shard, boolean signUp) {
        while (gathering) {
            Call call = signUp ? ledger.newSignUp(null) : ledger.newPlanChange();
            traps.put(call, step);
            ledger.send(node, call, step.name(), shard);
            Threads.sleep(100);
        }
    }

    private List<Call> stoppedOn(Node node) {
        return Stream.of(node.ask("stopped").split(" "))
                .filter(token -> !token.isEmpty())
                .map(ledger.calls::get)
                .toList();
    }

    /** A killed instance stays dead until a later round needs it, so the other must finish its work. */
    private void kill(Node victim, List<String> servers) throws IOException {
        if (servers.isEmpty()) {
            victim.close();
            if (!otherThan(victim).isServing()) {
                otherThan(victim).restart();
            }
        } else {
            servers.forEach(shard -> shards.server(shard).kill());
        }
        tellAll("release");
        Files.deleteIfExists(folder.resolve("caught"));
        servers.forEach(shard -> shards.server(shard).start());
    }

    private void startLoad() {
        if (!loading) {
            loading = true;
            Random own = new Random(random.nextLong());
            inBackground(() -> {
                while (loading) {
                    Node node = nodes.get(own.nextInt(2));
                    if (node.isServing()) {
                        ledger.callAtRandom(node, own);
                    }
                    Threads.sleep(50);
                }
            });
        }
    }

    /** Waits until every call has ended, every instance reaches every shard, and nothing is left prepared. */
    private void awaitRest() {
        loading = false;
        List<Node> alive = nodes.stream().filter(Node::isServing).toList();
        await("the end of all calls")
                .atMost(PATIENCE)
                .until(() -> running.stream().allMatch(Future::isDone));
        running.forEach(Threads::await);
        running.clear();
        await("the shards' return")
                .atMost(PATIENCE)
                .untilAsserted(() ->
                        alive.forEach(node -> assertThat(node.ask("count")).containsOnlyDigits()));
        await("the end of all prepared transactions").atMost(PATIENCE).until(() -> shards.preparedTransactions() == 0);
    }

    /** The audit then finds an e-mail that was given twice, or refused although nobody has it. */
    private void signUpAgain(Node node, String email) {
        Call again = await("a sign-up of " + email)
                .atMost(PATIENCE)
                .pollDelay(Duration.ZERO)
                .until(() -> ledger.send(node, ledger.newSignUp(email)), call -> !call.failed());
        if (!again.answer.equals(TAKEN)) {
            ledger.logIn(node, email, again.token);
        }
    }

    private void tellAll(String command) {
        nodes.stream()
                .filter(Node::isServing)
                .forEach(node -> assertThat(node.ask(command)).isEqualTo("1"));
    }

    private void inBackground(Runnable work) {
        running.add(threads.submit(work));
    }

    private Node otherThan(Node node) {
        return nodes.get(1 - nodes.indexOf(node));
    }

    private Node serving(Node preferred) {
        return preferred.isServing() ? preferred : otherThan(preferred);
    }

    @Override
    public void close() {
        gathering = false;
        loading = false;
        nodes.forEach(Node::close);
        threads.shutdownNow();
        shards.close();
    }
}
