package io.ringroute.internal.autoconfigure;

import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The settings of SQL routing.
 *
 * @param unkeyed What happens to plain SQL that gives no key.
 * @param disjointIds Whether each shard's identity columns and sequences have a range of their own.
 * @param tenantSetting Name of a PostgreSQL setting, such as app.tenant, that holds the scope's key for row-level security.
 */
@ConfigurationProperties("ringroute.jdbc")
public record RingrouteJdbcProperties(
        @DefaultValue("refuse") Unkeyed unkeyed,
        @DefaultValue("false") boolean disjointIds,
        @Nullable String tenantSetting) {

    /** What happens to plain SQL that gives no key. */
    public enum Unkeyed {
        REFUSE,
        HOME
    }
}
