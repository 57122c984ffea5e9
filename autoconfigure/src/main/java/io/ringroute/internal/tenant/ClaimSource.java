package io.ringroute.internal.tenant;

import io.ringroute.RoutingException;
import io.ringroute.TenantSource;
import java.security.Principal;
import java.util.Collection;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpRequest;
import org.springframework.security.core.Authentication;
import org.springframework.security.oauth2.core.ClaimAccessor;
import org.springframework.security.oauth2.core.OAuth2AuthenticatedPrincipal;

/** Takes the tenant from a claim of a JWT, an OpenID Connect or OAuth 2 user, or an introspected token. */
record ClaimSource(String name) implements TenantSource {

    @Override
    public Object tenantOf(HttpRequest request, @Nullable Principal principal) {
        Object claim = principal instanceof Authentication caller && caller.isAuthenticated()
                ? claimsOf(caller).get(name)
                : null;
        if (claim instanceof Collection<?> values) {
            if (values.size() > 1) {
                throw new RoutingException("The claim '" + name + "' names more than one tenant. Use a token for one.");
            }
            claim = values.isEmpty() ? null : values.iterator().next();
        }
        if (claim == null) {
            throw new RoutingException(
                    "The request names no tenant. Authenticate with a token that has the claim '" + name + "'.");
        }
        return claim;
    }

    private static Map<String, Object> claimsOf(Authentication caller) {
        if (caller.getPrincipal() instanceof OAuth2AuthenticatedPrincipal user) {
            return user.getAttributes();
        } else if (caller.getPrincipal() instanceof ClaimAccessor token) {
            return token.getClaims();
        }
        // An application that converts a JWT to a principal of its own keeps the token as the credentials.
        return caller.getCredentials() instanceof ClaimAccessor token ? token.getClaims() : Map.of();
    }
}
