package io.ringroute.internal.jpa.mapping;

import io.ringroute.internal.jdbc.schema.SqlSchema;
import io.ringroute.internal.topology.Secrets;
import java.sql.Connection;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.hibernate.SessionFactory;
import org.hibernate.SessionFactoryObserver;
import org.hibernate.boot.Metadata;
import org.hibernate.cfg.JdbcSettings;
import org.hibernate.cfg.SchemaToolingSettings;
import org.hibernate.dialect.temptable.TemporaryTable;
import org.hibernate.dialect.temptable.TemporaryTableHelper.TemporaryTableCreationWork;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.query.sqm.mutation.internal.temptable.GlobalTemporaryTableStrategy;
import org.hibernate.tool.schema.spi.DelayedDropAction;
import org.hibernate.tool.schema.spi.SchemaManagementToolCoordinator;

/** Takes ddl-auto away from Hibernate, which would run it once, and runs it on every shard. */
public final class SchemaExport {

    private static final Log LOG = LogFactory.getLog(SchemaExport.class);
    private static final List<String> ACTIONS = List.of(
            SchemaToolingSettings.HBM2DDL_AUTO,
            SchemaToolingSettings.JAKARTA_HBM2DDL_DATABASE_ACTION,
            "javax.persistence.schema-generation.database.action");

    private final SqlSchema schema;
    private final Map<String, Object> actions = new HashMap<>();
    private final Map<String, DelayedDropAction> drops = new ConcurrentHashMap<>();

    /** Turns the actions off in the settings. */
    public SchemaExport(SqlSchema schema, Map<String, Object> settings) {
        this.schema = schema;
        // This pair makes update and validate ask each connection for its catalog and schema. Otherwise they would
        // inspect the first shard's tables for every shard on the same server.
        if (settings.putIfAbsent("hibernate.temp.use_jdbc_metadata_defaults", "false") == null) {
            settings.putIfAbsent(JdbcSettings.ALLOW_METADATA_ON_BOOT, "true");
        }
        for (String name : ACTIONS) {
            Object action = settings.get(name);
            if (action != null) {
                actions.put(name, action);
                settings.put(name, "none");
            }
        }
    }

    public void run(Metadata metadata, SessionFactoryImplementor factory) {
        if (actions.values().stream().allMatch("none"::equals)) {
            return;
        }
        Map<String, Object> settings = new HashMap<>(factory.getProperties());
        settings.putAll(actions);
        // Hibernate has written any script files already.
        settings.remove(SchemaToolingSettings.JAKARTA_HBM2DDL_SCRIPTS_ACTION);
        factory.addObserver(new SessionFactoryObserver() {
            private static final long serialVersionUID = 1L;

            @Override
            public void sessionFactoryClosing(SessionFactory closing) {
                drops.forEach((shard, drop) -> drop(shard, drop, factory));
            }
        });
        schema.onEveryShard(
                "Hibernate's ddl-auto",
                shard -> SchemaManagementToolCoordinator.process(
                        metadata, factory.getServiceRegistry(), settings, drop -> drops.put(shard, drop)));
    }

    /** Bulk statements on joined tables need these on some databases, H2 among them. Hibernate made them on one shard. */
    public void copyTemporaryTables(SessionFactoryImplementor factory, String startedOn) {
        Map<String, TemporaryTable> tables = new TreeMap<>();
        factory.getMappingMetamodel().forEachEntityDescriptor(entity -> {
            for (Object strategy :
                    Arrays.asList(entity.getSqmMultiTableMutationStrategy(), entity.getSqmMultiTableInsertStrategy())) {
                if (strategy instanceof GlobalTemporaryTableStrategy global) {
                    tables.put(global.getTemporaryTable().getTableExpression(), global.getTemporaryTable());
                }
            }
        });
        Object wanted = factory.getProperties().getOrDefault(GlobalTemporaryTableStrategy.CREATE_ID_TABLES, true);
        if (tables.isEmpty() || !Boolean.parseBoolean(wanted.toString())) {
            return;
        }
        schema.onEveryShard("Creating Hibernate's temporary tables", shard -> {
            if (!shard.equals(startedOn)) {
                try (Connection connection = schema.router().dataSource().getConnection()) {
                    connection.setAutoCommit(true);
                    tables.values()
                            .forEach(table -> new TemporaryTableCreationWork(table, factory).execute(connection));
                }
            }
        });
    }

    private void drop(String shard, DelayedDropAction drop, SessionFactoryImplementor factory) {
        try {
            schema.router().asSchemaTool(shard, () -> {
                drop.perform(factory.getServiceRegistry());
                return shard;
            });
        } catch (RuntimeException failure) {
            LOG.warn("The schema of shard '" + shard + "' was not dropped: " + Secrets.describe(failure));
        }
    }
}
