package io.ringroute.internal.mongodb.plan.aggregate;

import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Stage;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonNull;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/**
 * A pipeline cut in two.
 *
 * @param onShards what every shard runs
 * @param order the sort that the shards' streams are merged by, if any
 * @param afterwards what runs on the merged stream
 */
record PipelineSplit(List<Stage> onShards, @Nullable BsonDocument order, List<Stage> afterwards) {

    /**
     * @param local how many leading stages have all their joined data on each shard
     * @param wholeKey the paths of the key, if documents that agree in them are always on one shard
     */
    static PipelineSplit of(List<Stage> stages, int local, List<String> wholeKey, boolean collated) {
        int cut = 0;
        List<String> key = wholeKey;
        while (cut < local
                && (stages.get(cut).isPerDocument()
                        || groupsByKey(stages.get(cut), key)
                        || sortsWithinShard(stages, cut, key))) {
            Stage passed = stages.get(cut++);
            key = key.stream().allMatch(passed::keeps) ? key : List.of();
        }
        List<Stage> onShards = new ArrayList<>(stages.subList(0, cut));
        List<Stage> rest = new ArrayList<>(stages.subList(cut, stages.size()));
        if (rest.isEmpty() || cut == local) {
            return new PipelineSplit(onShards, null, rest);
        }
        expand(rest);
        Stage first = rest.get(0);
        BsonDocument order = null;
        GroupSplit group = first.is("$group") && first.body().isDocument()
                ? GroupSplit.of(first.body().asDocument())
                : null;
        if (group != null) {
            onShards.add(group.partial());
            rest.remove(0);
            rest.addAll(0, group.merge());
            return new PipelineSplit(onShards, null, rest);
        } else if (first.is("$geoNear")) {
            onShards.add(rest.remove(0));
            order = new BsonDocument(
                    first.body().asDocument().getString("distanceField").getValue(), new BsonInt32(1));
        } else if (first.is("$sort")) {
            onShards.add(first);
            // We cannot compare under a collation, so there the sort runs again on the gathered documents.
            order = collated ? null : rest.remove(0).body().asDocument();
        }
        long needed = needed(first.is("$sort") && collated ? rest.subList(1, rest.size()) : rest);
        if (needed > 0) {
            onShards.add(new Stage("$limit", new BsonInt64(needed)));
        }
        return new PipelineSplit(onShards, order, rest);
    }

    /** The operand of a well-formed {@code $skip} or {@code $limit}, or -1. */
    static long window(Stage stage) {
        if (!(stage.is("$skip") || stage.is("$limit"))
                || !(stage.body().isInt32() || stage.body().isInt64())) {
            return -1;
        }
        long count = stage.body().asNumber().longValue();
        return count >= (stage.is("$skip") ? 0 : 1) ? count : -1;
    }

    /** How many documents the leading skips and limit can take from one shard, or 0 for all. */
    private static long needed(List<Stage> stages) {
        long total = 0;
        for (Stage stage : stages) {
            total += window(stage);
            if (window(stage) < 0 || total < 0) {
                break;
            } else if (stage.is("$limit")) {
                return total;
            }
        }
        return 0;
    }

    /** Spells out the stages that are shorthand for a group. */
    private static void expand(List<Stage> stages) {
        Stage first = stages.get(0);
        BsonDocument one = new BsonDocument("$sum", new BsonInt32(1));
        if (first.is("$count")
                && first.body().isString()
                && !first.body().asString().getValue().equals(Filters.ID)) {
            stages.set(
                    0,
                    new Stage(
                            "$group",
                            new BsonDocument(Filters.ID, BsonNull.VALUE)
                                    .append(first.body().asString().getValue(), one)));
            stages.add(1, new Stage("$project", new BsonDocument(Filters.ID, new BsonInt32(0))));
        } else if (first.is("$sortByCount")) {
            stages.set(0, new Stage("$group", new BsonDocument(Filters.ID, first.body()).append("count", one)));
            stages.add(1, new Stage("$sort", new BsonDocument("count", new BsonInt32(-1))));
        }
    }

    private static boolean groupsByKey(Stage stage, List<String> key) {
        BsonValue id = stage.is("$group") && stage.body().isDocument()
                ? stage.body().asDocument().get(Filters.ID)
                : null;
        if (id == null || key.isEmpty()) {
            return false;
        }
        Collection<BsonValue> parts =
                id.isDocument() && !Filters.isOperator(id) ? id.asDocument().values() : List.of(id);
        return key.stream().allMatch(path -> parts.contains(new BsonString("$" + path)));
    }

    /** Whether the next stage ignores the order, or needs it only among the documents of one key. */
    private static boolean sortsWithinShard(List<Stage> stages, int index, List<String> key) {
        Stage next = index + 1 < stages.size() ? stages.get(index + 1) : null;
        return stages.get(index).is("$sort")
                && next != null
                && (next.is("$count")
                        || groupsByKey(next, key)
                        || (next.is("$group")
                                && next.body().isDocument()
                                && GroupSplit.ignoresOrder(next.body().asDocument())));
    }
}
