package io.ringroute.internal.mongodb.bson;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** Reads and combines query filters. No method changes its argument. */
public final class Filters {

    public static final String ID = "_id";

    private Filters() {}

    /** Whether this is {@code {$op: ...}} and not a plain value. A DBRef is a plain value. */
    public static boolean isOperator(BsonValue value) {
        if (!value.isDocument() || value.asDocument().isEmpty()) {
            return false;
        }
        String first = value.asDocument().getFirstKey();
        return first.startsWith("$") && !first.equals("$ref") && !first.equals("$id") && !first.equals("$db");
    }

    public static BsonDocument and(BsonDocument filter, BsonDocument extra) {
        if (!Collections.disjoint(filter.keySet(), extra.keySet())) {
            return new BsonDocument("$and", new BsonArray(List.of(filter, extra)));
        }
        BsonDocument both = copy(filter);
        both.putAll(extra);
        return both;
    }

    public static BsonDocument not(BsonDocument filter) {
        return new BsonDocument("$nor", new BsonArray(List.of(filter)));
    }

    public static BsonDocument equal(String path, BsonValue value) {
        return new BsonDocument(
                path, value.isDocument() || value.isRegularExpression() ? new BsonDocument("$eq", value) : value);
    }

    /** Matches nothing, but still has the server check the original. */
    public static BsonDocument matchingNothing(BsonDocument filter) {
        return and(filter, new BsonDocument(ID, new BsonDocument("$in", new BsonArray())));
    }

    /** A shallow copy that can be changed. */
    public static BsonDocument copy(BsonDocument document) {
        BsonDocument copy = new BsonDocument();
        copy.putAll(document);
        return copy;
    }

    /** The value that the filter sets the path equal to, which is also what an upsert would store there. */
    public static @Nullable BsonValue equality(BsonDocument filter, String path) {
        for (Map.Entry<String, BsonValue> entry : filter.entrySet()) {
            BsonValue found = null;
            if (entry.getKey().equals("$and")) {
                found = clauses(entry.getValue()).stream()
                        .map(clause -> equality(clause, path))
                        .filter(Objects::nonNull)
                        .findFirst()
                        .orElse(null);
            } else if (Paths.covers(entry.getKey(), path)) {
                BsonValue condition = entry.getValue();
                BsonValue value = isOperator(condition)
                        ? condition.asDocument().get("$eq")
                        : condition.isRegularExpression() ? null : condition;
                found = value == null ? null : Paths.descend(value, entry.getKey(), path);
            }
            if (found != null) {
                return found;
            }
        }
        return null;
    }

    /** The clauses of {@code $and}, {@code $or} or {@code $nor}. None if it is malformed, which the server reports. */
    public static List<BsonDocument> clauses(BsonValue operand) {
        return operand.isArray() && operand.asArray().stream().allMatch(BsonValue::isDocument)
                ? operand.asArray().stream().map(BsonValue::asDocument).toList()
                : List.of();
    }

    /** The names of the fields that the filter mentions. */
    public static Stream<String> fields(BsonDocument filter) {
        return filter.entrySet().stream()
                .flatMap(entry -> entry.getKey().startsWith("$")
                        ? clauses(entry.getValue()).stream().flatMap(Filters::fields)
                        : Stream.of(entry.getKey()));
    }

    /** Whether one of the operators occurs at any depth. */
    public static boolean mentions(BsonValue value, Set<String> operators) {
        return BsonValues.contains(
                value,
                each -> each.isDocument()
                        && !Collections.disjoint(operators, each.asDocument().keySet()));
    }
}
