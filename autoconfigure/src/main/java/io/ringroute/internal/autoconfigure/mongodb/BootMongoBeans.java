package io.ringroute.internal.autoconfigure.mongodb;

import io.ringroute.internal.autoconfigure.properties.ListedStores;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.core.env.Environment;

/** Keeps the clients that Boot would open to localhost from opening, where they do not back off by themselves. */
public record BootMongoBeans(Environment environment) implements BeanFactoryPostProcessor {

    @Override
    public void postProcessBeanFactory(ConfigurableListableBeanFactory beans) {
        boolean listed = ListedStores.in(environment).mongodb();
        if (!listed && MongoUse.isUsed(beans, environment)) {
            return;
        }
        for (String name : beans.getBeanDefinitionNames()) {
            if (!MongoUse.isFromBoot(beans.getBeanDefinition(name))) {
                continue;
            }
            if (name.equals("mongoHealthContributor") || (listed && name.equals("reactiveStreamsMongoClient"))) {
                ((BeanDefinitionRegistry) beans).removeBeanDefinition(name);
            } else if (!listed) {
                // Still there for an application that turns out to inject one.
                beans.getBeanDefinition(name).setLazyInit(true);
            }
        }
    }
}
