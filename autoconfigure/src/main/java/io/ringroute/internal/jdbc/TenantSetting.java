package io.ringroute.internal.jdbc;

import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.routing.Scope;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the scope's key in a PostgreSQL setting, for row-level security. In a transaction it is set locally, because a
 * rollback would bring an earlier tenant's session value back. A session value is cleared before the pool sees it.
 */
final class TenantSetting {

    private static final Pattern NAME = Pattern.compile("[A-Za-z_]\\w*(\\.[A-Za-z_]\\w*)+");

    private final String name;

    TenantSetting(String name, ShardPools pools) {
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
            String product = pool.control(connection -> connection.getMetaData().getDatabaseProductName());
            if (!product.equals("PostgreSQL")) {
                throw new SetupException(
                        "ringroute.jdbc.tenant-setting needs PostgreSQL, but shard '" + pool.shard() + "' is " + product
                                + ".",
                        "Remove the setting.");
            }
            return true;
        } catch (SQLException down) {
            return false;
        }
    }

    void apply(Lease lease, @Nullable Scope scope) throws SQLException {
        Key key = scope == null ? null : scope.key();
        String tenant = key == null ? "" : key.text();
        if (!tenant.equals(lease.tenant)) {
            boolean local = !lease.connection.getAutoCommit();
            lease.tenant = null;
            if (!local) {
                lease.sessionTenant = tenant.isEmpty() ? lease.sessionTenant : tenant;
            }
            set(lease, tenant, local);
            lease.tenant = tenant;
            lease.sessionTenant = local ? lease.sessionTenant : tenant;
        }
    }

    void clear(Lease lease) {
        if (lease.sessionTenant.isEmpty()) {
            return;
        }
        try {
            boolean autoCommit = lease.connection.getAutoCommit();
            if (!autoCommit) {
                lease.connection.rollback();
                lease.connection.setAutoCommit(true);
            }
            set(lease, "", false);
            lease.connection.setAutoCommit(autoCommit);
        } catch (SQLException stillSet) {
            lease.abortNow();
        }
    }

    private void set(Lease lease, String value, boolean local) throws SQLException {
        try (PreparedStatement statement = lease.connection.prepareStatement("select set_config(?, ?, ?)")) {
            statement.setString(1, name);
            statement.setString(2, value);
            statement.setBoolean(3, local);
            statement.execute();
        }
    }
}
