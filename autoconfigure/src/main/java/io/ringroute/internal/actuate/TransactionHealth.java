package io.ringroute.internal.actuate;

import java.util.List;
import java.util.function.Supplier;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;

/**
 * The transactions that are in doubt. Their status is UNKNOWN, which leaves the application's own alone, because taking
 * instances out of service would resolve nothing.
 */
public record TransactionHealth(Supplier<List<?>> inDoubt) implements HealthIndicator {

    private static final int LISTED = 20;

    @Override
    public Health health() {
        List<?> all = inDoubt.get();
        return (all.isEmpty() ? Health.up() : Health.unknown())
                .withDetail("inDoubt", all.size())
                .withDetail("transactions", all.stream().limit(LISTED).toList())
                .build();
    }
}
