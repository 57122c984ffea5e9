package io.ringroute.setup;

import io.ringroute.internal.autoconfigure.RingrouteAutoConfiguration;
import io.ringroute.internal.autoconfigure.RingrouteMongoAutoConfiguration;
import io.ringroute.internal.autoconfigure.RingroutePoolsAutoConfiguration;
import io.ringroute.internal.autoconfigure.RingrouteSqlAutoConfiguration;
import io.ringroute.internal.autoconfigure.RingrouteTenantAutoConfiguration;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** Starts a bare application from real files and variables, in which "H2:" begins the URL of a database of its own. */
final class Launch {

    @ImportAutoConfiguration({
        RingrouteAutoConfiguration.class,
        RingroutePoolsAutoConfiguration.class,
        RingrouteSqlAutoConfiguration.class,
        RingrouteMongoAutoConfiguration.class,
        RingrouteTenantAutoConfiguration.class
    })
    static class Bare {}

    private final Path folder;
    private final List<Class<?>> sources = new ArrayList<>(List.of(Bare.class));
    private final String h2 = "jdbc:h2:mem:" + UUID.randomUUID() + "-";
    private final Map<String, Object> variables = new HashMap<>();
    private final List<String> files = new ArrayList<>();

    Launch(Path folder) {
        this.folder = folder;
    }

    Launch with(Class<?> source) {
        sources.add(source);
        return this;
    }

    Launch yaml(String text) {
        return file("settings.yaml", text);
    }

    Launch properties(String text) {
        return file("settings.properties", text);
    }

    /** One NAME=value on each line. */
    Launch variables(String text) {
        text.lines().map(line -> line.split("=", 2)).forEach(pair -> variables.put(pair[0], withUrls(pair[1])));
        return this;
    }

    String url(String database) {
        return withUrls("H2:" + database);
    }

    ConfigurableApplicationContext start() {
        StandardEnvironment environment = new StandardEnvironment();
        String name = StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME;
        environment.getPropertySources().replace(name, new SystemEnvironmentPropertySource(name, variables));
        return new SpringApplicationBuilder(sources.toArray(Class<?>[]::new))
                .web(WebApplicationType.NONE)
                .registerShutdownHook(false)
                .environment(environment)
                .run(
                        "--spring.main.banner-mode=off",
                        "--logging.level.root=info",
                        "--logging.level.org.springframework.boot=info",
                        "--spring.datasource.hikari.minimum-idle=0",
                        "--spring.config.additional-location=" + String.join(",", files));
    }

    private Launch file(String name, String text) {
        try {
            String location = Files.writeString(folder.resolve(name), withUrls(text))
                    .toUri()
                    .toString();
            if (!files.contains(location)) {
                files.add(location);
            }
            return this;
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private String withUrls(String text) {
        return text.replaceAll("H2:(\\w+)", h2 + "$1;DB_CLOSE_DELAY=-1");
    }
}
