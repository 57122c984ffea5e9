package io.ringroute.internal.mybatis;

import io.ringroute.internal.key.PrivateField;
import java.util.List;
import org.apache.ibatis.executor.CachingExecutor;
import org.apache.ibatis.executor.Executor;
import org.apache.ibatis.plugin.Interceptor;
import org.apache.ibatis.plugin.InterceptorChain;
import org.apache.ibatis.session.Configuration;

/** The private fields of MyBatis that Ringroute depends on. Check them when upgrading MyBatis. */
final class MyBatisFields {

    private final PrivateField<InterceptorChain> chain =
            PrivateField.of(Configuration.class, "interceptorChain", InterceptorChain.class);
    private final PrivateField<?> interceptors = PrivateField.of(InterceptorChain.class, "interceptors", List.class);
    private final PrivateField<Executor> delegate = PrivateField.of(CachingExecutor.class, "delegate", Executor.class);

    /** The live list. The first plugin is the innermost. */
    @SuppressWarnings("unchecked")
    List<Interceptor> pluginsOf(Configuration configuration) {
        return (List<Interceptor>) interceptors.require(chain.require(configuration));
    }

    /** The executor that sends the statements, below the second-level cache. */
    Executor baseOf(Executor executor) {
        return executor instanceof CachingExecutor ? delegate.require(executor) : executor;
    }
}
