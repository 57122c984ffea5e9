package io.ringroute.internal.mongodb.routing;

import com.mongodb.MongoException;
import io.ringroute.internal.mongodb.request.Target;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.mongodb.shard.MongoMembershipTable;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.mongodb.shard.SessionPools;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Sends a write outside the caller's session in one of ours, which a mover can fence off: see {@link MongoMembershipTable}. */
public final class FencedWrites {
    private static final SessionPools.Kind BLOCKING = new SessionPools.Kind("blocking", SessionPools.PLAIN);

    private FencedWrites() {}

    /** Whether a write to this shard needs such a session. */
    public static boolean areNeeded(MongoRouter mongo, RequestLock claims, String shard, Target target) {
        return claims.locksRoutes()
                && mongo.sessions().isFenced(shard)
                && mongo.targets().isAcknowledged(shard, target);
    }

    /** Runs the work on any thread, and gives it a session of the blocking driver or null. */
    public static <T extends @Nullable Object> T send(
            MongoRouter mongo, RequestLock claims, String shard, Target target, Function<@Nullable Object, T> work) {
        claims.enter();
        SessionPools.BorrowedSession borrowed = null;
        boolean answered = false;
        try {
            if (areNeeded(mongo, claims, shard, target)) {
                borrowed = mongo.borrowSession(shard, BLOCKING, MongoShards.Purpose.APPLICATION);
            }
            claims.check();
            T result = work.apply(borrowed == null ? null : borrowed.session);
            answered = true;
            return result;
        } catch (MongoException failure) {
            answered = MongoFailures.isAnswer(failure);
            throw MongoMembershipTable.isFencedOff(failure) ? claims.inDoubt(failure) : failure;
        } finally {
            if (borrowed != null) {
                borrowed.giveBack(answered);
            }
            claims.leave();
        }
    }
}
