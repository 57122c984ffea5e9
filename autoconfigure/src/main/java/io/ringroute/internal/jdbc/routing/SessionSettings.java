package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What SQL has set in the session of one routed connection. That is a session on each shard, so each setting is repeated
 * on a physical connection before the next statement there.
 */
public final class SessionSettings {

    /** How long a setting lasts. */
    public enum Life {
        TRANSACTION,
        /** For the session, unless its transaction is rolled back. */
        SESSION_IF_COMMITTED,
        SESSION
    }

    /**
     * One statement that has run.
     *
     * @param name equal for settings of which the later makes the earlier needless; null if the statement reads others
     */
    public record Setting(@Nullable Object name, Life life, SqlWork<Connection, Boolean> repetition) {}

    /** By name, the shard that alone has the value of a user variable. */
    public final Map<String, String> variables = new HashMap<>();

    List<Setting> all = List.of();
    private List<Setting> committed = List.of();
    private final Map<BorrowedConnection, List<Setting>> applied = new HashMap<>();

    /** @param repeatable false if the repetition only refuses */
    void add(Setting setting, boolean repeatable, BorrowedConnection origin, boolean inTransaction)
            throws SQLException {
        if (setting.life == Life.TRANSACTION && !inTransaction) {
            return;
        }
        Predicate<Setting> needed = all.stream().anyMatch(each -> each.name == null)
                ? each -> true
                : each -> setting.name == null || each.life != setting.life || !setting.name.equals(each.name);
        all = with(all, needed, setting);
        committed = inTransaction ? committed : all;
        applied.put(origin, all);
        for (Map.Entry<BorrowedConnection, List<Setting>> other : applied.entrySet()) {
            // The statement may restore a setting, which the other pools' connections must not keep either.
            if (repeatable
                    && setting.life != Life.TRANSACTION
                    && !other.getKey().equals(origin)) {
                setting.repetition.apply(other.getKey().connection);
                other.setValue(with(other.getValue(), needed, setting));
            }
        }
    }

    private static List<Setting> with(List<Setting> settings, Predicate<Setting> kept, Setting added) {
        return Stream.concat(settings.stream().filter(kept), Stream.of(added)).toList();
    }

    void catchUp(BorrowedConnection borrowed) throws SQLException {
        for (Setting setting : all) {
            List<Setting> done = applied.getOrDefault(borrowed, List.of());
            if (!done.contains(setting)) {
                setting.repetition.apply(borrowed.connection);
                applied.put(borrowed, with(done, each -> true, setting));
            }
        }
    }

    /** Undoes what a rollback undoes, back to the settings of a savepoint. */
    void rollBackTo(List<Setting> earlier) {
        if (all.stream().anyMatch(each -> each.life != Life.SESSION)) {
            all = earlier;
            // A shard may have been given an earlier setting only after the savepoint.
            applied.replaceAll((borrowed, done) -> List.of());
        }
    }

    void transactionEnded(boolean commits) {
        if (!commits) {
            rollBackTo(committed);
        }
        all = all.stream().filter(each -> each.life != Life.TRANSACTION).toList();
        committed = all;
        applied.replaceAll(
                (borrowed, done) -> done.stream().filter(all::contains).toList());
    }
}
