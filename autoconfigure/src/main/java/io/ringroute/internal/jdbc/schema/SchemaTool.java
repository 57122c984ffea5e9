package io.ringroute.internal.jdbc.schema;

import java.io.IOException;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.ResourcePatternResolver;
import org.springframework.util.ReflectionUtils;

/**
 * Repeats a schema tool's start-up work for each shard. The tool's own bean does the work, so all of its settings,
 * callbacks and strategies apply, and the bean may be Boot's, a library's or the application's.
 */
public abstract class SchemaTool implements BeanPostProcessor {

    private static final Set<String> INITIALIZERS = Set.of("afterPropertiesSet", "migrate");

    private final BeanFactory beans;
    private final String toolName;
    private final Map<String, Object> standIns = new ConcurrentHashMap<>();

    SchemaTool(BeanFactory beans, String toolName) {
        this.beans = beans;
        this.toolName = toolName;
    }

    /** Whether the bean is one of this tool's, which does its work while it is initialized. */
    abstract boolean recognizes(Object bean);

    abstract @Nullable DataSource dataSourceOf(Object bean);

    /** Refuses the bean's scripts, before any runs on the shard, if they would insert into a partitioned table. */
    void check(Object bean, String shard, SeedGuard seeds) {}

    /** Runs before the bean works on each database. */
    abstract void prepare(Object bean, SqlSchema schema);

    /** Returns a proxy, so that Spring's call of the bean's init method can be repeated for each shard. */
    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (!recognizes(bean)) {
            return bean;
        }
        ProxyFactory proxy = new ProxyFactory(bean);
        proxy.setProxyTargetClass(true);
        proxy.addAdvice((MethodInterceptor) call -> {
            if (!INITIALIZERS.contains(call.getMethod().getName())) {
                return call.proceed();
            }
            initialize(bean, call.getMethod());
            return null;
        });
        Object standIn = proxy.getProxy();
        standIns.put(name, bean);
        return standIn;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        Object original = standIns.remove(name);
        return original != null && original.equals(AopProxyUtils.getSingletonTarget(bean)) ? original : bean;
    }

    private void initialize(Object bean, Method method) {
        SqlSchema schema = beans.getBean(SqlSchema.class);
        Runnable work = () -> {
            prepare(bean, schema);
            ReflectionUtils.invokeMethod(method, bean);
        };
        if (schema.router().manages(dataSourceOf(bean))) {
            schema.migrate(toolName, shard -> {
                check(bean, shard, schema.seeds());
                work.run();
            });
        } else {
            work.run();
        }
    }

    /** The scripts at a location. An unreadable location gives none, because the tool itself will report it. */
    static Stream<Resource> readable(ResourcePatternResolver resources, String pattern) {
        try {
            return Stream.of(resources.getResources(pattern)).filter(Resource::isReadable);
        } catch (IOException unreadable) {
            return Stream.empty();
        }
    }
}
