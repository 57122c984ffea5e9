package io.ringroute.internal.routing;

import io.ringroute.RoutingException;
import org.jspecify.annotations.Nullable;

/** A call could not go on because a rebalance moved, or may have moved, its data. */
public final class MovedException extends RoutingException {

    private static final long serialVersionUID = 1L;

    public MovedException(String reason) {
        this(reason, null);
    }

    public MovedException(String reason, @Nullable Throwable cause) {
        super(reason + " Run the call, or its whole transaction, again.", cause);
    }
}
