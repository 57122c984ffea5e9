package io.ringroute.internal.mongodb.unique;

import com.mongodb.MongoCommandException;
import com.mongodb.MongoException;
import com.mongodb.ReadConcern;
import com.mongodb.ReadPreference;
import com.mongodb.ServerAddress;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoCursor;
import com.mongodb.client.model.Collation;
import com.mongodb.client.model.DeleteOneModel;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.Projections;
import com.mongodb.client.model.Sorts;
import com.mongodb.client.model.Updates;
import io.ringroute.RoutingException;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.mongodb.bson.Paths;
import io.ringroute.internal.mongodb.catalog.MongoCatalog;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.mongodb.shard.MongoStore;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.rebalance.store.Membership;
import io.ringroute.internal.topology.Threads;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.internal.unique.ClaimStore;
import io.ringroute.internal.unique.Claims;
import io.ringroute.internal.unique.Uniqueness;
import io.ringroute.internal.unique.Value;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Date;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonInt64;
import org.bson.BsonString;
import org.bson.BsonType;
import org.bson.conversions.Bson;
import org.bson.types.ObjectId;
import org.jspecify.annotations.Nullable;

/** Connects {@link Claims} to the MongoDB shards. */
public final class MongoClaims implements ClaimStore<MongoIndex>, AutoCloseable {

    static final String SHARD = "shard";
    static final String STAMP = "stamp";
    private static final String NAME = MongoShards.OWN_PREFIX + "unique";
    private static final String STATE = "unique";
    private static final Collation SIMPLE = Collation.builder().locale("simple").build();
    private static final int AT_ONCE = 500;
    private static final int WRITE_CONFLICT = 112;

    /** A value that a write is about to store on a shard. */
    public record Entry(MongoIndex index, Value value, String shard) {}

    public final Claims<MongoIndex> claims;
    public final Tickets tickets;
    private final TopologyKeeper keeper;
    private final CutOverGate gate;
    private final MongoCatalog catalog;
    private final MongoStore store;
    private final Membership membership;
    private final Map<String, List<MongoIndex>> indexes = new ConcurrentHashMap<>();

    public MongoClaims(
            TopologyKeeper keeper,
            CutOverGate gate,
            MongoCatalog catalog,
            Membership membership,
            @Nullable Uniqueness setting,
            Duration interval) {
        this.keeper = keeper;
        this.gate = gate;
        this.catalog = catalog;
        this.membership = membership;
        store = catalog.store();
        claims = new Claims<>(this, keeper, setting, interval);
        tickets = new Tickets(this, gate.lease());
    }

    /** The collection's indexes that need claims. Null until {@link #load} has asked a server. */
    public @Nullable List<MongoIndex> known(CollectionKey collection) {
        return indexes.get(collection.dataset().name());
    }

    public List<MongoIndex> load(CollectionKey collection) {
        String name = collection.dataset().name();
        String shard = anyShard();
        List<BsonDocument> listed = store.bounded(
                shard,
                database -> database.getCollection(name)
                        .listIndexes(BsonDocument.class)
                        .into(new ArrayList<>()));
        // A collection that a shard has yet to write has no index, not even of its ids.
        if (listed.isEmpty()) {
            listed.add(BsonDocument.parse("{name: '_id_', key: {_id: 1}}"));
        }
        List<MongoIndex> found = listed.stream()
                .filter(index -> BsonBoolean.TRUE.equals(index.get("unique"))
                        || index.getString("name").getValue().equals("_id_"))
                .map(index -> MongoIndex.of(collection, index))
                // Under a collation, two keys that are on different shards may be equal.
                .filter(index -> index.collation() != null
                        || !collection.paths().stream()
                                .allMatch(key -> index.paths().stream().anyMatch(path -> Paths.covers(path, key))))
                .toList();
        found.forEach(this::check);
        List<MongoIndex> before = indexes.put(name, found);
        if (!found.equals(before)) {
            claims.indexesChanged();
        }
        return found;
    }

