package io.ringroute.internal.jdbc.schema;

import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.key.SpringField;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.FlywayException;
import org.flywaydb.core.api.MigrationInfo;
import org.flywaydb.core.api.configuration.Configuration;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.boot.flyway.autoconfigure.FlywayMigrationInitializer;
import org.springframework.core.io.support.PathMatchingResourcePatternResolver;
import org.springframework.core.io.support.ResourcePatternResolver;
import org.springframework.jdbc.UncategorizedSQLException;

/** Flyway, through Boot's initializer or as a bean with {@code initMethod = "migrate"}. */
public final class FlywayTool extends SchemaTool {

    private static final String MARK = "Ringroute";

    public FlywayTool(BeanFactory beans) {
        super(beans, "Flyway");
    }

    @Override
    boolean recognizes(Object bean) {
        return bean instanceof FlywayMigrationInitializer || bean instanceof Flyway;
    }

    @Override
    DataSource dataSourceOf(Object bean) {
        return settingsOf(bean).getDataSource();
    }

    /** Checks pending scripts before they run: where DDL cannot be rolled back, a migration that is stopped half-way would have to be repaired by hand. */
    @Override
    void check(Object bean, String shard, SeedGuard seeds) {
        if (!seeds.appliesTo(shard)) {
            return;
        }
        Flyway flyway = flywayOf(bean);
        Configuration settings = flyway.getConfiguration();
        ResourcePatternResolver resources = new PathMatchingResourcePatternResolver(settings.getClassLoader());
        for (MigrationInfo pending : flyway.info().pending()) {
            Stream.of(settings.getLocations())
                    .map(location -> location.getDescriptor()
                                    .replaceFirst("^classpath:", "classpath*:")
                                    .replaceFirst("^filesystem:", "file:")
                            + "/" + pending.getScript())
                    .flatMap(script -> readable(resources, script))
                    .forEach(seeds::check);
        }
    }

    private static Configuration settingsOf(Object bean) {
        return flywayOf(bean).getConfiguration();
    }

    private static Flyway flywayOf(Object bean) {
        Flyway flyway = bean instanceof Flyway itself
                ? itself
                : SpringField.INITIALIZER_FLYWAY.as(Flyway.class).read(bean);
        return Objects.requireNonNull(flyway);
    }

    /**
     * Flyway would take a schema with only Ringroute's table for one that is in use, and refuse it or skip the first migration.
     * An empty history table prevents both, and a baseline that is then deleted is the only way to have one made.
     */
    @Override
    void prepare(Object bean, SqlSchema schema) {
        Configuration settings = settingsOf(bean);
        List<String> schemas = Stream.concat(
                        Stream.ofNullable(settings.getDefaultSchema()), Stream.of(settings.getSchemas()))
                .toList();
        try {
            if (!hasOnlyRingrouteTables(settings, schemas)) {
                return;
            }
            try {
                Flyway.configure(settings.getClassLoader())
                        .configuration(settings)
                        .baselineVersion("0")
                        .baselineDescription(MARK)
                        .load()
                        .baseline();
            } catch (FlywayException failure) {
                // Another instance may have come first.
                if (hasOnlyRingrouteTables(settings, schemas)) {
                    throw failure;
                }
            }
            deleteBaseline(settings, schemas);
        } catch (SQLException failure) {
            throw new UncategorizedSQLException("Preparing Flyway's history table", null, failure);
        }
    }

    private static boolean hasOnlyRingrouteTables(Configuration settings, List<String> schemas) throws SQLException {
        try (Connection connection = settings.getDataSource().getConnection()) {
            String current = connection.getSchema();
            if (current == null && !schemas.isEmpty() && !schemas.contains(connection.getCatalog())) {
                return false;
            }
            List<Table> tables = new ArrayList<>();
            for (String schema : schemas.isEmpty() ? Collections.singletonList(current) : schemas) {
                tables.addAll(Table.in(connection, schema));
            }
            return !tables.isEmpty() && tables.stream().allMatch(Table::isOurs);
        }
    }

    private static void deleteBaseline(Configuration settings, List<String> schemas) throws SQLException {
        try (Connection connection = settings.getDataSource().getConnection();
                Statement statement = connection.createStatement()) {
            connection.setAutoCommit(true);
            Table history = new Table(schemas.isEmpty() ? null : schemas.get(0), settings.getTable(), false);
            statement.executeUpdate(
                    "delete from " + history.sql(connection) + " where " + Table.quote(connection, "type")
                            + " = 'BASELINE' and " + Table.quote(connection, "description") + " = '" + MARK + "'");
        }
    }
}
