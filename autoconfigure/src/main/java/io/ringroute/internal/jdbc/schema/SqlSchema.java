package io.ringroute.internal.jdbc.schema;

import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.shard.RecordTable;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.topology.Secrets;
import java.util.function.Consumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.core.NestedExceptionUtils;

/** Runs each step that changes or checks the schema on every shard: now, or when a shard returns or is added. */
public final class SqlSchema {

    /** Work for one shard, to which the routed data source leads while it runs. */
    @FunctionalInterface
    public interface Step {
        void run(String shard) throws Exception;
    }

    private static final Log LOG = LogFactory.getLog(SqlSchema.class);

    private final SqlRouter router;
    private final SqlShardStore store;

    private final SeedGuard seeds;
    private volatile boolean ranDataScripts;

    public SqlSchema(SqlRouter router, SqlShardStore store, SeedGuard seeds) {
        this.seeds = seeds;
        router.dataSource().watchToolsWith(seeds::watch);
        this.router = router;
        this.store = store;
    }

    void noteDataScripts() {
        ranDataScripts = true;
    }

    /** Whether a script such as data.sql has run, which may have put rows on the wrong shard. */
    public boolean ranDataScripts() {
        return ranDataScripts;
    }

    SeedGuard seeds() {
        return seeds;
    }

    public SqlRouter router() {
        return router;
    }

    /** Runs the step, which messages call by the tool's name, on each shard in the order of the names. */
    public void onEveryShard(String tool, Step step) {
        Consumer<String> later = shard -> store.owedBy(shard).add(() -> run(tool, shard, step));
        for (String shard : store.registry().onAdded(later)) {
            if (router.isUp(shard)) {
                store.prepare(shard);
                run(tool, shard, step);
            } else {
                LOG.info(tool + " will run on shard '" + shard + "' when it returns.");
                later.accept(shard);
            }
        }
    }

    /** As {@link #onEveryShard}, for a tool that may be told to drop every table first, including the topology record's. */
    void migrate(String tool, Step step) {
        onEveryShard(tool, shard -> {
            RecordTable.Row record = store.readRow(shard);
            try {
                step.run(shard);
            } finally {
                if (record != null && store.readRecord(shard) == null) {
                    store.writeRecord(shard, 0, record.version(), record.text());
                }
            }
        });
    }

    private void run(String tool, String shard, Step step) {
        router.asSchemaTool(shard, () -> {
            try {
                step.run(shard);
                return shard;
            } catch (SetupException refusal) {
                throw refusal;
            } catch (Exception failure) {
                Throwable root = NestedExceptionUtils.getMostSpecificCause(failure);
                if (root instanceof SetupException refusal) {
                    throw new SetupException(
                            tool + " was stopped on shard '" + shard + "'. " + refusal.problem(), refusal.remedy());
                }
                throw new SetupException(
                        tool + " failed on shard '" + shard + "': " + Secrets.describe(failure)
                                + (root.equals(failure) ? "" : " Cause: " + Secrets.describe(root)),
                        "Fix the cause and start again. The shards before it are done, and the rest will follow.",
                        SqlFailures.withoutSecrets(failure));
            }
        });
    }
}
