package io.ringroute.internal.jpa.mapping;

/**
 * An association between two entities whose rows are spread over the shards.
 *
 * @param from Hibernate's name for the entity that has the property
 * @param to Hibernate's name for the target
 * @param owns whether the target is a child that is saved with the entity and belongs to no other
 * @param toOne whether the property is no collection
 */
public record Association(String from, String property, String to, boolean owns, boolean toOne) {}
