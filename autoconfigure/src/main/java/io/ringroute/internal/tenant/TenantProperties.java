package io.ringroute.internal.tenant;

import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.SetupException;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Where a request's tenant comes from.
 *
 * @param header Name of the request header that holds the tenant.
 * @param subdomainOf Domain whose subdomains are the tenants, such as shop.example.com.
 * @param claim Name of the claim of the Spring Security principal that holds the tenant.
 * @param required Whether scoped entities are refused outside a scope. Defaults to true once there is a tenant source.
 * @param exemptPaths Path patterns that need no tenant and get no scope, besides the actuator and the error page.
 * @param pattern Regular expression that a request's whole tenant must match.
 * @param maxLength The most characters in a request's tenant.
 * @param filterOrder Order of the filter. Defaults to just before Spring Security for a header or subdomain, and just after it otherwise.
 * @param mdc The scope's entries in the logging MDC.
 */
@ConfigurationProperties("ringroute.tenant")
public record TenantProperties(
        @Nullable String header,
        @Nullable String subdomainOf,
        @Nullable String claim,
        @Nullable Boolean required,
        @DefaultValue List<String> exemptPaths,
        @Nullable String pattern,
        @DefaultValue("256") int maxLength,
        @Nullable Integer filterOrder,
        @DefaultValue Mdc mdc) {

    /**
     * The logging MDC.
     *
     * @param enabled Whether a scope puts its tenant and shard in the MDC.
     * @param tenantName Name of the tenant's entry.
     * @param shardName Name of the shard's entry.
     */
    public record Mdc(
            @DefaultValue("true") boolean enabled,
            @DefaultValue("tenant") String tenantName,
            @DefaultValue("shard") String shardName) {}

    public TenantProperties {
        if (Stream.of(header, subdomainOf, claim).filter(Objects::nonNull).count() > 1) {
            throw new SetupException(
                    "More than one of ringroute.tenant.header, subdomain-of and claim is set.",
                    "Keep one, or combine them in a TenantSource bean.");
        }
        if (maxLength < 1 || maxLength > KeyText.MAX_BYTES) {
            throw new SetupException(
                    "ringroute.tenant.max-length is " + maxLength + ".",
                    "Give a value from 1 to " + KeyText.MAX_BYTES + ".");
        }
        compile(pattern);
    }

    @Nullable
    Pattern compiledPattern() {
        return compile(pattern);
    }

    private static @Nullable Pattern compile(@Nullable String pattern) {
        try {
            return pattern == null ? null : Pattern.compile(pattern);
        } catch (PatternSyntaxException malformed) {
            throw new SetupException(
                    "ringroute.tenant.pattern is no regular expression: " + malformed.getDescription() + ".",
                    "Correct it.");
        }
    }
}
