package io.ringroute.internal.tenant;

import io.ringroute.RoutingException;
import io.ringroute.TenantSource;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.SetupException;
import java.security.Principal;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpRequest;

/** Takes the tenant from the label in front of a domain, in lower case. */
final class SubdomainSource implements TenantSource {

    private final String domain;
    private final Pattern hosts;

    SubdomainSource(String domain) {
        if (!domain.matches("[A-Za-z0-9-]+(\\.[A-Za-z0-9-]+)*")) {
            throw new SetupException(
                    "ringroute.tenant.subdomain-of is " + KeyText.quote(domain) + ", which is no domain.",
                    "Give one such as shop.example.com, with no scheme, port or wildcard.");
        }
        this.domain = domain.toLowerCase(Locale.ROOT);
        this.hosts = Pattern.compile("([a-z0-9-]{1,63})\\." + Pattern.quote(this.domain) + "\\.?");
    }

    @Override
    public Object tenantOf(HttpRequest request, @Nullable Principal principal) {
        Matcher host = hosts.matcher(hostOf(request).toLowerCase(Locale.ROOT));
        if (!host.matches()) {
            throw new RoutingException("The request's host names no tenant. Use a host such as acme." + domain + ".");
        }
        return host.group(1);
    }

    private static String hostOf(HttpRequest request) {
        try {
            return Objects.requireNonNullElse(request.getURI().getHost(), "");
        } catch (IllegalStateException noUri) {
            return "";
        }
    }
}
