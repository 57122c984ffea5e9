package io.ringroute.internal.mongodb.shard;

import com.mongodb.MongoClientException;
import com.mongodb.MongoCommandException;
import com.mongodb.MongoTimeoutException;
import com.mongodb.ReadConcern;
import com.mongodb.WriteConcern;
import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Projections;
import com.mongodb.client.model.UpdateOptions;
import com.mongodb.client.model.Updates;
import com.mongodb.client.result.UpdateResult;
import com.mongodb.session.ServerSession;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.proxy.Proxies;
import io.ringroute.internal.rebalance.store.Membership;
import io.ringroute.internal.rebalance.store.MembershipTable;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.bson.BsonArray;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonNull;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/**
 * The instances that use a replica set, and the fence that cuts one off.
 *
 * <p>Every retryable write and every transaction carries a session's id and a rising number, and the server rejects a
 * number below the highest that it has seen for that session. Each instance lists the sessions that it writes with. An
 * eviction writes once on each of them with a very high number. So the fence costs an ordinary write nothing.
 */
public class MongoMembershipTable implements MembershipTable {

    private static final String NAME = MongoShards.OWN_PREFIX + "instances";
    private static final String SESSIONS = "sessions";
    private static final long FENCING_NUMBER = Long.MAX_VALUE / 2;

    /** Allows for clocks that run at slightly different speeds. */
    private static final double LEASE_MARGIN = 1.1;

    private final MongoStore store;
    private final Duration lease;
    private final Map<String, Queue<BsonDocument>> abandoned = new ConcurrentHashMap<>();

    public MongoMembershipTable(MongoStore store, Duration lease) {
        this.store = store;
        this.lease = lease;
        store.direct().registry().onRemoved(abandoned::remove);
    }

    /** The fence rests on retryable writes, so this tries whether a write is numbered. */
    @Override
    public boolean canFence(String shard) {
        if (!on(shard, database -> MongoStore.hello(database).containsKey("setName"))) {
            return false;
        }
        try (ClientSession session = session(shard)) {
            long before = session.getServerSession().getTransactionNumber();
            onMembers(shard, members -> members.deleteOne(session, member(Membership.UNFENCED)));
            return session.getServerSession().getTransactionNumber() > before;
        }
    }

    @Override
    public void add(String shard, long id) {
        on(
                shard,
                database -> members(database)
                        .insertOne(member(id)
                                .append("seen", new BsonInt64(0))
                                .append("drained", new BsonInt64(0))
                                .append("lease", new BsonInt64(lease.toMillis()))
                                .append("login", login(database))
                                .append(SESSIONS, new BsonArray())));
    }

    @Override
    public boolean contains(String shard, long id) {
        Bson idOnly = Projections.include(Filters.ID);
        return onMembers(
                        shard,
                        members -> members.find(member(id)).projection(idOnly).first())
                != null;
    }

    @Override
    public boolean report(String shard, long id, long seen, long drained) {
        Bson versions = Updates.combine(Updates.set("seen", seen), Updates.set("drained", drained));
        UpdateResult result = onMembers(
                shard, members -> members.withWriteConcern(WriteConcern.W1).updateOne(member(id), versions));
        return result.getMatchedCount() == 1;
    }

    @Override
    public List<Member> members(String shard) {
        return onMembers(
                shard,
                members -> members.withReadConcern(ReadConcern.LOCAL)
                        .find()
                        .projection(Projections.exclude(SESSIONS))
                        .map(found -> new Member(
                                found.getInt64(Filters.ID).getValue(),
                                found.getInt64("seen").getValue(),
                                found.getInt64("drained").getValue(),
                                found.getBoolean("evicted").getValue()))
                        .into(new ArrayList<>()));
    }

    @Override
    public void evict(String shard, long id) {
        BsonDocument byId = new BsonDocument(Filters.ID, new BsonInt64(id));
        BsonDocument member = onMembers(shard, members -> members.findOneAndUpdate(byId, Updates.set("evicted", true)));
        if (member == null) {
            return;
        }
        long leaseEnds = System.nanoTime() + (long) (member.getInt64("lease").getValue() * LEASE_MARGIN * 1e6);
        // A session's id counts only together with its user.
        if (member.isNull("login") || !on(shard, MongoMembershipTable::login).equals(member.get("login"))) {
            throw new Refusal("An instance that gives no answer may use another MongoDB user on shard '" + shard
                    + "', so it cannot be cut off. End it, delete its entry " + id + " from " + NAME + ", and resume.");
        }
        fence(shard, member.getArray(SESSIONS));
        // Reads carry no number. The instance trusts a read only within its lease.
        Threads.sleep(Math.max(0, TimeUnit.NANOSECONDS.toMillis(leaseEnds - System.nanoTime())));
        kill(shard, member.getArray(SESSIONS));
        remove(shard, id);
    }

