package io.ringroute.internal.jdbc.routing;

/**
 * The ways in which work can run inside a {@link RoutingContext}, other than on a shard that the caller names. All but
 * the last three forget the entity that the outer call was routed for, so calls on that entity find their own shards.
 */
public enum Nesting {
    /** A repository method begins. An outer pin stays in force until the method chooses a shard. */
    REPOSITORY_CALL,
    /** A repository method has no shard of its own: each query that it makes is routed by itself. */
    ROUTE_EACH_QUERY,
    /** A repository method's body or SQL is the application's. Plain SQL stays on the method's shard. */
    CUSTOM_METHOD,
    /** A step that may call the application's listeners, to which a repository's own transaction is the caller's. */
    LISTENERS,
    /** As {@link #LISTENERS}, for the application's own call. Drops the pin, after binding any transaction to it. */
    APPLICATION_CALL,
    /** An entity's callback. Plain SQL stays on the entity's shard, unless the scope or {@code unkeyed} names another. */
    ENTITY_CALLBACK,
    /** A load or a cascade, which stays on the transaction's shard even if the scope names another. */
    FOLLOW_TRANSACTION,
    /** The same for a flush, which drops any pin, because it writes the rows of home tables too. */
    FLUSH
}
