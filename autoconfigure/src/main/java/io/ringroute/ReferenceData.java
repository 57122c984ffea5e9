package io.ringroute;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks an entity, aggregate root or document with no {@link PartitionKey} of which every shard has a copy, so that
 * keyed queries can join it. It is saved once, like any other.
 *
 * <p>A SQL table that keyed tables refer to, by an association or a foreign key, needs no mark.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
public @interface ReferenceData {}
