package io.ringroute.internal.autoconfigure.mongodb;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.data.mongodb.autoconfigure.DataMongoAutoConfiguration;
import org.springframework.boot.data.mongodb.autoconfigure.DataMongoReactiveAutoConfiguration;
import org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration;
import org.springframework.boot.mongodb.autoconfigure.MongoReactiveAutoConfiguration;
import org.springframework.context.annotation.AnnotatedBeanDefinitionReader;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.ConfigurationClassPostProcessor;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.io.DefaultResourceLoader;
import org.springframework.data.mongodb.core.convert.MongoCustomConversions;

class MongoUseTest {

    @ImportAutoConfiguration({
        MongoAutoConfiguration.class,
        MongoReactiveAutoConfiguration.class,
        DataMongoAutoConfiguration.class,
        DataMongoReactiveAutoConfiguration.class
    })
    static class Application {

        @Bean
        MongoCustomConversions ownConversions() {
            return MongoCustomConversions.create(conversions -> {});
        }
    }

    /** Only definitions are loaded, so no client is opened. */
    @Test
    void findsEveryBeanOfBootsAndNoneOfTheApplications() {
        DefaultListableBeanFactory beans = new DefaultListableBeanFactory();
        new AnnotatedBeanDefinitionReader(beans).registerBean(Application.class, "application");
        ConfigurationClassPostProcessor reader = new ConfigurationClassPostProcessor();
        reader.setEnvironment(new StandardEnvironment());
        reader.setResourceLoader(new DefaultResourceLoader());
        reader.postProcessBeanDefinitionRegistry(beans);

        assertThat(MongoUse.bootsBeans(beans))
                .contains("mongo", "reactiveStreamsMongoClient", "mongoDatabaseFactory", "mongoTemplate")
                .containsAll(Stream.of(beans.getBeanDefinitionNames())
                        .filter(name -> name.matches("(?i).*(mongo|netty|gridfs).*"))
                        .toList())
                .doesNotContain("application", "ownConversions");
    }
}
