package io.ringroute.internal.jdbc.statement;

import static java.sql.Statement.EXECUTE_FAILED;
import static java.sql.Statement.SUCCESS_NO_INFO;

import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import io.ringroute.internal.jdbc.statement.Plan.Part;
import io.ringroute.internal.jdbc.statement.Rows.Interleaved.Source;
import io.ringroute.internal.routing.WriteLedger;
import java.sql.BatchUpdateException;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.UncategorizedSQLException;
import org.springframework.jdbc.support.SQLExceptionSubclassTranslator;

/** Sends a batch, or a write that has several parts, and puts the counts and returned rows in the order of the input. */
final class SplitWrite {

    /** One part of one item. */
    private static final class Step {
        final Plan plan;
        final Part part;
        final Run run;
        long count = EXECUTE_FAILED;

        Step(Plan plan, Part part, Run run) {
            this.plan = plan;
            this.part = part;
            this.run = run;
        }
    }

    /** Steps that follow each other on one shard, and that one driver's statement can send. */
    private static final class Run {
        final BorrowedConnection borrowed;
        final List<Step> steps = new ArrayList<>();

        @Nullable
        Statement statement;

        @Nullable
        ResultSet rows;

        boolean inDoubt;

        Run(BorrowedConnection borrowed) {
            this.borrowed = borrowed;
        }

        boolean takes(Plan plan, Part part) {
            Step first = steps.get(0);
            // The scope's key is shown to row-level security once for the whole run.
            return Objects.equals(first.plan.scope(), plan.scope())
                    && Objects.equals(
                            Execution.preparedText(first.plan, first.part), Execution.preparedText(plan, part));
        }
    }

    private interface Sending {
        void send(Run run) throws SQLException;
    }

    private final Execution execution;
    private final List<Plan> plans;
    private final List<List<Step>> items = new ArrayList<>();
    private final List<Run> runs = new ArrayList<>();
    private final Map<String, Exception> failures = new LinkedHashMap<>();
    private boolean isAtomic;

    SplitWrite(Execution execution, List<Plan> plans) {
        this.execution = execution;
        this.plans = plans;
    }

    /** Gives what the JDBC method gives. */
    Object runOne(Way way) throws SQLException {
        arrange(false);
        sendAll(run -> {
            Step step = run.steps.get(0);
            Statement physical = execution.take(step.plan, step.part, run.borrowed);
            run.statement = physical;
            Object result = execution.send(step.plan, step.part, run.borrowed, physical, way);
            run.rows = result instanceof ResultSet rows ? rows : result.equals(true) ? physical.getResultSet() : null;
            step.count = run.rows != null
                    ? SUCCESS_NO_INFO
                    : result instanceof Number count ? count.longValue() : physical.getUpdateCount();
        });
        if (!failures.isEmpty()) {
            Exception first = failures.values().iterator().next();
            boolean changedNothing = failures.values().stream().allMatch(SQLException.class::isInstance)
                    && items.get(0).stream().allMatch(step -> step.count == 0 || step.count == EXECUTE_FAILED);
            if (isAtomic || changedNothing) {
                throw asSqlException(first);
            }
            int size = plans.get(0).size();
            throw partial(
                    size,
                    items.get(0).stream().map(List::of).toList(),
                    step -> items.get(0).get(step).part.rows());
        }
        long sum = countOf(items.get(0));
        Rows rows = runs.get(0).rows == null ? null : interleave(false);
        execution.statement.results.ofSeveral(rows, sum, statement -> interleave(true));
        if (way == Way.ANY) {
            return rows != null;
        }
        return rows != null ? rows.view : sum;
    }

    long[] runBatch(boolean large) throws SQLException {
        arrange(true);
        sendAll(run -> sendBatch(run, large));
        long[] counts = items.stream().mapToLong(SplitWrite::countOf).toArray();
        if (!failures.isEmpty()) {
            Exception first = failures.values().iterator().next();
            if (!isAtomic) {
                throw partial(items.size(), items, List::of);
            }
            SQLException failure = asSqlException(first);
            throw runs.size() == 1
                    ? failure
                    : new BatchUpdateException(
                            failure.getMessage(), failure.getSQLState(), failure.getErrorCode(), counts, failure);
        } else if (runs.size() == 1) {
            execution.statement.results.ofOne(
                    Objects.requireNonNull(runs.get(0).statement), runs.get(0).borrowed.shard, null);
        } else {
            execution.statement.results.ofSeveral(null, -1, statement -> interleave(true));
        }
        return counts;
    }

    /** Takes every connection before anything is sent, so that a transaction's second shard is refused in time. */
    private void arrange(boolean joins) throws SQLException {
        Map<String, Run> latest = new HashMap<>();
        for (Plan plan : plans) {
            if (plan.parts().size() > 1 && !plan.call().write()) {
                throw new SQLException("A select gives rows, so it cannot be part of a batch.", "07003");
            }
            List<Step> steps = new ArrayList<>(plan.parts().size());
            for (Part part : plan.parts()) {
                BorrowedConnection borrowed = execution.reach(plan, part);
                Run run = latest.get(part.shard());
                if (run == null || !joins || !run.takes(plan, part)) {
                    run = new Run(borrowed);
                    runs.add(run);
                    latest.put(part.shard(), run);
                }
                Step step = new Step(plan, part, run);
                run.steps.add(step);
                steps.add(step);
            }
            items.add(steps);
        }
        isAtomic = latest.size() == 1 || execution.connection.inTransaction();
    }

