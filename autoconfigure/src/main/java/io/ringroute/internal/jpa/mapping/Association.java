package io.ringroute.internal.jpa.mapping;

/**
 * An association between two entities whose rows are spread over the shards.
 *
 * @param from Hibernate's name for the entity that has the property
 * @param to Hibernate's name for the target
 * @param owns whether the target is a child that is saved with the entity and belongs to no other
 * @param toOne whether the property is no collection
 * @param leaves which ends can stay stored when the other end's row is deleted
 */
public record Association(String from, String property, String to, boolean owns, boolean toOne, Leaves leaves) {

    /** An end cannot stay if its own row has a foreign key that forbids the delete, or passes the delete on. */
    public enum Leaves {
        SOURCE,
        TARGET,
        EITHER
    }
}
