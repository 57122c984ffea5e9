package io.ringroute.internal.repository.jpa;

import jakarta.persistence.EntityManager;
import jakarta.persistence.Query;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.Objects;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.orm.jpa.EntityManagerFactoryUtils;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ClassUtils;

/**
 * For the length of one repository method, gives the thread an entity manager whose queries find their own shards.
 * Spring Data's paging, scrolling and projections then work unchanged above it, generated ahead of time or not.
 */
final class RoutingEntityManager implements MethodInterceptor {

    private final JpaUnit unit;
    private final Class<?> entity;

    RoutingEntityManager(JpaUnit unit, Class<?> entity) {
        this.entity = entity;
        this.unit = unit;
    }

    @Override
    public @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
        if (TransactionSynchronizationManager.getResource(unit.factory) instanceof Holder) {
            return invocation.proceed();
        }
        EntityManager borrowed = EntityManagerFactoryUtils.getTransactionalEntityManager(unit.factory);
        EntityManager real = borrowed != null ? borrowed : unit.factory.createEntityManager();
        EntityManagerHolder outer =
                (EntityManagerHolder) TransactionSynchronizationManager.unbindResourceIfPossible(unit.factory);
        TransactionSynchronizationManager.bindResource(
                unit.factory, new Holder(routing(real), outer != null ? outer : new EntityManagerHolder(real)));
        try {
            return invocation.proceed();
        } finally {
            TransactionSynchronizationManager.unbindResourceIfPossible(unit.factory);
            if (outer != null) {
                TransactionSynchronizationManager.bindResource(unit.factory, outer);
            }
            if (borrowed == null) {
                real.close();
            }
        }
    }

    private EntityManager routing(EntityManager real) {

        return (EntityManager) standIn(real, (proxy, method, arguments) -> {
            Object result = AopUtils.invokeJoinpointUsingReflection(real, method, arguments);
            return result instanceof Query query
                    ? standIn(query, new RoutedQuery(unit, Objects.requireNonNull(unit.table(entity)), query))
                    : result;
        });
    }

    private static Object standIn(Object real, InvocationHandler handler) {
        return Proxy.newProxyInstance(real.getClass().getClassLoader(), ClassUtils.getAllInterfaces(real), handler);
    }

    /** Passes for the transaction's own holder, so that a call which the method makes can join the transaction. */
    private static final class Holder extends EntityManagerHolder {

        Holder(EntityManager manager, EntityManagerHolder outer) {
            super(outer);
            entityManager = manager;
            setSynchronizedWithTransaction(true);
            if (outer.hasTimeout()) {
                setTimeoutInMillis(outer.getTimeToLiveInMillis());
            }
        }
    }
}
