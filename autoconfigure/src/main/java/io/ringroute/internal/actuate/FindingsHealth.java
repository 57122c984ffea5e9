package io.ringroute.internal.actuate;

import java.util.List;
import java.util.function.Supplier;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;

/** What a background check has found in the data. As in {@link TransactionHealth}, the status is then UNKNOWN. */
public record FindingsHealth(String name, Supplier<List<String>> findings) implements HealthIndicator {

    @Override
    public Health health() {
        List<String> all = findings.get();
        return (all.isEmpty() ? Health.up() : Health.unknown())
                .withDetail(name, all)
                .build();
    }
}
