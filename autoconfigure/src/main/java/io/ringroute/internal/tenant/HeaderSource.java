package io.ringroute.internal.tenant;

import io.ringroute.RoutingException;
import io.ringroute.TenantSource;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.SetupException;
import java.security.Principal;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpRequest;

/** Takes the tenant from a request header. */
record HeaderSource(String name) implements TenantSource {

    HeaderSource {
        if (!name.matches("[\\w!#$%&'*+.^`|~-]+")) {
            throw new SetupException(
                    "ringroute.tenant.header is " + KeyText.quote(name) + ", which is no header name.",
                    "Give one such as X-Tenant-Id.");
        }
    }

    @Override
    public Object tenantOf(HttpRequest request, @Nullable Principal principal) {
        List<String> values = request.getHeaders().getOrEmpty(name);
        if (values.isEmpty()) {
            throw new RoutingException("The request names no tenant. Send it in the header " + name + ".");
        }
        String tenant = values.get(0);
        // A proxy may fold repeated headers into one, with commas.
        if (values.size() > 1 || tenant.indexOf(',') >= 0) {
            throw new RoutingException(
                    "The header " + name + " names more than one tenant. Send it once, with no comma.");
        }
        // Servers read other bytes as Latin-1, which would give another key than the one that the caller meant.
        if (tenant.chars().anyMatch(c -> c > '~')) {
            throw new RoutingException("The header " + name + " is malformed. Use ASCII characters only.");
        }
        return tenant;
    }
}
