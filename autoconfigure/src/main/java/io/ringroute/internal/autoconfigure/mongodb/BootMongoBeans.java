package io.ringroute.internal.autoconfigure.mongodb;

import io.ringroute.internal.autoconfigure.properties.ListedStores;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.core.env.Environment;

/** Removes Boot's MongoDB beans, or makes them lazy, where they would connect to localhost and do not back off. */
public record BootMongoBeans(Environment environment) implements BeanFactoryPostProcessor {

    @Override
    public void postProcessBeanFactory(ConfigurableListableBeanFactory beans) {
        boolean listed = ListedStores.in(environment).mongodb();
        if (!listed && MongoUse.isUsed(beans, environment)) {
            return;
        }
        for (String name : MongoUse.bootsBeans(beans)) {
            if (name.equals("mongoHealthContributor") || (listed && name.equals("reactiveStreamsMongoClient"))) {
                ((BeanDefinitionRegistry) beans).removeBeanDefinition(name);
            } else if (!listed) {
                // Still there for an application that turns out to inject one.
                beans.getBeanDefinition(name).setLazyInit(true);
            }
        }
    }
}
