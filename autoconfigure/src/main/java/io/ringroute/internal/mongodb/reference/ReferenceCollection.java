package io.ringroute.internal.mongodb.reference;

import static com.mongodb.client.model.Filters.eq;

import com.mongodb.ReadConcern;
import com.mongodb.ReadPreference;
import com.mongodb.WriteConcern;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.UpdateOptions;
import com.mongodb.client.model.Updates;
import io.ringroute.RoutingException;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.mongodb.shard.MongoStore;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.TopologyRecord;
import io.ringroute.internal.topology.Secrets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.bson.BsonArray;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.conversions.Bson;
import org.bson.types.ObjectId;
import org.jspecify.annotations.Nullable;

/**
 * A collection whose original is on the home shard, and of which every other shard has a copy.
 *
 * <p>MongoDB has no two-phase commit between replica sets. So whoever is about to change the original or a copy first
 * leaves a <em>mark</em> in {@code ringroute_references} on each shard concerned, and takes it away when that copy is
 * equal again. A copy with no mark is current. A join that finds a mark brings the copy up to date itself, so a writer
 * that has died or lost a shard leaves nothing stale to be read.
 */
public record ReferenceCollection(MongoRouter mongo, String name) {

    private static final Log LOG = LogFactory.getLog(ReferenceCollection.class);

    private static final String REGISTER = MongoShards.OWN_PREFIX + "references";
    private static final String MARKS = "marks";

    /** Whether the shard's documents are Ringroute's copy, which may be overwritten. */
    private static final String COPIED = "copied";

    /** An older mark is a dead writer's. This is well above the minute that a server allows a transaction. */
    private static final Duration MARK_LIFE = Duration.ofMinutes(5);

    /** Those that an entity declares, and those on the home shard that a setting matches. */
    public static List<ReferenceCollection> all(MongoRouter mongo) {
        String home = mongo.router().topology().home();
        List<String> stored = MongoFailures.naming(
                home,
                () -> MongoStore.collections(mongo.store().direct().database(home, MongoShards.Purpose.VERBATIM), "*"));
        return Stream.concat(
                        stored.stream(),
                        mongo.catalog().entries().stream()
                                .map(entry -> entry.dataset().name()))
                .distinct()
                .filter(mongo.catalog()::isReference)
                .map(name -> new ReferenceCollection(mongo, name))
                .toList();
    }

    /** Compares each copy, since a program that does not know of the copies may have written the original. */
    public static void copyAtStart(MongoRouter mongo) {
        TopologyRecord record = mongo.router().topology().record();
        if (!record.usesSeveralShards() || !isUp(mongo, record.home())) {
            return;
        }
        for (ReferenceCollection collection : all(mongo)) {
            for (String shard : record.rules().owners()) {
                try {
                    if (isUp(mongo, shard)) {
                        collection.refresh(shard);
                    }
                } catch (RuntimeException failure) {
                    LOG.warn(Secrets.describe(failure));
                }
            }
        }
    }

    private static boolean isUp(MongoRouter mongo, String shard) {
        return mongo.admission().availability().isUp(Store.MONGODB, shard);
    }

    /** A write to the original, from its announcement until the copies have it. */
    public final class Write {

        private final ObjectId mark = new ObjectId();
        private final List<String> marked = new ArrayList<>();

        /** The ids of the documents that the write can have changed. Null if they are not known. */
        public volatile @Nullable Collection<BsonValue> ids;

        /** False if the write got no answer, and may still arrive. */
        public volatile boolean hasEnded = true;

        /** Does not fail, since the original has been written. A copy that is left behind keeps its mark. */
        public void copy() {
            for (String shard :
                    Stream.concat(Stream.of(home()), holders().stream()).toList()) {
                try {
                    mongo.admission().availability().require(Store.MONGODB, shard);
                    // The shard may have joined since, and a slow write's mark may have been taken for a dead writer's.
                    if (!marked.contains(shard) || isOld(mark)) {
                        refresh(shard);
                    } else if (!shard.equals(home())) {
                        copyOn(shard).equalize(ids);
                    }
                    if (hasEnded) {
                        change(shard, Updates.pull(MARKS, mark));
                    }
                } catch (RuntimeException failure) {
                    LOG.warn("Shard '" + shard + "' will get the change to '" + name + "' before its next join: "
                            + Secrets.describe(failure));
                }
            }
        }
    }

    /** Throws, with nothing written, unless every shard can be told. */
    public Write announce() {
        holders().forEach(shard -> mongo.admission().availability().require(Store.MONGODB, shard));
        Write write = new Write();
        Bson marking = Updates.push(MARKS, write.mark);
        try {
            // For a shard that joins while this write is under way: see copyTo.
            change(home(), marking);
            write.marked.add(home());
            for (String shard : holders()) {
                if (!isCopied(state(shard))) {
                    refresh(shard);
                }
                change(shard, marking);
                write.marked.add(shard);
            }
            return write;
        } catch (RuntimeException failure) {
            write.marked.stream()
                    .filter(shard -> isUp(mongo, shard))
                    .forEach(shard -> change(shard, Updates.pull(MARKS, write.mark)));
            throw failure;
        }
    }

