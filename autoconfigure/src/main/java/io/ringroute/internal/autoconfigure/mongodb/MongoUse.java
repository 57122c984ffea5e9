package io.ringroute.internal.autoconfigure.mongodb;

import io.ringroute.internal.autoconfigure.properties.ListedStores;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.springframework.beans.factory.annotation.AnnotatedBeanDefinition;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfigurationPackages;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.mongodb.autoconfigure.MongoConnectionDetails;
import org.springframework.boot.persistence.autoconfigure.EntityScanPackages;
import org.springframework.context.annotation.ClassPathScanningCandidateComponentProvider;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.core.type.filter.AnnotationTypeFilter;
import org.springframework.data.mongodb.MongoDatabaseFactory;

/** The starter always brings the MongoDB driver, so whether an application uses MongoDB is read from what it defines. */
public final class MongoUse {

    private MongoUse() {}

    /** Shards list MongoDB databases. */
    public static final class Listed implements Condition {
        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            return ListedStores.in(context.getEnvironment()).mongodb();
        }
    }

    /** No shards are listed, and the application has a MongoDB database of its own. */
    public static final class OwnDatabase implements Condition {
        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            return ListedStores.in(context.getEnvironment()).none()
                    && isUsed(Objects.requireNonNull(context.getBeanFactory()), context.getEnvironment());
        }
    }

    static boolean isUsed(ConfigurableListableBeanFactory beans, Environment environment) {
        boolean configured = Binder.get(environment)
                .bind("spring.mongodb", Bindable.mapOf(String.class, Object.class))
                .orElseGet(Map::of)
                .keySet()
                .stream()
                .anyMatch(setting -> !setting.equals("representation"));
        return configured
                || Stream.of(
                                MongoConnectionDetails.class,
                                MongoDatabaseFactory.class,
                                com.mongodb.client.MongoClient.class)
                        .flatMap(type -> Stream.of(beans.getBeanNamesForType(type, true, false)))
                        .anyMatch(name ->
                                !beans.containsBeanDefinition(name) || !isFromBoot(beans.getBeanDefinition(name)))
                || Stream.of(beans.getBeanDefinitionNames())
                        .anyMatch(name -> String.valueOf(
                                        beans.getBeanDefinition(name).getBeanClassName())
                                .endsWith("MongoRepositoryFactoryBean"))
                || hasDocuments(beans, environment);
    }

    /** Whether the bean is one of Boot's MongoDB configuration or settings classes, or is made by one. */
    static boolean isFromBoot(BeanDefinition definition) {
        String origin =
                definition instanceof AnnotatedBeanDefinition annotated && annotated.getFactoryMethodMetadata() != null
                        ? annotated.getFactoryMethodMetadata().getDeclaringClassName()
                        : String.valueOf(definition.getBeanClassName());
        return origin.startsWith("org.springframework.boot.mongodb.autoconfigure.")
                || origin.startsWith("org.springframework.boot.data.mongodb.autoconfigure.");
    }

    private static boolean hasDocuments(ConfigurableListableBeanFactory beans, Environment environment) {
        List<String> packages = EntityScanPackages.get(beans).getPackageNames();
        if (packages.isEmpty() && AutoConfigurationPackages.has(beans)) {
            packages = AutoConfigurationPackages.get(beans);
        }
        var scanner = new ClassPathScanningCandidateComponentProvider(false, environment);
        scanner.addIncludeFilter(
                new AnnotationTypeFilter(org.springframework.data.mongodb.core.mapping.Document.class));
        return packages.stream()
                .anyMatch(name -> !scanner.findCandidateComponents(name).isEmpty());
    }
}
