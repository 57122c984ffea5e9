package io.ringroute.internal.tenant;

import io.ringroute.RoutingException;
import io.ringroute.TenantSource;
import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.scope.Scope;
import java.nio.charset.StandardCharsets;
import java.security.Principal;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.http.HttpRequest;
import org.springframework.http.server.PathContainer;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;
import org.springframework.web.util.pattern.PatternParseException;

/** Decides for both web stacks which requests need a tenant, and whether the one that they name is valid. */
public final class TenantGate implements SmartInitializingSingleton {

    private final TenantSource source;
    private final TenantProperties settings;
    private final @Nullable Pattern pattern;
    private final Supplier<List<String>> builtInPaths;
    private final Supplier<Catalog> catalog;
    private volatile List<PathPattern> exempt = List.of();
    private volatile Set<List<KeyType>> scopedKeyTypes = Set.of();

    /** The suppliers are asked once all beans exist, because a servlet filter is made before the stores are. */
    public TenantGate(
            TenantSource source,
            TenantProperties settings,
            Supplier<List<String>> builtInPaths,
            Supplier<Catalog> catalog) {
        this.source = source;
        this.settings = settings;
        this.pattern = settings.compiledPattern();
        this.builtInPaths = builtInPaths;
        this.catalog = catalog;
    }

    @Override
    public void afterSingletonsInstantiated() {
        exempt = Stream.concat(builtInPaths.get().stream(), settings.exemptPaths().stream())
                .map(TenantGate::parse)
                .toList();
        scopedKeyTypes = catalog.get().entries().stream()
                // A table that only a setting declares has no type that a tenant could fail to have.
                .filter(entry -> entry.type() != null || entry.dataset().store() != Store.JDBC)
                .map(Catalog.Entry::dataset)
                .filter(Dataset::scoped)
                .flatMap(dataset -> Stream.ofNullable(dataset.key()))
                .map(key -> key.parts().stream().map(KeyDefinition.Field::type).toList())
                .collect(Collectors.toSet());
    }

    public int filterOrder() {
        return TenantSources.filterOrder(source, settings);
    }

    boolean needsPrincipal() {
        return TenantSources.needsPrincipal(source);
    }

    /** @param path within the application */
    boolean isExempt(PathContainer path) {
        return exempt.stream().anyMatch(each -> each.matches(path))
                // What follows such a segment may lie outside the exempt path.
                && path.elements().stream()
                        .noneMatch(element -> element instanceof PathContainer.PathSegment segment
                                && segment.valueToMatch().equals(".."));
    }

    /** @throws RoutingException with a message for the caller, if the request is to be rejected */
    Scope scopeOf(HttpRequest request, @Nullable Principal principal) {
        Object tenant = source.tenantOf(request, principal);
        if (tenant == null) {
            throw new RoutingException("The request names no tenant.");
        }
        List<String> parts = KeyText.partsOf(tenant);
        parts.forEach(this::check);
        if (!scopedKeyTypes.isEmpty() && scopedKeyTypes.stream().noneMatch(types -> accepts(types, parts))) {
            throw new RoutingException("The tenant is malformed: it is not of the type that tenants' keys have.");
        }
        return Scope.of(Key.ofParts(parts));
    }

    /** The body of the 400 response, as an RFC 9457 problem detail. */
    static byte[] problem(RoutingException rejection) {
        String detail = KeyText.printable(
                String.valueOf(rejection.getMessage()).replace("\\", "\\\\").replace("\"", "\\\""));
        return ("{\"type\":\"about:blank\",\"title\":\"Bad Request\",\"status\":400,\"detail\":\"" + detail + "\"}")
                .getBytes(StandardCharsets.UTF_8);
    }

    private void check(String part) {
        if (part.isBlank()) {
            throw new RoutingException("The tenant is blank.");
        } else if (part.length() > settings.maxLength()) {
            throw new RoutingException("The tenant is over the limit of " + settings.maxLength() + " characters.");
        } else if (!part.equals(KeyText.printable(part.strip()))) {
            throw new RoutingException("The tenant is malformed: it has a control character, or a space at an end.");
        } else if (pattern != null && !pattern.matcher(part).matches()) {
            throw new RoutingException("The tenant is malformed: it does not match " + pattern + ".");
        }
    }

    private static boolean accepts(List<KeyType> types, List<String> parts) {
        return types.size() == parts.size()
                && IntStream.range(0, parts.size()).allMatch(i -> types.get(i).accepts(parts.get(i)));
    }

    private static PathPattern parse(String path) {
        try {
            return PathPatternParser.defaultInstance.parse(PathPatternParser.defaultInstance.initFullPathPattern(path));
        } catch (PatternParseException malformed) {
            throw new SetupException(
                    "The path " + KeyText.quote(path) + " in ringroute.tenant.exempt-paths is no path pattern.",
                    "Write it like /public/**.",
                    malformed);
        }
    }
}
