package io.ringroute.internal.jdbc.routing;

import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.AbstractBeanDefinition;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;

/**
 * With no shards listed, routes the connections of the application's own data source. The bean keeps its name and its
 * class, so that whatever injects or inspects it goes on working.
 */
public final class DataSourceAdopter implements BeanPostProcessor {

    private final ConfigurableListableBeanFactory beans;
    private final SingletonSupplier<SqlRouter> router;
    private volatile @Nullable DataSource original;

    public DataSourceAdopter(ConfigurableListableBeanFactory beans) {
        this.beans = beans;
        // Lazy, because the router needs the stored topology, which is read through this very data source.
        router = SingletonSupplier.of(() -> beans.getBean(SqlRouter.class));
    }

    /** The data source as the application made it. */
    public DataSource originalOf(DataSource bean) {
        return Objects.requireNonNullElse(original, bean);
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (!(bean instanceof DataSource dataSource) || !isTheMainOne(name)) {
            return bean;
        }
        original = dataSource;
        ProxyFactory proxy = new ProxyFactory(bean);
        int modifiers = bean.getClass().getModifiers();
        proxy.setProxyTargetClass(Modifier.isPublic(modifiers) && !Modifier.isFinal(modifiers));
        proxy.addAdvice((MethodInterceptor) this::invoke);
        return proxy.getProxy(ClassUtils.getDefaultClassLoader());
    }

    private boolean isTheMainOne(String name) {
        List<String> candidates = Stream.of(beans.getBeanNamesForType(DataSource.class, true, false))
                .filter(beans::containsBeanDefinition)
                .filter(each -> beans.getBeanDefinition(each).isAutowireCandidate())
                .filter(each -> !(beans.getBeanDefinition(each) instanceof AbstractBeanDefinition definition)
                        || (definition.isDefaultCandidate() && !definition.isFallback()))
                .toList();
        return candidates.contains(name)
                && (candidates.size() == 1 || beans.getBeanDefinition(name).isPrimary());
    }

    private @Nullable Object invoke(MethodInvocation call) throws Throwable {
        String method = call.getMethod().getName();
        @Nullable Object[] arguments = call.getArguments();
        if (method.equals("getConnection") && arguments.length == 0) {
            return router.obtain().dataSource().getConnection();
        }
        boolean wantsRouter = arguments.length == 1
                && (arguments[0] == RoutingDataSource.class || arguments[0] == AbstractRoutingDataSource.class);
        if (wantsRouter && method.equals("isWrapperFor")) {
            return true;
        }
        return wantsRouter && method.equals("unwrap") ? router.obtain().dataSource() : call.proceed();
    }
}
