package io.ringroute;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks the field by which one oversized partition may be spread over several shards. It has no effect on placement
 * until {@code ringroute.splits} names the partition's key. It takes the same types as a {@link PartitionKey}, and is
 * likewise never null and never changes.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.FIELD, ElementType.METHOD, ElementType.RECORD_COMPONENT})
public @interface SplitKey {}
