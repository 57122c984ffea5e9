package io.ringroute.testing;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.util.stream.Stream;
import org.junit.jupiter.api.TestTemplate;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;
import org.junit.jupiter.params.ParameterInfo;

/**
 * In a class that is parameterized by the SQL product, a test of what only some products have. For the others it does not
 * exist, so that a skipped test always means a missing prerequisite.
 */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@TestTemplate
@ExtendWith(TestOn.Products.class)
public @interface TestOn {

    String[] value();

    final class Products implements TestTemplateInvocationContextProvider {

        @Override
        public boolean supportsTestTemplate(ExtensionContext context) {
            return true;
        }

        @Override
        public boolean mayReturnZeroTestTemplateInvocationContexts(ExtensionContext context) {
            return true;
        }

        @Override
        public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(ExtensionContext context) {
            String product = ParameterInfo.get(context).getArguments().getString(0);
            return Stream.of(context.getRequiredTestMethod()
                            .getAnnotation(TestOn.class)
                            .value())
                    .filter(product::equals)
                    .map(each -> new TestTemplateInvocationContext() {});
        }
    }
}
