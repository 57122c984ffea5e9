package io.ringroute.internal.mongodb.plan.aggregate;

import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Stage;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonNull;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** A {@code $group} as a part that each shard runs, and the stages that combine the parts. */
record GroupSplit(Stage partial, List<Stage> merge) {

    private static final Set<String> ANY_ORDER = Set.of("$sum", "$count", "$avg", "$min", "$max", "$addToSet");

    /** Whether the result is the same in whatever order the documents arrive. */
    static boolean ignoresOrder(BsonDocument group) {
        return group.entrySet().stream()
                .allMatch(field ->
                        field.getKey().equals(Filters.ID) || ANY_ORDER.contains(accumulator(field.getValue())));
    }

    /** Null if an accumulator cannot be combined from parts. */
    static @Nullable GroupSplit of(BsonDocument group) {
        if (!group.containsKey(Filters.ID)) {
            return null;
        }
        BsonDocument partial = new BsonDocument(Filters.ID, group.get(Filters.ID));
        BsonDocument combine = new BsonDocument(Filters.ID, field(Filters.ID));
        BsonDocument finish = new BsonDocument(Filters.ID, new BsonInt32(1));
        for (Map.Entry<String, BsonValue> output : group.entrySet()) {
            if (output.getKey().equals(Filters.ID)) {
                continue;
            }
            String accumulator = accumulator(output.getValue());
            String part = "v" + partial.size();
            partial.put(part, output.getValue());
            finish.put(output.getKey(), field(part));
            switch (accumulator) {
                case "$sum", "$count" -> combine.put(part, new BsonDocument("$sum", field(part)));
                case "$min", "$max", "$first", "$last" -> combine.put(part, new BsonDocument(accumulator, field(part)));
                case "$push", "$addToSet" -> {
                    combine.put(part, new BsonDocument("$push", field(part)));
                    finish.put(
                            output.getKey(), fold(part, accumulator.equals("$push") ? "$concatArrays" : "$setUnion"));
                }
                case "$avg" -> {
                    BsonValue operand =
                            output.getValue().asDocument().values().iterator().next();
                    String count = part + "n";
                    partial.put(part, new BsonDocument("$sum", operand));
                    partial.put(
                            count,
                            new BsonDocument(
                                    "$sum", call("$cond", isNumber(operand), new BsonInt32(1), new BsonInt32(0))));
                    combine.put(part, new BsonDocument("$sum", field(part)));
                    combine.put(count, new BsonDocument("$sum", field(count)));
                    finish.put(
                            output.getKey(),
                            call(
                                    "$cond",
                                    call("$eq", field(count), new BsonInt32(0)),
                                    BsonNull.VALUE,
                                    call("$divide", field(part), field(count))));
                }
                default -> {
                    return null;
                }
            }
        }
        return new GroupSplit(
                new Stage("$group", partial), List.of(new Stage("$group", combine), new Stage("$project", finish)));
    }

    private static String accumulator(BsonValue output) {
        return output.isDocument() && output.asDocument().size() == 1
                ? output.asDocument().getFirstKey()
                : "";
    }

    /** Numbers are what sorts between null and the strings. Embedded servers lack {@code $isNumber}. */
    private static BsonDocument isNumber(BsonValue operand) {
        return call("$and", call("$gt", operand, BsonNull.VALUE), call("$lt", operand, new BsonString("")));
    }

    private static BsonDocument fold(String part, String operator) {
        return new BsonDocument(
                "$reduce",
                new BsonDocument("input", field(part))
                        .append("initialValue", new BsonArray())
                        .append("in", call(operator, new BsonString("$$value"), new BsonString("$$this"))));
    }

    private static BsonDocument call(String operator, BsonValue... operands) {
        return new BsonDocument(operator, new BsonArray(List.of(operands)));
    }

    private static BsonString field(String name) {
        return new BsonString("$" + name);
    }
}
