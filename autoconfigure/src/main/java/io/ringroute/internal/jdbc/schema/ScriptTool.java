package io.ringroute.internal.jdbc.schema;

import io.ringroute.internal.key.SpringField;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.jdbc.EmbeddedDatabaseConnection;
import org.springframework.boot.jdbc.autoconfigure.ApplicationDataSourceScriptDatabaseInitializer;
import org.springframework.boot.jdbc.init.DataSourceScriptDatabaseInitializer;
import org.springframework.boot.sql.init.DatabaseInitializationMode;
import org.springframework.boot.sql.init.DatabaseInitializationSettings;
import org.springframework.context.ApplicationContext;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.ResourcePatternResolver;
import org.springframework.jdbc.datasource.init.DataSourceInitializer;

/** schema.sql and data.sql, and the scripts of libraries such as Spring Batch and Spring Session. */
public final class ScriptTool extends SchemaTool {

    private final ResourcePatternResolver resources;

    public ScriptTool(ApplicationContext context) {
        super(context, "An SQL script");
        this.resources = context;
    }

    @Override
    boolean recognizes(Object bean) {
        return (bean instanceof DataSourceScriptDatabaseInitializer && !hasNothingToRun(bean))
                || bean instanceof DataSourceInitializer;
    }

    /** Boot makes its initializer for every application. Proxying it would slow each start. */
    private boolean hasNothingToRun(Object bean) {
        DatabaseInitializationSettings settings =
                bean.getClass() == ApplicationDataSourceScriptDatabaseInitializer.class ? settingsOf(bean) : null;
        return settings != null
                && Stream.of(settings.getSchemaLocations(), settings.getDataLocations())
                        .filter(Objects::nonNull)
                        .flatMap(List::stream)
                        .allMatch(location -> location.startsWith("optional:") && !exists(location));
    }

    @Override
    @Nullable
    DataSource dataSourceOf(Object bean) {
        SpringField field = bean instanceof DataSourceInitializer
                ? SpringField.INITIALIZER_DATA_SOURCE
                : SpringField.SCRIPT_DATA_SOURCE;
        return field.as(DataSource.class).read(bean);
    }

    /** Unlike a migration, a data script runs at every start, so it is refused even while one shard has all of the data. */
    @Override
    void check(Object bean, String shard, SeedGuard seeds) {
        DatabaseInitializationSettings settings = settingsOf(bean);
        if (settings == null || !seeds.hasSeveralShards() || !isEnabled(settings, dataSourceOf(bean))) {
            return;
        }
        if (seeds.appliesTo(shard)) {
            scripts(settings.getSchemaLocations()).forEach(seeds::check);
        }
        scripts(settings.getDataLocations()).forEach(seeds::check);
    }

    private static boolean isEnabled(DatabaseInitializationSettings settings, @Nullable DataSource dataSource) {
        return settings.getMode() == DatabaseInitializationMode.ALWAYS
                || (settings.getMode() == DatabaseInitializationMode.EMBEDDED
                        && dataSource != null
                        && EmbeddedDatabaseConnection.isEmbedded(dataSource));
    }

    /** Data scripts run on every shard, so any rows that they give a partitioned table must be looked for afterwards. */
    @Override
    void prepare(Object bean, SqlSchema schema) {
        DatabaseInitializationSettings settings = settingsOf(bean);
        if (settings != null && scripts(settings.getDataLocations()).findAny().isPresent()) {
            schema.noteDataScripts();
        }
    }

    private static @Nullable DatabaseInitializationSettings settingsOf(Object bean) {
        return bean instanceof DataSourceInitializer
                ? null
                : SpringField.SCRIPT_SETTINGS
                        .as(DatabaseInitializationSettings.class)
                        .read(bean);
    }

    private boolean exists(String location) {
        return scripts(List.of(location)).findAny().isPresent();
    }

    private Stream<Resource> scripts(@Nullable List<String> locations) {
        return Stream.ofNullable(locations)
                .flatMap(List::stream)
                .flatMap(location -> readable(resources, location.replaceFirst("^optional:", "")));
    }
}
