package io.ringroute.sql;

import static io.ringroute.sql.SqlApp.B;
import static io.ringroute.sql.SqlApp.C;
import static io.ringroute.sql.SqlApp.counts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_NESTED;

import io.ringroute.CrossShardException;
import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.commit.Coordinator;
import io.ringroute.internal.jdbc.commit.Coordinator.Step;
import io.ringroute.internal.jdbc.commit.Resolver;
import io.ringroute.internal.jdbc.routing.Access;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.testing.SqlDatabase;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.dao.DataAccessException;
import org.springframework.dao.DuplicateKeyException;

/** Transactions that write to the home shard, to a tenant's shard and to a third, in plain SQL. {@code -Dcommits.engines=h2} tries H2. */
@ParameterizedClass
@MethodSource("products")
class TwoPhaseCommitTest {

    private static final ThreadLocal<Consumer<Step>> TRAP = ThreadLocal.withInitial(() -> step -> {});

    private static List<SqlDatabase> shards;
    private static SqlApp app;

    private final String product;

    TwoPhaseCommitTest(String product) {
        this.product = product;
    }

    static String[] products() {
        return System.getProperty("commits.engines", "postgres,mariadb,mysql").split(",");
    }

    @BeforeParameterizedClassInvocation
    static void startApplication(String product) {
        shards = SqlApp.three(() -> SqlDatabase.of(product));
        shards.forEach(shard -> shard.direct().execute("create table note (id int primary key)"));
        app = SqlApp.start(Moves.plain(shards)
                .with(
                        "spring.datasource.hikari.maximum-pool-size=12",
                        "spring.datasource.hikari.minimum-idle=0",
                        "ringroute.jdbc.lock-timeout=300ms",
                        "ringroute.jdbc.commit-timeout=2s"));
        app.bean(Coordinator.class).watch(step -> TRAP.get().accept(step));
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    @AfterEach
    void empty() {
        TRAP.remove();
        assertThat(prepared()).isEmpty();
        shards.forEach(shard -> shard.direct().execute("delete from note"));
    }

    private List<Map<String, Object>> prepared() {
        String query = switch (product) {
            case "postgres" -> "select gid from pg_prepared_xacts";
            case "h2" -> "select * from information_schema.in_doubt";
            default -> "xa recover";
        };
        return shards.stream()
                .flatMap(shard -> shard.direct().queryForList(query).stream())
                .toList();
    }

    /** On s0 a home table, on s1 a tenant's, and on s2 a reference table. */
    private static <T> T on(int shard, Supplier<T> work) {
        Access access = List.of(Access.HOME, Access.KEYED, Access.REFERENCE).get(shard);
        return app.bean(SqlRouter.class).pinnedTo("s" + shard, access, work);
    }

    private static void write(int id, int... onShards) {
        for (int shard : onShards) {
            on(shard, () -> app.jdbc().update("insert into note values (?)", id));
        }
    }

    private static long twoPhaseCommits() {
        return app.bean(Coordinator.class).commits();
    }

    @Test
    void allCommitOrNoneInAnyOrder() {
        long before = twoPhaseCommits();
        app.inTransaction(() -> write(1, 0, 1, 2));
        app.inTransaction(() -> write(2, 2, 1, 0));
        app.inTransaction(() -> write(3, 1, 0));
        assertThatThrownBy(() -> app.inTransaction(() -> write(3, 2, 1))).isInstanceOf(DuplicateKeyException.class);
        assertThatThrownBy(() -> app.inTransaction(() -> {
                    write(4, 0, 1);
                    app.update(C, "insert into note values (4)");
                }))
                .isInstanceOf(CrossShardException.class);
        assertThat(counts(shards, "note")).containsExactly(3, 3, 2);
        assertThat(twoPhaseCommits() - before).isEqualTo(3);
    }

    @Test
    void oneWriterPreparesNothing() {
        long before = twoPhaseCommits();
        app.inTransaction(() -> {
            on(0, () -> app.jdbc().queryForObject("select count(*) from note", Integer.class));
            app.update(B, "insert into note values (1)");
            on(2, () -> app.jdbc().queryForList("select id from note where id in (1) for update"));
        });
        assertThat(counts(shards, "note")).containsExactly(0, 1, 0);
        assertThat(twoPhaseCommits()).isEqualTo(before);
    }

    @Test
    void savepointsCoverEveryDatabase() {
        Consumer<Runnable> undone = work -> app.transaction(PROPAGATION_NESTED).executeWithoutResult(nested -> {
            work.run();
            nested.setRollbackOnly();
        });
        app.inTransaction(() -> {
            undone.accept(() -> write(1, 0, 1));
            write(2, 1);
            undone.accept(() -> write(3, 0, 1, 2));
            app.transaction(PROPAGATION_NESTED).executeWithoutResult(nested -> write(4, 2, 0));
        });
        assertThat(shards)
                .map(shard -> shard.direct().queryForList("select id from note", Integer.class))
                .containsExactly(List.of(4), List.of(2), List.of(4));
    }

    @Test
    void aFailedStatementThatIsCaughtHasItsUsualEffect() {
        write(1, 0);
        Runnable work = () -> app.inTransaction(() -> {
            write(2, 1, 0);
            assertThatThrownBy(() -> write(1, 0)).isInstanceOf(DuplicateKeyException.class);
        });
        if (product.equals("postgres")) {
            assertThatThrownBy(work::run).hasStackTraceContaining("transaction is aborted");
            assertThat(counts(shards, "note")).containsExactly(1, 0, 0);
        } else {
            work.run();
            assertThat(counts(shards, "note")).containsExactly(2, 1, 0);
        }
    }

    @Test
    void aRollbackStatementCannotUndoOneDatabaseAlone() {
        assertThatThrownBy(() -> app.inTransaction(() -> {
                    write(1, 0, 1);
                    on(1, () -> app.jdbc().update("rollback"));
                }))
                .isInstanceOf(RoutingException.class);
        assertThat(counts(shards, "note")).containsOnly(0);
    }

    @Test
    void aDeadlockOverTwoShardsEnds() throws Exception {
        write(1, 0, 1);
        CyclicBarrier locked = new CyclicBarrier(2);
        List<CompletableFuture<Throwable>> both = new ArrayList<>();
        for (int first : List.of(0, 1)) {
            both.add(inThread(() -> app.inTransaction(() -> {
                on(first, () -> app.jdbc().update("update note set id = ? where id = 1", 10 + first));
                uninterrupted(locked::await);
                on(1 - first, () -> app.jdbc().update("update note set id = ? where id = 1", 10 + first));
            })));
        }
        assertThat(both)
                .anySatisfy(each -> assertThat(each.get(30, TimeUnit.SECONDS)).isInstanceOf(DataAccessException.class));
        both.forEach(CompletableFuture::join);
        assertThat(shards.get(0).direct().queryForList("select id from note"))
                .isEqualTo(shards.get(1).direct().queryForList("select id from note"));
    }

    /** Each commit stops after one step, and either loses its sessions or stays silent. Then all wake up again. */
    @Test
    void aCoordinatorThatDiesOrSleepsAtAnyStepLeavesOneOutcome() throws Exception {
        app.inTransaction(() -> write(0, 1, 0, 2));
        // An embedded H2 cannot outlive a silent client.
        List<Boolean> kills = product.equals("h2") ? List.of(true) : List.of(true, false);
        CountDownLatch wake = new CountDownLatch(1);
        Map<Integer, CompletableFuture<Throwable>> commits = new HashMap<>();
        List<Integer> decided = new ArrayList<>(List.of(0));
        try {
            for (boolean kill : kills) {
                for (Step last : Step.values()) {
                    int id = commits.size() + 1;
                    if (last.compareTo(Step.DECIDED) >= 0) {
                        decided.add(id);
                    }
                    commits.put(id, commitStoppedAfter(last, id, kill, wake));
                }
            }
            await().atMost(Duration.ofSeconds(30)).until(() -> prepared().isEmpty());
            assertThat(ids(0)).isEqualTo(decided).isEqualTo(ids(1)).isEqualTo(ids(2));
        } finally {
            wake.countDown();
        }
        commits.values().forEach(CompletableFuture::join);
        List<Integer> stored = ids(1);
        assertThat(stored).containsAll(decided).isEqualTo(ids(0)).isEqualTo(ids(2));
        commits.forEach((id, commit) ->
                assertThat(commit.join() == null).as("commit " + id).isEqualTo(stored.contains(id)));
        await().atMost(Duration.ofSeconds(30))
                .until(() -> prepared().isEmpty()
                        && counts(shards.subList(1, 2), "ringroute_commits").contains(0));
        assertThat(app.bean(Resolver.class).resolved()).isPositive();
    }

    /** Returns once the commit has stopped, so that no other competes with it for its timeouts. */
    private CompletableFuture<Throwable> commitStoppedAfter(Step last, int id, boolean kill, CountDownLatch wake)
            throws Exception {
        CompletableFuture<Throwable> stopped = new CompletableFuture<>();
        CompletableFuture<Throwable> commit = inThread(() -> app.inTransaction(() -> {
            write(id, 1, 0, 2);
            List<Runnable> ends = List.of(sessionEnd(0), sessionEnd(1), sessionEnd(2));
            TRAP.set(step -> {
                if (step == last && wake.getCount() > 0) {
                    ends.forEach(kill ? Runnable::run : end -> {});
                    stopped.complete(null);
                    uninterrupted(wake::await);
                }
            });
        }));
        assertThat(CompletableFuture.anyOf(stopped, commit).get(30, TimeUnit.SECONDS))
                .isNull();
        assertThat(stopped).isDone();
        return commit;
    }

    private Runnable sessionEnd(int shard) {
        String[] sql = switch (product) {
            case "postgres" -> new String[] {"select pg_backend_pid()", "select pg_terminate_backend(%d)"};
            case "h2" -> new String[] {"select session_id()", "call abort_session(%d)"};
            default -> new String[] {"select connection_id()", "kill %d"};
        };
        Long session = on(shard, () -> app.jdbc().queryForObject(sql[0], Long.class));
        return () -> shards.get(shard).direct().execute(sql[1].formatted(session));
    }

    private static List<Integer> ids(int shard) {
        return shards.get(shard).direct().queryForList("select id from note order by id", Integer.class);
    }

    /** Completes with the work's failure, or with null. */
    static CompletableFuture<Throwable> inThread(Runnable work) {
        return CompletableFuture.runAsync(work, task -> new Thread(task).start())
                .handle((done, failure) -> failure == null ? null : failure.getCause());
    }

    interface Wait {
        void run() throws Exception;
    }

    static void uninterrupted(Wait wait) {
        try {
            wait.run();
        } catch (Exception failure) {
            throw new IllegalStateException(failure);
        }
    }
}
