package io.ringroute.internal.relational.repository;

import java.lang.reflect.UndeclaredThrowableException;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;

/** Ways to proceed with an intercepted call from inside a lambda. */
public final class Invocations {

    private static final String INNER = Invocations.class.getName();

    /** Stands in for an interceptor once the call is past the last advice. */
    private static final Object PAST = new Object();

    /** The last advice of a repository, which runs what {@link #proceedInto} left for it. */
    static final MethodInterceptor INNERMOST = invocation -> {
        ProxyMethodInvocation call = (ProxyMethodInvocation) invocation;
        return call.getUserAttribute(INNER) instanceof MethodInterceptor inner ? inner.invoke(call) : call.proceed();
    };

    /** Carries a checked exception of the user's method out through our lambdas. */
    static final class Checked extends UndeclaredThrowableException {
        private static final long serialVersionUID = 1L;

        private Checked(Throwable cause) {
            super(cause);
        }
    }

    private Invocations() {}

    public static @Nullable Object proceed(MethodInvocation invocation) {
        return run(invocation::proceed);
    }

    private interface Step {
        @Nullable
        Object run() throws Throwable;
    }

    private static @Nullable Object run(Step step) {
        try {
            return step.run();
        } catch (RuntimeException | Error unchecked) {
            throw unchecked;
        } catch (Throwable checked) {
            throw new Checked(checked);
        }
    }

    /** Proceeds through the repository's own transaction and exception translation, and then into the interceptor. */
    public static @Nullable Object proceedInto(MethodInvocation invocation, MethodInterceptor inner) {
        ProxyMethodInvocation call = (ProxyMethodInvocation) invocation;
        // Clones of an invocation on several threads may share one map of attributes.
        synchronized (inner) {
            if (call.getUserAttribute(INNER) != PAST) {
                call.setUserAttribute(INNER, inner);
            }
        }
        return call.getUserAttribute(INNER) == PAST ? run(() -> inner.invoke(call)) : proceed(call);
    }

    /** Marks a call that has reached {@link #INNERMOST}, so that {@link #proceedInto} has nothing to pass through. */
    static MethodInvocation pastLastAdvice(MethodInvocation invocation) {
        ((ProxyMethodInvocation) invocation).setUserAttribute(INNER, PAST);
        return invocation;
    }

    /** A copy that can proceed on its own, on any thread. */
    static MethodInvocation copy(MethodInvocation invocation) {
        return copyWith(invocation, invocation.getArguments());
    }

    static MethodInvocation copyWith(MethodInvocation invocation, @Nullable Object... arguments) {
        synchronized (invocation) {
            return ((ProxyMethodInvocation) invocation).invocableClone(arguments);
        }
    }
}
