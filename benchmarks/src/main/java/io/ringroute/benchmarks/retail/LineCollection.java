package io.ringroute.benchmarks.retail;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.Indexes;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;
import org.bson.Document;
import org.bson.types.Decimal128;

/** The collection of lines on one MongoDB shard, reached directly. */
public final class LineCollection implements StoredLines {

    private static final int BATCH = 5000;

    private final MongoCollection<Document> direct;

    public LineCollection(MongoDatabase database) {
        direct = database.getCollection("line");
    }

    public LineCollection indexed() {
        direct.createIndex(Indexes.ascending("customer"));
        return this;
    }

    @Override
    public void load(Stream<Line> lines) {
        List<Document> batch = new ArrayList<>();
        for (Iterator<Line> each = lines.iterator(); each.hasNext(); ) {
            Line line = each.next();
            batch.add(new Document("_id", line.id())
                    .append("customer", line.customer())
                    .append("product", line.product())
                    .append("quantity", line.quantity())
                    .append("price", new Decimal128(line.price())));
            if (batch.size() == BATCH || !each.hasNext()) {
                direct.insertMany(batch);
                batch.clear();
            }
        }
    }

    @Override
    public long count() {
        return direct.countDocuments(Filters.gt("_id", 0));
    }
}
