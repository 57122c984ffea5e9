package io.ringroute.internal.mongodb.plan.merge;

import io.ringroute.RoutingException;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Paths;
import io.ringroute.internal.mongodb.bson.Projection;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * A projection widened so that the merge can see every sort field.
 *
 * @param projection what to ask the shards for
 * @param sort the sort, in terms of the documents that the shards then return
 * @param hidden the paths to remove before the caller sees a document
 */
record SortedProjection(BsonDocument projection, BsonDocument sort, List<List<String>> hidden) {

    private static final String COPIES = "_ringrouteSort";
    private static final String SCORE = "_ringrouteScore";

    static SortedProjection of(@Nullable BsonDocument requested, BsonDocument sort) {
        Projection original = Projection.of(requested);
        BsonDocument wide = Filters.copy(original.fields());
        BsonDocument mergeSort = new BsonDocument();
        Set<String> hidden = new LinkedHashSet<>();
        Set<String> copied = new HashSet<>();
        for (Map.Entry<String, BsonValue> field : sort.entrySet()) {
            String root = Paths.root(field.getKey());
            if (field.getValue().equals(new BsonDocument("$meta", new BsonString("textScore")))) {
                wide.put(SCORE, field.getValue());
                mergeSort.put(SCORE, new BsonInt32(-1));
                hidden.add(SCORE);
                continue;
            }
            // Whole top-level fields only: projecting a part of one drops array elements that count in the sort.
            if (!root.startsWith("$") && !original.keeps(root) && !reveal(original, root, wide, hidden)) {
                wide.put(COPIES + "." + root, new BsonString("$" + root));
                hidden.add(COPIES);
                copied.add(root);
            }
            mergeSort.put(copied.contains(root) ? COPIES + "." + field.getKey() : field.getKey(), field.getValue());
        }
        return new SortedProjection(
                wide, mergeSort, hidden.stream().map(Paths::segments).toList());
    }

    /** For the order of {@code $near}, which has no sort. */
    static SortedProjection byDistance(@Nullable BsonDocument requested) {
        return new SortedProjection(
                Filters.copy(Projection.of(requested).fields())
                        .append(SCORE, new BsonDocument("$meta", new BsonString("geoNearDistance"))),
                new BsonDocument(SCORE, new BsonInt32(1)),
                List.of(List.of(SCORE)));
    }

    /** Makes the field come back in place. False if it needs a copy under another name. */
    private static boolean reveal(Projection original, String root, BsonDocument wide, Set<String> hidden) {
        List<String> mentions = original.fields().keySet().stream()
                .filter(path -> Paths.covers(root, path))
                .toList();
        boolean onlyExcluded = mentions.stream()
                .allMatch(path -> Projection.isExclusion(
                        Objects.requireNonNull(original.fields().get(path))));
        if (!onlyExcluded && !original.isInclusive()) {
            throw new RoutingException(
                    "The projection changes the sort field " + KeyText.quote(root)
                            + ", so the shards' answers cannot be merged. List the fields to include, or add the partition key to the query.");
        }
        if (onlyExcluded && original.isInclusive()) {
            wide.put(root, new BsonInt32(1));
            hidden.add(root);
        } else if (onlyExcluded) {
            mentions.forEach(wide::remove);
            hidden.addAll(mentions);
        }
        return onlyExcluded;
    }

    BsonDocument strip(BsonDocument document) {
        if (hidden.isEmpty()) {
            return document;
        }
        BsonDocument changeable = document instanceof RawBsonDocument raw
                ? raw.decode(new org.bson.codecs.BsonDocumentCodec())
                : document;
        hidden.forEach(path -> Paths.remove(changeable, path));
        return changeable;
    }
}
