package io.ringroute.internal.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfigurationImportSelector;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.core.io.DefaultResourceLoader;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.mock.env.MockEnvironment;

/** Applications name the auto-configurations in {@code exclude}, so the names of release 0.1.0 must keep working. */
class ExclusionTest {

    @EnableAutoConfiguration
    private interface Application {}

    static Stream<String> released() {
        return Stream.of(
                        "",
                        "Endpoint",
                        "Pools",
                        "DefaultPool",
                        "Sql",
                        "Jpa",
                        "Tenant",
                        "Schema",
                        "Mongo",
                        "ReactiveMongo",
                        "OwnMongo",
                        "Repositories",
                        "Insight",
                        "Health")
                .map(name -> "io.ringroute.internal.autoconfigure.Ringroute" + name + "AutoConfiguration");
    }

    @ParameterizedTest
    @MethodSource("released")
    void excludingOneLeavesTheOthers(String excluded) {
        assertThat(importsWithout(excluded))
                .doesNotContain(excluded)
                .containsAll(released().filter(name -> !name.equals(excluded)).toList());
    }

    /** What Boot imports, before the conditions on each class are read. */
    private List<String> importsWithout(String excluded) {
        AutoConfigurationImportSelector selector = new AutoConfigurationImportSelector();
        selector.setBeanClassLoader(getClass().getClassLoader());
        selector.setBeanFactory(new DefaultListableBeanFactory());
        selector.setResourceLoader(new DefaultResourceLoader());
        selector.setEnvironment(new MockEnvironment().withProperty("spring.autoconfigure.exclude", excluded));
        return List.of(selector.selectImports(AnnotationMetadata.introspect(Application.class)));
    }
}
