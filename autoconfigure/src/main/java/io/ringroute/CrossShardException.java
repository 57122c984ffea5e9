package io.ringroute;

import java.util.Collection;

/** A transaction or session needed a second shard. The transaction can only roll back. */
public final class CrossShardException extends RoutingException {

    private static final long serialVersionUID = 1L;

    /**
     * Creates the exception.
     *
     * @param bound the shard that the transaction runs on
     * @param wanted the shards that the call needs
     */
    public CrossShardException(String bound, Collection<String> wanted) {
        super("This transaction runs on shard '" + bound + "', but the call needs " + wanted
                + ". A transaction cannot span shards: give the call a key of the same partition, or run it in a"
                + " transaction of its own (REQUIRES_NEW) or outside one (NOT_SUPPORTED).");
    }
}
