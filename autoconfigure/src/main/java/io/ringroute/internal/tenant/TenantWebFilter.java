package io.ringroute.internal.tenant;

import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.security.Principal;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.core.Ordered;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.cors.reactive.CorsUtils;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/** Puts the scope of a WebFlux request's tenant in the Reactor context. */
public final class TenantWebFilter implements WebFilter, Ordered {

    private final TenantGate gate;
    private final Scopes scopes;
    private final ApplicationContext application;

    public TenantWebFilter(TenantGate gate, Scopes scopes, ApplicationContext application) {
        this.gate = gate;
        this.scopes = scopes;
        this.application = application;
    }

    @Override
    public int getOrder() {
        return gate.filterOrder();
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        ServerHttpRequest request = exchange.getRequest();
        if (isOnManagementPort(exchange)
                || CorsUtils.isPreFlightRequest(request)
                || gate.isExempt(request.getPath().pathWithinApplication())) {
            return chain.filter(exchange);
        }
        return gate.needsPrincipal()
                ? exchange.getPrincipal()
                        .singleOptional()
                        .flatMap(caller -> admit(exchange, chain, caller.orElse(null)))
                : admit(exchange, chain, null);
    }

    private Mono<Void> admit(ServerWebExchange exchange, WebFilterChain chain, @Nullable Principal principal) {
        try {
            Scope scope = gate.scopeOf(exchange.getRequest(), principal);
            return Mono.defer(() -> chain.filter(exchange))
                    .contextWrite(context -> context.put(scopes.contextKey(), scope));
        } catch (ShardUnavailableException notTheCallersFault) {
            return Mono.error(notTheCallersFault);
        } catch (RoutingException rejection) {
            ServerHttpResponse response = exchange.getResponse();
            response.setStatusCode(HttpStatus.BAD_REQUEST);
            response.getHeaders().setContentType(MediaType.APPLICATION_PROBLEM_JSON);
            return response.writeWith(Mono.just(response.bufferFactory().wrap(TenantGate.problem(rejection))));
        }
    }

    /** A separate management server is a child context, which inherits this filter. */
    private boolean isOnManagementPort(ServerWebExchange exchange) {
        ApplicationContext serving = exchange.getApplicationContext();
        return serving != null && application.equals(serving.getParent());
    }
}
