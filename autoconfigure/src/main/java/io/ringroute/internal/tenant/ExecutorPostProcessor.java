package io.ringroute.internal.tenant;

import io.ringroute.internal.key.PrivateField;
import io.ringroute.internal.key.SpringField;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.core.task.TaskDecorator;
import org.springframework.core.task.support.CompositeTaskDecorator;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;

/** Has the application's own executor beans carry the scope, around whatever decorator they have. */
public final class ExecutorPostProcessor implements BeanPostProcessor {

    private final PrivateField<TaskDecorator> poolDecorator = SpringField.POOL_TASK_DECORATOR.as(TaskDecorator.class);
    private final PrivateField<TaskDecorator> simpleDecorator =
            SpringField.SIMPLE_TASK_DECORATOR.as(TaskDecorator.class);
    private final Supplier<ScopeTaskDecorator> decorator;

    public ExecutorPostProcessor(Supplier<ScopeTaskDecorator> decorator) {
        this.decorator = decorator;
    }

    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (bean instanceof ThreadPoolTaskExecutor executor) {
            executor.setTaskDecorator(around(poolDecorator.read(executor)));
        } else if (bean instanceof SimpleAsyncTaskExecutor executor) {
            executor.setTaskDecorator(around(simpleDecorator.read(executor)));
        }
        return bean;
    }

    private TaskDecorator around(@Nullable TaskDecorator own) {
        return own != null && !(own instanceof ScopeTaskDecorator)
                ? new CompositeTaskDecorator(List.of(own, decorator.get()))
                : decorator.get();
    }
}
