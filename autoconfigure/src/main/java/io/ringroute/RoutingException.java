package io.ringroute;

import org.jspecify.annotations.Nullable;

/** A call that could not be given the answer of a single database. The message says what to do instead. */
public class RoutingException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    /**
     * Creates a refusal.
     *
     * @param message what was refused, and what to do instead
     */
    public RoutingException(String message) {
        super(message);
    }

    /**
     * Creates a refusal that another failure led to.
     *
     * @param message what was refused, and what to do instead
     * @param cause the other failure
     */
    public RoutingException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
