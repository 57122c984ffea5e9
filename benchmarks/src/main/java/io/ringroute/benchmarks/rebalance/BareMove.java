package io.ringroute.benchmarks.rebalance;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.InsertManyOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.bson.RawBsonDocument;

/** The writes that no mover outside the servers can do without, on every core: no read, check, fence or cut-over is timed. */
final class BareMove {

    private static final int DOCUMENTS = 5000;
    private static final int KEYS = 50;

    private BareMove() {}

    static Times of(List<Long> customers, MongoDatabase from, MongoDatabase to) {
        MongoCollection<RawBsonDocument> source = from.getCollection("line", RawBsonDocument.class);
        MongoCollection<RawBsonDocument> target = to.getCollection("line", RawBsonDocument.class);
        List<RawBsonDocument> documents =
                source.find(Filters.in("customer", customers)).into(new ArrayList<>());
        long start = System.nanoTime();
        inParallel(documents, DOCUMENTS, batch -> target.insertMany(batch, new InsertManyOptions().ordered(false)));
        double inserted = Times.secondsSince(start);
        inParallel(customers, KEYS, batch -> source.deleteMany(Filters.in("customer", batch)));
        return new Times(inserted, Times.secondsSince(start));
    }

    private static <T> void inParallel(List<T> all, int size, Consumer<List<T>> action) {
        IntStream.range(0, (all.size() + size - 1) / size)
                .parallel()
                .forEach(i -> action.accept(all.subList(i * size, Math.min(all.size(), (i + 1) * size))));
    }
}
