package io.ringroute.internal.jpa.query;

import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.relational.Unrouted;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.metamodel.EntityType;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.orm.jpa.AbstractEntityManagerFactoryBean;

/** Stops the start if an entity with a key belongs to a factory that is not routed, whoever built that factory. */
public final class EntityManagerFactoryCheck implements BeanPostProcessor, SmartInitializingSingleton {

    private final EntityKeys keys = new EntityKeys();
    private final Set<String> startingInBackground = ConcurrentHashMap.newKeySet();
    private final ListableBeanFactory beans;
    private final Predicate<EntityManagerFactory> isRouted;

    public EntityManagerFactoryCheck(ListableBeanFactory beans, Predicate<EntityManagerFactory> isRouted) {
        this.beans = beans;
        this.isRouted = isRouted;
    }

    /** Checks a factory before any other bean can use it, unless that would mean waiting for it. */
    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof AbstractEntityManagerFactoryBean unit && unit.getBootstrapExecutor() != null) {
            startingInBackground.add(name);
        } else if (bean instanceof EntityManagerFactory factory && !startingInBackground.contains(name)) {
            check(name, factory);
        }
        return bean;
    }

    @Override
    public void afterSingletonsInstantiated() {
        beans.getBeansOfType(EntityManagerFactory.class).forEach(this::check);
    }

    private void check(String name, EntityManagerFactory factory) {
        Set<EntityType<?>> entities = factory.getMetamodel().getEntities();
        if (isRouted.test(factory)) {
            return;
        }
        for (EntityType<?> entity : entities) {
            if (entity.getJavaType() != null && keys.of(entity.getJavaType()) != null) {
                throw Unrouted.refusal(
                        "The EntityManagerFactory '" + name + "'",
                        entity.getJavaType(),
                        "Declare it as a LocalContainerEntityManagerFactoryBean with Hibernate, on the routed DataSource.");
            }
        }
    }
}
