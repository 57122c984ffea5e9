package io.ringroute.internal.tenant;

import java.util.List;
import java.util.function.Supplier;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.core.task.TaskDecorator;
import org.springframework.core.task.support.CompositeTaskDecorator;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

/** Has the application's own executor beans carry the scope, around whatever decorator they have. */
public final class ExecutorPostProcessor implements BeanPostProcessor {

    private final Supplier<ScopeTaskDecorator> decorator;

    public ExecutorPostProcessor(Supplier<ScopeTaskDecorator> decorator) {
        this.decorator = decorator;
    }

    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (bean instanceof ThreadPoolTaskExecutor executor) {
            executor.setTaskDecorator(decoratorFor(executor));
        } else if (bean instanceof SimpleAsyncTaskExecutor executor) {
            executor.setTaskDecorator(decoratorFor(executor));
        }
        return bean;
    }

    private TaskDecorator decoratorFor(Object executor) {
        // Neither class has a getter.
        Object existing = new DirectFieldAccessor(executor).getPropertyValue("taskDecorator");
        return existing instanceof TaskDecorator own && !(own instanceof ScopeTaskDecorator)
                ? new CompositeTaskDecorator(List.of(own, decorator.get()))
                : decorator.get();
    }
}
