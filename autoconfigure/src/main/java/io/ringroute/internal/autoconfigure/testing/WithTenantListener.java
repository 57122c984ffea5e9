package io.ringroute.internal.autoconfigure.testing;

import io.ringroute.WithTenant;
import io.ringroute.internal.autoconfigure.properties.OnRingroute;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import org.springframework.context.ApplicationContext;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.test.context.TestContext;
import org.springframework.test.context.TestContextAnnotationUtils;
import org.springframework.test.context.support.AbstractTestExecutionListener;

/** Opens and closes the scope of {@link WithTenant}. */
public final class WithTenantListener extends AbstractTestExecutionListener {

    private static final String CLOSE = WithTenantListener.class.getName();

    /** After the context has been replaced if it was dirty (3000), and before the transaction (4000) and scripts (5000). */
    @Override
    public int getOrder() {
        return 3500;
    }

    @Override
    public void beforeTestMethod(TestContext test) {
        WithTenant tenant = AnnotatedElementUtils.findMergedAnnotation(test.getTestMethod(), WithTenant.class);
        if (tenant == null) {
            tenant = TestContextAnnotationUtils.findMergedAnnotation(test.getTestClass(), WithTenant.class);
        }
        if (tenant == null) {
            return;
        }
        ApplicationContext context = test.getApplicationContext();
        Scopes scopes = context.getBeanProvider(Scopes.class).getIfAvailable();
        if (scopes != null) {
            Scope previous = scopes.swap(Scope.of(Key.of(tenant.value())));
            test.setAttribute(CLOSE, (Runnable) () -> scopes.swap(previous));
        } else if (OnRingroute.isEnabled(context.getEnvironment())) {
            throw new IllegalStateException(
                    test.getTestClass().getSimpleName()
                            + " has @WithTenant, but its context lacks Ringroute. Use @SpringBootTest, or a slice for data or the web.");
        }
    }

    @Override
    public void afterTestMethod(TestContext test) {
        if (test.removeAttribute(CLOSE) instanceof Runnable close) {
            close.run();
        }
    }
}
