package io.ringroute.internal.mongodb.driver;

import com.mongodb.ClientBulkWriteException;
import com.mongodb.MongoBulkWriteException;
import com.mongodb.MongoNamespace;
import com.mongodb.WriteError;
import com.mongodb.bulk.BulkWriteResult;
import com.mongodb.client.model.BulkWriteOptions;
import com.mongodb.client.model.bulk.ClientBulkWriteOptions;
import com.mongodb.client.model.bulk.ClientBulkWriteResult;
import com.mongodb.session.ClientSession;
import io.ringroute.PartialWriteException;
import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.mongodb.internals.ClientModels;
import io.ringroute.internal.mongodb.internals.ClientModels.Item;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.request.RoutedSession;
import io.ringroute.internal.topology.Secrets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.bson.Document;
import org.jspecify.annotations.Nullable;

/** One bulk write over several collections, sent as a routed bulk write for each run of items on one collection. */
public final class ClientBulk {

    /** The items from one position up to another. */
    public record Run(int from, int to, MongoNamespace namespace, Class<?> documentClass) {}

    private final Function<@Nullable String, Object> databases;
    private final @Nullable ClientSession session;
    private final boolean inTransaction;
    private final BulkWriteOptions options;
    private final List<Item> items;

    private final List<BulkWriteResult> results = new ArrayList<>();
    private final Map<Integer, WriteError> errors = new TreeMap<>();
    private final Set<Integer> written = new TreeSet<>();
    private final Set<Integer> inDoubt = new TreeSet<>();
    private @Nullable MongoBulkWriteException rejection;
    private @Nullable RuntimeException failure;

    ClientBulk(Invocation call, Function<@Nullable String, Object> databases, @Nullable RoutedSession bound) {
        this.databases = databases;
        this.session = call.argument(ClientSession.class);
        RoutedSession used = session == null ? bound : SessionProxy.stateOf(session);
        this.inTransaction = used != null && used.isInTransaction();
        List<?> given = Objects.requireNonNull(call.argument(List.class), "models");
        if (given.isEmpty()) {
            throw new IllegalArgumentException("`models` must not be empty");
        }
        this.options = ClientModels.options(call.argument(ClientBulkWriteOptions.class));
        this.items = given.stream().map(ClientModels::item).toList();
    }

    /** Sends all runs with the blocking driver. */
    public ClientBulkWriteResult write() {
        for (Run run : runs()) {
            if (mayGoOn()) {
                try {
                    succeeded(run, (BulkWriteResult) send(run));
                } catch (RuntimeException thrown) {
                    failed(run, thrown);
                }
            }
        }
        return finish();
    }

    /** A collection encodes one class of document, so a change of class starts a run too. */
    public List<Run> runs() {
        List<Run> runs = new ArrayList<>();
        for (int from = 0; from < items.size(); ) {
            MongoNamespace namespace = items.get(from).namespace();
            Class<?> type = null;
            int to = from;
            for (; to < items.size() && items.get(to).namespace().equals(namespace); to++) {
                Class<?> own = items.get(to).documentClass();
                if (type != null && own != null && !own.equals(type)) {
                    break;
                }
                type = own == null ? type : own;
            }
            runs.add(new Run(from, to, namespace, type == null ? Document.class : type));
            from = to;
        }
        return runs;
    }

    /** Gives what the collection's {@code bulkWrite} returns. */
    public Object send(Run run) {
        Invocation write = Invocation.of(
                "bulkWrite",
                items.subList(run.from(), run.to()).stream().map(Item::model).toList(),
                options);
        Object collection = Invocation.of("getCollection", run.namespace().getCollectionName(), run.documentClass())
                .applyTo(databases.apply(run.namespace().getDatabaseName()));
        return (session == null ? write : write.inserting(0, session)).applyTo(collection);
    }

    /** Only an unordered write outside a transaction goes on, and only past items that a server rejected. */
    public boolean mayGoOn() {
        return failure == null && (rejection == null || !(options.isOrdered() || inTransaction));
    }

    public void succeeded(Run run, BulkWriteResult result) {
        results.add(result);
        IntStream.range(run.from(), run.to()).forEach(written::add);
    }

    public void failed(Run run, RuntimeException thrown) {
        if (thrown instanceof MongoBulkWriteException bulk && bulk.getWriteConcernError() == null) {
            rejection = bulk;
            results.add(bulk.getWriteResult());
            bulk.getWriteErrors().forEach(error -> errors.put(run.from() + error.getIndex(), new WriteError(error)));
            int end = options.isOrdered()
                    ? run.from() + bulk.getWriteErrors().get(0).getIndex()
                    : run.to();
            IntStream.range(run.from(), end)
                    .filter(position -> !errors.containsKey(position))
                    .forEach(written::add);
            return;
        }
        failure = thrown;
        if (thrown instanceof PartialWriteException partial) {
            partial.getWritten().forEach(position -> written.add(run.from() + position));
            partial.getInDoubt().forEach(position -> inDoubt.add(run.from() + position));
        } else if (!(thrown instanceof RoutingException) || thrown instanceof ShardUnavailableException) {
            IntStream.range(run.from(), run.to()).forEach(inDoubt::add);
        }
    }

    public ClientBulkWriteResult finish() {
        if (failure != null) {
            // A transaction is retried by the labels of its own failure, and keeps none of what was written.
            boolean asItIs = inTransaction || (written.isEmpty() && !(failure instanceof PartialWriteException));
            throw asItIs ? failure : partial(failure);
        }
        ClientBulkWriteResult result = ClientModels.result(results);
        if (rejection != null) {
            throw new ClientBulkWriteException(
                    null, null, errors, written.isEmpty() ? null : result, rejection.getServerAddress());
        }
        return result;
    }

    private PartialWriteException partial(RuntimeException cause) {
        List<Integer> notWritten = IntStream.range(0, items.size())
                .filter(position -> !written.contains(position) && !inDoubt.contains(position))
                .boxed()
                .toList();
        return new PartialWriteException(
                "Of the " + items.size() + " items of a bulk write over several collections, " + written.size()
                        + " were written, " + notWritten.size() + " were not and " + inDoubt.size()
                        + " are in doubt. Send again those that getNotWritten() lists. Cause: "
                        + Secrets.describe(cause),
                List.copyOf(written),
                notWritten,
                List.copyOf(inDoubt),
                cause);
    }
}
