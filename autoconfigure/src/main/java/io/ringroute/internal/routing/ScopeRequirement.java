package io.ringroute.internal.routing;

/** A bean that can make scoped entities unreachable outside a scope. */
@FunctionalInterface
public interface ScopeRequirement {

    boolean isRequired();
}
