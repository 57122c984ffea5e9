package io.ringroute.internal.mongodb.unique;

import com.mongodb.MongoBulkWriteException;
import com.mongodb.WriteConcern;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.InsertManyOptions;
import com.mongodb.client.model.Updates;
import io.ringroute.RoutingException;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.rebalance.store.Membership;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.bson.BsonDocument;
import org.bson.BsonInt64;
import org.bson.BsonString;
import org.bson.conversions.Bson;

/**
 * The leases that this instance's writes have on claims. A lease ends when its write has an answer, or when the write's
 * sessions have been fenced. Whoever finds a lease that nobody renews cuts its instance off, as a mover would, and only then
 * takes the claim. So no clock decides whether a write can still arrive.
 */
public final class Tickets implements AutoCloseable {

    static final String HOLDER = "holder";
    private static final String UNTIL = "until";
    private static final String MEMBER = "member";
    private static final Log LOG = LogFactory.getLog(Tickets.class);

    /** The claims of one write, or of one transaction. */
    public final class Ticket {
        private final Object owner;
        private final BooleanSupplier isOver;
        private final long number = ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE);
        private final Map<String, String> shards = new ConcurrentHashMap<>();

        private Ticket(Object owner, BooleanSupplier isOver) {
            this.owner = owner;
            this.isOver = isOver;
        }

        private Bson held() {
            return Filters.and(Filters.in("_id", List.copyOf(shards.keySet())), Filters.eq(HOLDER, number));
        }

        /** To be called once nothing of the write can still arrive. After a failure, the next round tries again. */
        public void release() {
            try {
                if (!shards.isEmpty()) {
                    // A release that a failover loses only makes the next writer wait.
                    store.onClaims(claims ->
                            claims.withWriteConcern(WriteConcern.W1).updateMany(held(), Updates.unset(HOLDER)));
                }
                open.remove(owner, this);
            } catch (RuntimeException failure) {
                LOG.debug("Claims could not be released yet: " + Secrets.describe(failure));
            }
        }
    }

    private final MongoClaims store;
    private final Duration lease;
    private final Map<Object, Ticket> open = new ConcurrentHashMap<>();
    private final ScheduledExecutorService clock = Executors.newSingleThreadScheduledExecutor(Threads.named("claims"));
    private final AtomicBoolean renews = new AtomicBoolean();

    Tickets(MongoClaims store, Duration lease) {
        this.store = store;
        this.lease = lease;
    }

    /** The owner is over once it will send nothing more, although what it has sent may be unanswered. */
    public Ticket of(Object owner, BooleanSupplier isOver) {
        if (!renews.getAndSet(true)) {
            long pause = lease.toMillis() / 4 + 1;
            Future<?> unused = clock.scheduleWithFixedDelay(this::round, pause, pause, TimeUnit.MILLISECONDS);
        }
        return open.computeIfAbsent(owner, absent -> new Ticket(owner, isOver));
    }

    private void round() {
        for (Ticket ticket : open.values()) {
            try {
                store.onClaims(claims -> claims.withWriteConcern(WriteConcern.W1)
                        .updateMany(ticket.held(), Updates.set(UNTIL, until())));
                if (ticket.isOver.getAsBoolean()) {
                    Set.copyOf(ticket.shards.values()).forEach(store.membership()::settle);
                    ticket.release();
                }
            } catch (RuntimeException failure) {
                LOG.debug("A lease on claims could not be renewed or ended: " + Secrets.describe(failure));
            }
        }
    }

    private long until() {
        return System.currentTimeMillis() + lease.toMillis();
    }

    /**
     * Takes the claims of values that are about to be written to a shard.
     *
     * @param existed gains those that existed
     * @return false if another write has some of them
     */
    boolean take(Ticket ticket, Set<String> digests, String shard, Set<String> existed) {
        digests.forEach(digest -> ticket.shards.put(digest, shard));
        BsonDocument fields = new BsonDocument(MongoClaims.SHARD, new BsonString(shard))
                .append(MongoClaims.STAMP, new BsonInt64(ticket.number))
                .append(HOLDER, new BsonInt64(ticket.number))
                .append(MEMBER, new BsonInt64(store.membership().member(shard)))
                .append(UNTIL, new BsonInt64(until()));
        Set<String> old = insert(digests, fields);
        existed.addAll(old);
        Bson named = Filters.in("_id", old);
        Bson free = Filters.and(named, Filters.or(Filters.exists(HOLDER, false), Filters.eq(HOLDER, ticket.number)));
        if (old.isEmpty()
                || store.onClaims(claims -> claims.updateMany(free, new BsonDocument("$set", fields)))
                                .getMatchedCount()
                        == old.size()) {
            return true;
        }
        Bson lapsed = Filters.and(named, Filters.exists(HOLDER), Filters.lt(UNTIL, System.currentTimeMillis()));
        store.onClaims(claims -> claims.find(lapsed).into(new ArrayList<>())).forEach(this::cutOff);
        return false;
    }

    private void cutOff(BsonDocument claim) {
        long member = claim.getInt64(MEMBER).getValue();
        try {
            if (member != Membership.UNFENCED) {
                store.membership().evict(claim.getString(MongoClaims.SHARD).getValue(), member);
            }
        } catch (Refusal refusal) {
            throw new RoutingException(
                    "A unique value is held by an instance that gives no answer. " + refusal.getMessage());
        }
        Bson same = Filters.and(Filters.eq("_id", claim.get("_id")), Filters.eq(HOLDER, claim.get(HOLDER)));
        store.onClaims(claims -> claims.updateOne(same, Updates.unset(HOLDER)));
    }

    /** Inserts claims, and returns those that existed. */
    Set<String> insert(Set<String> digests, BsonDocument fields) {
        List<String> all = List.copyOf(digests);
        List<BsonDocument> documents = all.stream()
                .map(digest -> fields.clone().append("_id", new BsonString(digest)))
                .toList();
        try {
            store.onClaims(claims -> claims.insertMany(documents, new InsertManyOptions().ordered(false)));
            return new HashSet<>();
        } catch (MongoBulkWriteException failure) {
            if (failure.getWriteConcernError() != null
                    || failure.getWriteErrors().stream()
                            .anyMatch(error -> error.getCode() != MongoFailures.DUPLICATE_KEY)) {
                throw failure;
            }
            return failure.getWriteErrors().stream()
                    .map(error -> all.get(error.getIndex()))
                    .collect(Collectors.toSet());
        }
    }

    /** Gives up claims that no write has used, so that two writers do not wait for each other. */
    void giveUp(Ticket ticket, Set<String> digests) {
        Bson some = Filters.and(Filters.in("_id", digests), Filters.eq(HOLDER, ticket.number));
        store.onClaims(claims -> claims.withWriteConcern(WriteConcern.W1).updateMany(some, Updates.unset(HOLDER)));
    }

    @Override
    public void close() {
        Threads.stop(List.of(clock));
    }
}
