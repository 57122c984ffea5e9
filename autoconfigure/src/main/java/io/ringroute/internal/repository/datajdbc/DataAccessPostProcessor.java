package io.ringroute.internal.repository.datajdbc;

import io.ringroute.internal.jdbc.SqlRouter;
import io.ringroute.internal.repository.ShardCalls;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.data.jdbc.core.convert.DataAccessStrategy;
import org.springframework.jdbc.support.JdbcAccessor;

/** Routes each of Spring Data JDBC's access strategies that uses the routed data source. */
public final class DataAccessPostProcessor implements BeanPostProcessor {

    private final BeanFactory beans;

    public DataAccessPostProcessor(BeanFactory beans) {
        this.beans = beans;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        return bean instanceof DataAccessStrategy access && usesShards(access, beans.getBean(SqlRouter.class))
                ? new RoutedDataAccess(access, beans.getBean(ShardCalls.class), beans.getBean(AggregateCatalog.class))
                : bean;
    }

    static boolean usesShards(DataAccessStrategy access, SqlRouter router) {
        return access.getJdbcOperations().getJdbcOperations() instanceof JdbcAccessor template
                && router.manages(template.getDataSource());
    }
}