    /** A failure ends its own shard's work. In a transaction it ends all. */
    private void sendAll(Sending sending) {
        for (Run run : runs) {
            if (!failures.containsKey(run.borrowed.shard) && (failures.isEmpty() || !isAtomic)) {
                try {
                    sending.send(run);
                } catch (SQLException | RoutingException failure) {
                    run.inDoubt = failure instanceof ShardUnavailableException;
                    failures.put(run.borrowed.shard, failure);
                }
            }
        }
    }

    private void sendBatch(Run run, boolean large) throws SQLException {
        Step first = run.steps.get(0);
        String prepared = Execution.preparedText(first.plan, first.part);
        Statement physical = execution.take(first.plan, first.part, run.borrowed);
        run.statement = physical;
        physical.clearBatch();
        for (Step step : run.steps) {
            if (prepared == null) {
                physical.addBatch(step.part.text().sql());
                continue;
            } else if (!step.equals(first)) {
                step.part.text().bind((PreparedStatement) physical, step.plan.request());
            }
            ((PreparedStatement) physical).addBatch();
        }
        Step told = run.steps.stream()
                .filter(step -> step.plan.tables().mayChangeSchema)
                .findFirst()
                .orElse(first);
        execution.send(told.plan, told.part, run.borrowed, physical, prepared, target -> {
            try {
                return note(run, large ? target.executeLargeBatch() : widen(target.executeBatch()));
            } catch (BatchUpdateException failure) {
                note(run, Objects.requireNonNullElse(failure.getLargeUpdateCounts(), new long[0]));
                throw failure;
            }
        });
    }

    private static long[] widen(int[] counts) {
        return IntStream.of(counts).asLongStream().toArray();
    }

    private static long[] note(Run run, long[] counts) {
        for (int i = 0; i < Math.min(counts.length, run.steps.size()); i++) {
            run.steps.get(i).count = counts[i];
        }
        return counts;
    }

    private static long countOf(List<Step> item) {
        long sum = 0;
        long worst = 0;
        for (Step step : item) {
            sum += step.count;
            worst = Math.min(worst, step.count);
        }
        return worst < 0 ? worst : sum;
    }

    private static SQLException asSqlException(Exception failure) {
        if (failure instanceof RuntimeException refusal) {
            throw refusal;
        }
        return (SQLException) failure;
    }

    /** @param groups steps that succeed or fail together in the report, each of which stands for some positions */
    private RoutingException partial(int size, List<List<Step>> groups, Function<Integer, List<Integer>> positions) {
        WriteLedger ledger = new WriteLedger(plans.get(0).call(), size);
        Map<String, RuntimeException> causes = new LinkedHashMap<>();
        failures.forEach((shard, failure) -> causes.put(shard, translated(failure)));
        causes.forEach((shard, cause) -> ledger.failed(shard, cause, List.of()));
        for (int i = 0; i < groups.size(); i++) {
            List<Step> group = groups.get(i);
            List<Step> missing = group.stream()
                    .filter(step -> step.count == EXECUTE_FAILED || step.run.inDoubt)
                    .toList();
            if (missing.isEmpty()) {
                ledger.written(group.get(0).part.shard(), positions.apply(i));
            } else if (missing.size() < group.size() || missing.stream().anyMatch(step -> step.run.inDoubt)) {
                String shard = missing.get(0).part.shard();
                ledger.failed(shard, Objects.requireNonNull(causes.get(shard)), positions.apply(i));
            }
        }
        return ledger.toException();
    }

    private static RuntimeException translated(Exception failure) {
        if (failure instanceof SQLException own) {
            return Objects.requireNonNullElseGet(
                    new SQLExceptionSubclassTranslator().translate("Writing", null, own),
                    () -> new UncategorizedSQLException("Writing", null, own));
        }
        return (RuntimeException) failure;
    }

    /** The generated keys, or else the rows that the statements have returned. */
    private Rows interleave(boolean keys) throws SQLException {
        Map<Run, Source> sources = new LinkedHashMap<>();
        for (Run run : runs) {
            ResultSet rows = keys ? Objects.requireNonNull(run.statement).getGeneratedKeys() : run.rows;
            sources.put(run, new Source(run.borrowed.shard, Objects.requireNonNull(rows)));
        }
        List<Source> turns = new ArrayList<>();
        for (List<Step> item : items) {
            Plan plan = item.get(0).plan;
            Source[] byRow = new Source[plan.tables().maySkipRows ? 0 : plan.size()];
            for (Step step : item) {
                Source source = Objects.requireNonNull(sources.get(step.run));
                if (byRow.length > 0) {
                    step.part.rows().forEach(row -> byRow[row] = source);
                } else if (step.count >= 0 || keys) {
                    // MySQL counts a row that an upsert has changed as two.
                    int most = step.part.rows().isEmpty()
                            ? plan.tables().listedRows
                            : step.part.rows().size();
                    long count = step.count < 0 ? most : most == 0 ? step.count : Math.min(step.count, most);
                    turns.addAll(Collections.nCopies((int) count, source));
                }
            }
            turns.addAll(Arrays.asList(byRow));
        }
        return new Rows.Interleaved(execution.statement, List.copyOf(sources.values()), turns);
    }
}
