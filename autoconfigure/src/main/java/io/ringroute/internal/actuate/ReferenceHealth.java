package io.ringroute.internal.actuate;

import java.util.List;
import java.util.function.Supplier;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;

/** The reference tables whose copies differ. As in {@link TransactionHealth}, the status is then UNKNOWN. */
public record ReferenceHealth(Supplier<List<String>> differences) implements HealthIndicator {

    @Override
    public Health health() {
        List<String> all = differences.get();
        return (all.isEmpty() ? Health.up() : Health.unknown())
                .withDetail("differences", all)
                .build();
    }
}
