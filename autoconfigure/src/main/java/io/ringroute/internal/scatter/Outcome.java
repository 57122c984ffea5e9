package io.ringroute.internal.scatter;

import org.jspecify.annotations.Nullable;

/** What one shard made of its part of a call: a value or a failure. */
public record Outcome<T extends @Nullable Object>(
        String shard, @Nullable T value, @Nullable RuntimeException failure) {}
