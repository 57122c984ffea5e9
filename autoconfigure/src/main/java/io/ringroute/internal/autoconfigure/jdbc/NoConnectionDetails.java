package io.ringroute.internal.autoconfigure.jdbc;

import org.jspecify.annotations.Nullable;

/** Tells Boot that a schema tool has no address or login of its own, so that it is given the routed data source. */
abstract class NoConnectionDetails {

    public @Nullable String getUsername() {
        return null;
    }

    public @Nullable String getPassword() {
        return null;
    }

    public @Nullable String getJdbcUrl() {
        return null;
    }
}
