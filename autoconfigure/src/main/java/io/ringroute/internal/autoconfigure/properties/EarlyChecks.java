package io.ringroute.internal.autoconfigure.properties;

import io.ringroute.internal.key.SetupException;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionBuilder;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** The checks that come before any bean is made, and so before any database is touched. */
public record EarlyChecks(Environment environment) implements BeanFactoryPostProcessor {

    private static final String WIRED_FOR = "ringrouteWiredStores";

    @Override
    public void postProcessBeanFactory(ConfigurableListableBeanFactory beans) {
        SettingsCheck.run(environment);
        ListedStores listed = ListedStores.in(environment);
        if (listed.mongodb()) {
            checkMongoDriver(beans);
        }
        checkWiredFor(listed, beans);
    }

    private static void checkMongoDriver(ConfigurableListableBeanFactory beans) {
        for (String type : new String[] {
            "com.mongodb.client.MongoClient",
            "org.springframework.data.mongodb.MongoDatabaseFactory",
            "org.springframework.boot.mongodb.autoconfigure.MongoProperties"
        }) {
            if (!ClassUtils.isPresent(type, beans.getBeanClassLoader())) {
                throw new SetupException(
                        "The shards have a mongodb.uri, but " + type + " is not on the class path.",
                        "Add spring-boot-starter-data-mongodb. A reactive application needs it too.");
            }
        }
    }

    /** Ahead-of-time processing freezes the bean definitions at build time. One more definition records which stores were listed then, so that a start with other stores is refused. */
    private static void checkWiredFor(ListedStores listed, ConfigurableListableBeanFactory beans) {
        if (!beans.containsBeanDefinition(WIRED_FOR)) {
            ((BeanDefinitionRegistry) beans)
                    .registerBeanDefinition(
                            WIRED_FOR,
                            BeanDefinitionBuilder.rootBeanDefinition(ListedStores.class)
                                    .addConstructorArgValue(listed.mongodb())
                                    .addConstructorArgValue(listed.jdbc())
                                    .getBeanDefinition());
        } else if (!beans.getBean(WIRED_FOR).equals(listed)) {
            throw new SetupException(
                    "The application was processed ahead of time with " + beans.getBean(WIRED_FOR)
                            + ", but is started with " + listed + ".",
                    "Process it with shards of the same stores as it runs with. Their names, number and addresses may differ.");
        }
    }
}