    /** For a rebalance's target, which takes over the marks of the writes that began before it was known. */
    public void copyTo(String target) {
        if (!target.equals(home())) {
            List<ObjectId> marks = marksOf(state(home()));
            change(
                    home(),
                    Updates.pullAll(
                            MARKS,
                            marks.stream().filter(ReferenceCollection::isOld).toList()));
            change(target, Updates.addEachToSet(MARKS, marks));
            refresh(target);
        }
    }

    /**
     * Call before the shard's copy is read.
     *
     * @return false if the shard had no copy until now
     */
    public boolean requireCurrent(String shard) {
        if (shard.equals(home())) {
            return true;
        }
        BsonDocument state = state(shard);
        if (!isCopied(state) || !marksOf(state).isEmpty()) {
            refresh(shard);
        }
        return isCopied(state);
    }

    /** Makes the shard's whole copy equal. Refuses if the shard has documents of its own, which would be lost. */
    private void refresh(String shard) {
        if (shard.equals(home())) {
            return;
        }
        mongo.admission().availability().require(Store.MONGODB, home());
        BsonDocument state = state(shard);
        String obstacle = isCopied(state) ? null : obstacle(shard);
        if (obstacle != null) {
            throw new RoutingException(obstacle);
        }
        ObjectId mark = new ObjectId();
        List<ObjectId> ended = Stream.concat(
                        marksOf(state).stream().filter(ReferenceCollection::isOld), Stream.of(mark))
                .toList();
        change(shard, Updates.combine(Updates.push(MARKS, mark), Updates.set(COPIED, true)));
        copyOn(shard).equalize(null);
        change(shard, Updates.pullAll(MARKS, ended));
    }

    /** Why the shard's documents may not be overwritten, as a sentence, or null. */
    public @Nullable String obstacle(String shard) {
        long own = shard.equals(home()) || isCopied(state(shard))
                ? 0
                : copyOn(shard).differences(null).stream()
                        .filter(each -> each.present() != null)
                        .count();
        // Another instance may have begun the first copy meanwhile.
        return own == 0 || isCopied(state(shard))
                ? null
                : "The reference collection '" + name + "' has " + own + " documents on shard '" + shard
                        + "' that the home shard lacks or has with other values. Copy what you need to the home shard,"
                        + " and delete them in Partitions.onShard(...). The shard then gets the home shard's.";
    }

    public long countDifferences(String shard) {
        return copyOn(shard).differences(null).size();
    }

    /** Call before a write to one shard alone. The copies concerned are then compared, and not simply overwritten. */
    public void distrust(String shard) {
        for (String each : shard.equals(home()) ? holders() : List.of(shard)) {
            mongo.admission().availability().require(Store.MONGODB, each);
            change(each, Updates.set(COPIED, false));
        }
    }

    private static boolean isOld(ObjectId mark) {
        return Instant.ofEpochSecond(Integer.toUnsignedLong(mark.getTimestamp()))
                .plus(MARK_LIFE)
                .isBefore(Instant.now());
    }

    private static boolean isCopied(BsonDocument state) {
        return BsonBoolean.TRUE.equals(state.get(COPIED));
    }

    private static List<ObjectId> marksOf(BsonDocument state) {
        return state.getArray(MARKS, new BsonArray()).stream()
                .map(mark -> mark.asObjectId().getValue())
                .toList();
    }

    private BsonDocument state(String shard) {
        BsonDocument found = MongoFailures.<@Nullable BsonDocument>naming(
                shard, () -> open(shard, REGISTER).find(eq(name)).first());
        return found == null ? new BsonDocument() : found;
    }

    private void change(String shard, Bson update) {
        MongoFailures.naming(
                shard, () -> open(shard, REGISTER).updateOne(eq(name), update, new UpdateOptions().upsert(true)));
    }

    private CollectionCopy copyOn(String shard) {
        return new CollectionCopy(home(), open(home(), name), shard, open(shard, name));
    }

    private MongoCollection<RawBsonDocument> open(String shard, String collection) {
        return mongo.store()
                .direct()
                .database(shard, MongoShards.Purpose.VERBATIM)
                .getCollection(collection, RawBsonDocument.class)
                .withReadPreference(ReadPreference.primary())
                .withReadConcern(ReadConcern.LOCAL)
                .withWriteConcern(WriteConcern.MAJORITY);
    }

    private String home() {
        return mongo.router().topology().home();
    }

    /** The shards but the home shard that own keys or are about to. */
    private List<String> holders() {
        return mongo.router().topology().record().otherOwners();
    }
}
