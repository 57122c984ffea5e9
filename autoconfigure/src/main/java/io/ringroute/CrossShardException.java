package io.ringroute;

import java.util.Collection;
import org.jspecify.annotations.Nullable;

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
        this(bound, null, wanted, null);
    }

    /**
     * Creates the exception, with the entities or tables that led to each side.
     *
     * @param bound the shard that the transaction runs on
     * @param boundBy what the transaction used first, or null if that is not known
     * @param wanted the shards that the call needs
     * @param wantedFor what the call is about, or null if that is not known
     * @since 0.2.0
     */
    public CrossShardException(
            String bound, @Nullable String boundBy, Collection<String> wanted, @Nullable String wantedFor) {
        super("This transaction runs on shard '" + bound + "'" + (boundBy == null ? "" : ", where it used " + boundBy)
                + ", but the call needs " + wanted + (wantedFor == null ? "" : " for " + wantedFor)
                + ". A transaction cannot span shards: give the call a key of the same partition, or run it in a"
                + " transaction of its own (REQUIRES_NEW) or outside one (NOT_SUPPORTED).");
    }
}
