package io.ringroute.internal.mongodb.plan.write;

import com.mongodb.MongoBulkWriteException;
import com.mongodb.bulk.BulkWriteError;
import com.mongodb.bulk.BulkWriteInsert;
import com.mongodb.bulk.BulkWriteResult;
import com.mongodb.bulk.BulkWriteUpsert;
import io.ringroute.PartialWriteException;
import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.WriteLedger;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Adds up the parts of a batch, with positions as the caller counts them. */
final class BatchTally {

    private final boolean ordered;
    private final WriteLedger ledger;
    private final List<BulkWriteInsert> inserts = new ArrayList<>();
    private final List<BulkWriteUpsert> upserts = new ArrayList<>();
    private final List<BulkWriteError> errors = new ArrayList<>();
    private @Nullable MongoBulkWriteException rejection;
    private boolean onlyRejections = true;
    private boolean acknowledged = true;
    private int inserted;
    private int matched;
    private int modified;
    private int deleted;

    BatchTally(Call call, int size, boolean ordered) {
        this.ordered = ordered;
        this.ledger = new WriteLedger(call, size);
    }

    void succeeded(String shard, List<Integer> positions, BulkWriteResult result) {
        ledger.written(shard, positions);
        count(positions, result);
    }

    void failed(String shard, List<Integer> positions, RuntimeException failure) {
        if (!(failure instanceof MongoBulkWriteException bulk) || bulk.getWriteConcernError() != null) {
            boolean neverSent = failure instanceof RoutingException
                    && !(failure instanceof ShardUnavailableException || failure instanceof PartialWriteException);
            ledger.failed(shard, failure, neverSent ? List.of() : positions);
            onlyRejections = false;
            return;
        }
        rejection = bulk;
        count(positions, bulk.getWriteResult());
        Set<Integer> rejected = new HashSet<>();
        for (BulkWriteError error : bulk.getWriteErrors()) {
            rejected.add(error.getIndex());
            errors.add(new BulkWriteError(
                    error.getCode(), error.getMessage(), error.getDetails(), positions.get(error.getIndex())));
        }
        int tried = ordered ? Collections.min(rejected) : positions.size();
        ledger.written(
                shard,
                IntStream.range(0, tried)
                        .filter(i -> !rejected.contains(i))
                        .mapToObj(positions::get)
                        .toList());
        ledger.failed(shard, failure, List.of());
    }

    /** An ordered batch stops at a failure. */
    boolean mayGoOn() {
        return !ordered || !ledger.hasFailed();
    }

    /** An unordered batch has tried every item, as on one database, so it throws the driver's exception. An ordered batch may have written past its failure. */
    BulkWriteResult finish() {
        return finish(!ordered);
    }

    /** For parts that were sent one after the other, so that nothing was written past a failure. */
    BulkWriteResult finishInOrder() {
        return finish(true);
    }

    boolean isEmpty() {
        return inserted + matched + deleted + upserts.size() + errors.size() == 0;
    }

    private BulkWriteResult finish(boolean asOneDatabase) {
        inserts.sort(Comparator.comparingInt(BulkWriteInsert::getIndex));
        upserts.sort(Comparator.comparingInt(BulkWriteUpsert::getIndex));
        errors.sort(Comparator.comparingInt(BulkWriteError::getIndex));
        BulkWriteResult result = acknowledged
                ? BulkWriteResult.acknowledged(inserted, matched, deleted, modified, upserts, inserts)
                : BulkWriteResult.unacknowledged();
        if (asOneDatabase && onlyRejections && rejection != null) {
            throw new MongoBulkWriteException(
                    result, errors, null, rejection.getServerAddress(), rejection.getErrorLabels());
        } else if (ledger.hasFailed()) {
            throw ledger.toException();
        }
        return result;
    }

    private void count(List<Integer> positions, BulkWriteResult result) {
        acknowledged &= result.wasAcknowledged();
        if (acknowledged) {
            inserted += result.getInsertedCount();
            matched += result.getMatchedCount();
            modified += result.getModifiedCount();
            deleted += result.getDeletedCount();
            result.getInserts()
                    .forEach(insert ->
                            inserts.add(new BulkWriteInsert(positions.get(insert.getIndex()), insert.getId())));
            result.getUpserts()
                    .forEach(upsert ->
                            upserts.add(new BulkWriteUpsert(positions.get(upsert.getIndex()), upsert.getId())));
        }
    }
}