    private void check(MongoIndex index) {
        String problem = index.watched().anyMatch(path -> path.matches(".*\\.\\d+(\\..*)?"))
                ? "it names a position in an array"
                : "";
        try {
            valuesOf(index, List.of(BsonDocument.parse("{_id: 1}")));
        } catch (MongoCommandException old) {
            problem = "a partial index needs MongoDB 5.1 or later";
        }
        if (!problem.isEmpty()) {
            throw new SetupException(
                    "With ringroute.unique=global, the index '" + index.name() + "' of "
                            + index.dataset().label() + " cannot be made to hold over all shards, because " + problem
                            + ".",
                    "Add the partition key to the index.");
        }
    }

    /** To be called after an index or a collection has been made or dropped. Null stands for any collection. */
    public void schemaChanged(@Nullable String collection) {
        indexes.keySet().removeIf(name -> collection == null || name.equals(collection));
        claims.indexesChanged();
    }

    @Override
    public List<MongoIndex> readIndexes() {
        Set<String> names = new HashSet<>(indexes.keySet());
        for (String shard : keeper.current().placement().owners()) {
            if (keeper.availability().isUp(Store.MONGODB, shard)) {
                names.addAll(store.bounded(shard, database -> MongoStore.collections(database, "*")));
            }
        }
        catalog.entries().forEach(entry -> names.add(entry.dataset().name()));
        return names.stream()
                .filter(name -> !name.contains("*"))
                .map(catalog::lookup)
                .filter(CollectionKey::isPartitioned)
                .flatMap(collection -> load(collection).stream())
                .toList();
    }

    public List<Set<Value>> valuesOf(MongoIndex index, List<BsonDocument> documents) {
        return index.valuesOf(documents, () -> store.direct().database(anyShard(), MongoShards.Purpose.VERBATIM));
    }

    /**
     * Takes the entries' claims, waiting for other writes that have them, and returns the entries that another shard has.
     *
     * @param inTransaction whether to fail in place of waiting, as a server's transaction does
     */
    public Set<Entry> claim(Tickets.Ticket ticket, Collection<Entry> entries, boolean inTransaction) {
        // Asked first, since an index may become complete while the claims are taken.
        Set<MongoIndex> complete =
                entries.stream().map(Entry::index).filter(claims::isComplete).collect(Collectors.toSet());
        Map<String, Set<String>> digests = entries.stream()
                .collect(Collectors.groupingBy(
                        Entry::shard, Collectors.mapping(entry -> entry.value.digest(), Collectors.toSet())));
        Set<String> existed = new HashSet<>();
        long deadline = gate.deadline();
        for (int attempt = 1;
                !digests.entrySet().stream()
                        .allMatch(each -> tickets.take(ticket, each.getValue(), each.getKey(), existed));
                attempt++) {
            if (inTransaction) {
                throw writeConflict();
            }
            digests.values().forEach(some -> tickets.giveUp(ticket, some));
            if (System.nanoTime() - deadline > 0) {
                throw new RoutingException(
                        "A unique value of "
                                + entries.iterator().next().index.dataset().label()
                                + " is held by a transaction that has not ended within ringroute.rebalance.max-wait. Try again.");
            }
            Threads.sleep(ThreadLocalRandom.current().nextLong(1, 5L * Math.min(attempt, 40)));
        }
        Set<Entry> clashes = new HashSet<>();
        entries.stream()
                .filter(entry -> !complete.contains(entry.index) || existed.contains(entry.value.digest()))
                .collect(Collectors.groupingBy(Entry::index))
                .forEach((index, doubted) -> {
                    List<List<String>> holders =
                            holdersOf(index, doubted.stream().map(Entry::value).toList());
                    for (int i = 0; i < doubted.size(); i++) {
                        Entry entry = doubted.get(i);
                        if (!List.of(entry.shard).containsAll(holders.get(i))) {
                            clashes.add(entry);
                            // The claim was taken for a write that will not be made.
                            redirect(
                                    entry.value.digest(),
                                    holders.get(i).size() == 1 ? holders.get(i).get(0) : Claims.SEVERAL);
                        }
                    }
                });
        return clashes;
    }

