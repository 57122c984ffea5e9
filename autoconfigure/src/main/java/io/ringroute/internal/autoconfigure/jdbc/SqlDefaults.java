package io.ringroute.internal.autoconfigure.jdbc;

import io.ringroute.internal.autoconfigure.properties.ListedStores;
import io.ringroute.internal.autoconfigure.properties.OnRingroute;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.autoconfigure.AutoConfigurationImportEvent;
import org.springframework.boot.autoconfigure.AutoConfigurationImportListener;
import org.springframework.context.EnvironmentAware;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.Environment;
import org.springframework.core.env.MapPropertySource;

/**
 * Changes two of Boot's defaults that are wrong for listed SQL shards. The application's own settings come first.
 *
 * <p>It acts just before Boot's conditions are read, when tests and {@code @PropertySource} have added their shards. A
 * source that answered on demand would slow the whole start, because Boot's binder could rule no name out.
 */
public final class SqlDefaults implements AutoConfigurationImportListener, EnvironmentAware {

    public static final String OPEN_IN_VIEW = "spring.jpa.open-in-view";

    private @Nullable Environment environment;

    @Override
    public void setEnvironment(Environment environment) {
        this.environment = environment;
    }

    @Override
    public void onAutoConfigurationImportEvent(AutoConfigurationImportEvent event) {
        if (!(environment instanceof ConfigurableEnvironment sources) || !OnRingroute.isEnabled(sources)) {
            return;
        }
        long shards = ListedStores.shards(sources).stream()
                .filter(shard -> shard.jdbc() != null)
                .count();
        if (shards == 0) {
            return;
        }
        Map<String, Object> defaults = new HashMap<>();
        // A test slice would put one embedded database in place of the shards.
        defaults.put("spring.test.database.replace", "none");
        if (shards > 1) {
            defaults.put(OPEN_IN_VIEW, "false");
        }
        sources.getPropertySources().addLast(new MapPropertySource("ringrouteSqlDefaults", defaults));
    }
}
