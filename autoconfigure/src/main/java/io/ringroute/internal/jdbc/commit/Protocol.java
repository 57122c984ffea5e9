package io.ringroute.internal.jdbc.commit;

import io.ringroute.internal.jdbc.Engine;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Each server's SQL for two-phase commit. {@code %s} stands for a {@link BranchName}. */
@SuppressWarnings("ImmutableEnumChecker") // The lists are from List.of.
enum Protocol {
    /** PREPARE TRANSACTION silently rolls back after a failed statement, but the select before it fails. */
    POSTGRESQL(
            List.of("select 1; prepare transaction '%s'"),
            "commit prepared '%s'",
            "rollback prepared '%s'",
            "select gid from pg_prepared_xacts where database = current_database()",
            "select current_database() || '.' || coalesce(current_schema(), '')",
            "select 1 where to_regclass('" + Decisions.TABLE + "') is not null"),
    XA(
            List.of("xa end '%s'", "xa prepare '%s'"),
            "xa commit '%s'",
            "xa rollback '%s'",
            "xa recover",
            "select database()",
            "select 1 from information_schema.tables where table_schema = database() and table_name = '"
                    + Decisions.TABLE + "'"),
    H2(
            List.of("prepare commit \"%s\""),
            "commit transaction \"%s\"",
            "rollback transaction \"%s\"",
            "select transaction_name from information_schema.in_doubt",
            "select current_schema",
            "select 1 from information_schema.tables where table_schema = current_schema and lower(table_name) = '"
                    + Decisions.TABLE + "'");

    /** A change to the session. {@code undo} is null if the change ends with the transaction. */
    record Setting(String apply, @Nullable String undo) {}

    final List<String> prepare;
    final String commit;
    final String rollback;

    /** Gives the names of the prepared transactions in its last column. */
    final String listPrepared;

    final String databaseName;
    final String findDecisions;

    Protocol(
            List<String> prepare,
            String commit,
            String rollback,
            String listPrepared,
            String databaseName,
            String findDecisions) {
        this.prepare = prepare;
        this.commit = commit;
        this.rollback = rollback;
        this.listPrepared = listPrepared;
        this.databaseName = databaseName;
        this.findDecisions = findDecisions;
    }

    static @Nullable Protocol of(Engine engine) {
        return switch (engine) {
            case POSTGRESQL -> POSTGRESQL;
            case MARIADB, MYSQL -> XA;
            case H2 -> H2;
            case SQL_SERVER, OTHER -> null;
        };
    }

    /** Gives a row if a function may have written. PostgreSQL knows, and on the others no built-in function does. */
    String findWrites() {
        return switch (this) {
            case POSTGRESQL -> "select 1 where txid_current_if_assigned() is not null";
            case XA ->
                "select 1 from information_schema.routines where routine_schema = database() and routine_type = 'FUNCTION' limit 1";
            case H2 -> "select 1 from information_schema.routines limit 1";
        };
    }

    /** Limits each wait for a lock, unless the session has a shorter limit. H2 always has a short one. */
    @Nullable
    Setting lockTimeout(Duration limit) {
        return switch (this) {
            case POSTGRESQL ->
                new Setting(
                        ("select set_config('lock_timeout', '%1$d', true) where current_setting('lock_timeout')::interval"
                                        + " not between '1 ms' and '%1$d ms'")
                                .replace("%1$d", Long.toString(limit.toMillis())),
                        null);
            case XA -> lowered("innodb_lock_wait_timeout", limit);
            case H2 -> null;
        };
    }

    /**
     * Has the server end the session if its client falls silent. On PostgreSQL it also makes the commit durable, since
     * the other databases will rely on it.
     */
    @Nullable
    Setting silenceTimeout(Duration limit) {
        return switch (this) {
            case POSTGRESQL ->
                new Setting(
                        "select set_config('idle_in_transaction_session_timeout', '" + limit.toMillis() + "', true),"
                                + " set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)",
                        null);
            case XA -> lowered("wait_timeout", limit);
            case H2 -> null;
        };
    }

    private static Setting lowered(String variable, Duration limit) {
        long seconds = (limit.toMillis() + 999) / 1000;
        return new Setting(
                "set @ringroute_# = @@session.#, session # = cast(least(@@session.#, ".replace("#", variable) + seconds
                        + ") as unsigned)",
                "set session # = @ringroute_#".replace("#", variable));
    }
}
