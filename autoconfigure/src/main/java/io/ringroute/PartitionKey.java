package io.ringroute;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks the value that decides which shard holds an entity, or the parameter that carries that value into a repository
 * or bean method.
 *
 * <p>The type must be a string, an integer, a {@code UUID}, an enum, an {@code ObjectId}, a {@code LocalDate} or a
 * {@code YearMonth}. The field may be inside an embedded object. On a JPA {@code @ManyToOne}, the key is the target's
 * id. A key that is null on save is filled from the scope. A stored key is never null and never changes.
 *
 * <p>On an entity's constructor parameter, which is where Kotlin puts it, it marks the field of the same name.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.FIELD, ElementType.METHOD, ElementType.PARAMETER, ElementType.RECORD_COMPONENT})
public @interface PartitionKey {

    /**
     * Ranks the parts of a composite key, which has up to three.
     *
     * @return the rank, lowest first
     */
    int order() default 0;

    /**
     * Whether a scope limits this entity to the scope's key.
     *
     * @return false to exempt the entity from scopes
     */
    boolean scoped() default true;
}
