package io.ringroute.internal.tenant;

import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.springframework.http.MediaType;
import org.springframework.http.server.RequestPath;
import org.springframework.http.server.ServletServerHttpRequest;
import org.springframework.web.cors.CorsUtils;

/** Runs a servlet request, and its later async and error dispatches, in the scope of its tenant. */
@SuppressWarnings("serial")
public final class TenantServletFilter extends HttpFilter {

    private final TenantGate gate;
    private final Scopes scopes;

    public TenantServletFilter(TenantGate gate, Scopes scopes) {
        this.gate = gate;
        this.scopes = scopes;
    }

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        if (request.getDispatcherType() == DispatcherType.REQUEST && !isExempt(request)) {
            try {
                request.setAttribute(
                        scopes.contextKey(),
                        gate.scopeOf(new ServletServerHttpRequest(request), request.getUserPrincipal()));
            } catch (ShardUnavailableException notTheCallersFault) {
                throw notTheCallersFault;
            } catch (RoutingException rejection) {
                response.setStatus(HttpServletResponse.SC_BAD_REQUEST);
                response.setContentType(MediaType.APPLICATION_PROBLEM_JSON_VALUE);
                response.getOutputStream().write(TenantGate.problem(rejection));
                return;
            }
        }
        Scope previous = scopes.swap((Scope) request.getAttribute(scopes.contextKey()));
        try {
            chain.doFilter(request, response);
        } finally {
            scopes.swap(previous);
        }
    }

    /** A browser's preflight request carries neither custom headers nor credentials. */
    private boolean isExempt(HttpServletRequest request) {
        try {
            return CorsUtils.isPreFlightRequest(request)
                    || gate.isExempt(RequestPath.parse(request.getRequestURI(), request.getContextPath())
                            .pathWithinApplication());
        } catch (IllegalArgumentException malformedPath) {
            return false;
        }
    }
}
