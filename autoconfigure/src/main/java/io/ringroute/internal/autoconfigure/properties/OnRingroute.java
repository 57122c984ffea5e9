package io.ringroute.internal.autoconfigure.properties;

import io.ringroute.internal.key.SetupException;
import org.springframework.boot.autoconfigure.condition.ConditionOutcome;
import org.springframework.boot.autoconfigure.condition.SpringBootCondition;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotatedTypeMetadata;

/** Reads {@code ringroute.enabled}. Boot's own condition takes every value but "true" for false, even an empty one. */
public final class OnRingroute extends SpringBootCondition {

    private static final String NAME = "ringroute.enabled";

    public static boolean isEnabled(Environment environment) {
        Binder settings = Binder.get(environment);
        if (settings.bind(NAME, String.class).orElseGet(() -> "true").isBlank()) {
            throw new SetupException(NAME + " is empty.", "Set it to true or false, or remove it.");
        }
        return settings.bind(NAME, Boolean.class).orElseGet(() -> true);
    }

    @Override
    public ConditionOutcome getMatchOutcome(ConditionContext context, AnnotatedTypeMetadata metadata) {
        boolean enabled = isEnabled(context.getEnvironment());
        return new ConditionOutcome(enabled, NAME + " is " + enabled);
    }
}
