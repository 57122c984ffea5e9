package io.ringroute.internal.jdbc.text;

import org.jspecify.annotations.Nullable;

/** The parameters of one execution. */
@FunctionalInterface
public interface Parameters {

    /** A value that may be anything: that of a stream, or of a parameter that has not been set. */
    Object UNKNOWN = new Object();

    Parameters NONE = index -> UNKNOWN;

    /**
     * What the application has bound; null for SQL's null.
     *
     * @param index from 1
     */
    @Nullable
    Object get(int index);
}
