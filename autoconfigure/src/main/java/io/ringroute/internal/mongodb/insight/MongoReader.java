package io.ringroute.internal.mongodb.insight;

import com.mongodb.client.FindIterable;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoIterable;
import com.mongodb.client.model.CountOptions;
import com.mongodb.client.model.EstimatedDocumentCountOptions;
import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.insight.DataReader;
import io.ringroute.internal.insight.Deadline;
import io.ringroute.internal.mongodb.bson.Paths;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.placement.Store;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.Document;
import org.bson.types.Binary;
import org.jspecify.annotations.Nullable;
import org.springframework.data.mongodb.core.convert.MongoConverter;
import org.springframework.data.mongodb.core.mapping.MongoPersistentEntity;
import org.springframework.data.mongodb.core.mapping.MongoPersistentProperty;
import org.springframework.util.PatternMatchUtils;

/** Reads collections for the advisor and the stored size. Every path in its queries comes from the mapping. */
public final class MongoReader implements DataReader {

    private static final int MAX_DEPTH = 4;
    private static final int BATCH = 5000;
    private static final String POSITION = "$recordId";

    /** Up to this size a scan costs little, and is fairer than random jumps. */
    private static final int SMALL_COLLECTION = 50_000;

    private final MongoShards shards;
    private final Supplier<MongoConverter> converter;

    public MongoReader(MongoShards shards, Supplier<MongoConverter> converter) {
        this.shards = shards;
        this.converter = converter;
    }

    @Override
    public Store store() {
        return Store.MONGODB;
    }

    @Override
    public List<Field> fields(Catalog.Entry entity) {
        List<Field> fields = new ArrayList<>();
        if (entity.type() != null) {
            addFields(
                    converter.get().getMappingContext().getRequiredPersistentEntity(entity.type()), "", "", 1, fields);
        }
        return fields;
    }

    private void addFields(
            MongoPersistentEntity<?> entity, String namePrefix, String pathPrefix, int depth, List<Field> fields) {
        for (MongoPersistentProperty property : entity) {
            if (property.isCollectionLike() || property.isMap() || property.isAssociation()) {
                continue;
            }
            String name = namePrefix + property.getName();
            String path = pathPrefix + property.getFieldName();
            MongoPersistentEntity<?> nested = property.isEntity()
                            && !converter.get().getCustomConversions().hasCustomWriteTarget(property.getType())
                    ? converter.get().getMappingContext().getPersistentEntity(property)
                    : null;
            if (nested == null) {
                fields.add(new Field(name, path, property.getType()));
            } else if (depth < MAX_DEPTH) {
                addFields(nested, name + ".", property.isUnwrapped() ? pathPrefix : path + ".", depth + 1, fields);
            }
        }
    }

    @Override
    public long count(String shard, Dataset dataset, Deadline deadline) {
        return collections(shard, dataset)
                .mapToLong(each -> each.countDocuments(
                        new Document(), new CountOptions().maxTime(deadline.millisLeft(), TimeUnit.MILLISECONDS)))
                .sum();
    }

    @Override
    public long estimate(String shard, Dataset dataset, Deadline deadline) {
        return collections(shard, dataset)
                .mapToLong(each -> estimate(each, deadline))
                .sum();
    }

    @Override
    public List<Group> largest(String shard, Dataset dataset, List<Field> fields, int limit, Deadline deadline) {
        Document key = new Document();
        IntStream.range(0, fields.size())
                .forEach(i -> key.put("part" + i, "$" + fields.get(i).stored()));
        List<Document> pipeline = List.of(
                new Document("$group", new Document("_id", key).append("records", new Document("$sum", 1L))),
                new Document("$sort", new Document("records", -1)),
                new Document("$limit", limit));
        List<Group> groups = new ArrayList<>();
        collections(shard, dataset)
                .forEach(collection -> aggregate(collection, pipeline, deadline)
                        .forEach(group -> groups.add(new Group(
                                IntStream.range(0, fields.size())
                                        .mapToObj(i -> value(group, List.of("_id", "part" + i), fields.get(i)))
                                        .toList(),
                                group.get("records", Number.class).longValue()))));
        return groups;
    }

