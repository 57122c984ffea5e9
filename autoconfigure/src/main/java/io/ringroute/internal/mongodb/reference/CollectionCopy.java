package io.ringroute.internal.mongodb.reference;

import static com.mongodb.client.model.Filters.and;
import static com.mongodb.client.model.Filters.eq;
import static com.mongodb.client.model.Filters.expr;
import static com.mongodb.client.model.Filters.in;

import com.mongodb.ErrorCategory;
import com.mongodb.MongoBulkWriteException;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.model.BulkWriteOptions;
import com.mongodb.client.model.DeleteOneModel;
import com.mongodb.client.model.InsertOneModel;
import com.mongodb.client.model.ReplaceOneModel;
import com.mongodb.client.model.WriteModel;
import io.ringroute.RoutingException;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/**
 * One shard's copy of a collection, which any number of instances may bring up to date at once, with no lock. Each reads
 * the copy before the original, changes a document only if it is still as it was read, and then compares again.
 */
record CollectionCopy(
        String home, MongoCollection<RawBsonDocument> original, String shard, MongoCollection<RawBsonDocument> copy) {

    private static final int MAX_PASSES = 100;

    /** More ids than this would not fit one filter, so the whole collection is compared. */
    private static final int MAX_IDS = 10_000;

    /** A document as the copy has it and as the original has it. */
    record Difference(
            BsonValue id,
            @Nullable RawBsonDocument present,
            @Nullable RawBsonDocument wanted) {

        WriteModel<RawBsonDocument> remedy() {
            if (present == null) {
                return new InsertOneModel<>(Objects.requireNonNull(wanted));
            }
            return wanted == null ? new DeleteOneModel<>(unchanged()) : new ReplaceOneModel<>(unchanged(), wanted);
        }

        Bson unchanged() {
            BsonDocument literal = new BsonDocument("$literal", Objects.requireNonNull(present));
            return and(
                    eq(Filters.ID, id),
                    expr(new BsonDocument("$eq", new BsonArray(List.of(new BsonString("$$ROOT"), literal)))));
        }
    }

    /** Compares the documents with these ids, or all if they are null. */
    List<Difference> differences(@Nullable Collection<BsonValue> ids) {
        Bson filter = ids == null || ids.size() > MAX_IDS ? new BsonDocument() : in(Filters.ID, ids);
        Map<BsonValue, RawBsonDocument> present = new HashMap<>();
        List<Difference> differences = new ArrayList<>();
        MongoFailures.naming(shard, () -> {
            copy.find(filter).forEach(document -> present.put(idOf(document), document));
            return present;
        });
        MongoFailures.naming(home, () -> {
            original.find(filter).forEach(wanted -> {
                RawBsonDocument twin = present.remove(idOf(wanted));
                if (twin == null
                        || !twin.getByteBuffer()
                                .asNIO()
                                .equals(wanted.getByteBuffer().asNIO())) {
                    differences.add(new Difference(idOf(wanted), twin, wanted));
                }
            });
            return differences;
        });
        // Deletes come first, since they may free a unique value.
        differences.addAll(
                0,
                present.entrySet().stream()
                        .map(extra -> new Difference(extra.getKey(), extra.getValue(), null))
                        .toList());
        return differences;
    }

    private static BsonValue idOf(RawBsonDocument document) {
        return Objects.requireNonNull(document.get(Filters.ID));
    }

    /** Makes the documents with these ids, or all if they are null, what the original's were at some time since the call. */
    void equalize(@Nullable Collection<BsonValue> ids) {
        Collection<BsonValue> open = ids;
        for (int pass = 0; pass < MAX_PASSES; pass++) {
            List<Difference> differences = differences(open);
            if (differences.isEmpty()) {
                return;
            }
            boolean mayMakeRoom = open == null;
            open = MongoFailures.naming(shard, () -> write(differences, mayMakeRoom))
                    ? differences.stream().map(Difference::id).toList()
                    : null;
        }
        throw new RoutingException("The copy of the reference collection '"
                + copy.getNamespace().getCollectionName() + "' on shard '" + shard
                + "' does not become equal to the home shard's. Give both the same indexes, and write it less often.");
    }

    /** False if a unique value is taken, by a document that may have given it up on the home shard. */
    private boolean write(List<Difference> differences, boolean mayMakeRoom) {
        try {
            copy.bulkWrite(
                    differences.stream().map(Difference::remedy).toList(), new BulkWriteOptions().ordered(false));
            return true;
        } catch (MongoBulkWriteException failure) {
            if (failure.getWriteErrors().isEmpty()
                    || failure.getWriteErrors().stream()
                            .anyMatch(error -> error.getCategory() != ErrorCategory.DUPLICATE_KEY)) {
                throw failure;
            }
            // Documents that have swapped their unique values can only be deleted and inserted.
            failure.getWriteErrors().stream()
                    .map(error -> differences.get(error.getIndex()))
                    .filter(clash -> mayMakeRoom && clash.present != null)
                    .forEach(clash -> copy.deleteOne(clash.unchanged()));
            return false;
        }
    }
}
