package io.ringroute.slices.app;

import io.ringroute.TenantSource;
import java.security.Principal;
import org.springframework.http.HttpRequest;
import org.springframework.stereotype.Component;

@Component
class WriterHeader implements TenantSource {

    @Override
    public Object tenantOf(HttpRequest request, Principal principal) {
        return request.getHeaders().getFirst("Writer");
    }
}
