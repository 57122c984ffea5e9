package io.ringroute.internal.mongodb.shard;

import com.mongodb.ClientSessionOptions;
import com.mongodb.session.ClientSession;
import io.ringroute.internal.rebalance.store.Membership;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.bson.BsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * The sessions that this instance writes with, each listed in its entry of the {@link MongoMembershipTable}. They
 * never go back to the driver's own pool, where a fenced session would fail whoever drew it next.
 */
public final class SessionPools {

    /** Like the session that the driver would make for a call that has none. */
    public static final ClientSessionOptions PLAIN =
            ClientSessionOptions.builder().causallyConsistent(false).build();

    private static final int BATCH = 16;
    private static final int RETIRED_KEPT = 1000;

    /** Sessions that are interchangeable: those of one user, such as the blocking driver, with the same options. */
    public record Kind(String user, ClientSessionOptions options) {
        /** Looked up for each write, and the options' own hash is slow. */
        @Override
        public int hashCode() {
            return user.hashCode();
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Kind kind && user.equals(kind.user) && options.equals(kind.options);
        }
    }

    /** A session of either driver, until it is given back. */
    public static final class BorrowedSession {

        public final ClientSession session;
        private final @Nullable Member member;
        private final @Nullable Deque<BorrowedSession> pool;
        private boolean abandoned;

        private BorrowedSession(ClientSession session, @Nullable Member member, @Nullable Deque<BorrowedSession> pool) {
            this.session = session;
            this.member = member;
            this.pool = pool;
        }

        /** The session is used again only if the server has answered all that was sent, so that nothing can land later. */
        public void giveBack(boolean answered) {
            if (member == null || pool == null) {
                session.close();
            } else if (answered && !abandoned && !session.getServerSession().isMarkedDirty()) {
                pool.addFirst(this);
            } else {
                abandon();
                session.getServerSession().markDirty();
                session.close();
            }
        }

        /** Has the session fenced before this instance next reports that its writes have drained. */
        public void abandon() {
            if (member != null && !abandoned) {
                abandoned = true;
                member.retire(session.getServerSession().getIdentifier());
            }
        }

        public boolean isCutOff() {
            return abandoned || (member != null && member.isReplaced());
        }
    }

    /** The sessions listed in one entry of a shard's membership table. An evicted instance joins again with a new entry. */
    private final class Member {

        final String shard;
        final long id;
        final Map<Kind, Deque<BorrowedSession>> idle = new ConcurrentHashMap<>();
        final Deque<BsonDocument> retired = new ConcurrentLinkedDeque<>();
        final ReentrantLock enrolling = new ReentrantLock();

        Member(String shard, long id) {
            this.shard = shard;
            this.id = id;
        }

        Deque<BorrowedSession> idle(Kind kind) {
            Deque<BorrowedSession> known = idle.get(kind);
            return known != null ? known : idle.computeIfAbsent(kind, absent -> new ConcurrentLinkedDeque<>());
        }

        void retire(BsonDocument session) {
            retired.add(session);
            membershipTable.abandon(shard, session);
        }

        boolean isReplaced() {
            return membership.member(shard) != id;
        }
    }

    private final Membership membership;
    private final MongoMembershipTable membershipTable;
    private final Map<String, Member> members = new ConcurrentHashMap<>();

    public SessionPools(Membership membership, MongoMembershipTable membershipTable) {
        this.membership = membership;
        this.membershipTable = membershipTable;
    }

    public Membership membership() {
        return membership;
    }

    public boolean isFenced(String shard) {
        return membership.member(shard) != Membership.UNFENCED;
    }

    /** Null if {@link #take} would have to ask the shard. */
    public @Nullable BorrowedSession poll(String shard, Kind kind) {
        return member(shard).idle(kind).pollFirst();
    }

    /** For the application's own session, on any shard. A snapshot session only reads, and cannot be used again. */
    public BorrowedSession lend(String shard, Kind kind, Supplier<? extends ClientSession> opener) {
        return isFenced(shard) && !Boolean.TRUE.equals(kind.options().isSnapshot())
                ? take(shard, kind, opener)
                : new BorrowedSession(opener.get(), null, null);
    }

    /** For a shard that can fence. Check the call's route lock afterwards. */
    public BorrowedSession take(String shard, Kind kind, Supplier<? extends ClientSession> opener) {
        while (true) {
            Member member = member(shard);
            BorrowedSession borrowed = member.idle(kind).pollFirst();
            if (borrowed != null) {
                return borrowed;
            }
            enrolMore(member, kind, opener);
        }
    }

    private void enrolMore(Member member, Kind kind, Supplier<? extends ClientSession> opener) {
        // Waiting in turn for a shard that gives no answer would add up the timeouts.
        boolean first = member.enrolling.tryLock();
        try {
            Deque<BorrowedSession> pool = member.idle(kind);
            List<BorrowedSession> fresh = Stream.generate(() -> new BorrowedSession(opener.get(), member, pool))
                    .limit(first ? BATCH : 1)
                    .toList();
            List<BsonDocument> forgotten = new ArrayList<>();
            while (first && member.retired.size() > RETIRED_KEPT) {
                forgotten.add(member.retired.removeFirst());
            }
            List<BsonDocument> ids = fresh.stream()
                    .map(borrowed -> borrowed.session.getServerSession().getIdentifier())
                    .toList();
            if (membershipTable.enrol(member.shard, member.id, ids, forgotten)) {
                pool.addAll(fresh);
            } else {
                membership.lost(member.shard, member.id);
            }
        } finally {
            if (first) {
                member.enrolling.unlock();
            }
        }
    }

    private Member member(String shard) {
        long id = membership.member(shard);
        Member member = members.get(shard);
        return member != null && member.id == id
                ? member
                : members.compute(shard, (name, old) -> old != null && old.id == id ? old : new Member(shard, id));
    }
}
