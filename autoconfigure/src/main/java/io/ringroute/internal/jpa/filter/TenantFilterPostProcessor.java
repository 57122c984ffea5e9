package io.ringroute.internal.jpa.filter;

import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jpa.mapping.JpaCatalog;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scopes;
import java.util.Map;
import org.hibernate.cfg.QuerySettings;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean;

/** Turns the tenant filter on in each persistence unit that uses the routed data source. */
public final class TenantFilterPostProcessor implements BeanPostProcessor {

    private final BeanFactory beans;

    public TenantFilterPostProcessor(BeanFactory beans) {
        this.beans = beans;
    }

    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (bean instanceof LocalContainerEntityManagerFactoryBean unit
                && beans.getBean(SqlRouter.class).manages(unit.getDataSource())) {
            Map<String, Object> settings = unit.getJpaPropertyMap();
            if (settings.putIfAbsent(QuerySettings.SEMANTIC_QUERY_TRANSLATOR, FilteringTranslators.class.getName())
                    != null) {
                throw new SetupException(
                        "The persistence unit '" + name + "' has a query translator of its own, so its queries cannot"
                                + " be limited to a scope.",
                        "Remove " + QuerySettings.SEMANTIC_QUERY_TRANSLATOR + ".");
            }
            settings.put(
                    HibernateHook.SETTING,
                    new TenantFilter(
                            beans.getBean(Router.class),
                            beans.getBean(Scopes.class),
                            beans.getBean(JpaCatalog.class),
                            beans.getBean(SqlRouter.class)));
        }
        return bean;
    }
}
