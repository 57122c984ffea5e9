package io.ringroute.operators;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.ringroute.PartitionResolver;
import io.ringroute.Partitions;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.insight.KeyMask;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.Placement;
import io.ringroute.internal.placement.PlacementRules;
import io.ringroute.internal.placement.ShardPair;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.TopologyRecord;
import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.placement.TransitionalPlacement;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.testing.Http;
import io.ringroute.testing.ServerProcess;
import io.ringroute.testing.TestApp;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.Test;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import tools.jackson.databind.JsonNode;

/** Restores, clones and outages, in either store. The data is "note", whose key is "tenant". */
abstract class OperatorMistakesContract<D extends OperatorMistakesContract.Database> {

    private static final String RECOVERY = "/actuator/partitions/recovery";
    private static final String REBALANCE = "/actuator/partitions/rebalance";
    private static final List<String> TENANTS =
            IntStream.range(0, 60).mapToObj(i -> "t" + i).toList();

    @EnableAutoConfiguration
    static class Application {}

    /** A direct way into one shard's database. */
    interface Database {

        /** One note, whose id is its tenant. */
        void insert(String tenant);

        /** Inserts or replaces a note. */
        void write(String id, String tenant, String body);

        /** A child row without a primary key, or an embedded element. All of a note's lines are equal. */
        void addLine(String id);

        /** Each as id:body:lines. */
        List<String> notesOf(String tenant);

        /** Deletes the note whose id is its tenant. */
        void delete(String tenant);

        void addReferenceRow();

        List<String> tenants();

        /** The topology record's text, or null. */
        String record();

        /** Every table or collection, Ringroute's among them. */
        Backup backUp();

        void restore(Backup backup);

        /** Removes the lines that 0.1.0 does not write. */
        void forgetLastMoves();

        boolean hasHeartbeat();

        int members();
    }

    record Backup(Map<String, List<Map<String, Object>>> tables) {}

    abstract D newDatabase();

    abstract ServerProcess dedicatedServer();

    abstract D newDatabase(ServerProcess server);

    abstract TestApp on(TestApp app, List<D> shards);

    abstract void declareKey(ConfigurableApplicationContext context);

    /** Counts the notes on the shard of the present scope. */
    abstract long count(ConfigurableApplicationContext context);

    abstract String healthComponent();

    private final class App implements AutoCloseable {
        final ConfigurableApplicationContext context;
        final Http http;

        App(List<D> shards, String... more) {
            context = settings(shards, more).web(WebApplicationType.SERVLET).start();
            http = new Http(context);
            declareKey(context);
        }

        TopologyKeeper keeper() {
            return context.getBean(TopologyKeeper.class);
        }

        String ownerOf(String tenant) {
            return context.getBean(PartitionResolver.class).resolveForCreate(tenant);
        }

        void fill(List<D> shards) {
            TENANTS.forEach(tenant ->
                    shards.get(Integer.parseInt(ownerOf(tenant).substring(1))).insert(tenant));
        }

        long countAs(String tenant) {
            return context.getBean(Partitions.class).call(tenant, () -> count(context));
        }

        long countAll() {
            return context.getBean(Partitions.class).onEachShard(() -> count(context)).values().stream()
                    .mapToLong(Long::longValue)
                    .sum();
        }

        void rebalance() {
            assertThat(http.post(REBALANCE, "{}").status()).isEqualTo(200);
            await().until(() -> !keeper().isPending());
        }

        /** Starts a rebalance, backs the shard up at one of the mover's steps, and restores it as a later step fails. */
        void rebalanceAndRestore(String name, D shard, String backUpAt, String restoreAt) {
            MoverSteps steps = context.getBean(MoverSteps.class);
            AtomicReference<Backup> backup = new AtomicReference<>();
            steps.at(backUpAt, () -> backup.set(shard.backUp()));
            CompletableFuture<Backup> restored = new CompletableFuture<>();
            steps.at(restoreAt, () -> {
                shard.restore(backup.get());
                restored.complete(backup.get());
                throw new ShardUnavailableException(name, "it has crashed.", null);
            });
            assertThat(http.post(REBALANCE, "{}").status()).isEqualTo(200);
            await().until(restored::isDone);
            awaitHealth(name, "restored from a backup");
        }

        String health(String shard) {
            return http.get("/actuator/health/" + healthComponent() + "/" + shard)
                    .body();
        }

        void awaitHealth(String shard, String words) {
            await().untilAsserted(() -> assertThat(health(shard)).contains(words));
        }

