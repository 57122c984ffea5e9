package io.ringroute.internal.autoconfigure.testing;

import io.ringroute.TenantSource;
import java.util.List;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.annotation.AnnotatedBeanDefinition;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.boot.autoconfigure.AutoConfigurationPackages;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.ClassPathScanningCandidateComponentProvider;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.util.ClassUtils;

/** A test slice skips the application's {@link TenantSource} bean, and would then require no scope. This puts it back. */
public record SliceTenantSource(BeanFactory beans, Environment environment) implements ImportBeanDefinitionRegistrar {

    private static final String NAME = "ringrouteSliceTenantSource";

    @Override
    public void registerBeanDefinitions(AnnotationMetadata importer, BeanDefinitionRegistry registry) {
        if (!AutoConfigurationPackages.has(beans)
                || ((ListableBeanFactory) beans).getBeanNamesForType(TenantSource.class, true, false).length > 0) {
            return;
        }
        var scanner = new ClassPathScanningCandidateComponentProvider(true, environment);
        scanner.addExcludeFilter((reader, readers) ->
                reader.getAnnotationMetadata().isAnnotated("org.springframework.boot.test.context.TestComponent"));
        List<BeanDefinition> components = AutoConfigurationPackages.get(beans).stream()
                .flatMap(name -> scanner.findCandidateComponents(name).stream())
                .toList();
        for (BeanDefinition component : components) {
            AnnotationMetadata type = ((AnnotatedBeanDefinition) component).getMetadata();
            if (isSource(type.getClassName())) {
                // Only a web slice asks for the bean, so a data slice does without its dependencies.
                component.setLazyInit(true);
                registry.registerBeanDefinition(NAME, component);
                return;
            } else if (declaresSource(type)) {
                registry.registerBeanDefinition(NAME, standIn(type.getClassName()));
                return;
            }
        }
    }

    /** A method's own condition may well be false in the application too. */
    private static boolean declaresSource(AnnotationMetadata type) {
        return type.getAnnotatedMethods(Bean.class.getName()).stream()
                .anyMatch(method ->
                        !method.isAnnotated(Conditional.class.getName()) && isSource(method.getReturnTypeName()));
    }

    private static boolean isSource(String type) {
        return ClassUtils.isPresent(type, null)
                && TenantSource.class.isAssignableFrom(ClassUtils.resolveClassName(type, null));
    }

    /** The configuration's other beans may not fit the slice, so the test must choose to import it. */
    private static BeanDefinition standIn(String configuration) {
        return new RootBeanDefinition(TenantSource.class, () -> (request, principal) -> {
            throw new IllegalStateException("This test slice leaves out " + configuration
                    + ", which declares the TenantSource. Add that class to the test with @Import.");
        });
    }
}