    @Override
    public void read(String shard, Dataset dataset, List<Field> fields, double chance, Deadline deadline, Rows rows) {
        Document projection = new Document();
        fields.forEach(field -> projection.put(field.stored(), 1));
        List<List<String>> paths =
                fields.stream().map(field -> Paths.segments(field.stored())).toList();
        BiConsumer<Long, Document> emit =
                (position, document) -> rows.accept(position, i -> value(document, paths.get(i), fields.get(i)));
        AtomicLong scanned = new AtomicLong();
        SplittableRandom random = new SplittableRandom(shard.hashCode());
        collections(shard, dataset).forEach(collection -> {
            long stored = chance < 1 ? estimate(collection, deadline) : 0;
            if (stored > SMALL_COLLECTION) {
                sample(
                        collection,
                        Math.round(chance * stored),
                        projection,
                        deadline,
                        document ->
                                emit.accept(document.get(POSITION) instanceof Long id ? id : Rows.UNORDERED, document));
            } else {
                // With no filter the server reads the collection itself, in its stored order.
                find(collection, new BsonDocument(), projection, deadline).forEach(document -> {
                    if (random.nextDouble() < chance) {
                        emit.accept(scanned.incrementAndGet(), document);
                    }
                });
            }
        });
    }

    /**
     * Under a twentieth of a collection, {@code $sample} jumps to records at random and does not scan. It cannot tell
     * their place in the stored order, so they are then fetched by id.
     */
    private static void sample(
            MongoCollection<Document> collection,
            long size,
            Document projection,
            Deadline deadline,
            Consumer<Document> emit) {
        if (size == 0) {
            return;
        }
        List<Document> pipeline = List.of(
                new Document("$sample", new Document("size", size)), new Document("$project", new Document("_id", 1)));
        List<BsonValue> ids = new ArrayList<>();
        aggregate(collection.withDocumentClass(BsonDocument.class), pipeline, deadline)
                .forEach(found -> ids.add(found.get("_id")));
        for (int from = 0; from < ids.size(); from += BATCH) {
            BsonArray batch = new BsonArray(ids.subList(from, Math.min(from + BATCH, ids.size())));
            find(collection, new BsonDocument("_id", new BsonDocument("$in", batch)), projection, deadline)
                    .showRecordId(true)
                    .forEach(emit);
        }
    }

    private static FindIterable<Document> find(
            MongoCollection<Document> collection, BsonDocument filter, Document projection, Deadline deadline) {
        return collection
                .find(filter)
                .projection(projection)
                .batchSize(BATCH)
                .maxTime(deadline.millisLeft(), TimeUnit.MILLISECONDS);
    }

    /** A collection that the configuration describes may be a pattern for many. */
    private Stream<MongoCollection<Document>> collections(String shard, Dataset dataset) {
        List<String> names = dataset.name().contains("*")
                ? shards.database(shard).listCollectionNames().into(new ArrayList<>())
                : List.of(dataset.name());
        return names.stream()
                .filter(name ->
                        PatternMatchUtils.simpleMatch(dataset.name(), name) && !name.startsWith(MongoShards.OWN_PREFIX))
                .sorted()
                .map(shards.database(shard)::getCollection);
    }

    private static long estimate(MongoCollection<Document> collection, Deadline deadline) {
        return collection.estimatedDocumentCount(
                new EstimatedDocumentCountOptions().maxTime(deadline.millisLeft(), TimeUnit.MILLISECONDS));
    }

    private static <T> MongoIterable<T> aggregate(
            MongoCollection<T> collection, List<Document> pipeline, Deadline deadline) {
        return collection
                .aggregate(pipeline)
                .allowDiskUse(true)
                .batchSize(BATCH)
                .maxTime(deadline.millisLeft(), TimeUnit.MILLISECONDS);
    }

    private @Nullable Object value(Document document, List<String> path, Field field) {
        Object value = document;
        for (String segment : path) {
            value = value instanceof Document parent ? parent.get(segment) : null;
        }
        if (value instanceof Date date) {
            // The mapper knows in which zone it stored a local date.
            boolean local = field.type() == LocalDate.class || field.type() == LocalDateTime.class;
            return local ? converter.get().getConversionService().convert(date, field.type()) : date.toInstant();
        }
        return value instanceof Binary binary ? binary.getData() : value;
    }
}
