package io.ringroute.internal.mongodb;

import com.mongodb.MongoException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Sends a write outside the caller's session in one of ours, which a mover can fence off: see {@link MongoRoster}. */
final class FencedWrites {
    private static final SessionPools.Kind BLOCKING = new SessionPools.Kind("blocking", SessionPools.PLAIN);

    private FencedWrites() {}

    /** Whether a write to this shard needs such a session. */
    static boolean areNeeded(MongoRouter mongo, Claims claims, String shard, Target target) {
        return claims.holdsRoutes()
                && mongo.sessions().isFenced(shard)
                && mongo.targets().isAcknowledged(shard, target);
    }

    /** Runs the work on any thread, and gives it a session of the blocking driver or null. */
    static <T extends @Nullable Object> T send(
            MongoRouter mongo, Claims claims, String shard, Target target, Function<@Nullable Object, T> work) {
        claims.enter();
        SessionPools.Loan loan = null;
        boolean answered = false;
        try {
            if (areNeeded(mongo, claims, shard, target)) {
                loan = mongo.borrowSession(shard, BLOCKING, MongoShards.Purpose.APPLICATION);
            }
            claims.check();
            T result = work.apply(loan == null ? null : loan.session);
            answered = true;
            return result;
        } catch (MongoException failure) {
            answered = MongoFailures.isAnswer(failure);
            throw MongoRoster.isFencedOff(failure) ? claims.inDoubt(failure) : failure;
        } finally {
            if (loan != null) {
                loan.giveBack(answered);
            }
            claims.leave();
        }
    }
}