    private static MongoException writeConflict() {
        return new MongoCommandException(
                BsonDocument.parse("{ok: 0, code: " + WRITE_CONFLICT + ", codeName: 'WriteConflict', errmsg: 'Another"
                        + " write has the same unique value. Please retry your operation or multi-document transaction.',"
                        + " errorLabels: ['" + MongoException.TRANSIENT_TRANSACTION_ERROR_LABEL + "']}"),
                new ServerAddress());
    }

    /** The keys of the documents that have the value, or null if any shard may have it. */
    public @Nullable List<RecordKey> keysOf(MongoIndex index, Value value) {
        try (RouteLock lock = gate.lockEverything()) {
            String named = shardsOf(List.of(value.digest())).get(value.digest());
            List<RecordKey> keys = new ArrayList<>();
            for (String shard : claims.locate(index, value, named)) {
                BsonDocument found = find(index, shard, index.filterOf(value));
                keys.add(
                        found == null
                                ? null
                                : index.collection()
                                        .findKey(found, store.direct().any().getCodecRegistry()));
            }
            lock.check();
            return keys.stream().anyMatch(Objects::isNull) ? null : keys;
        }
    }

    @Override
    public boolean has(MongoIndex index, String shard, Value value) {
        BsonDocument found = find(index, shard, index.filterOf(value));
        Topology now = keeper.current();
        RecordKey key = found == null || now.orphansOn(shard) == null
                ? null
                : index.collection().findKey(found, store.direct().any().getCodecRegistry());
        // A move has a spare copy of some documents.
        return found != null
                && (key == null
                        || now.placement().ownerOf(key.key(), key.split()).equals(shard));
    }

    @Override
    public List<List<String>> holdersOf(MongoIndex index, List<Value> values) {
        List<List<String>> holders =
                values.stream().<List<String>>map(value -> new ArrayList<>()).toList();
        try (RouteLock lock = gate.lockEverything()) {
            for (String shard : keeper.current().placement().owners()) {
                for (int from = 0; from < values.size(); from += AT_ONCE) {
                    List<Value> some = values.subList(from, Math.min(values.size(), from + AT_ONCE));
                    boolean any = some.size() == 1
                            || find(
                                            index,
                                            shard,
                                            Filters.or(some.stream()
                                                    .<Bson>map(index::filterOf)
                                                    .toList()))
                                    != null;
                    for (int i = 0; any && i < some.size(); i++) {
                        if (has(index, shard, some.get(i))) {
                            holders.get(from + i).add(shard);
                        }
                    }
                }
            }
            lock.check();
        }
        return holders;
    }

    private @Nullable BsonDocument find(MongoIndex index, String shard, Bson filter) {
        return MongoFailures.naming(
                shard,
                () -> documents(index, shard)
                        .find(filter)
                        .collation(index.collation() != null ? index.collation() : SIMPLE)
                        .projection(Projections.include(rootsOf(index.collection().paths().stream())))
                        .first());
    }

    public static List<String> rootsOf(Stream<String> paths) {
        return paths.map(Paths::root).distinct().toList();
    }

    /** Through the application's client, which knows of encrypted fields. */
    private MongoCollection<BsonDocument> documents(MongoIndex index, String shard) {
        keeper.availability().require(Store.MONGODB, shard);
        return store.direct()
                .database(shard)
                .getCollection(index.dataset().name(), BsonDocument.class)
                .withReadPreference(ReadPreference.primary())
                .withReadConcern(ReadConcern.LOCAL);
    }

