package io.ringroute.internal.mybatis;

import io.ringroute.internal.scope.Scopes;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.apache.ibatis.executor.Executor;
import org.apache.ibatis.plugin.Interceptor;
import org.apache.ibatis.plugin.Invocation;
import org.apache.ibatis.session.Configuration;
import org.apache.ibatis.session.SqlSession;
import org.apache.ibatis.session.SqlSessionFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;

/** Gives each session of a {@code SqlSessionFactory} or {@code SqlSessionTemplate} bean a {@link ScopedExecutor}. */
public final class MyBatisPostProcessor implements BeanPostProcessor {

    private final Supplier<Scopes> scopes;
    private final LongSupplier topologyVersion;

    public MyBatisPostProcessor(Supplier<Scopes> scopes, LongSupplier topologyVersion) {
        this.scopes = scopes;
        this.topologyVersion = topologyVersion;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof SqlSessionFactory factory) {
            install(factory.getConfiguration());
        } else if (bean instanceof SqlSession template) {
            install(template.getConfiguration());
        }
        return bean;
    }

    /** The plugin goes below the application's own, so that those still see each call as MyBatis makes it. */
    private synchronized void install(Configuration configuration) {
        MyBatisFields fields = new MyBatisFields();
        List<Interceptor> plugins = fields.pluginsOf(configuration);
        if (plugins.stream().noneMatch(ScopePlugin.class::isInstance)) {
            plugins.add(0, new ScopePlugin(fields, scopes, topologyVersion));
        }
    }

    private record ScopePlugin(MyBatisFields fields, Supplier<Scopes> scopes, LongSupplier topologyVersion)
            implements Interceptor {

        @Override
        public Object plugin(Object target) {
            return target instanceof Executor executor
                    ? ScopedExecutor.around(executor, fields.baseOf(executor), scopes.get(), topologyVersion)
                    : target;
        }

        @Override
        public Object intercept(Invocation call) throws Throwable {
            return call.proceed();
        }
    }
}
