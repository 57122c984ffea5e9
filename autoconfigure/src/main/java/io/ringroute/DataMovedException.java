package io.ringroute;

import org.jspecify.annotations.Nullable;

/**
 * A rebalance has moved, or may have moved, data that the call relied on. Run the call again, or its whole transaction if
 * it has one. A transaction has been rolled back, but the writes that a call of several steps made without one may stand.
 */
public final class DataMovedException extends RoutingException {

    private static final long serialVersionUID = 1L;

    /**
     * Creates the exception.
     *
     * @param reason what happened
     */
    public DataMovedException(String reason) {
        this(reason, null);
    }

    /**
     * Creates the exception for a failure that the move led to.
     *
     * @param reason what happened
     * @param cause that failure
     */
    public DataMovedException(String reason, @Nullable Throwable cause) {
        super(reason + " Run the call, or its whole transaction, again.", cause);
    }
}