        String refusedRecovery(String body) {
            Http.Reply reply = http.post(RECOVERY, body.replace('\'', '"'));
            assertThat(reply.status()).as(reply.body()).isEqualTo(409);
            return reply.json().get("error").asString();
        }

        JsonNode recover(String shard, String body) {
            Http.Reply reply = http.post(RECOVERY, body.replace('\'', '"'));
            assertThat(reply.status()).as(reply.body()).isEqualTo(200);
            awaitHealth(shard, "UP");
            return reply.json().get("recovered").get(0);
        }

        @Override
        public void close() {
            context.close();
        }
    }

    private TestApp settings(List<D> shards, String... more) {
        return on(TestApp.of(Application.class, MoverSteps.class), shards)
                .with(
                        "ringroute.limits.check-interval=200ms",
                        "ringroute.rebalance.lease=30s",
                        "management.endpoint.partitions.access=unrestricted",
                        "management.endpoint.health.show-details=always")
                .with(more);
    }

    private static ConditionFactory await() {
        return Awaitility.await().atMost(Duration.ofMinutes(2)).pollInterval(Duration.ofMillis(50));
    }

    private List<D> databases(int count) {
        return Stream.generate(this::newDatabase).limit(count).toList();
    }

    private String refusal(List<D> shards, String... more) {
        Throwable failure = catchThrowable(() -> settings(shards, more)
                .with("logging.level.org.springframework.boot=off")
                .start()
                .close());
        while (failure != null && !(failure instanceof SetupException)) {
            failure = failure.getCause();
        }
        assertThat(failure).isNotNull();
        return failure.getMessage();
    }

    @Test
    void aRestoredShardTakesNoTrafficUntilItIsRecovered() {
        List<D> shards = databases(3);
        D home = shards.get(0);
        D added = shards.get(2);
        try (App first = new App(shards.subList(0, 2))) {
            first.fill(shards);
            home.addReferenceRow();
        }
        added.addReferenceRow();
        List<Backup> before;
        List<String> moved;
        try (App app = new App(shards)) {
            before = shards.stream().map(Database::backUp).toList();
            app.rebalance();
            moved = added.tenants();
            Backup after = added.backUp();

            // The target, while running. A newer backup needs no command.
            added.restore(before.get(2));
            String old = added.record();
            app.awaitHealth("s2", "restored from a backup");
            assertThatThrownBy(() -> app.countAs(moved.get(0))).hasMessageContaining("restored from a backup");
            assertThatThrownBy(app::countAll).hasMessageContaining("'s2'");
            assertThat(app.countAs(home.tenants().get(0))).isPositive();
            assertThat(added.record()).isEqualTo(old);
            added.restore(after);
            app.awaitHealth("s2", "UP");
            assertThat(app.countAll()).isEqualTo(TENANTS.size());

            // An emptied database is not given the record by anything that copies it about.
            added.restore(new Backup(Map.of()));
            app.keeper().change(record -> record.withLastMove(List.of("elsewhere"), 1));
            app.awaitHealth("s2", "has no topology record");
            assertThat(added.record()).isNull();
            added.restore(after);
        }

        // A source that is also the home shard, at the start, and with records as 0.1.0 leaves them.
        shards.forEach(Database::forgetLastMoves);
        home.restore(before.get(0));
        String old = home.record();
        List<String> orphans = home.tenants().stream().filter(moved::contains).toList();
        added.delete(orphans.get(0));
        try (App app = new App(shards)) {
            assertThat(app.health("s0")).contains("DOWN", "restored from a backup", RECOVERY);
            assertThat(app.countAs(orphans.get(1))).isPositive();
            JsonNode found = app.http.get(RECOVERY).json().get("restored");
            assertThat(found).hasSize(1);
            assertThat(found.get(0).get("orphans").asInt()).isEqualTo(orphans.size());
            assertThat(found.get(0).get("unmatched").asInt()).isEqualTo(1);

            assertThat(app.http.post(RECOVERY, "{}").status()).isEqualTo(400);
            assertThat(app.http.post(RECOVERY, "{\"shard\":\"s1\"}").status()).isEqualTo(409);
            Http.Reply undecided = app.http.post(RECOVERY, "{\"shard\":\"s0\"}");
            assertThat(undecided.status()).isEqualTo(409);
            assertThat(undecided.body()).contains("lacks the ids of 1,", orphans.get(0));
            assertThat(home.record()).isEqualTo(old);
            assertThat(home.tenants()).containsAll(orphans);

            assertThat(app.recover("s0", "{'shard':'s0','unmatched':'delete'}")
                            .get("deleted")
                            .asInt())
                    .isEqualTo(orphans.size());
            assertThat(app.countAll()).isEqualTo(TENANTS.size() - 1);

            // Both ends of a move: what the source's backup has is now the only copy.
            List<String> fromHome =
                    added.tenants().stream().filter(orphans::contains).toList();
            shards.get(1).restore(before.get(1));
            added.restore(before.get(2));
            app.awaitHealth("s1", "restored from a backup");
            assertThat(app.recover("s2", "{'shard':'s2'}").get("lost").asString())
                    .contains("[s0, s1]");
            List<String> onlyCopies =
                    shards.get(1).tenants().stream().filter(moved::contains).toList();
            added.insert(onlyCopies.get(0));
            JsonNode result = app.recover("s1", "{'shard':'s1','unmatched':'keep'}");
            assertThat(result.get("deleted").asInt()).isEqualTo(1);
            assertThat(result.get("kept").asInt()).isEqualTo(onlyCopies.size() - 1);
            assertThat(app.keeper().isPending()).isTrue();
            app.rebalance();
            assertThat(added.tenants()).containsExactlyInAnyOrderElementsOf(onlyCopies);
            assertThat(app.countAll()).isEqualTo(TENANTS.size() - 1 - fromHome.size());
        }
    }

