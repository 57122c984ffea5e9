package io.ringroute.internal.tenant;

import io.ringroute.TenantSource;
import io.ringroute.internal.key.SetupException;
import java.util.Objects;
import org.springframework.util.ClassUtils;

/** Makes the tenant source that the settings ask for. */
public final class TenantSources {

    /** The order of Spring Security's filter, in both web stacks. */
    private static final int SECURITY_ORDER = -100;

    private TenantSources() {}

    public static TenantSource configuredIn(TenantProperties settings) {
        if (settings.header() != null) {
            return new HeaderSource(settings.header());
        } else if (settings.subdomainOf() != null) {
            return new SubdomainSource(settings.subdomainOf());
        }
        String claim = settings.claim();
        if (claim == null || claim.isBlank()) {
            throw new SetupException(
                    "ringroute.tenant.claim is empty.", "Give the name of the claim that holds the tenant.");
        }
        if (!ClassUtils.isPresent(
                "org.springframework.security.oauth2.core.ClaimAccessor", TenantSources.class.getClassLoader())) {
            throw new SetupException(
                    "ringroute.tenant.claim is set, but Spring Security's OAuth 2 support is not on the class path.",
                    "Add an OAuth 2 resource server or client starter, or read your own principal in a TenantSource bean.");
        }
        return new ClaimSource(claim);
    }

    /** A source that needs no principal runs before security, so that users can be looked up within their tenant. */
    public static int filterOrder(TenantSource source, TenantProperties settings) {
        return Objects.requireNonNullElse(settings.filterOrder(), SECURITY_ORDER + (needsPrincipal(source) ? 1 : -1));
    }

    static boolean needsPrincipal(TenantSource source) {
        return !(source instanceof HeaderSource || source instanceof SubdomainSource);
    }
}
