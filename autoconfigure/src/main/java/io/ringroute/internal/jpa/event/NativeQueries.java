package io.ringroute.internal.jpa.event;

import io.ringroute.internal.jdbc.routing.Author;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.key.SetupException;
import java.util.Map;
import org.hibernate.boot.registry.StandardServiceInitiator;
import org.hibernate.boot.registry.StandardServiceRegistryBuilder;
import org.hibernate.engine.jdbc.internal.JdbcServicesImpl;
import org.hibernate.engine.jdbc.spi.JdbcServices;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.query.results.ResultSetMapping;
import org.hibernate.service.spi.ServiceContributor;
import org.hibernate.service.spi.ServiceRegistryImplementor;
import org.hibernate.sql.exec.internal.JdbcOperationQueryMutationNative;
import org.hibernate.sql.exec.internal.JdbcOperationQuerySelect;
import org.hibernate.sql.exec.internal.JdbcSelectExecutorStandardImpl;
import org.hibernate.sql.exec.internal.StandardJdbcMutationExecutor;
import org.hibernate.sql.exec.spi.ExecutionContext;
import org.hibernate.sql.exec.spi.JdbcMutationExecutor;
import org.hibernate.sql.exec.spi.JdbcParameterBindings;
import org.hibernate.sql.exec.spi.JdbcSelect;
import org.hibernate.sql.exec.spi.JdbcSelectExecutor;
import org.hibernate.sql.results.spi.ResultsConsumer;
import org.hibernate.sql.results.spi.RowTransformer;
import org.jspecify.annotations.Nullable;

/**
 * Tells native queries from Hibernate's own statements. Every query passes Hibernate's two executors, however it was made
 * or unwrapped, so this stands in for them.
 */
public final class NativeQueries implements JdbcSelectExecutor, StandardServiceInitiator<JdbcServices> {

    /** The Hibernate setting that holds a persistence unit's instance. */
    public static final String SETTING = NativeQueries.class.getName();

    /** Found by Hibernate as a service. It does nothing for a persistence unit that is not routed. */
    public static final class Contributor implements ServiceContributor {
        @Override
        public void contribute(StandardServiceRegistryBuilder registry) {
            if (registry.getSettings().get(SETTING) instanceof NativeQueries queries) {
                registry.addInitiator(queries);
            }
        }
    }

    private final SqlRouter sql;
    private final JdbcMutationExecutor mutations;
    private volatile @Nullable SessionShards shards;

    public NativeQueries(SqlRouter sql) {
        this.sql = sql;
        mutations = (mutation, bindings, prepare, check, context) -> StandardJdbcMutationExecutor.INSTANCE.execute(
                mutation,
                bindings,
                mutation instanceof JdbcOperationQueryMutationNative
                        ? text -> sql.writtenBy(Author.text(false, null), () -> prepare.apply(text))
                        : prepare,
                check,
                context);
    }

    /** Stops the start unless Hibernate has taken the executors. */
    @SuppressWarnings("ReferenceEquality") // The very object must come back.
    public void start(SessionFactoryImplementor factory, SessionShards started) {
        if (factory.getJdbcServices().getJdbcSelectExecutor() != this) {
            throw new SetupException(
                    "Hibernate did not load Ringroute's JdbcServices, so native queries would not be routed or filtered.",
                    "Keep the files in Ringroute's META-INF/services when you repackage the application, and let no other"
                            + " library replace that service.");
        }
        shards = started;
    }

    @Override
    public Class<JdbcServices> getServiceInitiated() {
        return JdbcServices.class;
    }

    @Override
    @SuppressWarnings("serial") // Hibernate does not serialise its services.
    public JdbcServices initiateService(Map<String, Object> settings, ServiceRegistryImplementor registry) {
        return new JdbcServicesImpl(registry) {
            @Override
            public JdbcSelectExecutor getJdbcSelectExecutor() {
                return NativeQueries.this;
            }

            @Override
            public JdbcMutationExecutor getJdbcMutationExecutor() {
                return mutations;
            }
        };
    }

    @Override
    public <T, R> T executeQuery(
            JdbcSelect select,
            JdbcParameterBindings bindings,
            ExecutionContext context,
            RowTransformer<R> transformer,
            Class<R> type,
            StatementCreator creator,
            ResultsConsumer<T, R> consumer) {
        return executeQuery(select, bindings, context, transformer, type, -1, creator, consumer);
    }

    @Override
    public <T, R> T executeQuery(
            JdbcSelect select,
            JdbcParameterBindings bindings,
            ExecutionContext context,
            RowTransformer<R> transformer,
            Class<R> type,
            int expectedRows,
            StatementCreator creator,
            ResultsConsumer<T, R> consumer) {
        SharedSessionContractImplementor session = context.getSession();
        boolean handWritten = select.getJdbcValuesMappingProducer() instanceof ResultSetMapping;
        String rowShard = SessionOrigins.rowShardOf(session);
        JdbcSelectExecutor standard = JdbcSelectExecutorStandardImpl.INSTANCE;
        if (handWritten || (sql.isReadingRendered() && rowShard == null)) {
            Author author = Author.text(!handWritten, shard -> rowIsFrom(session, shard));
            StatementCreator byText = (own, text) -> sql.writtenBy(author, () -> creator.createStatement(own, text));
            return standard.executeQuery(select, bindings, context, transformer, type, expectedRows, byText, consumer);
        } else if (rowShard == null && select instanceof JdbcOperationQuerySelect) {
            return standard.executeQuery(select, bindings, context, transformer, type, expectedRows, creator, consumer);
        }
        // Hibernate does not announce what it sends around a select, to set a lock's timeout say.
        return sql.writtenBy(
                Author.mapper(rowShard),
                () -> standard.executeQuery(
                        select, bindings, context, transformer, type, expectedRows, creator, consumer));
    }

    private void rowIsFrom(SharedSessionContractImplementor session, @Nullable String shard) {
        SessionShards started = shards;
        if (started != null) {
            started.origins(session).rowIsFrom(shard);
        }
    }
}
