package io.ringroute.slices.web;

import io.ringroute.TenantSource;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

@Configuration
class Tenants {

    @Bean
    TenantSource tenantSource() {
        return (request, principal) -> "acme";
    }
}
