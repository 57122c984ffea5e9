package io.ringroute.internal.scope;

/** A bean that can make scoped entities unreachable outside a scope. */
@FunctionalInterface
public interface ScopeRequirement {

    boolean isRequired();
}
