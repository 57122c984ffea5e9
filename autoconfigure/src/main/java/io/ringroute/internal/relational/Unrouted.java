package io.ringroute.internal.relational;

import io.ringroute.internal.key.SetupException;

/** Refuses an entity with a key on a repository or template that is not routed, because no tenant filter would apply there. */
public final class Unrouted {

    private Unrouted() {}

    /** The message names {@code user}, the bean that would reach the entity, as in "The repository Orders". */
    public static SetupException refusal(String user, Class<?> entity, String remedy) {
        return new SetupException(
                user + " is not routed, but " + entity.getSimpleName()
                        + " has a @PartitionKey, so every tenant would see all of its rows.",
                remedy
                        + " With listed shards, they need a jdbc.url; with none, that DataSource must be the primary one."
                        + " For another database, use entities that have no key.");
    }
}
