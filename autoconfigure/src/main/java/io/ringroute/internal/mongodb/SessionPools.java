package io.ringroute.internal.mongodb;

import com.mongodb.ClientSessionOptions;
import io.ringroute.internal.rebalance.Membership;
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
 * The sessions that this instance writes with, each listed under its seat: see {@link MongoRoster}. They never go back
 * to the driver's own pool, where one that has been fenced off would fail whoever drew it next.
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
    public static final class Loan {

        public final com.mongodb.session.ClientSession session;
        private final @Nullable Seat seat;
        private final @Nullable Deque<Loan> home;
        private boolean abandoned;

        private Loan(com.mongodb.session.ClientSession session, @Nullable Seat seat, @Nullable Deque<Loan> home) {
            this.session = session;
            this.seat = seat;
            this.home = home;
        }

        /** The session is used again only if the server has answered all that was sent, so that nothing can land later. */
        public void giveBack(boolean answered) {
            if (seat == null || home == null) {
                session.close();
            } else if (answered && !abandoned && !session.getServerSession().isMarkedDirty()) {
                home.addFirst(this);
            } else {
                abandon();
                session.getServerSession().markDirty();
                session.close();
            }
        }

        /** Has the session voided before this instance next counts as drained. */
        void abandon() {
            if (seat != null && !abandoned) {
                abandoned = true;
                seat.retire(session.getServerSession().getIdentifier());
            }
        }

        boolean isCutOff() {
            return abandoned || (seat != null && seat.isReplaced());
        }
    }

    /** The sessions under one seat. */
    private final class Seat {

        final String shard;
        final long id;
        final Map<Kind, Deque<Loan>> idle = new ConcurrentHashMap<>();
        final Deque<BsonDocument> retired = new ConcurrentLinkedDeque<>();
        final ReentrantLock enrolling = new ReentrantLock();

        Seat(String shard, long id) {
            this.shard = shard;
            this.id = id;
        }

        Deque<Loan> idle(Kind kind) {
            Deque<Loan> known = idle.get(kind);
            return known != null ? known : idle.computeIfAbsent(kind, absent -> new ConcurrentLinkedDeque<>());
        }

        void retire(BsonDocument session) {
            retired.add(session);
            roster.abandon(shard, session);
        }

        boolean isReplaced() {
            return membership.seat(shard) != id;
        }
    }

    private final Membership membership;
    private final MongoRoster roster;
    private final Map<String, Seat> seats = new ConcurrentHashMap<>();

    public SessionPools(Membership membership, MongoRoster roster) {
        this.membership = membership;
        this.roster = roster;
    }

    public Membership membership() {
        return membership;
    }

    public boolean isFenced(String shard) {
        return membership.seat(shard) != Membership.UNFENCED;
    }

    /** Null if {@link #take} would have to ask the shard. */
    @Nullable
    Loan poll(String shard, Kind kind) {
        return seat(shard).idle(kind).pollFirst();
    }

    /** For the application's own session, on any shard. A snapshot session only reads, and cannot be used again. */
    Loan lend(String shard, Kind kind, Supplier<? extends com.mongodb.session.ClientSession> opener) {
        return isFenced(shard) && !Boolean.TRUE.equals(kind.options().isSnapshot())
                ? take(shard, kind, opener)
                : new Loan(opener.get(), null, null);
    }

    /** For a shard that can fence. Check the call's hold afterwards. */
    Loan take(String shard, Kind kind, Supplier<? extends com.mongodb.session.ClientSession> opener) {
        while (true) {
            Seat seat = seat(shard);
            Loan loan = seat.idle(kind).pollFirst();
            if (loan != null) {
                return loan;
            }
            enrolMore(seat, kind, opener);
        }
    }

    private void enrolMore(Seat seat, Kind kind, Supplier<? extends com.mongodb.session.ClientSession> opener) {
        // Waiting in turn for a shard that gives no answer would add up the timeouts.
        boolean first = seat.enrolling.tryLock();
        try {
            Deque<Loan> home = seat.idle(kind);
            List<Loan> fresh = Stream.generate(() -> new Loan(opener.get(), seat, home))
                    .limit(first ? BATCH : 1)
                    .toList();
            List<BsonDocument> forgotten = new ArrayList<>();
            while (first && seat.retired.size() > RETIRED_KEPT) {
                forgotten.add(seat.retired.removeFirst());
            }
            List<BsonDocument> ids = fresh.stream()
                    .map(loan -> loan.session.getServerSession().getIdentifier())
                    .toList();
            if (roster.enrol(seat.shard, seat.id, ids, forgotten)) {
                home.addAll(fresh);
            } else {
                membership.lost(seat.shard, seat.id);
            }
        } finally {
            if (first) {
                seat.enrolling.unlock();
            }
        }
    }

    private Seat seat(String shard) {
        long id = membership.seat(shard);
        Seat seat = seats.get(shard);
        return seat != null && seat.id == id
                ? seat
                : seats.compute(shard, (name, old) -> old != null && old.id == id ? old : new Seat(shard, id));
    }
}
