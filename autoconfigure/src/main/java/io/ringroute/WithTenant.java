package io.ringroute;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs a Spring test in a tenant's scope, which encloses the test's transaction, its {@code @Sql} scripts and its
 * {@code @BeforeEach} and {@code @AfterEach} methods. A method's annotation overrides that of its class, which subclasses
 * and nested classes inherit.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.METHOD})
public @interface WithTenant {

    /**
     * The tenant.
     *
     * @return the key's text, or those of a composite key's parts
     */
    String[] value();
}