    @Override
    public void settle(String shard) {
        List<BsonDocument> sessions = List.copyOf(abandonedOn(shard));
        fence(shard, sessions);
        abandonedOn(shard).removeAll(Set.copyOf(sessions));
    }

    @Override
    public void remove(String shard, long id) {
        onMembers(shard, members -> members.deleteOne(new BsonDocument(Filters.ID, new BsonInt64(id))));
    }

    /** Adds sessions to a member's entry, and drops sessions that are long out of use. False if the member was evicted. */
    boolean enrol(String shard, long id, List<BsonDocument> sessions, List<BsonDocument> forgotten) {
        return on(shard, database -> {
            if (!forgotten.isEmpty()) {
                members(database).updateOne(member(id), Updates.pullAll(SESSIONS, forgotten));
                abandonedOn(shard).removeAll(Set.copyOf(forgotten));
            }
            return members(database)
                            .updateOne(member(id), Updates.pushEach(SESSIONS, sessions))
                            .getMatchedCount()
                    == 1;
        });
    }

    /** Notes a session whose last write may still be on its way. */
    void abandon(String shard, BsonDocument session) {
        abandonedOn(shard).add(session);
    }

    private Queue<BsonDocument> abandonedOn(String shard) {
        return abandoned.computeIfAbsent(shard, name -> new ConcurrentLinkedDeque<>());
    }

    /** A real write, so that the number outlives a restart and a failover. It also aborts the session's transaction. */
    private void fence(String shard, List<? extends BsonValue> sessions) {
        if (sessions.isEmpty()) {
            return;
        }
        kill(shard, sessions);
        try (ClientSession own = session(shard)) {
            for (BsonValue id : sessions) {
                on(
                        shard,
                        database -> store.own(database, MongoStore.RECORDS)
                                .updateOne(
                                        borrowing(own, id.asDocument()),
                                        new BsonDocument(Filters.ID, new BsonString("fence")),
                                        Updates.inc("sessions", 1L),
                                        new UpdateOptions().upsert(true)));
            }
        }
    }

    /** Ends what runs now, such as an {@code updateMany}, which has no number. */
    private void kill(String shard, List<? extends BsonValue> sessions) {
        if (!sessions.isEmpty()) {
            on(shard, database -> database.runCommand(new BsonDocument("killSessions", new BsonArray(sessions))));
        }
    }

    /** The driver takes a command's id and number from the session that it is given. */
    private static ClientSession borrowing(ClientSession own, BsonDocument id) {
        ServerSession foreign = Proxies.of(ServerSession.class, (proxy, method, none) -> switch (method.getName()) {
            case "getIdentifier" -> id;
            case "getTransactionNumber", "advanceTransactionNumber" -> FENCING_NUMBER;
            case "markDirty" -> null;
            default -> false;
        });
        return Proxies.of(
                ClientSession.class,
                (proxy, method, arguments) -> method.getName().equals("getServerSession")
                        ? foreign
                        : ReflectionUtils.invokeMethod(method, own, arguments.toArray()));
    }

    private ClientSession session(String shard) {
        return store.direct().factory(shard, MongoShards.Purpose.VERBATIM).getSession(SessionPools.PLAIN);
    }

    private <T extends @Nullable Object> T on(String shard, Function<MongoDatabase, T> work) {
        try {
            return store.bounded(shard, work);
        } catch (MongoCommandException refused) {
            if (refused.getErrorCodeName().equals("Unauthorized")) {
                throw new SetupException(
                        "The collection " + NAME + " cannot be used on shard '" + shard + "': "
                                + Secrets.describe(refused),
                        "Let the application read and write the collections named " + MongoShards.OWN_PREFIX + "*.");
            }
            throw refused;
        }
    }

    private <T extends @Nullable Object> T onMembers(String shard, Function<MongoCollection<BsonDocument>, T> work) {
        return on(shard, database -> work.apply(members(database)));
    }

    /** The authenticated users. Null if the client may not ask, as the application's own may not under the strict Stable API or automatic encryption. */
    private static BsonValue login(MongoDatabase database) {
        try {
            return database.runCommand(new BsonDocument("connectionStatus", new BsonInt32(1)), BsonDocument.class)
                    .getDocument("authInfo")
                    .getArray("authenticatedUsers");
        } catch (MongoCommandException | MongoClientException refused) {
            if (refused instanceof MongoTimeoutException) {
                throw refused;
            }
            return BsonNull.VALUE;
        }
    }

    private MongoCollection<BsonDocument> members(MongoDatabase database) {
        return store.own(database, NAME);
    }

    private static BsonDocument member(long id) {
        return new BsonDocument(Filters.ID, new BsonInt64(id)).append("evicted", BsonBoolean.FALSE);
    }
}
