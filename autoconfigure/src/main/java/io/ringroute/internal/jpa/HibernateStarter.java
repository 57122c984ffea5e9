package io.ringroute.internal.jpa;

import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.routing.RoutingContext.Tables;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.schema.SqlSchema;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.jpa.event.ApplicationCallbacks;
import io.ringroute.internal.jpa.event.BulkUnlinks;
import io.ringroute.internal.jpa.event.HomeStatements;
import io.ringroute.internal.jpa.event.Listeners;
import io.ringroute.internal.jpa.event.NativeQueries;
import io.ringroute.internal.jpa.event.QueryRouting;
import io.ringroute.internal.jpa.event.SessionShards;
import io.ringroute.internal.jpa.event.SharedCollections;
import io.ringroute.internal.jpa.event.SideSessions;
import io.ringroute.internal.jpa.event.UnlinkedChildren;
import io.ringroute.internal.jpa.filter.HandWrittenParts;
import io.ringroute.internal.jpa.mapping.EntityMapper;
import io.ringroute.internal.jpa.mapping.JpaCatalog;
import io.ringroute.internal.jpa.mapping.JpaMapping;
import io.ringroute.internal.jpa.mapping.LeasedGenerators;
import io.ringroute.internal.jpa.mapping.MappedEntity;
import io.ringroute.internal.jpa.mapping.MappingChecks;
import io.ringroute.internal.jpa.mapping.SchemaExport;
import io.ringroute.internal.jpa.mapping.TableLinks;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.routing.LoadedKeys;
import io.ringroute.internal.scope.Scope;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.spi.PersistenceProvider;
import jakarta.persistence.spi.PersistenceUnitInfo;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.hibernate.boot.Metadata;
import org.hibernate.boot.spi.BootstrapContext;
import org.hibernate.cfg.JdbcSettings;
import org.hibernate.engine.jdbc.connections.spi.JdbcConnectionAccess;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.integrator.spi.Integrator;
import org.hibernate.jpa.HibernatePersistenceProvider;
import org.hibernate.jpa.boot.spi.IntegratorProvider;
import org.hibernate.jpa.boot.spi.JpaSettings;
import org.hibernate.resource.jdbc.spi.StatementInspector;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.BeanUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.jdbc.UncategorizedSQLException;
import org.springframework.orm.jpa.JpaVendorAdapter;
import org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean;
import org.springframework.util.ClassUtils;

/**
 * Starts each persistence unit that uses the routed data source. It stands in for the unit's provider, so it works for
 * the application's own factory beans and on whichever thread Hibernate is started.
 */
public final class HibernateStarter implements BeanPostProcessor {

    private final BeanFactory beans;
    private final BooleanSupplier confine;

