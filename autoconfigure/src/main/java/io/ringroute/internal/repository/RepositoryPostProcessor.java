package io.ringroute.internal.repository;

import java.util.Objects;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.Advisor;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.target.SingletonTargetSource;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.data.repository.core.NamedQueries;
import org.springframework.data.repository.core.RepositoryInformation;
import org.springframework.data.repository.core.support.MethodInvocationValidator;
import org.springframework.data.repository.core.support.RepositoryFactoryBeanSupport;
import org.springframework.data.repository.core.support.TransactionalRepositoryFactoryBeanSupport;

/** Puts routing around each SQL repository, outside the repository's own transaction. */
public final class RepositoryPostProcessor implements BeanPostProcessor {

    private final ObjectProvider<RepositoryModule> modules;
    private final ObjectProvider<ShardCalls> calls;

    public RepositoryPostProcessor(ObjectProvider<RepositoryModule> modules, ObjectProvider<ShardCalls> calls) {
        this.modules = modules;
        this.calls = calls;
    }

    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (bean instanceof TransactionalRepositoryFactoryBeanSupport<?, ?, ?> factoryBean) {
            factoryBean.addRepositoryFactoryCustomizer(factory -> factory.addRepositoryProxyPostProcessor(
                    (proxy, repository) -> modules.forEach(module -> advise(module, factoryBean, proxy, repository))));
        }
        return bean;
    }

    private void advise(
            RepositoryModule module,
            RepositoryFactoryBeanSupport<?, ?, ?> factoryBean,
            ProxyFactory proxy,
            RepositoryInformation repository) {
        // There is no getter, and a query from a properties file must not be mistaken for a derived one.
        NamedQueries named = (NamedQueries) new DirectFieldAccessor(factoryBean).getPropertyValue("namedQueries");
        RepositoryAdapter adapter =
                module.adapt(factoryBean, repository, targetOf(proxy), Objects.requireNonNull(named));
        if (adapter != null) {
            // The check for a null result must see the merged answer, not one shard's.
            Advisor[] advisors = proxy.getAdvisors();
            int position = advisors.length > 0 && advisors[0].getAdvice() instanceof MethodInvocationValidator ? 1 : 0;
            RepositoryRouting routing = new RepositoryRouting(calls.getObject(), adapter, repository);
            proxy.addAdvice(position, routing);
            proxy.addAdvice((MethodInterceptor) routing::aroundMethod);
            proxy.addAdvice(Invocations.INNERMOST);
        }
    }

    private static Object targetOf(ProxyFactory proxy) {
        return ((SingletonTargetSource) proxy.getTargetSource()).getTarget();
    }
}
