package io.ringroute.internal.routing;

/** What happens to a call that gives no key and so must ask several shards. */
public enum ScatterPolicy {
    ALLOW,
    WARN,
    DENY
}