    /** @param confine whether hand-written SQL gets the tenant filter */
    public HibernateStarter(BeanFactory beans, BooleanSupplier confine) {
        this.beans = beans;
        this.confine = confine;
    }

    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (bean instanceof LocalContainerEntityManagerFactoryBean unit
                && beans.getBean(SqlRouter.class).manages(unit.getDataSource())) {
            JpaVendorAdapter vendor = unit.getJpaVendorAdapter();
            PersistenceProvider provider = unit.getPersistenceProvider() == null && vendor != null
                    ? vendor.getPersistenceProvider()
                    : unit.getPersistenceProvider();
            if (!(provider instanceof HibernatePersistenceProvider)) {
                throw new SetupException(
                        "The persistence unit '" + name + "' does not name Hibernate as its provider.",
                        "Give it a HibernateJpaVendorAdapter.");
            }
            Starting starting = new Starting(
                    provider,
                    beans.getBean(ShardCalls.class),
                    beans.getBean(LoadedKeys.class),
                    beans.getBean(SqlSchema.class),
                    beans.getBean(SqlTables.class),
                    beans.getBean(JpaCatalog.class),
                    beans.getBean(QueryRouting.class),
                    confine.getAsBoolean() ? beans.getBean(SqlCatalog.class) : null);
            ProxyFactory proxy = new ProxyFactory(provider);
            proxy.addAdvice((MethodInterceptor) call ->
                    call.getMethod().getName().equals("createContainerEntityManagerFactory")
                                    && call.getArguments()[0] instanceof PersistenceUnitInfo info
                                    && call.getArguments()[1] instanceof Map<?, ?> given
                            ? starting.start(info, given)
                            : call.proceed());
            unit.setPersistenceProvider((PersistenceProvider) proxy.getProxy());
        }
        return bean;
    }

    /** @param filteredTables null unless hand-written SQL gets the tenant filter */
    private record Starting(
            PersistenceProvider provider,
            ShardCalls calls,
            LoadedKeys loadedKeys,
            SqlSchema schema,
            SqlTables tables,
            JpaCatalog catalog,
            QueryRouting queries,
            @Nullable SqlCatalog filteredTables) {

        EntityManagerFactory start(PersistenceUnitInfo info, Map<?, ?> given) {
            Map<String, Object> settings = new HashMap<>();
            info.getProperties().forEach((name, value) -> settings.put(name.toString(), value));
            given.forEach((name, value) -> settings.put(name.toString(), value));
            SchemaExport export = new SchemaExport(schema, settings);
            AtomicReference<Metadata> captured = new AtomicReference<>();
            addIntegrator(settings, new Integrator() {
                @Override
                public void integrate(Metadata metadata, BootstrapContext context, SessionFactoryImplementor factory) {
                    captured.set(metadata);
                }
            });
            SqlRouter router = schema.router();
            HomeStatements home = new HomeStatements(
                    router, instance(settings.get(JdbcSettings.STATEMENT_INSPECTOR), StatementInspector.class));
            SharedCollections shared = new SharedCollections(calls.scopes());
            UnlinkedChildren unlinked = new UnlinkedChildren();
            HandWrittenParts handWritten = filteredTables == null ? null : new HandWrittenParts(filteredTables);
            settings.put(JdbcSettings.STATEMENT_INSPECTOR, (StatementInspector) original -> {
                Scope scope = calls.scope();
                String sql = home.inspect(unlinked.admit(queries.fitted(shared.checked(original)), scope));
                if (handWritten != null && scope != null && scope.key() != null && handWritten.areIn(sql)) {
                    router.announce(sql, Tables.PARTLY_HAND_WRITTEN);
                }
                return sql;
            });
            NativeQueries nativeQueries = new NativeQueries(router);
            settings.put(NativeQueries.SETTING, nativeQueries);
            // Hibernate asks one shard what kind of database it is.
            String first = router.anyShard();
            EntityManagerFactory started =
                    router.asSchemaTool(first, () -> provider.createContainerEntityManagerFactory(info, settings));
            try {
                SessionFactoryImplementor factory = started.unwrap(SessionFactoryImplementor.class);
                requireRoutedConnections(info, factory, router, first);
                Metadata metadata = Objects.requireNonNull(captured.get());
                EntityMapper mapper = new EntityMapper(metadata, factory, catalog.entityKeys());
                Map<String, MappedEntity> entities = mapper.map();
                new MappingChecks(factory, tables).check(entities, mapper);
                export.run(metadata, factory);
                export.copyTemporaryTables(factory, first);
                entities.values().stream()
                        .filter(MappedEntity::ownsTable)
                        .forEach(entity -> tables.declare(
                                entity.dataset(),
                                entity.key(),
                                path -> JpaMapping.codecOf(
                                        factory.getMappingMetamodel().getEntityDescriptor(entity.name()), path)));
                tables.declareLinks(TableLinks.of(metadata, factory, mapper::isSpread));

                catalog.add(entities.values());
                mapper.forEachTable((name, distribution) -> {
                    tables.catalog().declare(Store.JDBC, name, distribution);
                    home.addTable(name, distribution);
                });
                new LeasedGenerators(factory, tables, router).install(entities.values());
                if (handWritten != null) {
                    handWritten.start(metadata);
                }
                SideSessions sideSessions = new SideSessions();
                ApplicationCallbacks callbacks = ApplicationCallbacks.install(factory, router);
                SessionShards shards = new SessionShards(calls, loadedKeys, unlinked, factory, entities);
                nativeQueries.start(factory, shards);
                BulkUnlinks unlinks = Listeners.install(
                        factory.getEventListenerRegistry(), shards, sideSessions, callbacks, mapper.associations());
                shared.install(factory, mapper.sharedCollections());
                return queries.standIn(
                        factory,
                        sideSessions,
                        unlinks,
                        entities.values().stream()
                                .filter(entity -> entity.scoped() && entity.isSpread())
                                .<Class<?>>map(MappedEntity::type)
                                .toList());
            } catch (RuntimeException refusal) {
                started.close();
                throw refusal;
            }
        }
    }

    /** A connection provider in the settings takes the place of the unit's data source. */
    private static void requireRoutedConnections(
            PersistenceUnitInfo info, SessionFactoryImplementor factory, SqlRouter router, String shard) {
        JdbcConnectionAccess access = factory.getJdbcServices().getBootstrapJdbcConnectionAccess();
        boolean routed = router.asSchemaTool(shard, () -> {
            try {
                Connection connection = access.obtainConnection();
                try {
                    return router.probe().isRouted(connection);
                } finally {
                    access.releaseConnection(connection);
                }
            } catch (SQLException failure) {
                throw new UncategorizedSQLException("Probing Hibernate's connections", null, failure);
            }
        });
        if (!routed) {
            throw new SetupException(
                    "The persistence unit '" + info.getPersistenceUnitName()
                            + "' has the routed DataSource, but Hibernate takes its connections from elsewhere.",
                    "Remove the connection provider from its settings, or have that provider use the routed DataSource.");
        }
    }

    private static void addIntegrator(Map<String, Object> settings, Integrator ours) {
        IntegratorProvider theirs = instance(settings.get(JpaSettings.INTEGRATOR_PROVIDER), IntegratorProvider.class);
        List<Integrator> all = new ArrayList<>(theirs == null ? List.of() : theirs.getIntegrators());
        all.add(ours);
        settings.put(JpaSettings.INTEGRATOR_PROVIDER, (IntegratorProvider) () -> all);
    }

    /** Hibernate takes such a setting as an object, a class or a class's name. */
    private static <T> @Nullable T instance(@Nullable Object setting, Class<T> type) {
        Object value = setting instanceof String name ? ClassUtils.resolveClassName(name, null) : setting;
        return type.cast(value instanceof Class<?> named ? BeanUtils.instantiateClass(named) : value);
    }
}
