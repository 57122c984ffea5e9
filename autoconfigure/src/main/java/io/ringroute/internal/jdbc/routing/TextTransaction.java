package io.ringroute.internal.jdbc.routing;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.commit.Effect;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A transaction that SQL text has begun in auto-commit mode. Only the shard that got the text knows of it. */
record TextTransaction(String shard) {

    private static final Pattern BEGINS =
            Pattern.compile("(?i)\\s*+(?:begin|start\\s++transaction)\\b(?!\\s++not\\s++atomic)");
    private static final Pattern ENDS =
            Pattern.compile("(?i)(?:^|;)\\s*+(?:commit|rollback|end|abort)(?:\\s++(?:work|transaction))?[\\s;]*+$");

    /** The one that is open once the statement has been sent to the shard in auto-commit mode. */
    static @Nullable TextTransaction after(@Nullable TextTransaction open, String shard, @Nullable String sql) {
        if (sql == null) {
            return open;
        }
        TextTransaction begun = open == null && BEGINS.matcher(sql).lookingAt() ? new TextTransaction(shard) : open;
        return begun == null || ENDS.matcher(sql).find() ? null : begun;
    }

    /** Refuses a statement that a later ROLLBACK would not undo. */
    void check(String target, @Nullable String sql) {
        if (!target.equals(shard) && Effect.of(sql) != Effect.READS) {
            throw refusal();
        }
    }

    RoutingException refusal() {
        return new RoutingException("A transaction that SQL text has begun is on shard '" + shard + "' alone, and this"
                + " statement needs another. Use @Transactional, or Connection.setAutoCommit(false).");
    }
}
