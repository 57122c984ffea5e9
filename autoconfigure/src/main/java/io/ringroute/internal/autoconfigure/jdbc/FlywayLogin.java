package io.ringroute.internal.autoconfigure.jdbc;

import io.ringroute.internal.jdbc.schema.MigrationDataSource;
import org.flywaydb.core.api.configuration.FluentConfiguration;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.flyway.autoconfigure.FlywayConfigurationCustomizer;
import org.springframework.boot.flyway.autoconfigure.FlywayConnectionDetails;

/** Applies spring.flyway.user to each shard. */
public final class FlywayLogin extends NoConnectionDetails
        implements FlywayConnectionDetails, FlywayConfigurationCustomizer {

    private final @Nullable MigrationDataSource login;

    public FlywayLogin(@Nullable MigrationDataSource login) {
        this.login = login;
    }

    @Override
    public void customize(FluentConfiguration configuration) {
        if (login != null) {
            configuration.dataSource(login);
        }
    }
}
