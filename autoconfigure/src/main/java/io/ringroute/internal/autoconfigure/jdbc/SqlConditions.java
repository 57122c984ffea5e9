package io.ringroute.internal.autoconfigure.jdbc;

import io.ringroute.internal.autoconfigure.properties.ListedStores;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.core.type.AnnotatedTypeMetadata;

/** The two ways in which SQL comes to be routed. */
public final class SqlConditions {

    private SqlConditions() {}

    /** The listed shards have SQL databases. */
    public static final class Listed implements Condition {
        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            return ListedStores.in(context.getEnvironment()).jdbc();
        }
    }

    /** No shards are listed, so the application's own database is the one shard. */
    public static final class Unlisted implements Condition {
        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            return ListedStores.in(context.getEnvironment()).none();
        }
    }
}