    @Test
    void aRecoveryDeletesNoOnlyCopyUnasked() {
        List<D> shards = databases(3);
        D source = shards.get(0);
        D lost = shards.get(2);
        TENANTS.forEach(source::insert);
        try (App app = new App(shards, "ringroute.insight.mask-keys=true")) {
            KeyMask mask = app.context.getBean(KeyMask.class);
            Placement wanted =
                    app.keeper().placements().build(app.keeper().wanted().rules());
            Map<String, List<String>> tenants =
                    TENANTS.stream().collect(Collectors.groupingBy(tenant -> wanted.ownerOf(tenant, null)));
            String partly = tenants.get("s2").get(0);
            String remade = tenants.get("s2").get(1);
            String shorter = tenants.get("s2").get(2);
            String copied = tenants.get("s2").get(3);
            String updated = tenants.get("s1").get(0);
            source.write("second", partly, "only");
            source.write(remade, remade, "original");
            source.addLine(shorter);
            source.addLine(shorter);
            List<Backup> before = shards.stream().map(Database::backUp).toList();
            app.rebalance();
            shards.get(1).write(updated, updated, "new");

            // The target is recovered first, and the application makes some of its records anew.
            lost.restore(before.get(2));
            app.awaitHealth("s2", "restored from a backup");
            app.recover("s2", "{'shard':'s2'}");
            List.of(partly, remade, shorter, copied).forEach(lost::insert);
            lost.addLine(shorter);
            source.restore(before.get(0));
            app.awaitHealth("s0", "restored from a backup");
            assertThat(app.refusedRecovery("{'shard':'s0','unmatched':'s2=keep'}"))
                    .contains("moved to 's1', which lacks the ids of 0", mask.quote(updated))
                    .doesNotContain(new KeyMask(false).quote(updated));
            for (String bad : List.of("s9=keep", "s1=keep,s1=delete", "s1=kep", "s1=keep,")) {
                assertThat(app.http
                                .post(RECOVERY, "{\"shard\":\"s0\",\"unmatched\":\"" + bad + "\"}")
                                .status())
                        .isEqualTo(400);
            }
            JsonNode result = app.recover("s0", "{'shard':'s0','unmatched':'s1=delete,s2=keep'}");
            assertThat(result.get("deleted").asInt())
                    .isEqualTo(tenants.get("s1").size() + 1);
            assertThat(result.get("keptKeys").toString())
                    .contains(mask.show(partly))
                    .doesNotContain(mask.show(copied));
            assertThat(source.tenants()).contains(partly, remade, shorter).doesNotContain(copied, updated);

            // The repair stops at the records that differ, until the operator has chosen between them.
            app.http.post(REBALANCE, "{}");
            await().untilAsserted(
                            () -> assertThat(app.http.get(REBALANCE).body()).contains("same id"));
            await().until(() -> !app.keeper().current().isRebalancing());
            List.of(remade, shorter).forEach(lost::delete);
            app.rebalance();
            assertThat(lost.notesOf(partly)).containsExactlyInAnyOrder(partly + "::0", "second:only:0");
            assertThat(lost.notesOf(remade)).containsExactly(remade + ":original:0");
            assertThat(lost.notesOf(shorter)).containsExactly(shorter + "::2");
            assertThat(shards.get(1).notesOf(updated)).containsExactly(updated + ":new:0");
            assertThat(app.countAll()).isEqualTo(TENANTS.size() + 1);

            // This backup has a record on a shard that did not own its key, as 0.1.0 left some.
            lost.restore(before.get(2));
            lost.write("left", updated, "behind");
            app.awaitHealth("s2", "restored from a backup");
            assertThat(app.recover("s2", "{'shard':'s2','unmatched':'delete'}")
                            .get("kept")
                            .asInt())
                    .isEqualTo(1);
            app.rebalance();
            assertThat(shards.get(1).notesOf(updated)).contains("left:behind:0");

            // Another instance has recorded a key whose entity this instance lacks.
            Store store = app.keeper().stores().get(0).kind();
            KeyDefinition byName = new KeyDefinition(List.of(new KeyDefinition.Field("name", KeyType.ENUM)), null);
            app.keeper().change(record -> record.withKey(TopologyRecord.keyId(store, "colour"), byName));
            source.restore(before.get(0));
            source.addReferenceRow();
            app.awaitHealth("s0", "restored from a backup");
            assertThat(app.refusedRecovery("{'shard':'s0','unmatched':'delete'}"))
                    .contains("'colour'", "no entity");
            app.recover("s0", "{'shard':'s0','unmatched':'keep'}");
            assertThat(source.tenants()).containsAll(TENANTS);
        }
    }

