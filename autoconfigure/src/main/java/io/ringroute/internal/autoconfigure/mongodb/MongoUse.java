package io.ringroute.internal.autoconfigure.mongodb;

import io.ringroute.internal.autoconfigure.properties.ListedStores;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.beans.factory.annotation.AnnotatedBeanDefinition;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfigurationPackages;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.mongodb.autoconfigure.MongoConnectionDetails;
import org.springframework.boot.persistence.autoconfigure.EntityScanPackages;
import org.springframework.context.annotation.ClassPathScanningCandidateComponentProvider;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Import;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.core.type.filter.AnnotationTypeFilter;
import org.springframework.data.mongodb.MongoDatabaseFactory;

/** The starter always brings the MongoDB driver, so whether an application uses MongoDB is read from what it defines. */
public final class MongoUse {

    /** Given by name, because several of them cannot be loaded without an optional dependency. */
    private static final List<String> BOOTS_AUTO_CONFIGURATIONS = List.of(
            "org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration",
            "org.springframework.boot.mongodb.autoconfigure.MongoReactiveAutoConfiguration",
            "org.springframework.boot.mongodb.autoconfigure.health.MongoHealthContributorAutoConfiguration",
            "org.springframework.boot.mongodb.autoconfigure.health.MongoReactiveHealthContributorAutoConfiguration",
            "org.springframework.boot.mongodb.autoconfigure.metrics.MongoMetricsAutoConfiguration",
            "org.springframework.boot.data.mongodb.autoconfigure.DataMongoAutoConfiguration",
            "org.springframework.boot.data.mongodb.autoconfigure.DataMongoReactiveAutoConfiguration");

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
                        .anyMatch(Predicate.not(bootsBeans(beans)::contains))
                || Stream.of(beans.getBeanDefinitionNames())
                        .anyMatch(name -> String.valueOf(
                                        beans.getBeanDefinition(name).getBeanClassName())
                                .endsWith("MongoRepositoryFactoryBean"))
                || hasDocuments(beans, environment);
    }

    /** The names of the beans that Boot's MongoDB auto-configurations define, directly or through other classes. */
    static Set<String> bootsBeans(ConfigurableListableBeanFactory beans) {
        Map<String, List<String>> namesByClass = Stream.of(beans.getBeanDefinitionNames())
                .collect(Collectors.groupingBy(name -> definingClass(beans.getBeanDefinition(name))));
        Set<String> found = new HashSet<>();
        Deque<String> classes = new ArrayDeque<>(BOOTS_AUTO_CONFIGURATIONS);
        while (!classes.isEmpty()) {
            for (String name : namesByClass.getOrDefault(classes.pop(), List.of())) {
                if (found.add(name) && beans.getBeanDefinition(name) instanceof AnnotatedBeanDefinition definition) {
                    AnnotationMetadata type = definition.getMetadata();
                    Collections.addAll(classes, type.getMemberClassNames());
                    Stream.of(Import.class, EnableConfigurationProperties.class)
                            .map(type.getAnnotations()::get)
                            .filter(MergedAnnotation::isPresent)
                            .forEach(annotation -> Collections.addAll(classes, annotation.getStringArray("value")));
                }
            }
        }
        return found;
    }

    private static String definingClass(BeanDefinition definition) {
        return definition instanceof AnnotatedBeanDefinition annotated && annotated.getFactoryMethodMetadata() != null
                ? annotated.getFactoryMethodMetadata().getDeclaringClassName()
                : String.valueOf(definition.getBeanClassName());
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
