package io.ringroute.internal.relational.repository;

import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.key.PrivateField;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.key.SpringField;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.relational.Unrouted;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.Advisor;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.target.SingletonTargetSource;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.data.repository.core.NamedQueries;
import org.springframework.data.repository.core.RepositoryInformation;
import org.springframework.data.repository.core.RepositoryMetadata;
import org.springframework.data.repository.core.support.AbstractRepositoryMetadata;
import org.springframework.data.repository.core.support.MethodInvocationValidator;
import org.springframework.data.repository.core.support.RepositoryFactoryBeanSupport;
import org.springframework.data.repository.core.support.TransactionalRepositoryFactoryBeanSupport;

/**
 * Puts routing around each SQL repository, outside the repository's own transaction. A repository of an entity with a
 * key that cannot be routed stops the start, even if it is lazy.
 */
public final class RepositoryPostProcessor implements BeanPostProcessor, SmartInitializingSingleton {

    /** A query from a properties file must not be mistaken for a derived one. */
    private final PrivateField<NamedQueries> namedQueries = SpringField.REPOSITORY_NAMED_QUERIES.as(NamedQueries.class);

    private final EntityKeys keys = new EntityKeys();
    private final Map<String, RepositoryAdapter> routed = new ConcurrentHashMap<>();
    private final ListableBeanFactory beans;

    public RepositoryPostProcessor(ListableBeanFactory beans) {
        this.beans = beans;
    }

    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (bean instanceof TransactionalRepositoryFactoryBeanSupport<?, ?, ?> factoryBean) {
            factoryBean.addRepositoryFactoryCustomizer(factory -> factory.addRepositoryProxyPostProcessor(
                    (proxy, repository) -> advise(name, factoryBean, proxy, repository)));
        }
        return bean;
    }

    @Override
    public void afterSingletonsInstantiated() {
        for (String factory : beans.getBeanNamesForType(TransactionalRepositoryFactoryBeanSupport.class, true, false)) {
            String name = BeanFactoryUtils.transformedBeanName(factory);
            RepositoryMetadata repository = AbstractRepositoryMetadata.getMetadata(
                    ((RepositoryFactoryBeanSupport<?, ?, ?>) beans.getBean(factory)).getObjectType());
            if (keys.of(repository.getDomainType()) != null) {
                beans.getBean(name);
                RepositoryAdapter adapter = routed.get(name);
                if (adapter == null || !adapter.table().isPartitioned()) {
                    throw unrouted(repository);
                }
            }
        }
    }

    private static SetupException unrouted(RepositoryMetadata repository) {
        return Unrouted.refusal(
                "The repository " + repository.getRepositoryInterface().getSimpleName(),
                repository.getDomainType(),
                "Build it on the routed DataSource, with the factory bean and base class of Spring Data JPA or JDBC, or subclasses of them.");
    }

    private void advise(
            String name,
            RepositoryFactoryBeanSupport<?, ?, ?> factoryBean,
            ProxyFactory proxy,
            RepositoryInformation repository) {
        RepositoryAdapter adapter = beans.getBeanProvider(RepositoryModule.class).stream()
                .map(module ->
                        module.adapt(factoryBean, repository, targetOf(proxy), namedQueries.require(factoryBean)))
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
        if (adapter == null && keys.of(repository.getDomainType()) != null) {
            throw unrouted(repository);
        } else if (adapter != null) {
            routed.put(name, adapter);
            // The check for a null result must see the merged answer, not one shard's.
            Advisor[] advisors = proxy.getAdvisors();
            int position = advisors.length > 0 && advisors[0].getAdvice() instanceof MethodInvocationValidator ? 1 : 0;
            RepositoryRouting routing = new RepositoryRouting(beans.getBean(ShardCalls.class), adapter, repository);
            proxy.addAdvice(position, routing);
            proxy.addAdvice((MethodInterceptor) routing::aroundMethod);
            proxy.addAdvice(Invocations.INNERMOST);
        }
    }

    private static Object targetOf(ProxyFactory proxy) {
        return ((SingletonTargetSource) proxy.getTargetSource()).getTarget();
    }
}
