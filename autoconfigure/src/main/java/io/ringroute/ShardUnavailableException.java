package io.ringroute;

import org.jspecify.annotations.Nullable;

/** A shard that the call needs is down, too slow or too busy. The same call may succeed later. */
public final class ShardUnavailableException extends RoutingException {

    private static final long serialVersionUID = 1L;

    /** The shard's name. */
    private final String shard;

    /**
     * Creates the exception.
     *
     * @param shard the shard's name
     * @param reason why it cannot serve the call
     * @param cause the driver's failure, if there was one
     */
    public ShardUnavailableException(String shard, String reason, @Nullable Throwable cause) {
        super("Shard '" + shard + "' is unavailable: " + reason, cause);
        this.shard = shard;
    }

    /**
     * Names the shard.
     *
     * @return the shard's name
     */
    public String getShard() {
        return shard;
    }
}
