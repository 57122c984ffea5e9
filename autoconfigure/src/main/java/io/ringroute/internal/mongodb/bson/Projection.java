package io.ringroute.internal.mongodb.bson;

import java.util.Map;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** A projection of {@code find} or {@code $project}, with its paths flattened. */
public record Projection(BsonDocument fields) {

    public static Projection of(@Nullable BsonDocument specification) {
        return new Projection(specification == null ? new BsonDocument() : flatten(specification));
    }

    /** Turns {@code {a: {b: 1}}} in a projection or {@code $set} stage into {@code {"a.b": 1}}. */
    public static BsonDocument flatten(BsonDocument specification) {
        BsonDocument flat = new BsonDocument();
        specification.forEach((name, value) -> {
            if (value.isDocument() && !value.asDocument().isEmpty() && !Filters.isOperator(value)) {
                flatten(value.asDocument()).forEach((inner, leaf) -> flat.put(name + "." + inner, leaf));
            } else {
                flat.put(name, value);
            }
        });
        return flat;
    }

    /** Whether only the named fields come back, as opposed to all but the named. */
    public boolean isInclusive() {
        if (fields.entrySet().stream()
                .anyMatch(field -> !field.getKey().equals(Filters.ID) && isExclusion(field.getValue()))) {
            return false;
        }
        return fields.values().stream().anyMatch(value -> !isExclusion(value) && !isNeutral(value));
    }

    /** Whether the value at the path comes back exactly as stored. */
    public boolean keeps(String path) {
        boolean included = !isInclusive() || (Paths.root(path).equals(Filters.ID) && !mentions(Filters.ID));
        for (Map.Entry<String, BsonValue> field : fields.entrySet()) {
            if (Paths.overlap(field.getKey(), path)) {
                if (!isInclusion(field.getValue()) || !Paths.covers(field.getKey(), path)) {
                    return false;
                }
                included = true;
            }
        }
        return included;
    }

    public boolean mentions(String root) {
        return fields.keySet().stream().anyMatch(path -> Paths.covers(root, path));
    }

    public static boolean isExclusion(BsonValue value) {
        return value.isBoolean()
                ? !value.asBoolean().getValue()
                : BsonOrder.isNumber(value) && BsonOrder.compare(value, new BsonInt32(0)) == 0;
    }

    private static boolean isInclusion(BsonValue value) {
        return (value.isBoolean() || BsonOrder.isNumber(value)) && !isExclusion(value);
    }

    /** {@code $meta} and {@code $slice} may stand in either kind of projection. A {@code $slice} of an expression is a computed field. */
    private static boolean isNeutral(BsonValue value) {
        if (!value.isDocument()) {
            return false;
        }
        BsonValue slice = value.asDocument().get("$slice");
        return value.asDocument().containsKey("$meta")
                || (slice != null
                        && (!slice.isArray() || slice.asArray().stream().allMatch(BsonValue::isNumber)));
    }
}
