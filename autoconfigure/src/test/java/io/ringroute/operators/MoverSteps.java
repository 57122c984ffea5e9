package io.ringroute.operators;

import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Transfer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;

/** Lets a test act once, on the mover's thread, at a step such as "before-remove" or "after-publish". */
final class MoverSteps implements BeanPostProcessor {

    private final Map<String, Runnable> actions = new ConcurrentHashMap<>();

    void at(String step, Runnable action) {
        actions.put(step, action);
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (!(bean instanceof MovableStore || bean instanceof Transfer)) {
            return bean;
        }
        ProxyFactory factory = new ProxyFactory(bean);
        factory.addAdvice((MethodInterceptor) call -> {
            reach("before-" + call.getMethod().getName());
            Object result = call.proceed();
            reach("after-" + call.getMethod().getName());
            return postProcessAfterInitialization(result, name);
        });
        return factory.getProxy();
    }

    private void reach(String step) {
        Runnable action = actions.remove(step);
        if (action != null) {
            action.run();
        }
    }
}
