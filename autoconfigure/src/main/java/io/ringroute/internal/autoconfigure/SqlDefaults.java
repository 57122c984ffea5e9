package io.ringroute.internal.autoconfigure;

import org.jspecify.annotations.Nullable;
import org.springframework.boot.EnvironmentPostProcessor;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.PropertySource;

/** Changes two of Boot's defaults that are wrong for listed SQL shards. The application's own settings come first. */
final class SqlDefaults implements EnvironmentPostProcessor {

    static final String OPEN_IN_VIEW = "spring.jpa.open-in-view";

    @Override
    public void postProcessEnvironment(ConfigurableEnvironment environment, SpringApplication application) {
        // Worked out when asked, because a test may add its shards after this has run.
        environment.getPropertySources().addLast(new PropertySource<Object>("ringrouteSqlDefaults") {
            @Override
            public @Nullable Object getProperty(String property) {
                return switch (property) {
                    case OPEN_IN_VIEW -> shards(environment) > 1 ? "false" : null;
                    // A test slice would put one embedded database in place of the shards.
                    case "spring.test.database.replace" -> shards(environment) > 0 ? "none" : null;
                    default -> null;
                };
            }
        });
    }

    private static long shards(ConfigurableEnvironment environment) {
        Binder binder = Binder.get(environment);
        return binder.bind("ringroute.enabled", Boolean.class).orElseGet(() -> true)
                ? ListedStores.shards(environment).stream()
                        .filter(shard -> shard.jdbc() != null)
                        .count()
                : 0;
    }
}
