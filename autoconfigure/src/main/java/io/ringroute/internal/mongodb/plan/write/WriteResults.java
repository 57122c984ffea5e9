package io.ringroute.internal.mongodb.plan.write;

import com.mongodb.bulk.BulkWriteResult;
import com.mongodb.client.result.DeleteResult;
import com.mongodb.client.result.UpdateResult;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads and adds up the driver's results of updates and deletes. */
final class WriteResults {

    private WriteResults() {}

    /** Whether the write is known to have found nothing. Null is what find-and-modify gives then. */
    static boolean matchedNothing(@Nullable Object result) {
        if (result instanceof UpdateResult update) {
            return update.wasAcknowledged() && update.getMatchedCount() == 0 && update.getUpsertedId() == null;
        } else if (result instanceof DeleteResult delete) {
            return delete.wasAcknowledged() && delete.getDeletedCount() == 0;
        } else if (result instanceof BulkWriteResult bulk) {
            return bulk.wasAcknowledged()
                    && bulk.getMatchedCount()
                                    + bulk.getDeletedCount()
                                    + bulk.getUpserts().size()
                            == 0;
        }
        return result == null;
    }

    static Object add(Object one, Object other) {
        if (one instanceof UpdateResult a && other instanceof UpdateResult b && a.wasAcknowledged()) {
            return UpdateResult.acknowledged(
                    a.getMatchedCount() + b.getMatchedCount(), a.getModifiedCount() + b.getModifiedCount(), null);
        } else if (one instanceof DeleteResult a && other instanceof DeleteResult b && a.wasAcknowledged()) {
            return DeleteResult.acknowledged(a.getDeletedCount() + b.getDeletedCount());
        } else if (one instanceof BulkWriteResult a && other instanceof BulkWriteResult b && a.wasAcknowledged()) {
            return BulkWriteResult.acknowledged(
                    0,
                    a.getMatchedCount() + b.getMatchedCount(),
                    a.getDeletedCount() + b.getDeletedCount(),
                    a.getModifiedCount() + b.getModifiedCount(),
                    List.of(),
                    List.of());
        }
        return one;
    }
}
