package io.ringroute.internal.mongodb.request;

import com.mongodb.ClientSessionOptions;
import com.mongodb.TransactionOptions;
import com.mongodb.session.ClientSession;
import com.mongodb.session.ServerSession;
import io.ringroute.CrossShardException;
import io.ringroute.DataMovedException;
import io.ringroute.RoutingException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.proxy.Proxies;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.mongodb.shard.SessionPools;
import io.ringroute.internal.routing.Call;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.bson.BsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * A session that opens a real one on a shard only when it first needs that shard. A transaction binds to the shard of
 * its first operation, except that a read of a home collection binds nothing: it has a real transaction on the home shard,
 * which is the session's own if that later binds there. This holds the state for both drivers; the real sessions are whichever driver's.
 */
public final class RoutedSession {

    private final ClientSessionOptions options;
    private final Map<String, SessionPools.BorrowedSession> opened = new LinkedHashMap<>();
    private @Nullable TransactionOptions transaction;
    private boolean active;

    /** The shards on which the real transaction has begun: the bound one, and the home shard. */
    private final Set<String> begun = new HashSet<>();

    private final Queue<Runnable> followUps = new ConcurrentLinkedQueue<>();

    private @Nullable String bound;
    private @Nullable Dataset boundBy;
    private @Nullable RoutingException doomed;
    private @Nullable RouteLock routeLock;

    private boolean closed;

    public RoutedSession(ClientSessionOptions options) {
        this.options = options;
    }

    public ClientSessionOptions options() {
        return options;
    }

    /** A snapshot, like a transaction, exists on one server only. */
    public synchronized boolean isPinned() {
        return active || Boolean.TRUE.equals(options.isSnapshot());
    }

    public synchronized boolean isInTransaction() {
        return active;
    }

    public synchronized @Nullable String boundShard() {
        return bound;
    }

    /** Gives the refusal of a second shard, and makes the commit fail even if the caller swallows that refusal. */
    public synchronized CrossShardException doom(String shard, Collection<String> wanted, Call call) {
        return doom(
                shard, wanted, call.dataset() == null ? null : call.dataset().label());
    }

    public synchronized CrossShardException doom(String shard, Collection<String> wanted, @Nullable String wantedFor) {
        CrossShardException refusal = new CrossShardException(
                shard,
                boundBy == null ? null : boundBy.label(),
                wanted.stream().filter(other -> !other.equals(shard)).toList(),
                wantedFor);
        doomed = refusal;
        return refusal;
    }

    public synchronized void doom(RoutingException reason) {
        doomed = reason;
    }

    /** The transaction's route lock, which lasts until the transaction has ended for certain. */
    public synchronized RouteLock routeLock(CutOverGate gate, boolean blocking) {
        if (routeLock == null) {
            routeLock = (blocking ? gate.open() : gate.openUnthreaded()).asSnapshot();
        }
        return routeLock;
    }

    /** After a failure that is no answer from the server, a write may still arrive, so the real sessions must be fenced. */
    public synchronized void failed(Throwable failure) {
        if (!MongoFailures.isAnswer(failure) && !(failure instanceof RoutingException)) {
            opened.values().forEach(SessionPools.BorrowedSession::abandon);
        }
    }

    /** The commit or abort has gone through. */
    public synchronized void ended() {
        if (routeLock != null) {
            routeLock.close();
            routeLock = null;
        }
    }

    /** Binds to the shard, and gives the real session there if one is open. */
    public synchronized @Nullable ClientSession bind(String shard, Call call, boolean readsHome) {
        if (closed) {
            throw new IllegalStateException("The session is closed.");
        }
        if (isPinned() && !(active && readsHome)) {
            if (bound != null && !bound.equals(shard)) {
                throw doom(bound, List.of(shard), call);
            }
            boundBy = bound == null ? call.dataset() : boundBy;
            bound = shard;
        }
        SessionPools.BorrowedSession open = opened.get(shard);
        if (open != null && !(active && begun.contains(shard)) && open.isCutOff()) {
            opened.remove(shard);
            open.giveBack(false);
            return null;
        }
        return open == null ? null : enlist(shard, open);
    }