    @Override
    public void scan(MongoIndex index, String shard, Consumer<List<Value>> action) {
        Bson filter = index.isOfIds() ? Filters.not(Filters.type("_id", BsonType.OBJECT_ID)) : new BsonDocument();
        try (MongoCursor<BsonDocument> cursor = documents(index, shard)
                .find(filter)
                .projection(Projections.include(rootsOf(index.watched())))
                .batchSize(AT_ONCE)
                .cursor()) {
            List<BsonDocument> some = new ArrayList<>();
            while (cursor.hasNext()) {
                some.add(cursor.next());
                if (some.size() == AT_ONCE || !cursor.hasNext()) {
                    List<Value> values =
                            valuesOf(index, some).stream().flatMap(Set::stream).toList();
                    if (!values.isEmpty()) {
                        action.accept(values);
                    }
                    some.clear();
                }
            }
        }
    }

    private String anyShard() {
        String home = keeper.current().home();
        return Stream.concat(Stream.of(home), keeper.current().placement().owners().stream())
                .filter(shard -> keeper.availability().isUp(Store.MONGODB, shard))
                .findFirst()
                .orElse(home);
    }

    <T> T onClaims(Function<MongoCollection<BsonDocument>, T> work) {
        String home = keeper.current().home();
        keeper.availability().require(Store.MONGODB, home);
        return store.bounded(
                home, database -> work.apply(store.own(database, NAME).withReadConcern(ReadConcern.LOCAL)));
    }

    /** Removes the trial documents that a crash has left. */
    @Override
    public void prepare() {
        ObjectId old = ObjectId.getSmallestWithDate(Date.from(Instant.now().minus(Duration.ofHours(1))));
        store.bounded(
                anyShard(),
                database -> database.getCollection(MongoIndex.TRIALS).deleteMany(Filters.lt("_id", old)));
    }

    @Override
    public Store kind() {
        return Store.MONGODB;
    }

    @Override
    public Membership membership() {
        return membership;
    }

    @Override
    public String readState(String shard) {
        return Objects.requireNonNullElse(store.readText(shard, STATE), "");
    }

    @Override
    public void writeState(String shard, String text) {
        store.writeText(shard, STATE, text);
    }

    @Override
    public Map<String, String> shardsOf(Collection<String> digests) {
        Map<String, String> shards = new HashMap<>();
        onClaims(all -> all.find(Filters.in("_id", digests)).into(new ArrayList<>()))
                .forEach(claim -> shards.put(
                        claim.getString("_id").getValue(),
                        claim.getString(SHARD).getValue()));
        return shards;
    }

    @Override
    public int add(Collection<String> digests, String shard) {
        BsonDocument fields = new BsonDocument(SHARD, new BsonString(shard))
                .append(STAMP, new BsonInt64(ThreadLocalRandom.current().nextLong()));
        return digests.size() - tickets.insert(Set.copyOf(digests), fields).size();
    }

    @Override
    public void redirect(String digest, String shard) {
        onClaims(all -> all.updateOne(Filters.eq("_id", digest), Updates.set(SHARD, shard)));
    }

    @Override
    public Map<String, Long> stampsAfter(String digest, int limit) {
        Map<String, Long> stamps = new HashMap<>();
        // A claim that is held may be of a document that is not there yet.
        Bson free = Filters.and(Filters.gt("_id", digest), Filters.exists(Tickets.HOLDER, false));
        onClaims(all -> all.find(free).sort(Sorts.ascending("_id")).limit(limit).into(new ArrayList<>()))
                .forEach(claim -> stamps.put(
                        claim.getString("_id").getValue(), claim.getInt64(STAMP).getValue()));
        return stamps;
    }

    @Override
    public void delete(Map<String, Long> stamps) {
        List<DeleteOneModel<BsonDocument>> deletes = stamps.entrySet().stream()
                .map(each -> new DeleteOneModel<BsonDocument>(
                        Filters.and(Filters.eq("_id", each.getKey()), Filters.eq(STAMP, each.getValue()))))
                .toList();
        for (int from = 0; from < deletes.size(); from += AT_ONCE) {
            List<DeleteOneModel<BsonDocument>> some = deletes.subList(from, Math.min(deletes.size(), from + AT_ONCE));
            onClaims(all -> all.bulkWrite(some));
        }
    }

    @Override
    public void close() {
        claims.close();
        tickets.close();
    }
}
