package io.ringroute.internal.jdbc.shard;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.scope.Scope;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the scope's key in a PostgreSQL setting, for row-level security. In a transaction it is set locally, because a
 * rollback would bring an earlier tenant's session value back. A session value is cleared before the pool sees it,
 * and is never set behind a pooler: see {@code SessionState}.
 */
public final class TenantSetting {

    private static final Pattern NAME = Pattern.compile("[A-Za-z_]\\w*(\\.[A-Za-z_]\\w*)+");

    /** What the setting holds on one physical connection. */
    static final class State {
        /** Outside a transaction. */
        private String session = "";

        /** Now, or null if that is not known. */
        private @Nullable String present = "";
    }

    private final String name;

    public TenantSetting(String name, ShardPools pools) {
        if (!NAME.matcher(name).matches()) {
            throw new SetupException(
                    "ringroute.jdbc.tenant-setting is " + KeyText.quote(name)
                            + ", which is no custom PostgreSQL setting.",
                    "Use two names joined by a dot, such as app.tenant.");
        }
        this.name = name;
        for (String shard : pools.shards()) {
            if (isPostgres(pools.pool(shard))) {
                break;
            }
        }
    }

    /** False if the shard cannot be asked. */
    private static boolean isPostgres(ShardPool pool) {
        try {
            if (pool.control(Engine::of) != Engine.POSTGRESQL) {
                throw new SetupException(
                        "ringroute.jdbc.tenant-setting needs PostgreSQL, but shard '" + pool.shard()
                                + "' is another database.",
                        "Remove the setting.");
            }
            return true;
        } catch (SQLException down) {
            return false;
        }
    }

    public void apply(BorrowedConnection borrowed, @Nullable Scope scope) throws SQLException {
        Key key = scope == null ? null : scope.key();
        String tenant = key == null ? "" : key.text();
        State state = borrowed.tenancy != null ? borrowed.tenancy : new State();
        borrowed.tenancy = state;
        if (!tenant.equals(state.present)) {
            boolean local = !borrowed.connection.getAutoCommit();
            state.present = null;
            if (!local) {
                state.session = tenant.isEmpty() ? state.session : tenant;
            }
            set(borrowed, tenant, local);
            state.present = tenant;
            state.session = local ? state.session : tenant;
        }
    }

    /** For the end of a transaction, or a rollback within it, which may change the value. */
    public static void forget(BorrowedConnection borrowed) {
        if (borrowed.tenancy != null) {
            borrowed.tenancy.present = null;
        }
    }

    public void clear(BorrowedConnection borrowed) {
        if (borrowed.tenancy == null || borrowed.tenancy.session.isEmpty()) {
            return;
        }
        try {
            boolean autoCommit = borrowed.connection.getAutoCommit();
            if (!autoCommit) {
                borrowed.connection.rollback();
                borrowed.connection.setAutoCommit(true);
            }
            set(borrowed, "", false);
            borrowed.connection.setAutoCommit(autoCommit);
        } catch (SQLException stillSet) {
            borrowed.abortNow();
        }
    }

    private void set(BorrowedConnection borrowed, String value, boolean local) throws SQLException {
        try (PreparedStatement statement = borrowed.connection.prepareStatement("select set_config(?, ?, ?)")) {
            statement.setString(1, name);
            statement.setString(2, value);
            statement.setBoolean(3, local);
            statement.execute();
        }
    }
}