    /** Takes a newly opened session, unless a parallel call was first, and begins the transaction on it. */
    public synchronized ClientSession enlist(String shard, SessionPools.BorrowedSession fresh) {
        SessionPools.BorrowedSession borrowed = opened.computeIfAbsent(shard, name -> fresh);
        if (!borrowed.equals(fresh)) {
            fresh.giveBack(true);
        }
        ClientSession session = borrowed.session;
        if (active && !begun.contains(shard)) {
            Invocation.of("startTransaction", transaction).invokeOn(session);
            begun.add(shard);
        }
        return session;
    }

    private synchronized void start(@Nullable TransactionOptions given) {
        if (active) {
            throw new IllegalStateException("Transaction already in progress");
        }
        ended();
        transaction = given != null ? given : TransactionOptions.builder().build();
        active = true;
        begun.clear();
        bound = null;
        boundBy = null;
        doomed = null;
    }

    /** Has the work done once the transaction has committed or aborted for certain. */
    public void afterwards(Runnable work) {
        followUps.add(work);
    }

    public boolean hasFollowUps() {
        return !followUps.isEmpty();
    }

    /** Blocks. */
    public void runFollowUps() {
        for (Runnable next = followUps.poll(); next != null; next = followUps.poll()) {
            next.run();
        }
    }

    /**
     * What ending the transaction takes.
     *
     * @param session the real one, if the transaction began anywhere
     * @param beside the home shard's, if the transaction has only read there, and is bound to another shard
     * @param doomed why the transaction may not commit
     */
    public record Ending(
            @Nullable String shard,
            @Nullable Object session,
            @Nullable Object beside,
            @Nullable RoutingException doomed) {}

    /** A commit may be repeated, as on a real session. */
    public synchronized Ending end() {
        if (transaction == null) {
            throw new IllegalStateException("There is no transaction started");
        }
        if (active && doomed == null && routeLock != null) {
            try {
                routeLock.check();
            } catch (DataMovedException moved) {
                doomed = moved;
            }
        }
        bound = bound != null ? bound : begun.stream().findAny().orElse(null);
        SessionPools.BorrowedSession borrowed =
                begun.contains(bound) && (active || doomed == null) ? opened.get(bound) : null;
        Object beside = begun.stream()
                .filter(shard -> active && !shard.equals(bound))
                .map(opened::get)
                .filter(Objects::nonNull)
                .map(reader -> reader.session)
                .findAny()
                .orElse(null);
        Ending ending = new Ending(bound, borrowed == null ? null : borrowed.session, beside, doomed);
        active = false;
        return ending;
    }

    /** Answers the methods that are the same in both drivers and need no server. */
    public synchronized @Nullable Object answer(String method, List<@Nullable Object> arguments) {
        return switch (method) {
            case "startTransaction" -> {
                start(arguments.isEmpty() ? null : (TransactionOptions) arguments.get(0));
                yield null;
            }
            case "hasActiveTransaction" -> active;
            case "getTransactionOptions" -> transaction;
            case "getOptions" -> options;
            case "isCausallyConsistent" -> !Boolean.FALSE.equals(options.isCausallyConsistent());
            case "getServerSession" ->
                Proxies.of(ServerSession.class, (proxy, called, none) -> describeServerSession(called.getName()));
            case "close" -> {
                close();
                yield null;
            }
            default -> askRealSession(method, arguments);
        };
    }

    private void close() {
        if (!closed) {
            closed = true;
            opened.forEach((shard, borrowed) -> borrowed.giveBack(!(active && begun.contains(shard))));
            opened.clear();
            ended();
        }
    }

    private @Nullable Object askRealSession(String method, List<@Nullable Object> arguments) {
        if (opened.size() == 1) {
            return new Invocation(method, arguments)
                    .invokeOn(opened.values().iterator().next().session);
        } else if (method.startsWith("get")) {
            return null;
        }
        throw new RoutingException(
                "The session's method '" + method + "' concerns one server, but this session is on " + opened.keySet()
                        + ". Call it after the session's first operation, and keep the session to one partition.");
    }

    /** Spring reads this to log the session and to decide whether to close it. */
    private synchronized Object describeServerSession(String method) {
        return switch (method) {
            case "isClosed" -> closed;
            case "getIdentifier" -> new BsonDocument();
            case "getTransactionNumber" -> 0L;
            default ->
                throw new RoutingException(
                        "A routed session has no server session of its own, so '" + method + "' is not available.");
        };
    }
}
