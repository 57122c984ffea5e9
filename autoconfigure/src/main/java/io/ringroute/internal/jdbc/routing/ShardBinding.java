package io.ringroute.internal.jdbc.routing;

import io.ringroute.CrossShardException;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The shards that one transaction is bound to: one for keyed rows, and one for home tables, which is the home shard
 * unless {@code onShard} names another. Reference tables and reads beside the transaction bind nothing.
 */
class ShardBinding {

    /** Whether the transaction only reads, and needs no common snapshot, so that each keyed shard replaces the last. */
    private final boolean roams;

    private @Nullable String keyed;
    private Subject keyedBy = Subject.UNKNOWN;
    private boolean hasRoamed;

    private @Nullable String home;

    /** The first shard on which the transaction used a table that has no key. */
    private @Nullable String visited;

    private @Nullable CrossShardException refusal;

    ShardBinding(boolean roams) {
        this.roams = roams;
    }

    /** Throws if the transaction may not use the shard, and makes the commit fail even if the application catches that. */
    final void use(String shard, Access access, Subject subject) {
        if (access == Access.KEYED) {
            useKeyed(shard, subject);
        } else if (access == Access.HOME && home != null && !home.equals(shard) && !roams) {
            throw refuse(home, null, List.of(shard), subject);
        } else if (access != Access.BESIDE) {
            home = access == Access.HOME ? shard : home;
            visited = visited == null ? shard : visited;
        }
    }

    private void useKeyed(String shard, Subject subject) {
        if (keyed != null && !keyed.equals(shard)) {
            if (!roams) {
                throw refuse(List.of(shard), subject);
            }
            hasRoamed = true;
            keyedBy = subject;
        }
        keyed = shard;
        keyedBy = keyedBy.equals(Subject.UNKNOWN) ? subject : keyedBy;
    }

    /** The shard of the transaction's keyed rows, or null if it has used none. */
    final @Nullable String keyedShard() {
        return keyed;
    }

    /** Where a statement goes that nothing else routes. Null if the transaction has used no shard, or has visited several. */
    final @Nullable String defaultShard(boolean following) {
        return keyed == null ? visited : hasRoamed && !following ? null : keyed;
    }

    final CrossShardException refuse(Collection<String> wanted, Subject wantedFor) {
        return refuse(String.valueOf(keyed), keyedBy.name(), wanted, wantedFor);
    }

    private CrossShardException refuse(
            String bound, @Nullable String boundBy, Collection<String> wanted, Subject wantedFor) {
        CrossShardException exception = new CrossShardException(bound, boundBy, wanted, wantedFor.name());
        refusal = refusal == null ? exception : refusal;
        return exception;
    }

    /** Throws if a call was refused, because then only part of the work was done. */
    void check() {
        if (refusal != null) {
            throw refusal;
        }
    }
}