    @Test
    void aRecoveryRescuesTheChunkOfATargetRestoredAfterTheCommitPoint() {
        List<D> shards = databases(2);
        D source = shards.get(0);
        D target = shards.get(1);
        TENANTS.forEach(source::insert);
        try (App app = new App(shards)) {
            // The latest backup that can lack data: from within the freeze.
            app.rebalanceAndRestore("s1", target, "before-publish", "before-remove");
            assertThat(source.tenants()).containsAll(TENANTS);
            List<String> moved = TENANTS.stream()
                    .filter(tenant -> app.ownerOf(tenant).equals("s1"))
                    .toList();
            String tenant = moved.get(0);
            target.write(tenant, tenant, "stale");
            assertThat(app.refusedRecovery("{'shard':'s1','unmatched':'delete'}"))
                    .contains("about to delete", "same id");
            target.delete(tenant);
            assertThat(app.recover("s1", "{'shard':'s1'}").get("rescuedKeys")).hasSize(moved.size());
            await().until(() -> !app.keeper().isPending());
            assertThat(target.tenants()).containsExactlyInAnyOrderElementsOf(moved);

            // The repair of a misplaced record has a clean-up too, and leaves no trace in the placement.
            source.write("left", tenant, "behind");
            await().until(() -> app.http.get("/actuator/partitions/verify").status() == 200
                    && app.keeper().isPending());
            app.rebalanceAndRestore("s1", target, "before-merge", "before-remove");
            assertThat(app.recover("s1", "{'shard':'s1'}").get("rescuedKeys")).hasSize(1);
            await().until(() -> !app.keeper().isPending());
            assertThat(target.notesOf(tenant)).containsExactlyInAnyOrder(tenant + "::0", "left:behind:0");
            assertThat(app.countAll()).isEqualTo(TENANTS.size() + 1);
        }
    }

    @Test
    void aRecoveryRescuesTheChunkOfASourceRestoredBeforeTheCommitPoint() {
        List<D> shards = databases(2);
        D source = shards.get(0);
        TENANTS.forEach(source::insert);
        try (App app = new App(shards)) {
            String tenant = TestApp.keyOn(1, 0);
            app.context.getBean(MoverSteps.class).at("after-open", () -> source.insert(tenant));
            app.rebalanceAndRestore("s0", source, "before-open", "after-publish");
            assertThat(source.tenants()).doesNotContain(tenant);
            app.recover("s0", "{'shard':'s0'}");
            await().until(() -> !app.keeper().isPending());
            assertThat(shards.get(1).tenants()).contains(tenant);
            assertThat(app.countAll()).isEqualTo(TENANTS.size() + 1);
        }
    }

