package io.ringroute.internal.datajdbc;

import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.relational.MethodResults;
import io.ringroute.internal.relational.Unrouted;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Objects;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.data.jdbc.core.JdbcAggregateOperations;
import org.springframework.data.jdbc.core.convert.DataAccessStrategy;

/**
 * Routes each of Spring Data JDBC's access strategies that leads to the shards, and proves that each template there uses
 * one. A strategy or template of another database refuses aggregates that have a key.
 */
public final class DataAccessPostProcessor implements BeanPostProcessor, SmartInitializingSingleton {

    private final EntityKeys keys = new EntityKeys();
    private final ListableBeanFactory beans;

    public DataAccessPostProcessor(ListableBeanFactory beans) {
        this.beans = beans;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof DataAccessStrategy access) {
            return usesShards(access) ? beans.getBean(AggregateCatalog.class).route(access) : withoutKeys(bean, name);
        } else if (bean instanceof JdbcAggregateOperations template) {
            if (!usesShards(template.getDataAccessStrategy())) {
                return withoutKeys(bean, name);
            }
            requireRouted(template, "The JdbcAggregateOperations '" + name + "'");
        }
        return bean;
    }

    /** Creates the lazy templates, so that they are checked at the start too. */
    @Override
    public void afterSingletonsInstantiated() {
        beans.getBeansOfType(JdbcAggregateOperations.class);
    }

    private boolean usesShards(DataAccessStrategy access) {
        SqlRouter router = beans.getBeanProvider(SqlRouter.class).getIfAvailable();
        return router != null && usesShards(access, router);
    }

    static boolean usesShards(DataAccessStrategy access, SqlRouter router) {
        return router.probe().leadsToShards(access.getJdbcOperations().getJdbcOperations());
    }

    /** The self-test of a template that leads to the shards. */
    static void requireRouted(JdbcAggregateOperations template, String user) {
        RuntimeException failure = null;
        try {
            if (template.count(RoutedDataAccess.SelfTest.class) == RoutedDataAccess.SelfTest.PASSED) {
                return;
            }
        } catch (RuntimeException noSuchTable) {
            failure = noSuchTable;
        }
        throw new SetupException(
                user + " uses a DataAccessStrategy that is no bean, so it cannot be routed.",
                "Declare the strategy as a bean, and give that to the JdbcAggregateTemplate.",
                failure);
    }

    /** A template has no list of its aggregates, so each call is checked. */
    private Object withoutKeys(Object bean, String name) {
        ProxyFactory proxy = new ProxyFactory(bean);
        proxy.setProxyTargetClass(!Modifier.isFinal(bean.getClass().getModifiers()));
        proxy.addAdvice((MethodInterceptor) call -> {
            for (Class<?> type : aggregatesOf(call)) {
                if (keys.of(type) != null) {
                    throw Unrouted.refusal(
                            "The bean '" + name + "'", type, "Use one that is built on the routed DataSource.");
                }
            }
            return call.proceed();
        });
        return proxy.getProxy(bean.getClass().getClassLoader());
    }

    /** A call names its aggregate's class, or else it saves or deletes the aggregates that it is given. */
    private static List<Class<?>> aggregatesOf(MethodInvocation call) {
        @Nullable Object[] arguments = call.getArguments();
        for (Object argument : arguments) {
            if (argument instanceof Class<?> type) {
                return List.of(type);
            }
        }
        if (arguments.length != 1 || call.getMethod().getDeclaringClass() == Object.class) {
            return List.of();
        }
        Class<?> declared = call.getMethod().getParameterTypes()[0];
        if (declared == Iterable.class && arguments[0] instanceof Iterable<?> batch) {
            // The Iterable may be readable only once, so pass on the list.
            List<?> all = MethodResults.elementsOf(batch);
            arguments[0] = all;
            return all.stream()
                    .filter(Objects::nonNull)
                    .<Class<?>>map(Object::getClass)
                    .toList();
        }
        Object only = arguments[0];
        return declared == Object.class && only != null ? List.of(only.getClass()) : List.of();
    }
}
