package io.ringroute.internal.mongodb.spring;

import io.ringroute.internal.mongodb.key.EntityHints;
import io.ringroute.internal.mongodb.request.Results;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import java.util.Iterator;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.data.mongodb.repository.support.MongoRepositoryFactoryBean;
import org.springframework.data.repository.CrudRepository;
import org.springframework.data.repository.core.RepositoryInformation;

/** Gives a repository's {@code delete(entity)} and {@code deleteAll(entities)} the entities' keys. */
public final class RepositoryDeletes implements BeanPostProcessor {

    private final Supplier<MongoRouter> router;

    public RepositoryDeletes(Supplier<MongoRouter> router) {
        this.router = router;
    }

    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (bean instanceof MongoRepositoryFactoryBean<?, ?, ?> repository) {
            repository.addRepositoryFactoryCustomizer(factory -> factory.addRepositoryProxyPostProcessor(this::advise));
        }
        return bean;
    }

    private void advise(ProxyFactory proxy, RepositoryInformation information) {
        proxy.addAdvice((MethodInterceptor) invocation -> {
            String method = invocation.getMethod().getName();
            Object[] arguments = invocation.getArguments();
            if (arguments.length != 1
                    || !(method.equals("delete") || method.equals("deleteAll"))
                    || invocation.getMethod().getDeclaringClass() != CrudRepository.class) {
                return invocation.proceed();
            }
            EntityHints hints = router.get().hints();
            Object outer = hints.swap(arguments[0]);
            try {
                // The repository deletes each entity as it takes it from the iterable.
                if (method.equals("deleteAll")
                        && arguments[0] instanceof Iterable<?> entities
                        && !information.isCustomMethod(invocation.getMethod())) {
                    arguments[0] = (Iterable<Object>) () -> announcing(entities.iterator(), hints);
                }
                return invocation.proceed();
            } finally {
                hints.swap(outer);
            }
        });
    }

    private static Iterator<Object> announcing(Iterator<?> entities, EntityHints hints) {
        return new Results<>(entities, () -> {}).<Object>map(entity -> {
            hints.swap(entity);
            return entity;
        });
    }
}