    @Test
    void aTargetRestoredInTheMiddleOfAMoveStopsIt() {
        List<D> shards = databases(2);
        TENANTS.forEach(shards.get(0)::insert);
        try (App app = new App(shards, "ringroute.rebalance.unit-records=3")) {
            Backup empty = shards.get(1).backUp();
            app.http.post(REBALANCE, "{\"recordsPerSecond\":10}");
            await().until(() -> shards.get(0).tenants().size() < TENANTS.size());
            app.http.post(REBALANCE, "{\"action\":\"pause\"}");
            await().until(() -> !app.keeper().current().isRebalancing());
            Backup paused = shards.get(1).backUp();
            List<String> left = shards.get(0).tenants();

            shards.get(1).restore(empty);
            app.http.post(REBALANCE, "{\"recordsPerSecond\":0}");
            await().untilAsserted(
                            () -> assertThat(app.http.get(REBALANCE).body()).contains("restored from a backup"));
            assertThat(shards.get(0).tenants()).isEqualTo(left);

            shards.get(1).restore(paused);
            await().until(() -> !app.keeper().isPending());
            app.awaitHealth("s1", "UP");
            assertThat(app.countAll()).isEqualTo(TENANTS.size());
        }
    }

    @Test
    void aCloneWithOneUrlOfProductionIsRefusedAndAWholeCloneStarts() {
        List<D> production = databases(2);
        List<D> staging = databases(2);
        try (App live = new App(production)) {
            live.fill(production);
            await().until(() -> production.stream().allMatch(Database::hasHeartbeat));
            IntStream.range(0, 2)
                    .forEach(i -> staging.get(i).restore(production.get(i).backUp()));
            Object copied = staging.get(0).backUp();
            await().until(() -> !production.get(0).backUp().equals(copied));
            List<String> records = production.stream().map(Database::record).toList();
            List<String> tenants = production.get(1).tenants();

            assertThat(refusal(List.of(staging.get(0), production.get(1)), "ringroute.shards.s1.weight=0"))
                    .contains("The database of shard 's1'", "mix two environments");
            assertThat(production.stream().map(Database::record)).isEqualTo(records);
            assertThat(production.get(1).members()).isEqualTo(1);

            try (App clone = new App(staging, "ringroute.shards.s1.weight=0")) {
                assertThat(clone.countAll()).isEqualTo(TENANTS.size());
                assertThat(refusal(List.of(production.get(0), staging.get(1)))).contains("mix two environments");
            }
            assertThat(production.get(1).tenants()).isEqualTo(tenants);
            settings(production).start().close();
        }
    }

    @Test
    void aCutOverThatLacksTheHomeShardSaysSoWithoutWaitingItOut() {
        try (ServerProcess server = dedicatedServer()) {
            List<D> shards = List.of(newDatabase(server), newDatabase(), newDatabase());
            try (App app = new App(
                    shards,
                    "ringroute.limits.shard-timeout=3s",
                    "ringroute.rebalance.max-wait=10m",
                    "ringroute.rebalance.lease=10m")) {
                String tenant = TestApp.keyOn(1, 0);
                // The first SQL reads the catalog from the home shard, and would race with the outage.
                assertThat(app.countAs(tenant)).isZero();
                freeze(app.keeper(), tenant);
                CompletableFuture<Throwable> waiting =
                        CompletableFuture.supplyAsync(() -> catchThrowable(() -> app.countAs(tenant)));
                server.suspend();
                try {
                    await().until(waiting::isDone);
                    for (Throwable failure : List.of(waiting.join(), catchThrowable(() -> app.countAs(tenant)))) {
                        assertThat(failure)
                                .isInstanceOfSatisfying(
                                        ShardUnavailableException.class,
                                        down -> assertThat(down.getShard()).isEqualTo("s0"))
                                .hasMessageContaining("from 's1' to 's2', which cannot end without the home shard");
                    }
                    assertThat(app.countAs(TestApp.keyOn(2, 0))).isZero();
                } finally {
                    server.resume();
                }
            }
        }
    }

    /** Records a cut-over of the tenant from s1 to s2, by a mover in another instance. */
    private static void freeze(TopologyKeeper keeper, String tenant) {
        Placement now = keeper.current().placement();
        var rules = now.rules();
        Placement next = keeper.placements()
                .build(new PlacementRules(
                        rules.weights(),
                        rules.virtualNodes(),
                        rules.hash(),
                        new TreeMap<>(Map.of(tenant, "s2")),
                        rules.splits(),
                        null,
                        null));
        keeper.change(record -> record.withTransition(new Transition(
                next.rules(),
                TransitionalPlacement.pairsBetween(now, next),
                new ChunkMove(
                        "s1",
                        "s2",
                        0,
                        ShardPair.END,
                        ChunkMove.Phase.FROZEN,
                        Set.of(),
                        Set.of(new RecordKey(tenant, null)),
                        Set.of(),
                        1),
                new Transition.Control(Transition.State.RUNNING, false, 0, 7, ""),
                new Transition.Progress(0, 1, 0, 0))));
    }
}
