package io.ringroute;

import java.security.Principal;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpRequest;

/**
 * Finds the tenant of a web request, in Spring MVC and WebFlux alike. A bean of this type takes the place of the
 * sources under {@code ringroute.tenant}. It runs after Spring Security and outside any scope. In WebFlux it runs on
 * the event loop, so it must not block there.
 */
@FunctionalInterface
public interface TenantSource {

    /**
     * Finds the tenant. A {@link RoutingException} rejects the request with status 400 and the exception's message.
     *
     * @param request the request
     * @param principal the authenticated caller, if there is one
     * @return a key as {@link Partitions} takes it, or null if the request names no tenant, which rejects it
     */
    @Nullable
    Object tenantOf(HttpRequest request, @Nullable Principal principal);
}
